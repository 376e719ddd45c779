// The selected region of the map: its items, and making a concept of it.

import { names } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { go, link } from "../lib/route.js";
import { act, region } from "../lib/states.js";
import { button, field, form, freshName, saveButton } from "../parts/fields.js";
import { inPortions } from "../parts/portions.js";
import { relabelButton } from "../parts/relabelling.js";
import { gallery, tile } from "../parts/tiles.js";

const SHOWN = 15;
const MOST_EXAMPLES = 300; // that a concept is learnt from

/** The rows in an order whose every beginning is spread over them all. */
const spread = (rows) => rows.toSorted((a, b) => Math.imul(a, 0x9e3779b1) - Math.imul(b, 0x9e3779b1));

export function selectionView(owner, { catalog, dataset, scope, map }, { title, rows, name, subject, onclear }) {
  const ordered = spread(rows);
  // A concept may not learn from test items.
  const examples = ordered.filter((row) => map.splits[row] !== "test").slice(0, MOST_EXAMPLES);
  const status = region(owner);
  const input = h("input", { required: true, maxlength: 190, value: name });
  const save = saveButton("Make a concept", catalog);
  save.disabled ||= !examples.length;

  async function store(api) {
    const concept = input.value.trim();
    const concepts = Object.fromEntries([[concept, { positives: examples.map((row) => map.ids[row]) }]]);
    const address = (bank) => link("concept", { bank: bank.name, name: bank.concepts[0], dataset: dataset.name });
    const body = { ...scope, concepts, name: freshName(concept, names(catalog.banks)) };
    go(address(await api.job("/banks/items", body, { saves: true, address })));
  }

  const tiles = (shown) => shown.map((row) => tile(dataset, { id: map.ids[row] }, { context: { subject } }));
  return [
    h("header", {}, h("h3", {}, `${title}: ${count(rows.length, "item")}`), button("Clear", onclear)),
    h(
      "div",
      { class: "selected" },
      inPortions(ordered, SHOWN, (shown) => gallery(dataset, tiles(shown), "strip")),
    ),
    relabelButton(
      "Change their labels",
      dataset,
      rows.map((row) => map.ids[row]),
    ),
    form(
      { class: "stack ruled" },
      () => act(save, status, "Saving", store),
      h("div", { class: "row halves" }, field("Name", input), save),
      h(
        "small",
        {},
        examples.length
          ? `It is learnt from ${examples.length} of these items, none of the test split, against random others.`
          : "These are all test items, which a concept may not learn from.",
      ),
    ),
    status.node,
  ];
}
