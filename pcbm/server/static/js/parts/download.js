// Saving a route's answer as a file. A plain link would save an error as if it were the file.

import { h } from "../lib/dom.js";
import { act, region } from "../lib/states.js";
import { button } from "./fields.js";

/** `request(api)` gives a Response, and `nameOf(response)` the file's name. */
export function downloadButton(owner, text, label, request, nameOf, props) {
  const status = region(owner);
  const control = button(text, () => act(control, status, label, download), props);

  async function download(api) {
    const response = await request(api);
    const href = URL.createObjectURL(await response.blob());
    h("a", { href, download: nameOf(response) }).click();
    URL.revokeObjectURL(href);
  }

  return h("div", { class: "download" }, control, status.node);
}
