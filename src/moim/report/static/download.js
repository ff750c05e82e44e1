// Saves the chosen rows as a CSV file.

import { comments, data, fileOf } from "./data.js";
import { $, element } from "./dom.js";
import { groupOf, level, mentionsOf, selection } from "./state.js";

// A leading apostrophe stops a spreadsheet from running text as a formula.
function csvField(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${(/^(\s*[=+\-@]|[\t\r])/.test(value) ? "'" : "") + value.replaceAll('"', '""')}"`;
}

function download() {
  const names = data.columns.map((column) => column.name);
  const own = (name) => (names.includes(name) ? own(`moim_${name}`) : name);
  const added = ["group", "group_name", "confidence", "outlier", ...(comments ? ["mentions"] : [])];
  const lines = [[...(data.files ? [own("file")] : []), own("row"), ...names, ...added.map(own)]];
  for (const row of selection.rows) {
    const group = groupOf(row);
    const found = [level().ids[group] ?? -1, level().names[group], data.confidence[row] / 100, data.outliers[row] === 1];
    if (comments) found.push(mentionsOf(row).map(([each]) => level().names[each]).join("; "));
    const place = [...(data.files ? [fileOf(row)] : []), data.numbers[row]];
    lines.push([...place, ...data.columns.map((column) => column.values[row]), ...found]);
  }
  // The byte order mark makes Excel read Hangul.
  const text = "\ufeff" + lines.map((line) => line.map(csvField).join(",") + "\r\n").join("");
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  element("a", { href, download: "moim-rows.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}


$("#download").onclick = download;
