// The switch between Korean and English, which holds for every tab.

import { $ } from "../report/dom.js";
import { config, request } from "./server.js";

$("#language").onclick = async ({ target }) => {
  await request("PUT", `${config.root}language`, {}, { lang: target.value });
  location.reload();
};
