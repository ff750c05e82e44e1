// Says so wherever a table or a chart is wider than its place, since a phone shows no scroll bar.

import { say } from "./data.js";
import { $$, element } from "./dom.js";

for (const box of $$(".scroll")) {
  const cue = element("p", { className: "hint sideways", hidden: true }, say("sideways"));
  box.before(cue);
  // Not within the observer's own round, in which a change of layout is an error.
  const check = () => requestAnimationFrame(() => (cue.hidden = box.scrollWidth <= box.clientWidth + 1));
  const observer = new ResizeObserver(check);
  for (const node of [box, box.firstElementChild]) observer.observe(node);
}
