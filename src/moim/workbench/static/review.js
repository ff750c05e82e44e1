// The review queue: one comment at a time, from the keyboard. Keys go by their place, so a Korean layout works too.

import { $, clamp, element } from "../report/dom.js";
import { button, toast } from "./dialogs.js";
import { addTopic, pickTopic } from "./forms.js";
import { facts, marked } from "./marks.js";
import { request, say } from "./server.js";
import { announce, edit, here, realTopics, store, subscribe, topicOf, view } from "./store.js";

const OFFERED = 9;
const TONE_KEYS = { KeyA: "negative", KeyS: "neutral", KeyD: "positive" };

const queue = []; // all that were offered in this visit, of which those before `at` are done or skipped
const saved = []; // places in it, so that undoing goes back to the comment
let [at, turn, level] = [0, 0, null];
let card = null; // the comment, its `lines` as the reader has set them, and the `cursor`; null while it loads

async function load() {
  const mine = ++turn;
  card = null;
  if (at >= queue.length) {
    const more = await request("GET", `${here}review`, { level: view.level, n: queue.length + 50 });
    if (mine !== turn) return;
    queue.push(...more.filter(({ row }) => !queue.some((each) => each.row === row)));
  }
  $("#reviewed").textContent = say("reviewed", { n: store.state.n_corrected });
  if (at >= queue.length) return $("#card").replaceChildren(element("p", { className: "text" }, say("review_done")));
  const row = await request("GET", `${here}rows/${queue[at].row}`, { level: view.level });
  if (mine !== turn) return;
  const real = realTopics().map(({ number }) => number);
  const had = row.mentions.filter(({ topic }) => real.includes(topic));
  const others = [...new Set([...row.likely, ...real])].filter(
    (topic) => real.includes(topic) && !had.some((each) => each.topic === topic),
  );
  const lines = [...had.map((each) => ({ ...each, on: true, was: each.tone })), ...others.map(unticked)].slice(
    0,
    Math.max(OFFERED, had.length),
  );
  card = {
    row,
    lines,
    cursor: Math.max(
      0,
      lines.findIndex(({ topic, on }) => on && topic === queue[at].group),
    ),
  };
  show();
}

const unticked = (topic) => ({ topic, on: false, span: [], tone: null, was: null });

function set(cursor, changes) {
  card.cursor = clamp(cursor, 0, card.lines.length - 1);
  Object.assign(card.lines[card.cursor], changes);
  show();
}

const toggle = (i) => card.lines[i] && set(i, { on: !card.lines[i].on });

function line({ topic, on, tone }, i) {
  const toned = (each) =>
    button(say(each), () => set(i, { on: true, tone: each }), {
      className: each,
      ariaPressed: tone === each,
      tabIndex: -1,
    });
  const name = button("", () => toggle(i), { role: "checkbox", ariaChecked: on, tabIndex: -1 });
  name.append(element("kbd", {}, i < OFFERED ? i + 1 : ""), element("span", {}, topicOf(topic).name));
  return element(
    "li",
    { ariaCurrent: i === card.cursor },
    name,
    on ? element("span", { className: "toned" }, ...Object.values(TONE_KEYS).map(toned)) : "",
  );
}

function show() {
  const { row, lines, cursor } = card;
  const { reason, group } = queue[at];
  const spans = lines[cursor]?.was ? [lines[cursor]] : [];
  const isChanged = lines.some(({ on, tone, was }) => (on ? !was || tone !== was : was));
  $("#card").replaceChildren(
    element("p", { className: "why" }, say(`why_${reason}`, { name: topicOf(group)?.name ?? "" })),
    element("p", { className: "text" }, ...marked(row.text, spans)),
    facts(row),
    element("ul", {}, ...lines.map(line)),
    element(
      "footer",
      {},
      button(say("key_find"), find, { id: "find-topic" }),
      button(`← ${say("back")}`, () => go(-1), { disabled: at === 0 }),
      button(`${say("skip")} →`, () => go(1)),
      button(say(isChanged ? "save_next" : lines.some(({ on }) => on) ? "right_next" : "none_next"), save, {
        className: "primary",
        id: "confirm",
      }),
    ),
  );
  $("#card").focus({ preventScroll: true });
}

function go(step) {
  at = clamp(at + step, 0, queue.length);
  return load();
}

async function find() {
  const topic = await pickTopic($("#find-topic"));
  if (!topic || !card) return;
  if (topic.fresh) return addTopic({ rows: [card.row.row], n: 1, name: topic.name });
  if (!card.lines.some((each) => each.topic === topic.number)) card.lines.push(unticked(topic.number));
  set(
    card.lines.findIndex((each) => each.topic === topic.number),
    { on: true },
  );
}

async function save() {
  if (!card) return;
  const where = (test) => card.lines.filter(test).map(({ topic }) => topic);
  const change = {
    rows: [card.row.row],
    add: where(({ on, was }) => on && !was),
    remove: where(({ on, was }) => !on && was),
    tones: card.lines.filter(({ on, tone, was }) => on && tone !== was).map(({ topic, tone }) => [topic, tone]),
  };
  const answer = await edit("correct", change, { cause: "reviewed" });
  saved.push({ at, nEdits: answer.state.n_edits });
  if (answer.n_followers) announce(answer, say("followed", { n: answer.n_followers }));
  else toast("");
  await go(1);
}

const KEYS = {
  Enter: save,
  NumpadEnter: save,
  Space: () => toggle(card.cursor),
  Slash: find,
  ArrowUp: () => set(card.cursor - 1, {}),
  ArrowDown: () => set(card.cursor + 1, {}),
  ArrowRight: () => go(1),
  ArrowLeft: () => go(-1),
};

addEventListener("keydown", (event) => {
  if (
    view.tab !== "review" ||
    $("dialog[open]") ||
    event.defaultPrevented ||
    event.ctrlKey ||
    event.metaKey ||
    event.altKey
  )
    return;
  if (["Enter", "Space"].includes(event.code) && event.target.matches("button, a")) return;
  const [digit, tone] = [event.code.match(/^(?:Digit|Numpad)([1-9])$/)?.[1], TONE_KEYS[event.code]];
  const action = digit ? () => toggle(digit - 1) : tone ? () => set(card.cursor, { on: true, tone }) : KEYS[event.code];
  if (!action) return;
  event.preventDefault();
  // A key that is held down must not vouch for comments that nobody has read.
  if ((card || event.code === "ArrowLeft") && !store.busy && !(event.repeat && action === save)) action();
});

subscribe((cause) => {
  if (view.tab !== "review" || ["busy", "reviewed"].includes(cause)) return;
  if (level !== view.level) [level, at, queue.length, saved.length] = [view.level, 0, 0, 0];
  if (saved.at(-1)?.nEdits > store.state.n_edits) at = saved.pop().at;
  load();
});
