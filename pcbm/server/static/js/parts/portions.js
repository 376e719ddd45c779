// A long list that shows a portion more each time it is asked.

import { fill, h } from "../lib/dom.js";
import { button } from "./fields.js";

/** `draw` gives the content for the entries that are shown so far. */
export function inPortions(entries, each, draw) {
  const content = h("div");
  let shown = 0;
  const further = button("Show more", extend);
  function extend() {
    shown += each;
    fill(content, draw(entries.slice(0, shown)));
    further.hidden = shown >= entries.length;
  }
  extend();
  return h("div", {}, content, entries.length > each && h("div", { class: "more" }, further));
}
