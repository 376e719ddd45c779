// A modal dialog. The browser keeps the focus inside it, closes it on Escape, and gives the focus back.

import { h } from "../lib/dom.js";
import { button } from "./fields.js";

/** `draw(api, close)` gives the content; that Api ends with the dialog. Leaving the page calls no `onclose`. */
export function openDialog(owner, { title, kind, onclose }, draw) {
  const closing = new AbortController();
  const api = owner.within(closing.signal);
  const close = () => dialog.close();
  const dialog = h(
    "dialog",
    { class: kind, closedby: "any", "aria-labelledby": "dialog-title" },
    h(
      "header",
      {},
      h("h2", { id: "dialog-title" }, title),
      button("×", close, { class: "close", "aria-label": "Close" }),
    ),
    draw(api, close),
  );
  dialog.addEventListener("close", () => {
    closing.abort();
    if (!owner.signal.aborted) onclose?.();
  });
  api.signal.addEventListener("abort", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}
