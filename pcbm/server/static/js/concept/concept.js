// Concept: its top and bottom items, its report card and its neighbours.

import { names } from "../lib/catalog.js";
import { classes, h } from "../lib/dom.js";
import { count, fixed, percent } from "../lib/format.js";
import { amended, go, link } from "../lib/route.js";
import { loaded, region } from "../lib/states.js";
import { conceptList } from "../parts/concepts.js";
import { button, chooser } from "../parts/fields.js";
import { badge, facts, pageHead, section } from "../parts/layout.js";
import { hitGallery } from "../parts/tiles.js";
import { GAP } from "./gap.js";
import { openVerifying } from "./verify.js";

const KINDS = {
  cav: "Learnt from examples",
  text: "Made from words",
  corrected: "Corrected by marks",
  random: "A random direction",
};

export async function conceptPage({ api, catalog, params }) {
  const name = params.get("name") ?? "";
  const bank = catalog.bank(params.get("bank"));
  const datasets = catalog.datasetsOf(bank);
  const dataset = catalog.dataset(params.get("dataset") ?? datasets[0]?.name);
  const scope = { bank: bank.name, dataset: dataset.name };
  const extremes = async (k, lowest) =>
    (await api.post("/top-items", { ...scope, concepts: [name], k, lowest })).hits[name];
  const [top, bottom] = await Promise.all([extremes(18, false), extremes(12, true)]);
  const card = region(api);
  const verify = () => openVerifying(api, catalog, { bank: bank.name, concept: name, dataset }, judge);
  function judge() {
    card.load("Judging the concept", async (api) => {
      const [found] = (await api.job("/cards", { ...scope, concepts: [name], items: 0 })).cards;
      const props = { class: classes("wide", found.verdict === "unverified" && "primary") };
      const offer =
        dataset.with_media > 0 && button(found.marked ? "Mark a dozen more" : "Verify by marking", verify, props);
      return [cardView(found, scope), offer];
    });
  }
  judge();
  const neighbours = loaded(api, "Finding neighbours", async (api) =>
    conceptList((await api.post("/similar", { ...scope, concept: name, k: 8 })).hits, dataset),
  );
  return [
    pageHead({
      eyebrow: ["Concept in the bank ", h("a", { href: link("concepts", scope) }, bank.name)],
      title: name,
      actions: [
        chooser("Dataset", names(datasets), dataset.name, (to) => go(amended({ dataset: to }))),
        h("a", { class: "button", href: link("search", { ...scope, concept: name }) }, "Search with filters"),
        h("a", { class: "button primary", href: link("new-concept", { ...scope, from: name }) }, "Correct and refit"),
      ],
    }),
    h(
      "div",
      { class: "columns" },
      h(
        "div",
        {},
        section("Top items", "They should all show it.", hitGallery(dataset, top, "six")),
        section("Bottom items", "None of them should.", hitGallery(dataset, bottom, "six")),
      ),
      h(
        "aside",
        {},
        section("Report card", `What ${dataset.name} says of it.`, h("div", { class: "box" }, card.node)),
        section("Neighbours", "The closest directions, by cosine.", h("div", { class: "box" }, neighbours)),
      ),
    ),
  ];
}

function cardView(card, scope) {
  const { separation, within_class: within, follows } = card;
  const area = ({ auroc, interval }) => `${fixed(auroc)} (${interval.map((end) => fixed(end)).join(" to ")})`;
  const [closest] = card.neighbours;
  return [
    h("header", {}, h("h3", {}, KINDS[card.kind] ?? "Imported"), badge(card.verdict, card.verdict)),
    h(
      "ul",
      { class: "findings" },
      card.findings.map(({ verdict, text, step }) => h("li", { class: verdict }, `${text} ${step}`.trim())),
    ),
    facts([
      separation && ["AUROC", area(separation)],
      separation && ["Gap", `${fixed(separation.gap)}, or ${fixed(separation.standardized_gap)} deviations`],
      separation && ["Measured on", `${count(separation.positives, "item")} with it, ${separation.negatives} without`],
      within && ["Within classes", area(within)],
      card.fitted_auroc !== null && ["AUROC on held-out examples", fixed(card.fitted_auroc)],
      card.stability !== null && ["Stability", percent(card.stability, 0)],
      follows && ["Follows the class", `${follows.label} (AUROC ${fixed(follows.auroc)})`],
      closest && [
        "Moves with",
        [
          h("a", { href: link("concept", { ...scope, name: closest.name }) }, closest.name),
          ` (correlation ${fixed(closest.correlation)})`,
        ],
      ],
    ]),
    separation && h("p", { class: "verdict" }, GAP),
  ];
}
