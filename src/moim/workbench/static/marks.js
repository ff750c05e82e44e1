// A comment's text with its spans marked, and the other cells of its row.

import { element } from "../report/dom.js";
import { say } from "./server.js";

function found(text, search) {
  const words = search
    .normalize("NFC")
    .split(/\s+/)
    .filter(Boolean)
    .map((word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
  const pieces = words.length ? text.normalize("NFC").split(new RegExp(`(${words.join("|")})`, "i")) : [text];
  return pieces.map((piece, i) => (i % 2 ? element("mark", {}, piece) : piece));
}

// Spans count characters, where a string's own indices count UTF-16 units. Where they overlap, the first one shows.
export function marked(text, mentions, search = "") {
  const [characters, spans] = [[...text], mentions.filter(({ span }) => span.length)];
  const cuts = [...new Set([0, ...spans.flatMap(({ span }) => span), characters.length])].sort((a, b) => a - b);
  return cuts.slice(1).flatMap((end, i) => {
    const words = found(characters.slice(cuts[i], end).join(""), search);
    const mention = spans.find(({ span }) => span[0] <= cuts[i] && end <= span[1]);
    return mention ? element("mark", { className: `span ${mention.tone}` }, ...words) : words;
  });
}

export function facts(row, search = "") {
  const cell = ([name, value]) => element("span", {}, `${name} `, element("b", {}, ...found(value, search)));
  const checked = row.corrected ? element("span", { className: "tag checked" }, `✓ ${say("checked")}`) : "";
  return element(
    "p",
    { className: "facts" },
    element("span", {}, row.file ? `${row.file} · ` : "", say("row_n", { number: String(row.number) })),
    ...row.cells.map(cell),
    checked,
  );
}
