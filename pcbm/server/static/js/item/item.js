// Item: the image or clip, a model's prediction with its contributions, and saliency on request.

import { names } from "../lib/catalog.js";
import { fill, h } from "../lib/dom.js";
import { labelList } from "../lib/format.js";
import { amended, go, link } from "../lib/route.js";
import { empty, loaded } from "../lib/states.js";
import { conceptList } from "../parts/concepts.js";
import { chooser } from "../parts/fields.js";
import { facts, pageHead, section } from "../parts/layout.js";
import { mediaAddress } from "../parts/player.js";
import { thumbnail } from "../parts/thumbnails.js";
import { decisionView } from "./decision.js";
import { saliencySection } from "./saliency.js";

export async function itemPage({ api, catalog, params }) {
  const dataset = catalog.dataset(params.get("dataset"));
  const {
    items: [item],
  } = await api.post("/items/lookup", { dataset: dataset.name, ids: [params.get("id") ?? ""] });
  const fitting = catalog.models.filter((model) => model.datasets.includes(dataset.name));
  // A link may name a repaired last layer, which has no concepts to show here.
  const model =
    fitting.find((one) => one.name === params.get("model")) ??
    fitting.find((one) => one.dataset === dataset.name) ??
    fitting[0];
  const [bank] = catalog.banksOf(dataset).toSorted((a, b) => b.size - a.size);
  const picture = await thumbnail(dataset, item.id);
  const subject = { dataset: dataset.name, id: item.id };
  const saliency =
    picture &&
    (model || bank) &&
    saliencySection(api, { ...subject, model: model?.name, banks: model ? [] : [bank.name] });
  const decision = model
    ? loaded(api, "Predicting", (api) =>
        decisionView(api, catalog, model.name, subject, item, params.get("class"), saliency?.follow),
      )
    : empty(
        "No model fits this dataset",
        "Train one to see a prediction and its reasons.",
        h("a", { class: "button", href: link("models") }, "Go to models"),
      );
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
        chooser("Model", names(fitting), model?.name, (name) => go(amended({ model: name, class: null }))),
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
        h("section", {}, mediaView(dataset, item.id, picture), itemFacts(item)),
        nearest && section("Nearest concepts", `In the bank “${bank.name}”, by cosine.`, nearest),
      ),
      h("div", {}, decision, saliency?.node),
    ),
  ];
}

function mediaView(dataset, id, picture) {
  if (!picture) return empty("Only a vector", "Ingest this item's file to see it here.");
  const caption = h("small");
  const gone = (text) => () => fill(caption, `Its file has gone, or this browser cannot ${text}`);
  const image = h("img", { src: picture, alt: id });
  const src = mediaAddress(dataset, id);
  const isClip = dataset.modality === "audio";
  // The thumbnail shows at once, and stays if the file itself cannot.
  if (!isClip) h("img", { src, onload: () => (image.src = src), onerror: gone("show it. This is its thumbnail.") });
  const player = isClip && h("audio", { src, controls: true, "aria-label": id, onerror: gone("play it.") });
  return h("div", { class: `media ${dataset.modality}` }, image, player, caption);
}

function itemFacts({ labels, split, group, metadata }) {
  return facts([
    ["Labels", labelList(labels)],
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
