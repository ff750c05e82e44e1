// The comments that the view finds, a page at a time, and their corrections one by one or together.

import { $, $$, element } from "../report/dom.js";
import { button } from "./dialogs.js";
import { addTopic, pickTopic, split } from "./forms.js";
import { facts, marked } from "./marks.js";
import { config, request, say } from "./server.js";
import { announce, asked, edit, here, look, NO_FILTER, refresh, store, subscribe, topicOf, view } from "./store.js";

const PAGE_ROWS = config.pageRows;
const TONES = ["negative", "neutral", "positive"];
const TYPING_MS = 150;

let page = { total: 0, start: 0, next: 0, rows: [] };
let ticked = new Set(); // rows, or "listed" for those of every page
let [turn, typing] = [0, 0];

// Similar comments follow a correction of a few. A long list is a selection of its own, and says all that is meant.
async function correct(rows, change, n = rows.length) {
  const answer = await edit(
    "correct",
    { rows, similar: rows !== "listed", ...change },
    { cause: rows === "listed" ? "state" : "rows" },
  );
  const alone = async () => {
    await edit("undo", {}, { cause: "rows" });
    await correct(rows, { ...change, similar: false });
  };
  const followed = answer.n_followers ? ` ${say("followed", { n: answer.n_followers })}` : "";
  announce(answer, say("corrected", { n }) + followed, followed ? [[say("not_similar"), alone]] : []);
}

// Gives the rows a topic that the reader picks, with what else `change` says, or makes a new topic of them.
async function give(anchor, rows, n, change, but = []) {
  const topic = await pickTopic(anchor, but);
  if (topic?.fresh) addTopic({ rows, n, name: topic.name });
  else if (topic) await correct(rows, change(topic.number), n);
}

function chip(row, mention) {
  const [topic, rows] = [topicOf(mention.topic), [row.row]];
  const had = row.mentions.map((each) => each.topic).filter((number) => !topicOf(number).new);
  const others = had.filter((number) => number !== topic.number);
  // Only a whole new list of topics takes a comment out of a theme.
  const instead = (...added) =>
    topic.new ? { topics: [...added, ...others] } : { remove: [topic.number], add: added };
  const onchange = ({ target }) => correct(rows, { tones: [[topic.number, target.value]] });
  const tone = element(
    "select",
    { onchange, ariaLabel: say("tone") },
    ...TONES.map((each) => new Option(say(each), each, false, each === mention.tone)),
  );
  const text = (event) => event.target.closest("li").querySelector(".text");
  return element(
    "span",
    {
      className: `chip ${mention.tone}`,
      onpointerenter: (event) => text(event).replaceChildren(...marked(row.text, [mention], view.search)),
      onpointerleave: (event) => text(event).replaceChildren(...markedText(row)),
    },
    button(topic.name, ({ target }) => give(target, rows, 1, instead, had), { title: say("replace_topic") }),
    topic.new ? "" : tone,
    topic.general
      ? ""
      : button("✕", () => correct(rows, instead()), {
          ariaLabel: say("remove_topic", topic),
          title: say("remove_topic", topic),
        }),
  );
}

const markedText = (row) =>
  marked(
    row.text,
    row.mentions.filter(({ topic }) => ["", String(topic)].includes(view.topic)),
    view.search,
  );

function line(row) {
  const className = row.matches ? "" : "left";
  if (row.text === null) {
    const names = row.mentions.map(({ topic }) => element("span", { className: "tag" }, topicOf(topic).name));
    return element("li", { className }, element("div", {}, facts(row, view.search), ...(view.topic ? [] : names)));
  }
  const onchange = ({ target }) => {
    if (ticked === "listed") ticked = new Set(page.rows.map((each) => each.row));
    ticked[target.checked ? "add" : "delete"](row.row);
    showTicks();
  };
  const had = row.mentions.map(({ topic }) => topic);
  const more = button(
    `+ ${say("topic")}`,
    ({ target }) => give(target, [row.row], 1, (topic) => ({ add: [topic] }), had),
    { className: "more" },
  );
  return element(
    "li",
    { className },
    element("input", { type: "checkbox", value: row.row, onchange, ariaLabel: say("row_n", row) }),
    element(
      "div",
      {},
      element("p", { className: "text" }, ...markedText(row)),
      element("div", { className: "chips" }, ...row.mentions.map((mention) => chip(row, mention)), more, facts(row)),
    ),
  );
}

function together() {
  const [rows, n] = ticked === "listed" ? [ticked, page.total] : [[...ticked], ticked.size];
  const topic = topicOf(view.topic);
  const from = topic && !topic.new && !topic.general ? [topic.number] : [];
  const moved = (number) => (topic?.new ? { topics: [number] } : { add: [number], remove: from });
  const onchange = ({ target }) =>
    correct(rows, from.length ? { tones: [[topic.number, target.value]] } : { tone: target.value }, n);
  return [
    element("b", {}, say("ticked", { n })),
    n < page.total
      ? button(say("tick_all", { n: page.total }), () => ((ticked = "listed"), showTicks()), { className: "link" })
      : "",
    topic ? button(say("move_rows"), ({ target }) => give(target, rows, n, moved, from)) : "",
    button(say("add_to_rows"), ({ target }) => give(target, rows, n, (number) => ({ add: [number] }), from)),
    from.length ? button(say("remove_rows"), () => correct(rows, { remove: from }, n)) : "",
    element(
      "select",
      { onchange, ariaLabel: say("tone") },
      element("option", { hidden: true }, say("set_tone")),
      ...TONES.map((each) => new Option(say(each), each)),
    ),
    button(say("make_topic"), () => addTopic({ rows, n })),
    button("✕", () => ((ticked = new Set()), showTicks()), { ariaLabel: say("untick"), className: "quiet" }),
  ];
}

