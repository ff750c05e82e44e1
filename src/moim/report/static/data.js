// The drawn rows, as payload.py packs them, and the page's words. A "row" in the scripts is an index into these.

import { $ } from "./dom.js";

export const data = JSON.parse($("#data").textContent);
for (const column of data.columns) column.values ??= column.codes.map((code) => column.distinct[code]);

export const everyRow = data.numbers.map((_, row) => row);
export const comments = data.columns.find((column) => column.kind === "text");

// Each is [group] or, where only a part of the comment says so, [group, start, end]. The main one is first.
export function mentionsAt(level, row) {
  const main = data.labels[level][row];
  return data.mentions[level][row] ?? (main < 0 ? [] : [[main]]);
}

// Where several files were read, a row's number means nothing without its file.
export const fileOf = (row) => data.files?.distinct[data.files.codes[row]];

export const say = (key, blanks = {}) => data.words[key].replace(/\$(\w+)/g, (_, name) => blanks[name]);
export const count = (n) => n.toLocaleString("en-US");

export function cellText(value) {
  if (typeof value !== "number") return value ?? "–";
  const digits = Math.abs(value) >= 1e5 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 5 };
  return value.toLocaleString("en-US", { ...digits, useGrouping: Math.abs(value) >= 1e4 });
}
