// Follows the server's run, also after a reload, and opens its results.

import { $, element } from "../report/dom.js";
import { config, folderOf, request, say } from "./server.js";

const POLL_MS = 400;
const path = `${config.root}job`;
const isActive = (job) => ["running", "writing"].includes(job.state);

function show(job) {
  const [active, seconds] = [isActive(job), String(job.seconds % 60).padStart(2, "0")];
  $("#job h2").textContent = say(
    active ? `doing_${job.call}` : job.state === "done" ? `done_${job.call}` : "run_failed",
    job,
  );
  $("#job").className = job.state;
  $("#stages").replaceChildren(...job.stages.map((stage) => element("li", {}, stage)));
  $("#notices").replaceChildren(...job.notices.map((notice) => element("li", {}, notice)));
  $("#job .error").textContent = job.error;
  $("#elapsed").textContent = active ? `${Math.floor(job.seconds / 60)}:${seconds}` : "";
  Object.assign($("#stop"), { hidden: !active, disabled: job.state !== "running" });
  $("#job-close").hidden = active;
}

async function follow(job) {
  if (!$("#job").open) $("#job").showModal();
  try {
    for (show(job); isActive(job); show(job)) {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      job = await request("GET", path);
    }
  } catch (error) {
    $("#job").close();
    throw error;
  }
  const open = () =>
    location.pathname === folderOf(job.name) ? location.reload() : location.assign(folderOf(job.name));
  $("#job-close").onclick = job.state === "done" ? open : () => $("#job").close();
  if (job.state === "cancelled") $("#job").close();
  // What was left out of a month, or taken in from Excel, should be read first.
  else if (job.state === "done" && job.call === "analyze") open();
  else $("#job-close").focus();
}

export const run = async (form) => follow(await request("POST", path, {}, form));

$("#stop").onclick = () => request("DELETE", path);
$("#job").oncancel = (event) => event.preventDefault();
request("GET", path).then((job) => isActive(job) && follow(job));
