// Each class's concepts as bars, with example items.

import { fill, h } from "../lib/dom.js";
import { classMetricName, count, layered, mapOf, percent, ranked, signed } from "../lib/format.js";
import { loaded } from "../lib/states.js";
import { barScale } from "../parts/bars.js";
import { button } from "../parts/fields.js";
import { badge, more, section } from "../parts/layout.js";
import { pagedGrid } from "../parts/paged.js";
import { gallery, tile } from "../parts/tiles.js";
import { openNaming } from "./naming.js";

const SHOWN = 6; // concepts a class, before the fold

export function classesSection(api, view, params) {
  const draw = (api, labels) => classBoxes(api, view, labels);
  const grid = pagedGrid(api, view.model.classes, { noun: "class", each: 12, params, draw });
  const about = [
    "Click a concept to see what removing it would do. ",
    h("i", { class: "key" }),
    "for the class",
    h("i", { class: "key against" }),
    "against it",
  ];
  return section("What each class relies on", about, grid.node, grid.filter);
}

function classBoxes(api, view, labels) {
  const { model, catalog } = view;
  const dataset = catalog.datasets.find((one) => one.name === model.dataset && one.with_media);
  const bar = barScale(labels.flatMap((label) => Object.values(model.weights[label])));
  const slots = [];

  function row(label, [concept, weight]) {
    const examples = dataset && gallery(dataset, [], "strip");
    slots.push({ label, concept, examples });
    const name = h("span", {}, concept);
    if (mapOf(model.settings).get(label).includes(concept)) name.append(" ", badge("setting", "unverified"));
    view.suspects.promise.then((all) => {
      if (all.some((one) => one.confirmed && one.label === label && one.concept === concept))
        name.append(" ", badge("shortcut", "fails"));
    });
    const parts = [name, bar(weight), h("span", { class: "number" }, signed(weight))];
    const props = { class: "weight", "aria-label": `Preview removing ${concept} from ${label}` };
    const preview = button(parts, () => view.edit({ concepts: [concept], label }), props);
    const unnamed = catalog.writable && model.unnamed.includes(concept);
    return [
      h("div", { class: "weight-row" }, preview, examples),
      unnamed && button("Name it", () => openNaming(api, model, concept), { class: "quiet" }),
    ];
  }

  function box(label) {
    const weights = ranked(model.weights[label], Math.abs);
    const rows = (part) => part.sort((a, b) => b[1] - a[1]).map((weight) => row(label, weight));
    const score = h("small");
    view.byClass.promise.then((scores) =>
      fill(score, layered(`${classMetricName(model)} ${percent(mapOf(scores).get(label), 0)}`, model)),
    );
    return h(
      "article",
      { class: "box", "aria-label": label },
      h("header", {}, h("h3", { class: "clip" }, label), score),
      weights.length ? rows(weights.slice(0, SHOWN)) : h("p", { class: "muted" }, "No concept has a weight."),
      weights.length > SHOWN && more(count(weights.length - SHOWN, "weaker concept"), rows(weights.slice(SHOWN))),
    );
  }

  async function addExamples(api) {
    const { hits } = await api.post("/models/examples", { model: model.name, labels, k: 3 });
    for (const { label, concept, examples } of slots) {
      const options = { context: { model: model.name, class: label }, skipTab: true };
      const add = () =>
        fill(
          examples,
          hits[label][concept].map((hit) => tile(dataset, hit, options)),
        );
      const fold = examples.closest("details");
      if (fold && !fold.open) fold.addEventListener("toggle", add, { once: true });
      else add();
    }
  }

  return [
    h("div", { class: "grid classes" }, labels.map(box)),
    dataset && loaded(api, "Finding examples", addExamples),
  ];
}
