// Item: the image or clip, a model's prediction with its contributions, and saliency on request.

import { h } from "../lib/dom.js";
import { amended, go, link } from "../lib/route.js";
import { empty, loaded } from "../lib/states.js";
import { conceptList } from "../parts/concepts.js";
import { chooser } from "../parts/fields.js";
import { facts, pageHead, section } from "../parts/layout.js";
import { mediaView } from "../parts/media.js";
import { labelsOf, relabelButton } from "../parts/relabelling.js";
import { loadSubjects, subjectKey } from "../parts/subjects.js";
import { thumbnail } from "../parts/thumbnails.js";
import { decisionView, predictionView } from "./decision.js";
import { saliencySection } from "./saliency.js";

export async function itemPage({ api, catalog, params }) {
  const dataset = catalog.dataset(params.get("dataset"));
  const {
    items: [item],
  } = await api.post("/items/lookup", { dataset: dataset.name, ids: [params.get("id") ?? ""] });
  const fitting = catalog.models.filter((model) => model.datasets.includes(dataset.name));
  const heads = (await loadSubjects(api, dataset)).all.filter((one) => one.kind !== "pcbm");
  // The model that a link names is never swapped for another, whose verdict might be the opposite.
  const usual = fitting.find((one) => one.dataset === dataset.name) ?? fitting[0];
  const key = params.get("subject") ?? subjectKey({ model: params.get("model") ?? usual?.name }) ?? heads[0]?.key;
  const model = fitting.find(({ name }) => subjectKey({ model: name }) === key);
  const head = heads.find((one) => one.key === key);
  const offered = [
    ...fitting.map(({ name }) => [subjectKey({ model: name }), name]),
    ...heads.map((one) => [one.key, one.name]),
  ];
  const choices = model || head ? offered : [[key, "None"], ...offered];
  const [bank] = catalog.banksOf(dataset).toSorted((a, b) => b.size - a.size);
  const picture = await thumbnail(dataset, item.id);
  const subject = { dataset: dataset.name, id: item.id };
  const saliency =
    picture &&
    (model || bank) &&
    saliencySection(api, { ...subject, model: model?.name, banks: model ? [] : [bank.name] });
  const predict = (api) =>
    model
      ? decisionView(api, catalog, model.name, subject, item, params.get("class"), saliency?.follow)
      : predictionView(api, head, subject, item);
  const decision = model || head ? loaded(api, "Predicting", predict) : noModel(key);
  const nearest =
    bank &&
    loaded(api, "Finding concepts", async (api) =>
      conceptList(
        (await api.post("/similar", { dataset: dataset.name, like: item.id, bank: bank.name, k: 6 })).hits,
        dataset,
      ),
    );
  return [
    pageHead({
      eyebrow: ["Item of ", h("a", { href: link("search", { dataset: dataset.name }) }, dataset.name)],
      title: item.id,
      actions: [
        chooser("Model", choices, key, (to) => go(amended({ subject: to, model: null, class: null }))),
        relabelButton("Change its label", dataset, [item.id]),
        h(
          "a",
          { class: "button", href: link("search", { dataset: dataset.name, like: item.id }) },
          "Find similar items",
        ),
      ],
    }),
    h(
      "div",
      { class: "columns item" },
      h(
        "div",
        {},
        h("section", {}, mediaView(dataset, item.id, picture), itemFacts(dataset, item)),
        nearest && section("Nearest concepts", `In the bank “${bank.name}”, by cosine.`, nearest),
      ),
      h("div", {}, decision, saliency?.node),
    ),
  ];
}

function noModel(key) {
  if (key) return empty("That model's answer is not stored", "It was a table of predictions, or it has been removed.");
  const models = h("a", { class: "button", href: link("models") }, "Go to models");
  return empty("No model fits this dataset", "Train one to see a prediction and its reasons.", models);
}

function itemFacts(dataset, { id, labels, split, group, metadata }) {
  return facts([
    ["Labels", labelsOf(dataset, { id, labels })],
    split && ["Split", split],
    group && ["Group", group],
    ...Object.entries(metadata).map(([name, value]) => [name, metadataText(value)]),
  ]);
}

/** A list of boxes reads as the labels that occur in it. */
function metadataText(value) {
  if (Array.isArray(value)) return [...new Set(value.map((one) => metadataText(one?.label ?? one)))].join(", ");
  return typeof value === "string" ? value : JSON.stringify(value);
}
