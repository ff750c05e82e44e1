// From dropped files to a run: their first rows, the role of each column, and a codebook.

import { $, $$, element } from "../report/dom.js";
import { toast } from "./dialogs.js";
import { run } from "./job.js";
import { config, request, say } from "./server.js";

// Only one column can have each of these roles.
const SINGLE = ["text", "date", "rating", "label", "coded"];
const ROLES = {
  comments: ["text", "date", "rating", "by", "coded", "unused"],
  table: ["feature", "text", "date", "by", "label", "unused"],
};

let form = null; // as the server takes it
let seen = null; // its last preview
let turn = 0;

async function upload(file) {
  if (file.size > config.maxBytes) throw new Error(say("too_large", { n: config.maxBytes / 1e6 }));
  return (await request("PUT", `${config.root}uploads/${form.batch}`, { name: file.name }, file)).name;
}

// Applies a change to the form and shows what moim makes of it. One that fails is taken back if `back` is set.
async function change(apply, back = true) {
  const [before, mine] = [structuredClone(form), ++turn];
  $("#intake").ariaBusy = $("#run").disabled = true;
  let error = "";
  try {
    await apply(form.options);
    const preview = await request("POST", `${config.root}preview`, {}, form);
    if (mine === turn) seen = preview;
  } catch (failure) {
    error = failure.message;
    if (mine === turn) back ? (form = before) : (seen = null);
  }
  if (mine !== turn) return;
  $("#intake").ariaBusy = false;
  $("#intake .error").textContent = error;
  show();
}

function setRole(options, name, role) {
  for (const key of SINGLE) if (options[key] === name) delete options[key];
  const others = (names = []) => names.filter((other) => other !== name);
  const features = options.columns?.length || role === "feature" ? seen.features : [];
  Object.assign(options, {
    by: others(options.by),
    exclude: others(options.exclude),
    columns: role === "text" ? [] : others(features),
  });
  if (SINGLE.includes(role)) options[role] = name;
  else options[{ by: "by", unused: "exclude", feature: "columns" }[role]]?.push(name);
}

function heading(column, roles) {
  const isChosen = ["chosen", "excluded", "coded"].includes(column.reason) || column.role === "by";
  const options = [...new Set([column.role, ...roles, ...(isChosen ? ["auto"] : [])])];
  const onchange = ({ target }) => change((each) => setRole(each, column.name, target.value));
  const select = element(
    "select",
    { onchange, ariaLabel: column.title, disabled: Boolean(form.onto) },
    ...options.map((role) => new Option(say(`role_${role}`), role)),
  );
  const why = column.role === "unused" && !isChosen ? say(`code_${column.reason}`) : "";
  return element(
    "th",
    { className: `is-${column.role}` },
    element("b", {}, column.title),
    select,
    element("small", {}, why),
  );
}

function show() {
  const { columns = [], notes = [], sheets = [], codes = null } = seen ?? {};
  const hasText = columns.some((column) => column.role === "text");
  const line = (i) =>
    element(
      "tr",
      {},
      ...columns.map(({ role, cells }) => element("td", { className: `is-${role}` }, element("span", {}, cells[i]))),
    );
  const headings = columns.map((column) => heading(column, hasText ? ROLES.comments : ROLES.table));
  const focused = $$("#preview select").indexOf(document.activeElement);
  $("#preview").replaceChildren(element("tr", {}, ...headings), ...(columns[0]?.cells.map((_, i) => line(i)) ?? []));
  $$("#preview select")[focused]?.focus();
  const plan = form.onto ? "plan_append" : hasText ? "plan_comments" : "plan_table";
  $("#intake-size").textContent = seen ? say(plan, { n: seen.n_rows, name: form.onto }) : "";
  const cut = seen?.n_columns > columns.length ? [say("more_columns", { n: seen.n_columns - columns.length })] : [];
  $("#intake-notes").replaceChildren(...[...notes, ...cut].map((note) => element("li", {}, note)));
  if (sheets.length)
    $("[name=sheet]").replaceChildren(new Option(say("auto"), ""), ...sheets.map((sheet) => new Option(sheet)));
  $("#sheet-option").hidden = $("[name=sheet]").length < 3;
  for (const input of $$("#intake-options [name]")) input.value = form.options[input.name] ?? "";
  $("#codebook-option").hidden = Boolean(form.onto) || !(hasText || form.codebook);
  $("#groups-option").hidden = Boolean(form.onto);
  $("#add-codebook").textContent = say(form.codebook ? "remove_codebook" : "add_codebook");
  $("#codes").textContent = codes
    ? say("codes", { n: codes.length, names: codes.slice(0, 4).join(", ") })
    : say("codebook_help");
  $("#run").disabled = !seen;
}

// `onto` names the results to add the files to. Without it they are analysed.
function take(files, onto) {
  if (!files.length || $("#job").open) return;
  for (const dialog of $$("dialog[open]")) dialog.close();
  toast("");
  [form, seen] = [{ batch: Date.now(), files: [], options: {}, onto }, null];
  $("#intake h2").textContent = files.map((file) => file.name).join(", ");
  $("#intake .error").textContent = "";
  $("#run").textContent = say(onto ? "run_append" : "run_analyze");
  $("[name=sheet]").replaceChildren();
  show();
  $("#intake-size").textContent = say("reading");
  $("#intake").showModal();
  change(async () => (form.files = await Promise.all(files.map(upload))), false).then(() => {
    $("#preview .is-text")?.scrollIntoView({ block: "nearest", inline: "nearest" });
    $("#run").focus();
  });
}

function choose(input, then) {
  Object.assign(input, { value: "", onchange: () => then([...input.files]) }).click();
}

export const chooseFiles = (onto) => choose($("#chooser"), (files) => take(files, onto));

$("#add-codebook").onclick = () => {
  if (form.codebook) return change(() => delete form.codebook);
  choose($("#codebook-option input"), ([file]) =>
    change(async () => {
      if (form.files.includes(file.name)) throw new Error(say("same_name"));
      form.codebook = await upload(file);
    }),
  );
};

for (const input of $$("#intake-options [name]")) {
  input.onchange = () =>
    change((options) => {
      // Read in another way, the file may have other columns.
      if (input.name !== "n_groups") for (const key of [...SINGLE, "by", "exclude", "columns"]) delete options[key];
      options[input.name] = input.value === "" ? null : input.type === "number" ? Number(input.value) : input.value;
    }, false);
}

$("#run").onclick = () => run(form).catch((error) => ($("#intake .error").textContent = error.message));

// A file may be dropped anywhere: on an earlier result, or on the open one, it is added to that.
let leaving = 0;
for (const name of ["dragover", "drop"]) {
  addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    const target = event.target.closest?.("[data-name]");
    const mark = (on) => {
      $("#dropping").hidden = !on || Boolean(target);
      for (const node of $$("[data-name]")) node.classList.toggle("target", on && node === target);
    };
    mark(name === "dragover");
    clearTimeout(leaving);
    leaving = setTimeout(mark, 500, false);
    if (name === "drop") take([...event.dataTransfer.files], target?.dataset.name ?? config.name);
  });
}
