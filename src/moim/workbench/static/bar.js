// The bar over the open results: tabs, undo, the history, next month's file and the downloads.

import { $, $$, element } from "../report/dom.js";
import { ask, toast } from "./dialogs.js";
import { chooseFiles } from "./intake.js";
import { run } from "./job.js";
import "./language.js";
import { config, parameters, request, say, send } from "./server.js";
import { described, here, store, subscribe, undo, view } from "./store.js";

subscribe(() => {
  const { n_edits: n, edits, is_sample: isSample } = store.state;
  $("#saved").textContent = store.busy ? say("saving") : n ? say("saved", { n }) : "";
  Object.assign($("#undo"), { disabled: !n || store.busy, title: n ? described(edits.at(-1)) : "" });
  for (const link of $$("#tabs a")) {
    const { tab } = link.dataset;
    const query = parameters({ ...view, tab: tab === "review" ? tab : "" });
    link.href = tab === "report" ? `${here}report?${parameters({ level: view.level })}#${query}` : `${here}#${query}`;
    link.ariaCurrent = tab === (view.tab || "fix") ? "page" : null;
  }
  for (const node of $$("#append, [data-file^=rows], [data-file^=mentions]")) node.hidden = isSample;
});

$("[data-tab=report]").addEventListener(
  "click",
  () => view.tab === "report" || toast(say("preparing_report"), [], "waiting"),
);

$("#undo").onclick = undo;
addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:is([type=text], [type=search]), dialog *");
  if (event.code !== "KeyZ" || !(event.ctrlKey || event.metaKey) || event.shiftKey || event.repeat || isTyping) return;
  event.preventDefault();
  undo();
});

$("#saved").onclick = () => {
  const { edits, n_edits: start } = store.state;
  const lines = edits.map((edit) => element("li", {}, described(edit))).reverse();
  ask(
    say("history"),
    [element("ol", { className: "history", reversed: true, start }, ...lines)],
    say("undo_last"),
    undo,
  );
};

$("#append").onclick = () => chooseFiles(config.name);

for (const node of $$("[data-file]")) {
  node.onclick = async () => {
    $("#files").hidePopover();
    toast(say("preparing", { name: node.firstChild.data }), [], "waiting");
    const response = await send("GET", `${here}files/${node.dataset.file}`, { level: view.level });
    const download = `${config.name}-${response.headers.get("content-disposition").split('"')[1]}`;
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    toast(say("downloaded", { name: download }));
  };
}

$("#files").ontoggle = async ({ newState }) => {
  if (newState !== "open") return;
  const { path, behind, changed } = await request("GET", `${here}folder`);
  $("#folder span").textContent = path;
  $("#folder p").textContent = changed.length
    ? say("folder_changed", { names: changed.join(", ") })
    : behind
      ? say("folder_behind")
      : "";
  $("#folder button").hidden = !behind && !changed.length;
};

$("#folder button").onclick = () => ($("#files").hidePopover(), run({ onto: config.name }));
