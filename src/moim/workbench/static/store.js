// The open results as the server last told them, what the reader is looking at, and the one way to make an edit.

import { $$ } from "../report/dom.js";
import { toast } from "./dialogs.js";
import { config, folderOf, parameters, request, say } from "./server.js";

export const here = folderOf(config.name);

// It is kept in the address, so that a reload or a second tab shows the same. All are strings, and "" is unset.
const UNSET = {
  tab: "",
  level: "",
  topic: "",
  search: "",
  tone: "",
  file: "",
  order: "",
  rows: "",
  why: "",
  corrected: "",
  start: "",
  make: "",
};
export const view = { ...UNSET };
export const NO_FILTER = { search: "", tone: "", rows: "", why: "", corrected: "" };

// `before` has the topics' sizes before the last edit.
export const store = { state: null, before: new Map(), busy: false };

export const topicOf = (number) => store.state.topics.find((topic) => String(topic.number) === String(number));
export const realTopics = () =>
  store.state.topics.filter((topic) => !topic.new && !topic.general).sort((a, b) => b.size - a.size);
export const asked = () => ({ ...view, tab: "", why: "", make: "" });

const listeners = [];
const tell = (cause) => listeners.forEach((listener) => listener(cause));

// `listener` gets the cause: "view", "state", "busy", or what `edit` was given, such as "rows".
export const subscribe = (listener, { first = false } = {}) => listeners[first ? "unshift" : "push"](listener);

export function look(changes, cause = "view") {
  const level = view.level;
  Object.assign(
    view,
    { start: "" },
    Object.fromEntries(Object.entries(changes).map(([key, value]) => [key, String(value)])),
  );
  if (location.pathname === here) history.replaceState(null, "", `#${parameters(view)}`);
  return view.level !== level || !store.state ? refresh() : tell(cause);
}

export const lookAtAddress = () =>
  look({ ...UNSET, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) });

function accept(state, cause, changes = {}) {
  store.state = state;
  view.level = state.level;
  const gone = !topicOf(changes.topic ?? view.topic) && view.topic !== "";
  look({ start: view.start, ...changes, ...(gone && { topic: "", start: "" }) }, cause);
}

// Takes in what another tab, a command or a run has changed.
export async function refresh() {
  const [level, old] = [view.level, store.state];
  const state = await request("GET", `${here}state`, { level });
  if (level !== view.level || old !== store.state || (state.revision === old?.revision && state.level === old.level))
    return;
  for (const dialog of $$("#ask[open], #picker[open]")) dialog.close(); // they were filled in for the old topics
  // New themes are numbered after the topics, so theirs may have shifted.
  const theme = old && topicOf(view.topic)?.new && state.topics.find(({ name }) => name === topicOf(view.topic).name);
  store.before = new Map();
  accept(state, "state", theme ? { topic: theme.number } : {});
}

function setBusy(busy) {
  document.body.ariaBusy = store.busy = busy;
  tell("busy");
}

// Resolves once the edit is on disk. `then` may give the view to show, from the topics that are new.
export async function edit(action, args, { cause = "state", then = () => ({}) } = {}) {
  if (store.busy) throw new Error(say("still_saving"));
  setBusy(true);
  try {
    const body = { action, arguments: args, revision: store.state.revision };
    const answer = await request("POST", `${here}edits`, asked(), body);
    const old = store.state.topics.filter((topic) => !topic.new);
    store.before = new Map(old.map((topic) => [topic.number, topic.size]));
    accept(
      answer.state,
      cause,
      then(answer.state.topics.filter((topic) => !topic.new && !store.before.has(topic.number))),
    );
    return answer;
  } catch (error) {
    if (error.status === 409) await refresh();
    throw error;
  } finally {
    setBusy(false);
  }
}

export function described({ action, topics, names }) {
  const key = action === "move" && !names.length ? "did_unmove" : `did_${action}`;
  return say(key, {
    topics: topics.map((name) => `‘${name}’`).join(", "),
    names: names.map((name) => `‘${name}’`).join(", "),
  });
}

export async function undo() {
  const last = store.state.edits.at(-1);
  if (!last) return;
  await edit("undo", {});
  toast(say("undid", { edit: described(last) }));
}

// Says what an edit did, with a way back. Its `followers` are the comments that changed without being named.
export function announce(answer, text = described(answer.state.edits.at(-1)), actions = []) {
  const { followers, n_followers: n } = answer;
  const revision = answer.state.revision;
  const show = [
    say("show_moved", { n }),
    () => look({ ...NO_FILTER, tab: "", topic: "", rows: followers, why: "moved" }),
  ];
  const onlyNow = ([title, action]) => [title, () => store.state.revision === revision && action()];
  const hasList = n && ["reword", "correct", "drop"].includes(answer.state.edits.at(-1).action);
  toast(text, [...(hasList ? [show] : []), ...[...actions, [say("undo"), undo]].map(onlyNow)]);
}

addEventListener("focus", () => store.state && !store.busy && refresh());
