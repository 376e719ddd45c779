// Concepts: a bank's concepts, each with its top items and verdict, and the bank's gap.

import { names } from "../lib/catalog.js";
import { fill, h } from "../lib/dom.js";
import { count, dotted, fixed, mapOf } from "../lib/format.js";
import { amended, go, link } from "../lib/route.js";
import { empty, loaded, region } from "../lib/states.js";
import { button, chooser } from "../parts/fields.js";
import { badge, figure, pageHead } from "../parts/layout.js";
import { pagedGrid } from "../parts/paged.js";
import { gallery, tile } from "../parts/tiles.js";

export function conceptsPage({ api, catalog, params }) {
  const create = (dataset) =>
    h("a", { class: "button primary", href: link("new-concept", { dataset }) }, "New concept");
  const usable = catalog.banks.filter((bank) => catalog.datasetsOf(bank).length);
  if (!usable.length) {
    return [
      pageHead({ title: "Concepts" }),
      empty("No concepts yet", "Make one from words, or by marking a few items.", create()),
    ];
  }
  const bank = catalog.bank(params.get("bank") ?? usable[0].name);
  const datasets = catalog.datasetsOf(bank);
  if (!datasets.length) throw new Error(`No dataset has vectors of ${bank.backbone}, which “${bank.name}” needs.`);
  const dataset = catalog.dataset(params.get("dataset") ?? datasets[0].name);
  const scope = { bank: bank.name, dataset: dataset.name };
  const gap = region(api);
  const measure = () => gap.load("Measuring the gap", (api) => gapFigures(api, scope));
  const grid = pagedGrid(api, bank.concepts, {
    noun: "concept",
    each: 24,
    params,
    draw: (api, shown) => conceptBoxes(api, scope, dataset, shown),
  });
  return [
    pageHead({
      title: "Concepts",
      about: dotted(`${count(bank.size, "concept")} in the bank “${bank.name}”`, bank.backbone),
      actions: [
        chooser("Bank", names(usable), bank.name, (name) => go(link("concepts", { bank: name }))),
        chooser("Dataset", names(datasets), dataset.name, (name) => go(amended({ dataset: name }))),
        grid.filter,
        button("Measure the gap", measure),
        create(dataset.name),
      ],
    }),
    gap.node,
    grid.node,
  ];
}

async function conceptBoxes(api, scope, dataset, concepts) {
  const hits = mapOf((await api.post("/top-items", { ...scope, concepts, k: 4 })).hits);
  const verdicts = new Map(concepts.map((name) => [name, h("span")]));
  const judging = loaded(api, "Judging concepts", async (api) => {
    for (const card of (await api.job("/cards", { ...scope, concepts, items: 0 })).cards) {
      fill(verdicts.get(card.name), badge(card.verdict, card.verdict)).title = card.summary;
    }
  });
  const boxes = concepts.map((name) =>
    h(
      "article",
      { class: "box" },
      h(
        "header",
        {},
        h("h3", { class: "clip" }, h("a", { href: link("concept", { ...scope, name }) }, name)),
        verdicts.get(name),
      ),
      gallery(
        dataset,
        hits.get(name).map((hit) => tile(dataset, hit, { skipTab: true })),
        "strip",
      ),
    ),
  );
  return [h("div", { class: "grid concepts" }, boxes), judging];
}

async function gapFigures(api, { bank, dataset }) {
  const {
    banks: [own],
    control,
  } = await api.job("/gap", { banks: [bank], dataset });
  if (!own.measured) return null; // the server's warning says why
  const spread = (name, key) =>
    figure(
      name,
      fixed(own[key].mean),
      dotted(`± ${fixed(own[key].deviation)}`, control && `random directions: ${fixed(control[key].mean)}`),
    );
  return h(
    "div",
    { class: "figures" },
    figure("Measured", `${own.measured} of ${own.concepts}`, "concepts that labels or attributes name"),
    spread("Mean gap", "gap"),
    spread("In standard deviations", "standardized_gap"),
    spread("AUROC", "auroc"),
  );
}
