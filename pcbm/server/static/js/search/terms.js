// The weighted phrases and items that add to a search. The address holds each as WEIGHT:TEXT.

import { h } from "../lib/dom.js";
import { button } from "../parts/fields.js";
import { gallery, tile } from "../parts/tiles.js";

const KINDS = ["phrase", "item"];

/** The terms of an address, as the search route takes them. */
export function termsOf(params) {
  return KINDS.flatMap((kind) =>
    params.getAll(kind).map((written) => {
      const [, weight = "1", value] = written.match(/^(?:(-?[\d.]+(?:e-?\d+)?):)?(.*)$/s);
      return { weight: Number(weight), [kind === "item" ? "like" : "text"]: value };
    }),
  );
}

export class Terms {
  node = h("div", { class: "row terms" });
  #rows = new Set();

  constructor(dataset, params, onchange) {
    Object.assign(this, { dataset, onchange });
    termsOf(params).forEach((term) => this.#add(term));
  }

  /** For the address. A row without a phrase or a weight is left out. */
  get params() {
    const filled = [...this.#rows].filter((row) => row.value() && Number(row.weight.value));
    const written = (kind) =>
      filled.filter((row) => row.kind === kind).map((row) => `${Number(row.weight.value)}:${row.value()}`);
    return Object.fromEntries(KINDS.map((kind) => [kind, written(kind)]));
  }

  addPhrase() {
    this.#add({ text: "", weight: 1 }).subject.focus();
  }

  addItem(id, weight) {
    const known = [...this.#rows].find((row) => row.kind === "item" && row.value() === id);
    if (known) known.weight.value = Number(known.weight.value) + weight;
    else this.#add({ like: id, weight });
    this.onchange();
  }

  clear() {
    this.#rows.clear();
    this.node.replaceChildren();
  }

  #add({ text, like, weight: value }) {
    const weight = h("input", { type: "number", step: "any", min: -1000, max: 1000, value, "aria-label": "Weight" });
    const subject = like
      ? gallery(this.dataset, [tile(this.dataset, { id: like })], "tiny")
      : h("input", { value: text, placeholder: "a phrase", "aria-label": "Weighted phrase" });
    const row = { kind: like ? "item" : "phrase", weight, subject, value: () => like ?? subject.value.trim() };
    const remove = () => {
      this.#rows.delete(row);
      node.remove();
      this.onchange();
    };
    const node = h(
      "div",
      { class: "term", onchange: () => this.onchange() },
      weight,
      h("span", { class: "muted", "aria-hidden": "true" }, "×"),
      subject,
      button("Remove", remove, { class: "quiet" }),
    );
    this.#rows.add(row);
    this.node.append(node);
    return row;
  }
}
