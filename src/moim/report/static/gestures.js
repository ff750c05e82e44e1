// Pointer and keyboard on the map: hover, click, drag, lasso and zoom.

import { cellText, comments, data, fileOf, say } from "./data.js";
import { $, clamp, element } from "./dom.js";
import { groupNames } from "./list.js";
import { isZoomed, map, pan, placeOf, rowAt, rowsInside, showOutline, zoomBy } from "./map.js";
import { groupOf, pickGroup, pickRows, selection } from "./state.js";

const TIP_COLUMNS = 8;
// A press that travels fewer pixels than this is a click.
const DRAG_START = 4;

let press = null;
let lassoPath = null;

function pointOf(event) {
  const box = map.getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

// While rows are chosen they come first, so that a lone search result can be reached in a crowd.
const rowUnder = (point) => (selection.rows && rowAt(...point, selection.rows)) ?? rowAt(...point);

function showTip(row) {
  const tip = $("#tip");
  tip.hidden = row === null;
  map.classList.toggle("pointing", row !== null);
  if (row === null) return;
  const others = data.columns.filter((column) => column !== comments).slice(0, TIP_COLUMNS);
  const facts = [fileOf(row), say("row_n", { n: data.numbers[row] }), `${say("confidence")} ${data.confidence[row]}%`];
  if (data.outliers[row]) facts.push(say("outlier"));
  const pairs = others.flatMap(({ name, values }) => [element("dt", {}, name), element("dd", {}, cellText(values[row]))]);
  tip.replaceChildren(
    ...groupNames(row),
    data.pictures.length ? element("img", { src: data.pictures[row], alt: "" }) : "",
    comments ? element("p", {}, comments.values[row] ?? "") : "",
    element("dl", {}, ...pairs),
    element("small", {}, facts.filter(Boolean).join(" · ")),
  );
  const [x, y, w, h] = [...placeOf(row), tip.offsetWidth, tip.offsetHeight];
  $("#ring").style.translate = `${Math.round(x)}px ${Math.round(y)}px`;
  const left = x + 14 + w > map.clientWidth ? Math.max(0, x - 14 - w) : x + 14;
  tip.style.translate = `${Math.round(left)}px ${Math.round(clamp(y - h / 2, 4, map.clientHeight - h - 4))}px`;
}

// A click lists the point's group, starting with that row and its neighbours.
function click(point) {
  const row = rowUnder(point);
  if (row === null || groupOf(row) < 0) pickGroup(null);
  else pickGroup(groupOf(row), row);
}

map.addEventListener("pointerdown", (event) => {
  if (event.button || event.target.closest("button, a")) return;
  map.setPointerCapture(event.pointerId);
  press = { last: pointOf(event), dragged: false };
  if (event.shiftKey || map.classList.contains("lassoing")) lassoPath = [press.last];
});

map.addEventListener("pointermove", (event) => {
  const [x, y] = pointOf(event);
  if (!press) return showTip(event.target.closest(".floating") ? null : rowUnder([x, y]));
  const [dx, dy] = [x - press.last[0], y - press.last[1]];
  if (Math.hypot(dx, dy) < DRAG_START) return;
  press = { last: [x, y], dragged: true };
  if (!lassoPath) return pan(dx, dy);
  lassoPath.push([x, y]);
  showTip(null);
  showOutline(lassoPath);
});

map.addEventListener("pointerup", (event) => {
  if (!press) return;
  if (!press.dragged) click(pointOf(event));
  else if (lassoPath) pickRows(rowsInside(lassoPath));
});

map.addEventListener("lostpointercapture", () => {
  press = lassoPath = null;
  showOutline(null);
});

map.addEventListener("pointerleave", () => showTip(null));
map.addEventListener("dblclick", (event) => event.target.closest(".floating") || zoomBy(2, ...pointOf(event)));

// The wheel scrolls the page until the reader has clicked the map, or holds Ctrl, as a pinch does.
map.addEventListener("wheel", (event) => {
  const engaged = map.contains(document.activeElement) && (event.deltaY < 0 || isZoomed());
  if (!engaged && !event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  zoomBy(Math.exp(-clamp(event.deltaY, -40, 40) / 150), ...pointOf(event));
}, { passive: false });

const KEYS = {
  "+": () => zoomBy(1.5),
  "=": () => zoomBy(1.5),
  "-": () => zoomBy(1 / 1.5),
  0: () => zoomBy(0),
  ArrowLeft: () => pan(60, 0),
  ArrowRight: () => pan(-60, 0),
  ArrowUp: () => pan(0, 60),
  ArrowDown: () => pan(0, -60),
};

map.addEventListener("keydown", (event) => {
  if (!KEYS[event.key] || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  KEYS[event.key]();
});

$("#zoom-in").onclick = KEYS["+"];
$("#zoom-out").onclick = KEYS["-"];
$("#zoom-reset").onclick = KEYS[0];
$("#lasso").onclick = () => $("#lasso").setAttribute("aria-pressed", map.classList.toggle("lassoing"));

