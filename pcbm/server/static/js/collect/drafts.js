// The labels that are not added yet. The browser keeps them, so that neither a reload nor a second tab loses one.

export class Drafts extends EventTarget {
  constructor({ dataset, pool, items }, signal) {
    super();
    this.listed = new Set(items.map((item) => item.id));
    this.key = JSON.stringify(["collected", dataset, pool]);
    addEventListener("storage", ({ key }) => key === this.key && this.dispatchEvent(new Event("change")), { signal });
  }

  /** Each listed item's labels, by id. Those of other lists wait until they are shown again. */
  read() {
    return new Map([...this.#all()].filter(([id]) => this.listed.has(id)));
  }

  #all() {
    return new Map(JSON.parse(localStorage.getItem(this.key)));
  }

  /** Null takes the items' labels away. */
  write(ids, labels) {
    const all = this.#all();
    for (const id of ids) labels ? all.set(id, labels) : all.delete(id);
    localStorage.setItem(this.key, JSON.stringify([...all]));
    this.dispatchEvent(new Event("change"));
  }
}
