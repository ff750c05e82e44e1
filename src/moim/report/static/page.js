// Connects the controls, and draws the first picture.

function showOnly(attribute, value) {
  for (const node of $$(`[data-${attribute}]`)) node.hidden = node.dataset[attribute] !== value;
}

function setColour(colour) {
  state.colour = colour;
  scheme = currentScheme();
  map.classList.toggle("by-group", colour === "group");
  updateRows();
}

function setLevel(key) {
  const picked = state.pick?.group === undefined ? [] : state.pick.rows.filter((row) => groupOf(row) === state.pick.group);
  state.level = key;
  showOnly("level", key);
  for (const input of $$("#levels input")) input.checked = input.value === key;
  makeNames();
  setColour(state.colour);
  // A picked group gives way to the one that holds most of its rows at this level.
  const held = level().names.map(() => 0);
  for (const row of picked) held[groupOf(row)]++;
  if (picked.length) pickGroup(held.indexOf(Math.max(...held)));
  else pick(state.pick?.group === undefined ? state.pick : null);
}

function clearChoice() {
  state.query = $("#search").value = "";
  state.filter = null;
  pick(null);
}

// Links are followed here, because inside a notebook's frame "#..." would load the notebook itself.
function follow(link) {
  const target = document.getElementById(link.getAttribute("href").slice(1));
  const key = target.closest("[data-level]")?.dataset.level;
  if (key && key !== state.level) setLevel(key);
  if (target.tagName === "DETAILS") target.open = true;
  target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView();
}

document.addEventListener("click", (event) => {
  const [source, link] = [event.target.closest("[data-group]"), event.target.closest("a[href^='#']")];
  if (source) {
    const group = Number(source.dataset.group);
    if (!link && group === state.pick?.group) pick(null);
    else pickGroup(group);
  }
  if (link) {
    event.preventDefault();
    follow(link);
  }
});

document.addEventListener("keydown", (event) => event.key === "Escape" && clearChoice());
$("#clear").onclick = clearChoice;
$("#more").onclick = listMore;
$("#download").onclick = download;
$("#colour").onchange = (event) => {
  state.filter = null;
  setColour(event.target.value);
};
$("#levels")?.addEventListener("change", (event) => setLevel(event.target.value));

$("#search").oninput = (event) => {
  state.query = event.target.value;
  updateRows();
};

$("#views")?.addEventListener("change", (event) => {
  state.view = event.target.value;
  showOnly("view", state.view);
  zoomBy(0);
});

// Each group carries its rank in every order. The general group has none but by size, and so stays last.
$("#sort")?.addEventListener("change", ({ target }) => {
  const rank = (group) => Number(group.dataset[target.value] ?? Infinity);
  for (const list of $$(".groups")) list.append(...[...list.children].sort((a, b) => rank(a) - rank(b)));
});

$("#open-all").onclick = ({ target }) => {
  const open = target.getAttribute("aria-pressed") !== "true";
  target.setAttribute("aria-pressed", open);
  for (const group of $$(".groups details")) group.open = open;
};

// The map must be drawn at the paper's size before the browser lays out the pages.
for (const [name, printing] of [["beforeprint", true], ["afterprint", false]]) {
  addEventListener(name, () => {
    document.documentElement.classList.toggle("printing", printing);
    draw();
  });
}

$("#colour").append(
  new Option(say("group"), "group"),
  new Option(say("confidence"), "confidence"),
  ...data.columns.flatMap((column, i) => (column === comments ? [] : new Option(column.name, i))),
);
// Colours and names would make an arbitrary split look like a finding, so the reader has to ask for them.
if ($("#overview.verdict-none")) {
  $("#colour").prepend(new Option(say("plain"), "plain"));
  state.colour = $("#colour").value = "plain";
}
document.documentElement.classList.add("live");
setLevel(data.level);
draw();
new ResizeObserver(redraw).observe(map);
