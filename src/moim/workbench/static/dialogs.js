// Messages, small forms, and the list from which a topic is picked.

import { $, $$, clamp, element } from "../report/dom.js";
import { say } from "./server.js";

const TOAST_SECONDS = 10;

export const button = (text, onclick, properties = {}) =>
  element("button", { type: "button", onclick, ...properties }, text);

// Enter also ends a Hangul syllable, and that press must do nothing else.
export const isEnter = (event) => event.key === "Enter" && !event.isComposing && event.keyCode !== 229;

let fading = 0;

export function toast(text, actions = [], className = "") {
  const node = Object.assign($("#toast"), { className, hidden: !text });
  const hide = () => (node.hidden = true);
  const buttons = actions.map(([title, action]) => button(title, () => (hide(), action())));
  node.replaceChildren(element("span", {}, text), ...buttons, button("✕", hide, { ariaLabel: say("close") }));
  clearTimeout(fading);
  if (!className) fading = setTimeout(() => node.matches(":hover") || hide(), 1000 * TOAST_SECONDS);
}

addEventListener("pageshow", () => toast("")); // the Back button restores a page as it was left

// Whatever fails outside a form is said here, so no handler needs to catch.
addEventListener("unhandledrejection", (event) => {
  if (event.reason.name === "Error") event.preventDefault(); // a fault of the script's own also goes to the console
  if ($("#gone").hidden) toast(event.reason.message, [], "failed");
});

for (const node of $$("dialog [data-close]")) node.onclick = () => node.closest("dialog").close();

export function field(title, name, value = "", help = "", properties = {}) {
  const input = element("input", { type: "text", name, value, autocomplete: "off", ...properties });
  return element("label", { className: "field" }, element("b", {}, title), input, help && element("small", {}, help));
}

export function choice(type, name, value, title, checked = false, note = "") {
  const input = element("input", { type, name, value, checked });
  return element("label", { className: "choice" }, input, element("span", {}, title), element("small", {}, note));
}

// The form stays open, with the message, if `submit` fails. It gets the form's data.
export function ask(title, fields, verb, submit) {
  const [dialog, form, go] = [$("#ask"), $("#ask form"), $("#ask [type=submit]")];
  $("#ask h2").textContent = title;
  $("#ask .fields").replaceChildren(
    ...fields.map((each) => (each.nodeType ? each : element("p", { className: "hint" }, each))),
  );
  $("#ask .error").textContent = "";
  Object.assign(go, { textContent: verb, disabled: !submit });
  form.onsubmit = async (event) => {
    event.preventDefault();
    go.disabled = true;
    try {
      await submit(new FormData(form));
      dialog.close();
    } catch (error) {
      if (!dialog.open) throw error;
      $("#ask .error").textContent = error.message;
    } finally {
      go.disabled = false;
    }
  };
  dialog.showModal();
  const first = $("#ask input") ?? go;
  first.focus();
  if (first.type === "text") first.select();
}

// Resolves to one of `options`, each with a `name`, to {name, fresh: true} for a typed one, or to null.
export function pick(anchor, options, { placeholder, create }) {
  const [dialog, input, list] = [$("#picker"), $("#picker input"), $("#picker ul")];
  // Taken apart into letters, a syllable that is still being typed finds the names that it may become.
  const fold = (text) => text.normalize("NFD").toLowerCase().replace(/\s/g, "");
  let [shown, at] = [[], 0];
  return new Promise((resolve) => {
    const end = (option) => (resolve(option), dialog.close());
    function show() {
      const name = input.value.trim();
      const found = (text) => options.filter((option) => fold(text(option)).includes(fold(name)));
      shown = [...new Set([...found((option) => option.name), ...found((option) => option.words?.join("\n") ?? "")])];
      if (create && name && !options.some((option) => option.name === name)) shown.push({ name, fresh: true });
      at = clamp(at, 0, shown.length - 1);
      list.replaceChildren(
        ...shown.map((option, i) =>
          element(
            "li",
            { id: `option-${i}`, role: "option", ariaSelected: i === at, onclick: () => end(option) },
            element("span", {}, option.fresh ? say(create, option) : option.name),
            element("small", {}, option.size?.toLocaleString("en-US") ?? ""),
          ),
        ),
      );
      input.setAttribute("aria-activedescendant", `option-${at}`);
      list.children[at]?.scrollIntoView({ block: "nearest" });
    }
    Object.assign(input, { value: "", placeholder, ariaLabel: placeholder, oninput: () => ((at = 0), show()) });
    input.onkeydown = (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (step) ((at += step), show());
      else if (event.key === "Escape" && !event.isComposing) end(null);
      else if (isEnter(event) && shown[at]) end(shown[at]);
      else return;
      event.preventDefault();
    };
    dialog.onclick = (event) => event.target === dialog && end(null);
    dialog.onclose = () => dialog.open || resolve(null);
    dialog.showModal();
    show();
    const box = anchor.getBoundingClientRect();
    dialog.style.left = `${clamp(box.left, 8, innerWidth - dialog.offsetWidth - 8)}px`;
    dialog.style.top = `${clamp(box.bottom + 4, 8, innerHeight - dialog.offsetHeight - 8)}px`;
  });
}
