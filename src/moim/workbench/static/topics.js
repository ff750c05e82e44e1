// The list of topics, under their parents, and the level switch.

import { $, element } from "../report/dom.js";
import { addTopic } from "./forms.js";
import { say } from "./server.js";
import { look, NO_FILTER, store, subscribe, topicOf, view } from "./store.js";

const count = (n) => n.toLocaleString("en-US");

function fold(open) {
  $("#show-topics").ariaExpanded = open;
}

function line(topic, largest) {
  const shift = topic.size - (store.before.get(topic.number) ?? topic.size);
  const part = (tone) => {
    const node = element("i", { className: tone });
    node.style.width = `${Math.min(100, (100 * topic[tone]) / largest)}%`;
    return node;
  };
  const onclick = () => {
    fold(false);
    look({ ...NO_FILTER, topic: topic.number, search: view.search });
  };
  const node = element(
    "button",
    { onclick, ariaPressed: String(topic.number) === view.topic },
    element("span", { className: "name" }, topic.name),
    shift
      ? element(
          "span",
          { className: `tag ${shift > 0 ? "up" : "down"}` },
          `${shift > 0 ? "+" : "−"}${count(Math.abs(shift))}`,
        )
      : "",
    element("span", { className: "n" }, count(topic.size)),
    topic.number === "" || topic.general
      ? ""
      : element("span", { className: "tones" }, ...["negative", "neutral", "positive"].map(part)),
  );
  node.dataset.key = `topic-${topic.number}`;
  return node;
}

function showTopics() {
  const topics = store.state.topics.toSorted((a, b) => b.size - a.size);
  const largest = Math.max(1, ...topics.filter((topic) => !topic.general).map((topic) => topic.size));
  const lines = (some) => some.map((topic) => line(topic, largest));
  const family = (title, some, className = "") =>
    element("div", { className: `family ${className}` }, element("h4", {}, title), ...lines(some));
  const [themes, known] = [topics.filter((topic) => topic.new), topics.filter((topic) => !topic.new && !topic.general)];
  const families = [...Map.groupBy(known, (topic) => topic.parent ?? topic)];
  $("#topics").replaceChildren(
    ...lines([{ number: "", name: say("everything"), size: store.state.n_rows }]),
    themes.length ? family(say("themes"), themes, "themes") : "",
    ...families.flatMap(([parent, some]) => (typeof parent === "string" ? family(parent, some) : lines(some))),
    ...lines(topics.filter((topic) => topic.general)),
  );
  $("#show-topics").textContent = say("choose_topic", { name: topicOf(view.topic)?.name ?? say("everything") });
}

function showLevels() {
  const { levels, verdict } = store.state;
  $("#level").hidden = Object.keys(levels).length < 2;
  $("#level").replaceChildren(
    ...Object.entries(levels).map(([level, n]) => {
      const onchange = () => look({ ...NO_FILTER, level, topic: counterpart(level) });
      const input = element("input", {
        type: "radio",
        name: "level",
        value: level,
        checked: level === view.level,
        onchange,
      });
      input.dataset.key = `level-${level}`;
      const title = say(`code_${verdict === "none" && level === "recommended" ? "middle" : level}`);
      return element("label", {}, input, element("span", {}, `${title} `, element("b", {}, n)));
    }),
  );
}

// The chosen topic's parent, or its largest part, at another level.
const counterpart = (level) => topicOf(view.topic)?.kin?.[level] ?? "";

let shown = null;
subscribe((cause) => {
  if (cause === "busy") return;
  const focused = document.activeElement.dataset.key;
  showLevels();
  showTopics();
  $(`aside [data-key="${focused}"]`)?.focus();
  if (shown !== view.topic) $("#topics [aria-pressed=true]")?.scrollIntoView({ block: "nearest" });
  shown = view.topic;
});

$("#show-topics").onclick = ({ target }) => fold(target.ariaExpanded !== "true");
$("#new-topic")?.addEventListener("click", () => addTopic());
