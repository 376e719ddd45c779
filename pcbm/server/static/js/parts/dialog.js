// A modal dialog. The browser keeps the focus inside it, closes it on Escape, and gives the focus back.

import { DISCARDED } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { button } from "./fields.js";

/**
 * `draw(api, close, leaveRunning)` gives the content. That Api ends with the dialog, and closing cancels its jobs;
 * `leaveRunning` closes it and lets those that save go on. Leaving the page calls no `onclose`.
 */
export function openDialog(owner, { title, kind, onclose }, draw) {
  const closing = new AbortController();
  const api = owner.within(closing.signal);
  const close = () => dialog.close();
  const leaveRunning = () => closing.abort();
  const dialog = h(
    "dialog",
    { class: kind, closedby: kind === "drawer" ? "any" : "closerequest", "aria-labelledby": "dialog-title" },
    h(
      "header",
      {},
      h("h2", { id: "dialog-title" }, title),
      button("×", close, { class: "close", "aria-label": "Close" }),
    ),
    draw(api, close, leaveRunning),
  );
  dialog.addEventListener("close", () => {
    closing.abort(DISCARDED);
    if (!owner.signal.aborted) onclose?.();
  });
  api.signal.addEventListener("abort", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}
