// Concepts: those of every bank or of one, each with its top items and verdict, and their gap.

import { names } from "../lib/catalog.js";
import { fill, h } from "../lib/dom.js";
import { count, dotted, mapOf } from "../lib/format.js";
import { amended, go, link } from "../lib/route.js";
import { empty, region } from "../lib/states.js";
import { button, chooser } from "../parts/fields.js";
import { badge, pageHead } from "../parts/layout.js";
import { pagedGrid } from "../parts/paged.js";
import { gallery, tile } from "../parts/tiles.js";
import { gapView } from "./gap.js";
import { openVerifying } from "./verify.js";

export function conceptsPage({ api, catalog, params }) {
  const create = (scope) => h("a", { class: "button primary", href: link("new-concept", scope) }, "New concept");
  const only = params.has("bank") && catalog.bank(params.get("bank"));
  const datasets = only ? catalog.datasetsOf(only) : catalog.datasets.filter((one) => catalog.banksOf(one).length);
  if (only && !datasets.length)
    throw new Error(`No dataset has vectors of ${only.backbone}, which “${only.name}” needs.`);
  if (!datasets.length) {
    return [
      pageHead({ title: "Concepts" }),
      empty("No concepts yet", "Make one from words, or by marking a few items.", create()),
    ];
  }
  const dataset = catalog.dataset(params.get("dataset") ?? datasets[0].name);
  const offered = catalog.banksOf(dataset);
  const backbones = [...new Set(offered.map((bank) => catalog.backboneOf(bank, dataset)))];
  const backbone = only ? catalog.backboneOf(only, dataset) : (params.get("backbone") ?? backbones[0]);
  const banks = only ? [only] : offered.filter((bank) => catalog.backboneOf(bank, dataset) === backbone);
  const all = banks.flatMap((bank) => bank.concepts);

  async function acrossBanks(api, text, offset, limit) {
    const { concepts, total } = await api.get("/banks/concepts", { backbone, text, offset, limit });
    return { shown: concepts, total };
  }

  const grid = pagedGrid(api, all, {
    noun: "concept",
    each: 24,
    params,
    find: !only && acrossBanks,
    draw: (api, shown) =>
      conceptBoxes(api, catalog, dataset, only ? shown.map((name) => ({ name, bank: only.name })) : shown),
  });
  const gap = region(api);
  const measure = () => gap.load("Measuring the gap", (api) => gapView(api, names(banks), dataset));
  const where = banks.length === 1 ? `the bank “${banks[0].name}”` : count(banks.length, "bank");
  const choose = (changes) => go(amended({ ...changes, from: null }));
  return [
    pageHead({
      title: "Concepts",
      about: dotted(`${count(all.length, "concept")} in ${where}`, backbone),
      actions: [
        chooser("Dataset", names(datasets), dataset.name, (to) => choose({ dataset: to, backbone: null })),
        !only && chooser("Backbone", backbones, backbone, (to) => choose({ backbone: to })),
        (only || offered.length > 1) &&
          chooser("Bank", [["", "Every bank"], ...names(offered)], only.name, (to) => choose({ bank: to })),
        grid.filter,
        button("Measure the gap", measure),
        create({ dataset: dataset.name, backbone }),
      ],
    }),
    gap.node,
    grid.node,
  ];
}

async function conceptBoxes(api, catalog, dataset, concepts) {
  const byBank = Map.groupBy(concepts, ({ bank }) => bank);
  const scopeOf = (bank) => ({ bank, dataset: dataset.name, concepts: names(byBank.get(bank)) });
  const top = async (bank) => [bank, mapOf((await api.post("/top-items", { ...scopeOf(bank), k: 4 })).hits)];
  const hits = new Map(await Promise.all([...byBank.keys()].map(top)));
  const verdicts = new Map(concepts.map((concept) => [concept, h("span")]));
  const judging = region(api);

  function judge() {
    judging.load("Judging concepts", async (api) => {
      for (const [bank, own] of byBank) {
        const { cards } = await api.job("/cards", { ...scopeOf(bank), items: 0 });
        cards.forEach((card, at) => (fill(verdicts.get(own[at]), verdictOf(card)).title = card.summary));
      }
    });
  }

  function verdictOf({ verdict, bank, name }) {
    if (verdict !== "unverified" || !dataset.with_media) return badge(verdict, verdict);
    const verify = () => openVerifying(api, catalog, { bank, concept: name, dataset }, judge);
    return button("Verify", verify, { class: "quiet", "aria-label": `Verify ${name}` });
  }

  function box(concept) {
    const { name, bank } = concept;
    const href = link("concept", { bank, dataset: dataset.name, name });
    const tiles = hits
      .get(bank)
      .get(name)
      .map((hit) => tile(dataset, hit, { skipTab: true }));
    return h(
      "article",
      { class: "box" },
      h(
        "header",
        {},
        h("h3", { class: "clip" }, h("a", { href }, name), byBank.size > 1 && h("small", {}, ` in ${bank}`)),
        verdicts.get(concept),
      ),
      gallery(dataset, tiles, "strip"),
    );
  }

  judge();
  return [h("div", { class: "grid concepts" }, concepts.map(box)), judging.node];
}
