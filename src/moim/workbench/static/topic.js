// The chosen topic's heading: its figures, what can be done to it, and its words.

import { $, element } from "../report/dom.js";
import { button, isEnter } from "./dialogs.js";
import { adopt, drop, listed, merge, move, rename, reword, split } from "./forms.js";
import { request, say } from "./server.js";
import { here, look, store, subscribe, topicOf, view } from "./store.js";

const SUGGESTED = 8;
// A long list of words is folded, so that the comments stay in sight.
const WORDS = 24;

let unfolded = null; // the topic whose words all show

const percent = (part, whole) => `${((100 * part) / (whole || 1)).toFixed(1)}%`;
const without = (words, gone) => words.filter((word) => !gone.includes(word));

function figures(topic) {
  const { n_rows: total, has_text: hasText } = store.state;
  const toned = (tone) =>
    element("span", { className: `dotted ${tone}` }, `${say(tone)} ${topic[tone].toLocaleString("en-US")}`);
  return element(
    "p",
    { className: "figures" },
    element("span", {}, `${say("n_rows", { n: topic.size })} · ${percent(topic.size, total)}`),
    ...(hasText && !topic.new ? ["negative", "positive"].map(toned) : []),
    topic.rating === null ? "" : element("span", {}, say("mean_rating", { mean: topic.rating.toFixed(1) })),
    topic.description ? element("span", {}, topic.description) : "",
  );
}

function actions(topic) {
  if (topic.new)
    return store.state.has_text ? [button(say("adopt"), () => adopt(topic), { className: "primary" })] : [];
  const all = topic.general ? { rename } : { rename, merge, split, ...(view.level !== "coarse" && { move }), drop };
  return Object.entries(all).map(([key, form]) =>
    button(say(key), ({ target }) => form(topic, target), { id: `do-${key}` }),
  );
}

// `key` is "words" or "not_words". A word that joins one list leaves the other.
function wordList(topic, key) {
  const other = key === "words" ? "not_words" : "words";
  const chip = (word) =>
    element(
      "span",
      { className: "chip" },
      element("span", {}, word),
      button("✕", () => reword(topic, { [key]: without(topic[key], [word]) }), { ariaLabel: say("strike", { word }) }),
    );
  const onkeydown = (event) => {
    const words = listed(event.target.value);
    if (isEnter(event) && words.length)
      reword(topic, { [key]: [...topic[key], ...words], [other]: without(topic[other], words) });
  };
  const input = element("input", {
    type: "text",
    id: `add-${key}`,
    placeholder: say("add_word"),
    ariaLabel: say(key),
    autocomplete: "off",
    enterKeyHint: "done",
    onkeydown,
  });
  const chips = topic[key].map(chip);
  if (chips.length > WORDS && unfolded !== topic.number) {
    const unfold = () => ((unfolded = topic.number), more.replaceWith(...rest));
    const more = button(say("more_words", { n: chips.length - WORDS + 1 }), unfold, { className: "link" });
    const rest = chips.splice(WORDS - 4, chips.length - WORDS + 1, more); // the last added still show
  }
  return [element("dt", { title: say(`${key}_title`) }, say(key)), element("dd", { className: key }, ...chips, input)];
}

// Words that its comments use more than others do. In the general topic they are leads to new topics.
async function suggest(topic, node) {
  const telling = await request("GET", `${here}words`, { level: view.level, topic: topic.number }).catch(() => []);
  const takesWords = !topic.new && !topic.general;
  const words = without(telling, [...(topic.words ?? []), ...(topic.not_words ?? [])]).slice(0, SUGGESTED);
  node.replaceChildren(
    ...words.map((word) =>
      element(
        "span",
        { className: "chip suggested" },
        button(word, () => look({ search: stem(word) }), { title: say("search") }),
        takesWords
          ? button("+", () => reword(topic, { words: [...topic.words, word] }), {
              ariaLabel: say("add_this", { word }),
              title: say("add_this", { word }),
            })
          : "",
      ),
    ),
  );
}

// Verbs are listed in their dictionary form, which hardly any comment holds.
const stem = (word) => word.replace(/(?<=[가-힣]{2})[하되]다$|(?<=[가-힣])다$/, "").replaceAll("+", " ");

let shown = "";
subscribe(() => {
  const key = `${store.state.revision} ${view.level} ${view.topic}`;
  if (shown === key || view.tab) return;
  shown = key;
  const [topic, focused] = [topicOf(view.topic), document.activeElement.id];
  $("#doubt").hidden = store.state.verdict !== "none";
  if (!topic)
    return $("#topic").replaceChildren(
      element("h2", {}, say("everything")),
      element("p", { className: "hint" }, say("everything_help")),
    );
  const suggested = element("dd", { className: "suggestions" });
  const lists = topic.new || topic.general ? [] : ["words", "not_words"].flatMap((each) => wordList(topic, each));
  const title = element(
    "h2",
    {},
    topic.parent ? element("small", {}, `${topic.parent} › `) : "",
    topic.name,
    " ",
    topic.new ? element("span", { className: "tag new" }, say("theme")) : "",
  );
  $("#topic").replaceChildren(
    element("header", {}, title, element("div", { className: "buttons" }, ...actions(topic))),
    figures(topic),
    store.state.has_text ? element("dl", {}, ...lists, element("dt", {}, say("telling")), suggested) : "",
  );
  if (focused) $(`#topic [id="${focused}"]`)?.focus();
  if (store.state.has_text) suggest(topic, suggested);
});
