// The legend. Each entry counts its rows among those chosen, and narrows the choice to them.

import { count, data } from "./data.js";
import { $, $$, element, tinted } from "./dom.js";
import { choose, selection, state, subscribe } from "./state.js";

function button({ title, colour, holds }, i) {
  const onclick = () => {
    choose({ filter: state.filter === i ? null : i });
    $$("#legend button")[i].focus(); // the one that was pressed has just been replaced
  };
  const size = element("small", {}, count(selection.unfiltered.filter(holds).length));
  const properties = { className: colour ? "dotted" : "outliers", onclick, ariaPressed: state.filter === i };
  return tinted(element("button", properties, element("span", {}, title), size), colour ?? "");
}

subscribe(() => {
  const { entries, ends } = selection.scheme;
  const ramp = tinted(element("i"), `linear-gradient(90deg,${data.ramp})`);
  $("#legend").replaceChildren(...(ends ? [element("span", { className: "scale" }, ends[0], ramp, ends[1])] : []), ...entries.map(button));
});
