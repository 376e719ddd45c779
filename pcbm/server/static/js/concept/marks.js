// The items marked as showing a concept, and as not showing it. They are kept in the address.

import { fill, h } from "../lib/dom.js";
import { remember } from "../lib/route.js";
import { button } from "../parts/fields.js";
import { gallery, hitCaption, tile } from "../parts/tiles.js";

const KEYS = new Map([
  ["y", "yes"],
  ["n", "no"],
]);

export class Marks {
  /** The marked items, small. */
  node = h("div", { class: "marked" });
  #sides = new Map();
  #painters = [];

  /** With no `params`, the marks stay out of the address. */
  constructor(dataset, params, onchange) {
    Object.assign(this, { dataset, onchange, inAddress: Boolean(params) });
    for (const side of KEYS.values()) params?.getAll(side).forEach((id) => this.#sides.set(id, side));
    this.#summarise();
  }

  get size() {
    return this.#sides.size;
  }

  get yes() {
    return this.#on("yes");
  }

  get no() {
    return this.#on("no");
  }

  /** Tiles with Yes and No buttons. On a focused tile, Y and N do the same. */
  gallery(hits) {
    this.#painters = [];
    return gallery(
      this.dataset,
      hits.map((hit) => this.#markable(hit)),
    );
  }

  #markable(hit) {
    const control = (side, text) =>
      button(text, () => this.#toggle(hit.id, side), { class: side, "aria-label": `${text}: ${hit.id}` });
    const controls = { yes: control("yes", "Yes"), no: control("no", "No") };
    const node = tile(this.dataset, hit, { caption: hit.labels && hitCaption(hit), plain: !this.inAddress });
    node.append(h("div", { class: "marking" }, controls.yes, controls.no));
    node.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
      if (KEYS.has(key) && !ctrlKey && !metaKey) this.#toggle(hit.id, KEYS.get(key));
    });
    const paint = () => {
      node.dataset.mark = this.#sides.get(hit.id) ?? "";
      for (const side of KEYS.values()) controls[side].ariaPressed = String(node.dataset.mark === side);
    };
    this.#painters.push(paint);
    paint();
    return node;
  }

  #on(side) {
    return [...this.#sides].filter(([, own]) => own === side).map(([id]) => id);
  }

  #toggle(id, side) {
    if (this.#sides.get(id) === side) this.#sides.delete(id);
    else this.#sides.set(id, side);
    if (this.inAddress) remember({ yes: this.yes, no: this.no });
    this.#painters.forEach((paint) => paint());
    this.#summarise();
    this.onchange();
  }

  #summarise() {
    const tiles = [...this.#sides].map(([id, side]) => {
      const node = tile(this.dataset, { id }, { skipTab: true });
      node.dataset.mark = side;
      node.append(button("×", () => this.#toggle(id, side), { class: "unmark", "aria-label": `Unmark ${id}` }));
      return node;
    });
    fill(this.node, tiles.length > 0 && gallery(this.dataset, tiles, "tiny"));
  }
}