// What the search or the lasso has found can be split off its topic, or become a new one.
function offer(topic, search) {
  if (!store.state.has_text || !page.total || !(search || view.rows)) return "";
  const [properties, isSpecific] = [{ id: "make-topic", className: "primary" }, topic && !topic.general];
  if (isSpecific && !topic.new && !view.rows) return button(say("split_off"), () => split(topic), properties);
  // Where more than the search narrows the list, its words would bring in comments that are not listed.
  const words = isSpecific || view.rows || view.tone || view.file ? "" : search.split(/\s+/).join("+");
  const chosen = { rows: "listed", n: page.total, name: search, words };
  return button(say("make_topic_of", chosen), () => addTopic(chosen), properties);
}

function summary() {
  const [topic, search, n] = [topicOf(view.topic), view.search.trim(), store.state.n_corrected];
  const clear = (changes) => button("✕", () => look(changes), { ariaLabel: say("clear") });
  const filter = (key, changes) =>
    element("span", { className: "chip" }, element("span", {}, say(key)), clear(changes));
  const link = (title, changes) => button(title, () => look(changes), { className: "link" });
  return [
    element("b", {}, say("n_rows", { n: page.total })),
    view.rows && filter(`rows_${view.why || "lasso"}`, { rows: "", why: "" }),
    view.corrected && filter("only_checked", { corrected: "" }),
    search && topic ? link(say("search_all"), { topic: "" }) : "",
    n && !topic && !view.corrected ? link(say("show_checked", { n }), { corrected: 1 }) : "",
    offer(topic, search),
  ];
}

function showTicks() {
  const [boxes, any] = [$$("#comments input"), ticked === "listed" || ticked.size > 0];
  for (const box of boxes) box.checked = ticked === "listed" || ticked.has(Number(box.value));
  if ($("#tick-page")) $("#tick-page").checked = any && boxes.every((box) => box.checked);
  $("#listed-bar").className = any ? "ticked" : "";
  $("#listed-bar").replaceChildren(...(any ? together() : summary()));
}

function showPager() {
  const { total, start, next, rows } = page;
  const go = (title, to, enabled, id) =>
    button(title, () => look({ start: Math.max(0, to) }), { disabled: !enabled, id });
  const number = element("input", {
    type: "number",
    min: 1,
    value: Math.ceil(start / PAGE_ROWS) + 1,
    ariaLabel: say("page"),
    onchange: ({ target }) =>
      look({ start: Math.max(0, Math.min(Math.floor(target.value), Math.ceil(total / PAGE_ROWS)) - 1) * PAGE_ROWS }),
  });
  $("#pager").hidden = start === 0 && next >= total && rows.length > 0;
  $("#pager").replaceChildren(
    ...(rows.length
      ? [
          go(`← ${say("previous")}`, start - PAGE_ROWS, start > 0, "previous"),
          element("span", {}, number, ` / ${Math.ceil(total / PAGE_ROWS).toLocaleString("en-US")}`),
          go(`${say("next")} →`, next, next < total, "next"),
        ]
      : [say("no_match")]),
  );
}

async function load(keep) {
  const mine = ++turn;
  const query = {
    ...asked(),
    revision: store.state.revision,
    keep: keep ? page.rows.map(({ row }) => row).join() : "",
  };
  const answer = await request("GET", `${here}comments`, query).catch((error) => {
    if (mine !== turn) return null;
    if (error.status === 409) return refresh();
    if (error.status === 400 && view.rows) look({ ...NO_FILTER }); // a restarted server has forgotten them
    throw error;
  });
  if (!answer || mine !== turn) return;
  const controls = () => $$("#comments :is(button, select, input)");
  const focused = controls().indexOf(document.activeElement);
  [page, ticked] = [answer, new Set()];
  $("#comments").replaceChildren(...page.rows.map(line));
  if (keep) controls()[focused]?.focus({ preventScroll: true });
  showTicks();
  showPager();
  $("#comments").ariaBusy = false;
  // The report has sent the reader here to make a topic of these.
  if (view.make) {
    look({ make: "" }, "busy");
    $("#make-topic")?.click();
  }
}

subscribe(async (cause) => {
  if (cause === "busy" || view.tab) return;
  // Setting it needlessly would break off a Hangul syllable that is being typed.
  if ($("#find").value !== view.search) $("#find").value = view.search;
  for (const input of $$("#tones input")) input.checked = input.value === view.tone;
  const files = store.state.files.map((name, i) => new Option(name, i)).reverse();
  $("#file").replaceChildren(new Option(say("all_files"), ""), ...files);
  Object.assign($("#file"), { value: view.file, hidden: !files.length });
  $("#order").value = view.order || "typical";
  $("#comments").ariaBusy = true;
  await load(cause === "rows");
  if (cause !== "view") return;
  // A further page opens at its first comment, and anything else at the heading.
  const top = view.start ? $("#topic").offsetHeight : 0;
  for (const node of [$("#pane"), document.scrollingElement]) node.scrollTop = Math.min(node.scrollTop, top);
});

$("#find").oninput = ({ target }) => {
  clearTimeout(typing);
  view.search = target.value;
  typing = setTimeout(look, TYPING_MS, {});
};
for (const node of $$("#tones, #file, #order")) node.onchange = ({ target }) => look({ [target.name]: target.value });
$("#tick-page")?.addEventListener("change", ({ target }) => {
  ticked = new Set(target.checked ? page.rows.map(({ row }) => row) : []);
  showTicks();
});
