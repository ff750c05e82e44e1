// The desk's entry: topics and their comments, or the review queue.

import { $ } from "../report/dom.js";
import "./bar.js";
import "./comments.js";
import "./review.js";
import { lookAtAddress, subscribe, view } from "./store.js";
import "./topic.js";
import "./topics.js";

subscribe(
  () => {
    $("#fix").hidden = view.tab === "review";
    if ($("#review")) $("#review").hidden = view.tab !== "review";
  },
  { first: true },
);

addEventListener("hashchange", lookAtAddress);
lookAtAddress();
