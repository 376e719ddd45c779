// The loading, empty and error states, and the server's warnings, the same everywhere.

import { fill, h } from "./dom.js";

export const LOADS_A_MODEL = "The first search by words or by a file loads a model, which can take minutes.";

/** A part of a page that loads by itself. A new `load` ends the one before, so a slow answer never wins. */
export function region(owner, props = {}) {
  const node = h("div", props);
  let current = new AbortController();

  function clear() {
    current.abort();
    node.ariaBusy = null;
    fill(node);
  }

  async function load(label, draw, { retry = true, slow } = {}) {
    clear();
    current = new AbortController();
    const status = loading(label, slow);
    const api = owner.within(current.signal, status.update);
    fill(node, status.node).ariaBusy = "true";
    let content;
    try {
      content = await draw(api);
    } catch (error) {
      if (error instanceof TypeError || error instanceof ReferenceError) reportError(error);
      content = failure(error, retry && (() => load(label, draw, { slow })));
    }
    if (api.signal.aborted) return;
    const notes = [...api.warnings].filter((text) => !isShown(text)).map(note);
    fill(node, notes, content).ariaBusy = null;
  }

  return { node, load, clear };
}

/** A region that loads once. */
export function loaded(api, label, draw, props) {
  const part = region(api, props);
  part.load(label, draw);
  return part.node;
}

/** Runs what a button does, with its progress or failure in `status`. It can be pressed again only afterwards. */
export async function act(button, status, label, work) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = "true";
  await status.load(label, work, { retry: false });
  button.ariaDisabled = null;
}

export const note = (text) => h("p", { class: "note" }, text);

export function empty(title, text, action) {
  return h("div", { class: "empty" }, h("h3", {}, title), h("p", {}, text), action);
}

function isShown(text) {
  return [...document.querySelectorAll(".note")].some((node) => node.textContent === text);
}

function failure(error, retry) {
  const again = retry && h("button", { type: "button", onclick: retry }, "Try again");
  const props =
    error.kind === "Cancelled" ? { class: "failure calm", role: "status" } : { class: "failure", role: "alert" };
  return h("div", props, h("p", {}, error.message), again);
}

/** `slow` says why it may take long, once it has. */
function loading(label, slow) {
  const text = h("span", {}, `${label}…`);
  const bar = h("progress", { hidden: true, "aria-label": label });
  function update({ state, progress }) {
    const step = progress.at(-1);
    text.textContent = `${state === "queued" ? "Waiting for other jobs" : (step?.description ?? label)}…`;
    bar.hidden = !step?.total;
    if (step?.total) bar.value = step.done / step.total;
  }
  return {
    node: h(
      "div",
      { class: "loading", role: "status" },
      h("i", { class: "spinner" }),
      text,
      bar,
      slow && h("small", { class: "slow" }, slow),
    ),
    update,
  };
}
