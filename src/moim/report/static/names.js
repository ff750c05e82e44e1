// Puts the groups' names on the map, largest first, each in the nearest free place. Zooming in frees more places.

import { everyRow } from "./data.js";
import { $, $$, clamp, element, tinted } from "./dom.js";
import { paintOrder, strokePath } from "./paint.js";
import { groupOf, level, selection, state } from "./state.js";

// Offsets tried in turn, in heights of a name. A name that ends up away from its points gets a line to its group.
const NUDGES = [
  [0, 0], [0, -0.6], [0, 0.6], [0, -1], [0, 1], [1.5, 0], [-1.5, 0],
  [0, -1.6], [0, 1.6], [2, -1.4], [-2, 1.4], [2, 1.4], [-2, -1.4], [0, -2.1], [0, 2.1], [0, -2.6], [0, 2.6],
];
// Names may cover this part of the map; more would hide the points.
const NAMES_COVER = 0.17;

// A name that would hide more than this part of its group's points stands beside them, if there is empty ground.
const MOST_HIDDEN = 0.25;
// That ground must be within this many pixels, or the name would seem to be a neighbour's.
const MOST_STEP = 58;

let tags = [];

// A long name breaks near its middle, between phrases if it can. CSS wrapping would leave its box wider than its lines.
function twoLines(name) {
  if (name.length + name.replace(/[^\u1100-\uffff]/g, "").length <= 22) return name;
  const cost = (gap) => Math.abs(gap.index - name.length / 2) - (gap[0] === " " ? 0 : 8);
  const [gap] = [...name.matchAll(/, | · | /g)].sort((a, b) => cost(a) - cost(b));
  return gap ? `${name.slice(0, gap.index)}\n${name.slice(gap.index + gap[0].length)}` : name;
}

export function makeNames() {
  const { names, sizes, colours } = level();
  const largest = Math.max(...sizes);
  tags = names.map((name, group) => {
    // The ranking beside the map does the same from the keyboard, without a second run of tab stops.
    const node = tinted(element("button", { tabIndex: -1 }, twoLines(name)), colours[group]);
    const picture = $(`.ranking [data-level="${state.level}"] [data-group="${group}"] img`);
    if (picture) node.prepend(picture.cloneNode());
    node.dataset.group = group;
    node.style.setProperty("--w", Math.sqrt(sizes[group] / largest).toFixed(2));
    return { group, node, rows: [] };
  });
  for (const row of paintOrder) if (tags[groupOf(row)]?.rows.length < 100) tags[groupOf(row)].rows.push(row);
  tags.sort((a, b) => sizes[b.group] - sizes[a.group]);
  $("#names").replaceChildren(...tags.map((tag) => tag.node));
}

export function placeNames(context, { xs, ys, width, height, ratio }) {
  const overlap = (a, b) => Math.abs(a.x - b.x) * 2 < a.w + b.w + 6 && Math.abs(a.y - b.y) * 2 < a.h + b.h + 4;
  const taken = $$("#map .floating:not([hidden])").map((node) => {
    const [w, h] = [node.offsetWidth, node.offsetHeight];
    return { x: node.offsetLeft + w / 2, y: node.offsetTop + h / 2, w, h };
  });
  const under = (box) => (row) => overlap(box, { x: xs[row], y: ys[row], w: 0, h: 0 });
  const landmarks = paintOrder.slice(0, 1500); // enough rows to tell empty ground from occupied
  const present = new Set((selection.rows ?? (state.colour === "plain" ? [] : everyRow)).map(groupOf));
  const sizes = tags.map(({ node }) => [node.offsetWidth, node.offsetHeight]);
  let room = NAMES_COVER * width * height;
  tags.forEach(({ group, node, rows }, i) => {
    const [w, h] = sizes[i];
    const spot = level().spots[state.view][group];
    const [x, y] = [xs[spot], ys[spot]];
    const wanted = present.has(group) && x >= 0 && x <= width && y >= 0 && y <= height;
    const places = NUDGES.map(([dx, dy]) => ({
      x: clamp(x + dx * h, w / 2 + 4, width - w / 2 - 4),
      y: clamp(y + dy * h, h / 2 + 4, height - h / 2 - 4),
      w,
      h,
    }));
    const free = wanted && room > 0 ? places.filter((box) => !taken.some((other) => overlap(box, other))) : [];
    const smothers = free.length && rows.filter(under(free[0])).length > MOST_HIDDEN * rows.length;
    const beside = (box) => Math.abs(box.y - y) < MOST_STEP && !landmarks.some(under(box));
    const place = (smothers && free.find(beside)) || free[0];
    node.style.visibility = place ? "visible" : "hidden";
    if (!place) return;
    taken.push(place);
    room -= w * h;
    node.style.translate = `${Math.round(place.x - w / 2)}px ${Math.round(place.y - h / 2)}px`;
    const adrift = !rows.some(under({ ...place, w: w + 20, h: h + 20 }));
    if (adrift) strokePath(context, [[x, y], [place.x, place.y]], ratio, "#596273");
  });
}
