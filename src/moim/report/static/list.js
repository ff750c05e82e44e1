// The chosen rows: searching, listing and downloading them.

const PAGE_ROWS = 50;

const fold = (text) => text.normalize("NFC").toLowerCase();
const searchWords = () => fold(state.query).split(/\s+/).filter(Boolean);
let haystack = null;

function pick(choice) {
  state.pick = choice;
  if (state.colour === "group") scheme = currentScheme();
  updateRows();
}

// By default the rows whose main group it is come first, the surest of them at the top.
function pickGroup(group, order) {
  const rank = (row) => (groupOf(row) === group ? 101 : 0) + data.confidence[row];
  const rows = everyRow.filter((row) => mentionOf(row, group));
  pick({ title: level().names[group], group, rows: rows.sort(order ?? ((a, b) => rank(b) - rank(a))) });
}

function updateRows() {
  const words = searchWords();
  state.rows = state.pick?.rows ?? null;
  if (words.length) {
    const columns = comments ? [comments] : data.columns;
    haystack ??= everyRow.map((row) => fold(columns.map((column) => column.values[row] ?? "").join("\n")));
    state.rows = (state.rows ?? everyRow).filter((row) => words.every((word) => haystack[row].includes(word)));
  }
  showLegend(scheme, state.rows ?? everyRow);
  if (state.filter) state.rows = (state.rows ?? everyRow).filter(state.filter.test);
  for (const button of $$(".ranking button")) {
    button.setAttribute("aria-pressed", Number(button.dataset.group) === state.pick?.group);
  }
  $("#rows").hidden = $("#found").hidden = !state.rows;
  if (state.rows) showList([state.pick?.title, state.filter?.title, words.length && `“${state.query.trim()}”`].filter(Boolean));
  redraw();
}

function showList(titles) {
  let total = say(state.rows.length === 1 ? "one_row" : "n_rows", { n: count(state.rows.length) });
  if ($("#sampled")) total = say("in_sample", { total });
  $("#found a").textContent = state.rows.length ? say("see_list", { total }) : say("no_match");
  $("#rows h2").replaceChildren(titles.join(" · "), " ", element("small", {}, total));
  $("#download").disabled = !state.rows.length;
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
  const [, start, end] = mentionOf(row, state.pick?.group) ?? [];
  if (!end) return highlighted(cellText(comments.values[row]));
  const characters = [...comments.values[row]];
  const part = (from, to) => highlighted(characters.slice(from, to).join(""));
  return [...part(0, start), element("mark", { className: "span" }, ...part(start, end)), ...part(end)];
}

function listMore() {
  const body = $("#rows tbody");
  const cell = (className, ...children) => element("td", { className }, ...children);
  for (const row of state.rows.slice(body.rows.length, body.rows.length + PAGE_ROWS)) {
    const shown = (column) => (column === comments ? marked(row) : highlighted(cellText(column.values[row])));
    const cells = data.columns.map((column) => cell(`is-${column.kind}`, ...shown(column)));
    if (data.pictures.length) cells.unshift(cell("", element("img", { src: data.pictures[row], alt: "" })));
    const flag = data.outliers[row] ? element("span", { className: "tag" }, say("outlier")) : "";
    const ends = [cell("group", ...groupNames(row), " ", flag), cell("is-number", `${data.confidence[row]}%`)];
    body.append(element("tr", {}, cell("n", data.numbers[row]), ...cells, ...ends));
  }
  $("#more").hidden = $("#listed").hidden = body.rows.length === state.rows.length;
  $("#listed").textContent = say("listed", { n: count(body.rows.length), total: count(state.rows.length) });
}

// A leading apostrophe stops a spreadsheet from running text as a formula.
function csvField(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${(/^(\s*[=+\-@]|[\t\r])/.test(value) ? "'" : "") + value.replaceAll('"', '""')}"`;
}

function download() {
  const names = data.columns.map((column) => column.name);
  const own = (name) => (names.includes(name) ? own(`moim_${name}`) : name);
  const added = ["group", "group_name", "confidence", "outlier", ...(comments ? ["mentions"] : [])];
  const lines = [[own("row"), ...names, ...added.map(own)]];
  for (const row of state.rows) {
    const group = groupOf(row);
    const found = [level().ids[group] ?? -1, level().names[group], data.confidence[row] / 100, data.outliers[row] === 1];
    if (comments) found.push(mentionsOf(row).map(([each]) => level().names[each]).join("; "));
    lines.push([data.numbers[row], ...data.columns.map((column) => column.values[row]), ...found]);
  }
  // The byte order mark makes Excel read Hangul.
  const text = "\ufeff" + lines.map((line) => line.map(csvField).join(",") + "\r\n").join("");
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  element("a", { href, download: "moim-rows.csv" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

