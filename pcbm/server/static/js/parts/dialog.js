// A modal dialog. The browser keeps the focus inside it, closes it on Escape, and gives the focus back.

import { Api, DISCARDED } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { addLayer } from "../lib/route.js";
import { button } from "./fields.js";

/**
 * `draw(api, close, leaveRunning)` gives the content. That Api ends with the dialog, and closing cancels its jobs;
 * `leaveRunning` closes it and lets those that save go on. Leaving the page cancels them too, and calls no `onclose`.
 * Back closes a dialog that has `keys` in the address. One that `keeps` the user's work ignores a click beside it.
 */
export function openDialog(owner, { title, kind, onclose, keys, keeps }, draw) {
  const closing = new AbortController();
  const api = new Api(closing.signal);
  owner.signal.addEventListener("abort", () => closing.abort(DISCARDED), { signal: closing.signal });
  const close = () => dialog.close();
  const leaveRunning = () => closing.abort();
  const stepBack = keys && addLayer(keys, close, owner.signal);
  const dialog = h(
    "dialog",
    { class: kind, closedby: keeps ? "closerequest" : "any", "aria-labelledby": "dialog-title" },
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
    if (owner.signal.aborted) return;
    stepBack?.();
    onclose?.();
  });
  api.signal.addEventListener("abort", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}
