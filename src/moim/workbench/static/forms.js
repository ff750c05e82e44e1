// The edits of whole topics, each as a small form.

import { element } from "../report/dom.js";
import { ask, choice, field, pick } from "./dialogs.js";
import { say } from "./server.js";
import { announce, edit, NO_FILTER, realTopics, store, view } from "./store.js";

export const listed = (text) =>
  text
    .split(/[,;\n]/)
    .map((word) => word.trim())
    .filter(Boolean);

const showNew = ([topic]) => (topic ? { ...NO_FILTER, topic: topic.number, start: "" } : {});
const done = (answer) => announce(answer);

// `chosen` may hold some `rows`, or "listed" for all that the view finds, their number `n`, and a `name` and `words`.
export function addTopic(chosen = {}) {
  const { rows, n, name = "", words = "" } = chosen;
  const fields = [
    field(say("name"), "name", name),
    field(say("words"), "words", words, say(rows ? "words_help_rows" : "words_help")),
    field(say("description"), "description", "", "", { placeholder: say("optional") }),
    ...(rows ? [choice("checkbox", "rows", "yes", say("include_rows", { n }), true)] : []),
  ];
  ask(say("new_topic"), fields, say("create"), async (form) => {
    const args = { name: form.get("name"), description: form.get("description"), words: listed(form.get("words")) };
    done(await edit("add", { ...args, rows: form.get("rows") ? rows : null }, { then: showNew }));
  });
}

export function rename(topic) {
  ask(say("rename"), [field(say("name"), "name", topic.name)], say("rename"), async (form) => {
    if (form.get("name").trim() !== topic.name)
      done(await edit("rename", { group: topic.number, name: form.get("name") }));
  });
}

export function adopt(theme) {
  ask(say("adopt"), [say("adopt_help"), field(say("name"), "name", theme.name)], say("adopt"), async (form) => {
    done(await edit("adopt", { theme: theme.number, name: form.get("name") }, { then: showNew }));
  });
}

export function merge(topic) {
  const kin = (other) => Boolean(topic.parent) && other.parent === topic.parent;
  const others = realTopics()
    .filter((other) => other.number !== topic.number)
    .sort((a, b) => kin(b) - kin(a));
  const lines = others.map((other) =>
    choice("checkbox", "with", other.number, other.name, false, say("n_rows", { n: other.size })),
  );
  const fields = [element("div", { className: "choices" }, ...lines), field(say("merged_name"), "name", topic.name)];
  ask(say("merge_title", topic), fields, say("merge"), async (form) => {
    const groups = [topic.number, ...form.getAll("with").map(Number)];
    if (groups.length < 2) throw new Error(say("merge_none"));
    done(
      await edit(
        "merge",
        { groups, name: form.get("name") },
        { then: () => ({ topic: Math.min(...groups), start: "" }) },
      ),
    );
  });
}

export function split(topic) {
  const byWords = [
    field(say("split_words"), "words", view.search.trim().split(/\s+/).join("+"), say("split_words_help")),
    field(say("split_name"), "name", "", "", { placeholder: say("optional") }),
  ];
  ask(say("split_title", topic), store.state.has_text ? byWords : [say("split_help")], say("split"), async (form) => {
    const args = {
      group: topic.number,
      words: listed(form.get("words") ?? ""),
      name: form.get("name")?.trim() || null,
    };
    done(await edit("split", args, { then: showNew }));
  });
}

export function drop(topic) {
  ask(say("drop_topic_title", topic), [say("drop_topic_help", { n: topic.size })], say("drop"), async () => {
    done(await edit("drop", { group: topic.number }));
  });
}

export async function move(topic, anchor) {
  const parents = store.state.parents.filter(({ name }) => name !== (topic.parent ?? topic.name));
  const alone = { name: say("no_parent") };
  const parent = await pick(anchor, [...(topic.parent ? [alone] : []), ...parents], {
    placeholder: say("pick_parent"),
    create: "create_parent",
  });
  if (parent)
    done(await edit("move", { group: topic.number, parent: parent === alone ? null : (parent.stored ?? parent.name) }));
}

export async function reword(topic, changes) {
  const answer = await edit("reword", { group: topic.number, ...changes });
  const after = answer.state.topics.find(({ number }) => number === topic.number).size;
  announce(
    answer,
    say(after === topic.size ? "count_same" : "count_moved", { name: topic.name, before: topic.size, after }),
  );
}

export const pickTopic = (anchor, but = []) =>
  pick(
    anchor,
    realTopics().filter(({ number }) => !but.includes(number)),
    { placeholder: say("pick_topic"), create: "create_topic" },
  );
