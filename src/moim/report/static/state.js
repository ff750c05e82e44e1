// What the reader has chosen, and the rows that this leaves. Change it with `choose`, and follow it with `subscribe`.

import { schemeOf } from "./colours.js";
import { comments, data, everyRow, mentionsAt } from "./data.js";

// Plain values, so that a copy can be stored and chosen again.
export const state = {
  level: data.level, // a key of data.levels
  view: "tsne",
  colour: "group", // or "plain", "confidence", or a column's index
  group: null, // the picked one, as a position in the level
  near: null, // a row: the picked group is listed from it outwards
  lasso: null, // rows
  filter: null, // the position of an entry in the legend
  query: "",
};

// What follows from the state. `rows` is null if nothing is chosen; `unfiltered` is what the legend counts.
export const selection = { rows: null, unfiltered: everyRow, scheme: null };

export const level = () => data.levels[state.level];
export const groupOf = (row) => data.labels[state.level][row];
export const mentionsOf = (row) => mentionsAt(state.level, row);
export const mentionOf = (row, group) => mentionsOf(row).find(([own]) => own === group);

const fold = (text) => text.normalize("NFC").toLowerCase();
export const searchWords = () => fold(state.query).split(/\s+/).filter(Boolean);

const listeners = [];
let haystack = null;
// The level and group that the reader picked, so that a visit to another level and back ends on the same group.
let picked = null;

// After every choice, `listener` gets the set of the state's keys that changed. The first time, that is all of them.
export function subscribe(listener) {
  listeners.push(listener);
}

// A new level keeps the picked group's rows in view, and new colours drop the filter, unless `changes` say otherwise.
export function choose(changes) {
  const implied = {};
  if ("group" in changes) {
    picked = changes.group === null ? null : { level: changes.level ?? state.level, group: changes.group };
    implied.near = null;
  } else if ("level" in changes && picked) implied.group = counterpart(picked, changes.level);
  if ("colour" in changes) implied.filter = null;

  const next = { ...state, ...implied, ...changes };
  const changed = new Set(Object.keys(state).filter((key) => !selection.scheme || next[key] !== state[key]));
  Object.assign(state, next);
  if (["colour", "level", "group"].some((key) => changed.has(key))) selection.scheme = schemeOf(state);
  select();
  for (const listener of listeners) listener(changed);
}

export const pickGroup = (group, near = null) => choose({ group, near, lasso: null });
export const pickRows = (lasso) => choose({ group: null, lasso });
export const clearChoice = () => choose({ group: null, lasso: null, filter: null, query: "" });

// At a coarser level, the group that this one is part of; at a finer one, its largest part.
function counterpart({ level: from, group }, to) {
  const keys = Object.keys(data.levels); // coarsest first
  const ancestor = (part, key, above) =>
    key === above ? part : ancestor(data.levels[key].parents[part] ?? null, keys[keys.indexOf(key) - 1], above);
  if (keys.indexOf(to) <= keys.indexOf(from)) return ancestor(group, from, to);
  const { sizes } = data.levels[to];
  const parts = [...sizes.keys()].filter((part) => ancestor(part, to, from) === group);
  return parts.sort((a, b) => sizes[b] - sizes[a])[0] ?? null;
}

function select() {
  let rows = state.lasso;
  if (state.group !== null) rows = (rows ?? everyRow).filter((row) => mentionOf(row, state.group)).sort(order());
  const words = searchWords();
  if (words.length) {
    const columns = comments ? [comments] : data.columns;
    haystack ??= everyRow.map((row) => fold(columns.map((column) => column.values[row] ?? "").join("\n")));
    rows = (rows ?? everyRow).filter((row) => words.every((word) => haystack[row].includes(word)));
  }
  selection.unfiltered = rows ?? everyRow;
  selection.rows = state.filter === null ? rows : selection.unfiltered.filter(selection.scheme.entries[state.filter].holds);
}

// Nearest to the clicked row first. Without one, the rows whose main group it is, and the surest of those at the top.
function order() {
  const [xs, ys] = data.views[state.view];
  const { near, group } = state;
  const gap = (row) => (row === near ? -1 : (xs[row] - xs[near]) ** 2 + (ys[row] - ys[near]) ** 2);
  const doubt = (row) => (groupOf(row) === group ? 0 : 101) - data.confidence[row];
  const rank = near === null ? doubt : gap;
  return (a, b) => rank(a) - rank(b);
}
