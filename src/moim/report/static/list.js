// Lists the chosen rows.

import { NO_COLOUR } from "./colours.js";
import { cellText, comments, count, data, fileOf, say } from "./data.js";
import { $, element, tinted } from "./dom.js";
import { level, mentionOf, mentionsOf, searchWords, selection, state, subscribe } from "./state.js";

const PAGE_ROWS = 50;
// With more columns than fit across a sheet of paper, each row is printed as a paragraph of named cells.
const PRINTED_ACROSS = 8;

export function groupNames(row) {
  const dotted = (name, colour) => tinted(element("span", { className: "dotted" }, name), colour);
  const names = mentionsOf(row).map(([group]) => dotted(level().names[group], level().colours[group]));
  return names.length ? names : [dotted(say("no_group"), NO_COLOUR)];
}

function showList() {
  const titles = [
    level().names[state.group],
    state.lasso && say("lassoed"),
    selection.scheme.entries[state.filter]?.title,
    searchWords().length && `“${state.query.trim()}”`,
  ].filter(Boolean);
  let total = say(selection.rows.length === 1 ? "one_row" : "n_rows", { n: count(selection.rows.length) });
  if ($("#sampled")) total = say("in_sample", { total });
  $("#found a").textContent = selection.rows.length ? say("see_list", { total }) : say("no_match");
  $("#rows h2").replaceChildren(titles.join(" · "), " ", element("small", {}, total));
  $("#download").disabled = !selection.rows.length;
  const head = (title, className = "") => element("th", { className }, title);
  const heads = data.columns.map((column) => head(column.name, `is-${column.kind}`));
  if (data.pictures.length) heads.unshift(head(""));
  const ends = [head(say("group")), head(say("confidence"), "is-number")];
  $("#rows thead").replaceChildren(element("tr", {}, head(say("row"), "n"), ...heads, ...ends));
  $("#rows tbody").replaceChildren();
  $("#rows .scroll").scrollTop = 0;
  listMore();
}

function highlighted(text) {
  const words = searchWords().map((word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
  if (!words.length) return [text];
  const pieces = text.normalize("NFC").split(new RegExp(`(${words.join("|")})`, "i"));
  return pieces.map((piece, i) => (i % 2 ? element("mark", {}, piece) : piece));
}

// Spans count characters, where a string's own indices count UTF-16 units.
function marked(row) {
  const [, start, end] = mentionOf(row, state.group) ?? [];
  if (!end) return highlighted(cellText(comments.values[row]));
  const characters = [...comments.values[row]];
  const part = (from, to) => highlighted(characters.slice(from, to).join(""));
  return [...part(0, start), element("mark", { className: "span" }, ...part(start, end)), ...part(end)];
}

function listMore() {
  const body = $("#rows tbody");
  const cell = (className, ...children) => element("td", { className }, ...children);
  for (const row of selection.rows.slice(body.rows.length, body.rows.length + PAGE_ROWS)) {
    const shown = (column) => (column === comments ? marked(row) : highlighted(cellText(column.values[row])));
    const cells = data.columns.map((column) => cell(`is-${column.kind}`, ...shown(column)));
    cells.forEach((node, i) => (node.dataset.column = data.columns[i].name));
    if (data.pictures.length) cells.unshift(cell("", element("img", { src: data.pictures[row], alt: "" })));
    const flag = data.outliers[row] ? element("span", { className: "tag" }, say("outlier")) : "";
    const ends = [cell("group", ...groupNames(row), " ", flag), cell("is-number", `${data.confidence[row]}%`)];
    ends[1].dataset.column = say("confidence");
    body.append(element("tr", {}, cell("n", [fileOf(row), data.numbers[row]].filter(Boolean).join(" · ")), ...cells, ...ends));
  }
  $("#more").hidden = $("#listed").hidden = body.rows.length === selection.rows.length;
  $("#listed").textContent = say("listed", { n: count(body.rows.length), total: count(selection.rows.length) });
}

subscribe(() => {
  $("#rows").hidden = $("#found").hidden = !selection.rows;
  if (selection.rows) showList();
});
$("#rows").classList.toggle("wide", data.columns.length > PRINTED_ACROSS);
$("#more").onclick = listMore;
