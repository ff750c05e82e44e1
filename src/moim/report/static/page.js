// The page's entry: connects the controls to the state, and draws the first picture.

import "./cues.js";
import { comments, data, say } from "./data.js";
import { $, $$ } from "./dom.js";
import "./download.js";
import "./gestures.js";
import "./legend.js";
import "./list.js";
import { draw } from "./map.js";
import { choose, clearChoice, pickGroup, state, subscribe } from "./state.js";

// The controls show the state, whoever changed it.
subscribe((changed) => {
  for (const key of ["level", "view"].filter((key) => changed.has(key))) {
    for (const node of $$(`[data-${key}]`)) node.hidden = node.dataset[key] !== state[key];
    for (const input of $$(`input[name="${key}"]`)) input.checked = input.value === state[key];
  }
  for (const button of $$(".ranking button")) button.ariaPressed = Number(button.dataset.group) === state.group;
  $("#colour").value = state.colour;
  // Setting it needlessly would break off a Hangul syllable that is being typed.
  if ($("#search").value !== state.query) $("#search").value = state.query;
});

// Links are followed here, because inside a notebook's frame "#..." would load the notebook itself.
function follow(link) {
  const target = document.getElementById(link.getAttribute("href").slice(1));
  if (!target) return;
  const level = target.closest("[data-level]")?.dataset.level;
  if (level && level !== state.level) choose({ level });
  if (target.tagName === "DETAILS") target.open = true;
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView();
}

document.addEventListener("click", (event) => {
  const [source, link] = [event.target.closest("[data-group]"), event.target.closest("a[href^='#']")];
  if (source) {
    const group = Number(source.dataset.group);
    pickGroup(!link && group === state.group ? null : group);
  }
  if (link) {
    event.preventDefault();
    follow(link);
  }
});

// Escape also closes a dialog and abandons a syllable, and neither should cost the reader their choice.
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.isComposing && !event.defaultPrevented && !$("dialog[open]")) clearChoice();
});
$("#clear").onclick = clearChoice;
$("#search").oninput = ({ target }) => choose({ query: target.value });
$("#colour").onchange = ({ target }) => choose({ colour: target.value });
for (const input of $$("#levels input, #views input")) input.onchange = () => choose({ [input.name]: input.value });

// Each group carries its rank in every order. The general group has none but by size, and so stays last.
$("#sort")?.addEventListener("change", ({ target }) => {
  const rank = (group) => Number(group.dataset[target.value] ?? Infinity);
  for (const list of $$(".groups")) list.append(...[...list.children].sort((a, b) => rank(a) - rank(b)));
});

$("#open-all").onclick = ({ target }) => {
  const open = target.ariaPressed !== "true";
  target.ariaPressed = open;
  for (const group of $$(".groups details")) group.open = open;
};

// The map must be drawn at the paper's size before the browser lays out the pages.
for (const [name, printing] of [["beforeprint", true], ["afterprint", false]]) {
  addEventListener(name, () => {
    document.documentElement.classList.toggle("printing", printing);
    draw();
  });
}

// Colours and names would make an arbitrary split look like a finding, so the reader has to ask for them.
const colourings = [...($("#overview.verdict-none") ? ["plain"] : []), "group", "confidence"];
$("#colour").append(
  ...colourings.map((key) => new Option(say(key), key)),
  ...data.columns.flatMap((column, i) => (column === comments ? [] : new Option(column.name, i))),
);
document.documentElement.classList.add("live");
choose({ colour: colourings[0] });
draw();
