// The packed rows, and small helpers. The scripts are joined into one module in the order that html.py lists.
// Users' text reaches the page through text nodes only, never as markup.

const $ = (selector) => document.querySelector(selector);
const $$ = (selector) => [...document.querySelectorAll(selector)];

const data = JSON.parse($("#data").textContent);
const everyRow = data.numbers.map((_, row) => row);
for (const column of data.columns) column.values ??= column.codes.map((code) => column.distinct[code]);
const comments = data.columns.find((column) => column.kind === "text");

// What the reader has chosen. `rows` is the outcome of `pick`, the legend's `filter` and `query`, or null without any.
const state = { level: data.level, view: "tsne", colour: "group", pick: null, filter: null, query: "", rows: null };

const level = () => data.levels[state.level];
const groupOf = (row) => data.labels[state.level][row];
// Each is [group] or, where only a part of the comment says so, [group, start, end]. The main one is first.
const mentionsOf = (row) => data.mentions[state.level][row] ?? (groupOf(row) < 0 ? [] : [[groupOf(row)]]);
const mentionOf = (row, group) => mentionsOf(row).find(([own]) => own === group);
const say = (key, blanks = {}) => data.words[key].replace(/\$(\w+)/g, (_, name) => blanks[name]);
const count = (n) => n.toLocaleString("en-US");
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function tinted(node, colour) {
  node.style.setProperty("--c", colour);
  return node;
}

function groupNames(row) {
  const dotted = (name, colour) => tinted(element("span", { className: "dotted" }, name), colour);
  const names = mentionsOf(row).map(([group]) => dotted(level().names[group], level().colours[group]));
  return names.length ? names : [dotted(say("no_group"), NO_COLOUR)];
}

function cellText(value) {
  if (typeof value !== "number") return value ?? "–";
  const digits = Math.abs(value) >= 1e5 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 5 };
  return value.toLocaleString("en-US", { ...digits, useGrouping: Math.abs(value) >= 1e4 });
}

