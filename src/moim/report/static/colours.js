// Colour schemes. A scheme has `colours`, each row's `index` into them, and its legend: `entries`, and a ramp's `ends`.

import { cellText, data, everyRow, mentionsAt, say } from "./data.js";
import { clamp } from "./dom.js";

export const NO_COLOUR = "#b4bac4";
const SHADES = 32;
// A number column with no more values than a 0 to 10 rating gets one legend entry for each.
const FEW_VALUES = 11;
// A number's ramp leaves out this share at either end, which would otherwise squeeze every other row into one shade.
const EXTREMES = 0.02;

export const channels = (hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16));

export function schemeOf(state) {
  const { titles = [], ...scheme } = colouring(state);
  const entry = (title, i) => ({ title, colour: scheme.colours[i], holds: (row) => scheme.index[row] === i });
  const entries = titles.map(entry);
  const rest = scheme.colours.length - 1;
  if ((titles.length || scheme.ends) && scheme.index.includes(rest)) entries.push(entry(say("other"), rest));
  if (data.outliers.includes(1)) entries.push({ title: say("outliers"), holds: (row) => data.outliers[row] });
  return { ...scheme, entries };
}

function colouring({ colour, level, group }) {
  if (colour === "group") return byGroup(level, group);
  if (colour === "plain") return { index: everyRow.map(() => 0), colours: ["#8a92a1"] };
  if (colour === "confidence") return byRamp(data.confidence, 0, 100, ["0%", "100%"]);
  const column = data.columns[colour];
  if (column.kind === "number") return byNumber(column.values);
  return column.kind === "date" ? byDate(column) : byCategory(column.values);
}

// A comment that mentions the picked group takes its colour, whatever its main one.
function byGroup(level, picked) {
  const { colours } = data.levels[level];
  const index = everyRow.map((row) => {
    const mentions = mentionsAt(level, row);
    return (mentions.find(([group]) => group === picked) ?? mentions[0] ?? [colours.length])[0];
  });
  return { index, colours: [...colours, NO_COLOUR] };
}

function byCategory(values) {
  const counts = new Map();
  for (const value of values) if (value !== null) counts.set(value, (counts.get(value) ?? 0) + 1);
  const commonest = [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a)).slice(0, data.palette.length);
  commonest.sort((a, b) => String(a).localeCompare(String(b), undefined, { numeric: true }));
  return byKey(values, commonest, data.palette);
}

function byNumber(values) {
  const sorted = Float64Array.from(values.filter((value) => value !== null)).sort();
  const keys = [...new Set(sorted)];
  if (keys.length <= FEW_VALUES) return byKey(values, keys, shades(keys.length));
  let skipped = Math.floor(sorted.length * EXTREMES);
  if (sorted[skipped] === sorted.at(-1 - skipped)) skipped = 0;
  const [low, high] = [sorted[skipped], sorted.at(-1 - skipped)];
  return byRamp(values, low, high, [(low > sorted[0] ? "≤ " : "") + cellText(low), (high < sorted.at(-1) ? "≥ " : "") + cellText(high)]);
}

// `range` is that of all the rows, of which the map may draw a sample.
function byDate({ values, range }) {
  const days = values.map((value) => value?.slice(0, 10) ?? null);
  const keys = [...new Set(days)].filter(Boolean).sort();
  if (keys.length <= FEW_VALUES) return byKey(days, keys, shades(keys.length));
  return byRamp(days.map((day) => day && Date.parse(day)), ...range.map(Date.parse), range);
}

function byKey(values, keys, colours) {
  const places = new Map(keys.map((key, place) => [key, place]));
  const index = values.map((value) => places.get(value) ?? keys.length);
  return { index, colours: [...colours.slice(0, keys.length), NO_COLOUR], titles: keys.map(cellText) };
}

function byRamp(values, low, high, ends) {
  const place = (value) => Math.round(clamp((value - low) / (high - low || 1), 0, 1) * (SHADES - 1));
  return { index: values.map((value) => (value === null ? SHADES : place(value))), colours: [...shades(SHADES), NO_COLOUR], ends };
}

function shades(n) {
  return Array.from({ length: n }, (_, i) => {
    const scaled = (i / (n - 1 || 1)) * (data.ramp.length - 1);
    const step = Math.min(Math.floor(scaled), data.ramp.length - 2);
    const [from, to] = [channels(data.ramp[step]), channels(data.ramp[step + 1])];
    const mixed = from.map((value, c) => Math.round(value + (to[c] - value) * (scaled - step)));
    return "#" + mixed.map((value) => value.toString(16).padStart(2, "0")).join("");
  });
}
