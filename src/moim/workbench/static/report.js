// The report's entry in the workbench. What is chosen in it leads to the desk, which has every row.

import { data } from "../report/data.js";
import { $ } from "../report/dom.js";
import "../report/page.js";
import { level, selection, state, subscribe as followChoice } from "../report/state.js";
import "./bar.js";
import { button } from "./dialogs.js";
import { parameters, request, say } from "./server.js";
import { here, look, NO_FILTER, store, subscribe, view } from "./store.js";

// Of a sample, only a lasso says which other rows belong. Otherwise the rows are just those listed.
async function chosenRows() {
  const isSample = data.positions.length < store.state.n_rows;
  const inside = new Set(isSample || state.filter === null ? state.lasso : selection.rows);
  if (!inside.size) return "";
  const positions = (wanted) => data.positions.filter((_, row) => inside.has(row) === wanted);
  return (
    await request("POST", `${here}lasso`, {}, { inside: positions(true), outside: positions(false), view: state.view })
  ).rows;
}

async function toDesk(make) {
  const choice = { level: state.level, topic: level().ids[state.group], search: state.query, rows: await chosenRows() };
  location.assign(`${here}#${parameters({ ...choice, make })}`);
}

const make = button(say("make_topic"), () => toDesk(1), { id: "lasso-topic" });
$("#clear").before(make);
$("#download").before(button(say("read_all"), () => toDesk(), { id: "read-all" }));

followChoice((changed) => {
  make.hidden = !store.state?.has_text || !(state.lasso || state.query.trim()) || !selection.rows.length;
  if (changed.has("level")) look({ ...NO_FILTER, level: state.level, topic: "" });
});

// After an undo, or an edit elsewhere, the report is drawn anew.
subscribe((cause) => cause === "state" && store.state.revision !== data.revision && location.reload());

look({ ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))), tab: "report", level: state.level });
if (location.hash) history.replaceState(null, "", `?${parameters({ level: view.level })}`);
