// The start's entry.

import { $, $$ } from "../report/dom.js";
import { toast } from "./dialogs.js";
import { chooseFiles } from "./intake.js";
import "./language.js";
import { say } from "./server.js";

$("#drop").onclick = () => chooseFiles();
for (const link of $$("#shelf a")) link.onclick = () => toast(say("opening"), [], "waiting");
for (const line of $$("#shelf li")) line.querySelector("button").onclick = () => chooseFiles(line.dataset.name);
