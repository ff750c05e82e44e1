// Small helpers. Users' text reaches the page through text nodes only, never as markup.

export const $ = (selector) => document.querySelector(selector);
export const $$ = (selector) => [...document.querySelectorAll(selector)];
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export function tinted(node, colour) {
  node.style.setProperty("--c", colour);
  return node;
}
