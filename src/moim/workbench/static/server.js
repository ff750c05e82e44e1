// The page's settings and words, and calls to the server.

import { $ } from "../report/dom.js";

export const config = JSON.parse($("#config").textContent);
export const folderOf = (name) => `${config.root}results/${encodeURIComponent(name)}/`;

const shown = (value) => (typeof value === "number" ? value.toLocaleString("en-US") : value);

// A pair of sentences is the singular and the plural for the blank `n`.
export function say(key, blanks = {}) {
  const sentence = [config.words[key] ?? key].flat().at(blanks.n === 1 ? 0 : -1);
  return sentence.replace(/\{(\w+)\}/g, (_, name) => shown(blanks[name]));
}

export function parameters(values) {
  return new URLSearchParams(Object.entries(values).filter(([, value]) => ![null, undefined, ""].includes(value)));
}

// The response, or an error with the server's message and status. A body that is no file goes as JSON.
export async function send(method, path, query = {}, body = undefined) {
  const sent = body instanceof Blob ? body : JSON.stringify(body);
  const response = await fetch(`${path}?${parameters(query)}`, { method, body: sent }).catch(() => null);
  $("#gone").hidden = response !== null && response.status !== 403;
  if (response?.ok) return response;
  const answer = await response?.json().catch(() => null);
  throw Object.assign(new Error(answer?.error ?? say($("#gone").hidden ? "failed" : "gone")), {
    status: response?.status,
  });
}

export const request = async (...call) => (await send(...call)).json();
