// Changing the labels of any items that a page shows. The selection has a bar at the foot of the page or its drawer.

import { Api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, labelList } from "../lib/format.js";
import { act, region } from "../lib/states.js";
import { button, form } from "./fields.js";

const WAYS = new Map([
  ["Set the label", (labels, label) => [label]],
  ["Add the label", (labels, label) => [...new Set([...labels, label])]],
  ["Remove the label", (labels, label) => labels.filter((one) => one !== label)],
]);

const api = new Api(new AbortController().signal);
const otherTabs = new BroadcastChannel("labels");
let bar = null;

/** Sends "change" with a `dataset` and a Map of its new `labels` by id, whichever tab made the change. */
export const labelEvents = new EventTarget();

function announce(detail) {
  labelEvents.dispatchEvent(new CustomEvent("change", { detail }));
  for (const node of document.querySelectorAll("[data-label-of]")) {
    const labels = node.dataset.in === detail.dataset && detail.labels.get(node.dataset.labelOf);
    if (labels) fill(node, labelList(labels)).hidden = false;
  }
}
otherTabs.addEventListener("message", ({ data }) => announce(data));

/** Posts `labels` by id, or the `number` of a step to undo, and tells every tab. */
export async function relabel(api, dataset, body) {
  const step = await api.post(body.labels ? "/labels" : "/labels/undo", { dataset: dataset.name, ...body });
  const labels = new Map(step.changes.map((one) => [one.id, body.labels ? one.after : one.before]));
  for (const tell of [announce, (detail) => otherTabs.postMessage(detail)]) tell({ dataset: dataset.name, labels });
  return step;
}

/** An item's labels as text that follows every change. */
export const labelsOf = (dataset, { id, labels }, props) =>
  h("span", { "data-in": dataset.name, "data-label-of": id, ...props }, labels && labelList(labels));

/** Gives a tile its box. With Shift it takes the tiles since the last one too. On a focused tile, X ticks it. */
export function makeSelectable(node, dataset, id) {
  const box = h("input", { type: "checkbox", class: "picking", tabindex: -1, value: id, "aria-label": `Select ${id}` });
  Object.assign(box, { checked: bar?.has(dataset, id), title: "Select it, to change its label" }).dataset.in =
    dataset.name;
  box.addEventListener("click", ({ shiftKey }) => {
    const boxes = [...node.parentElement.querySelectorAll(".picking")];
    const [here, last] = [box, shiftKey ? bar?.last : box].map((one) => boxes.indexOf(one));
    const range = last < 0 ? [box] : boxes.slice(Math.min(here, last), Math.max(here, last) + 1);
    barFor(dataset, node).choose(
      range.map((one) => one.value),
      box.checked,
    ).last = box;
  });
  node.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey) return;
    if (event.key === "x") box.click();
    if (event.key !== "l") return;
    event.preventDefault();
    barFor(dataset, node).choose([id], true).input.focus();
  });
  node.append(box, labelsOf(dataset, { id }, { class: "relabelled clip", hidden: true }));
}

/** A button that selects just these items. */
export function relabelButton(text, dataset, ids) {
  function choose() {
    bar?.close();
    barFor(dataset, control).choose(ids, true).input.focus();
  }
  const control = button(text, choose, { hidden: !dataset.writable });
  return control;
}

export const clearSelection = () => bar?.close();

/** A modal drawer makes the rest of the page inert, so the bar has to be inside it. */
function barFor(dataset, near) {
  const home = near.closest("dialog") ?? document.body;
  if (bar?.dataset.name !== dataset.name || bar.node.parentElement !== home) bar?.close();
  return (bar ??= new Bar(dataset, home));
}

class Bar {
  #ids = new Set();
  #status = region(api);
  #tally = h("b", { role: "status" });
  #way = h(
    "select",
    { "aria-label": "Change" },
    [...WAYS.keys()].map((way) => h("option", {}, way)),
  );
  #apply = h("button", { class: "primary" }, "Apply");
  input = h("input", { list: "known-labels", required: true, autocomplete: "off", "aria-label": "New label" });

  constructor(dataset, home) {
    const known = Object.keys(dataset.labels).map((value) => h("option", { value }));
    const save = () => act(this.#apply, this.#status, "Saving", (api) => this.#save(api));
    const controls = [this.#tally, this.#way, this.input, this.#apply, h("datalist", { id: "known-labels" }, known)];
    this.dataset = dataset;
    this.form = form({ class: "row" }, save, controls);
    this.node = h(
      "section",
      { class: "relabelling", "aria-label": "Change labels" },
      h("div", {}, this.form, this.#status.node),
      button("×", () => this.close(), { class: "close", "aria-label": "Clear the selection" }),
    );
    home.append(this.node);
  }

  has(dataset, id) {
    return this.node.isConnected && dataset.name === this.dataset.name && this.#ids.has(id);
  }

  choose(ids, chosen) {
    for (const id of ids) this.#ids[chosen ? "add" : "delete"](id);
    this.#status.clear();
    this.#paint();
    if (!this.#ids.size) this.close();
    return this;
  }

  close() {
    this.#ids.clear();
    this.#paint();
    this.node.remove();
    bar = null;
  }

  #paint() {
    fill(this.#tally, count(this.#ids.size, "item"));
    this.form.hidden = !this.#ids.size;
    for (const box of document.querySelectorAll(".picking"))
      box.checked = this.has({ name: box.dataset.in }, box.value);
  }

  async #save(api) {
    const [change, label] = [WAYS.get(this.#way.value), this.input.value.trim()];
    if (!label) throw new Error("Type a label.");
    const { items } = await api.post("/items/lookup", { dataset: this.dataset.name, ids: [...this.#ids] });
    const labels = Object.fromEntries(items.map((item) => [item.id, change(item.labels, label)]));
    const { number, changes } = await relabel(api, this.dataset, { labels });
    this.#ids.clear();
    this.#paint();
    this.last?.parentElement.querySelector("a").focus({ preventScroll: true });
    if (!changes.length) return h("p", {}, "No label had to change.");
    const undo = (api) => relabel(api, this.dataset, { number }).then(() => h("p", {}, "Undone."));
    return h(
      "p",
      {},
      `Changed the labels of ${count(changes.length, "item")}. `,
      button("Undo", () => this.#status.load("Undoing", undo), { class: "quiet" }),
    );
  }
}
