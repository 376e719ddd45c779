// Search: items by a phrase, a concept, another item or a file.

import { names } from "../lib/catalog.js";
import { fill, h } from "../lib/dom.js";
import { count, dotted } from "../lib/format.js";
import { currentRoute, go, link, remember } from "../lib/route.js";
import { empty, LOADS_A_MODEL, region } from "../lib/states.js";
import { button, chooser, field, form, select } from "../parts/fields.js";
import { pageHead } from "../parts/layout.js";
import { hitGallery } from "../parts/tiles.js";
import { conceptPicker, filePicker } from "./pickers.js";

const PAGE = 48;
const NO_SUBJECT = { text: null, concept: null, bank: null, like: null };

export async function searchPage({ api, catalog, params }) {
  const dataset = catalog.dataset(params.get("dataset"));
  const backbone = params.get("backbone") ?? backboneFor(params, dataset, catalog);
  const { banks } = await api.get("/banks", { backbone });
  const results = region(api, { class: "results" });
  let file = null; // the one subject that a link cannot hold

  function ask(subject, upload = null) {
    file = upload;
    phrase.value = subject.text ?? "";
    if (!subject.concept) concepts.reset();
    change({ ...NO_SUBJECT, ...subject });
  }

  function change(changes) {
    remember({ dataset: dataset.name, k: null, ...changes }, { push: true });
    refresh();
  }

  function refresh() {
    const query = { ...Object.fromEntries(currentRoute().params), dataset: dataset.name, backbone };
    const slow = (file || query.text || query.without) && LOADS_A_MODEL;
    results.load("Searching", (api) => found(api, catalog, query, file, () => ask({})), { slow });
  }

  const phrase = h("input", {
    type: "search",
    "aria-label": "Phrase",
    "data-start": !params.size,
    placeholder: dataset.modality === "audio" ? "Describe a sound" : "Describe an image",
    maxlength: catalog.limits.text,
    value: params.get("text"),
  });
  const concepts = conceptPicker(banks, params, ask);
  const without = h("input", {
    placeholder: "a phrase",
    value: params.get("without"),
    onchange: () => change({ without: without.value.trim() }),
  });
  const filter = (label, name, choices) =>
    choices.length > 0 &&
    select(label, [["", "Any"], ...choices], params.get(name), (value) => change({ [name]: value }));
  const moveTo = (scope) => go(link("search", { text: phrase.value, dataset: dataset.name, ...scope }));
  refresh();
  return [
    pageHead({ title: "Search" }),
    form(
      { class: "search-bar", role: "search" },
      () => ask({ text: phrase.value.trim() }),
      phrase,
      h("button", { class: "primary" }, "Search"),
      filePicker(api.signal, dataset.modality, (upload) => ask({}, upload)),
    ),
    h(
      "div",
      { class: "row filters" },
      chooser("Dataset", names(catalog.datasets), dataset.name, (name) => moveTo({ dataset: name })),
      chooser("Backbone", dataset.backbones, backbone, (name) => moveTo({ backbone: name })),
      concepts.node,
      filter("Label", "label", Object.keys(dataset.labels)),
      filter("Split", "split", Object.keys(dataset.splits)),
      field("Without", without),
    ),
    results.node,
  ];
}

function backboneFor(params, dataset, catalog) {
  const ofBank = params.has("bank") && catalog.bank(params.get("bank")).backbone;
  return dataset.backbones.includes(ofBank) ? ofBank : dataset.backbones[0];
}

async function found(api, catalog, query, file, clear) {
  const dataset = catalog.dataset(query.dataset);
  let k = Math.min(Number(query.k) || PAGE, catalog.limits.k);
  const subject = describe(query, file);
  const [node, footer] = [h("div"), region(api, { class: "more" })];

  async function draw(api) {
    const { hits, total } = await fetchHits(api, query, file, k);
    if (!hits.length) return empty("No item passes these filters", "Choose another label or split.");
    const size = subject ? `The top ${count(hits.length, "item")}` : count(total, "item");
    const without = query.without && (subject ? `without “${query.without}”` : "“Without” applies only to a search");
    fill(
      node,
      h(
        "div",
        { class: "row summary" },
        h("h2", {}, subject ?? dataset.name),
        h("span", { class: "muted" }, dotted(size, query.label, query.split, without)),
        query.concept &&
          h(
            "a",
            { href: link("concept", { bank: query.bank, name: query.concept, dataset: dataset.name }) },
            "Open its card",
          ),
        query.text &&
          h(
            "a",
            { href: link("new-concept", { dataset: dataset.name, backbone: query.backbone, words: query.text }) },
            "Make it a concept",
          ),
        subject && button("Clear", clear, { class: "quiet" }),
      ),
      hitGallery(dataset, hits),
    );
    return hits.length === k && k < catalog.limits.k && button("Show more", showMore);
  }

  async function showMore() {
    const shown = k;
    remember({ k: (k = Math.min(k + PAGE, catalog.limits.k)) });
    await footer.load("Searching", draw);
    node.querySelectorAll(".tile a")[shown]?.focus({ preventScroll: true });
  }

  return [node, fill(footer.node, await draw(api))];
}

function describe({ text, concept, like }, file) {
  if (file || like) return `Like ${file?.name ?? like}`;
  return concept ? `The concept “${concept}”` : text ? `“${text}”` : null;
}

async function fetchHits(api, { text, concept, bank, like, without, dataset, backbone, split, label }, file, k) {
  const options = { dataset, backbone, split, label, k, without: without ? [without] : [] };
  if (file) return api.upload("/search/file", options, file);
  if (text || concept || like) return api.post("/search", { text, concept, bank, like, ...options });
  const { items, total } = await api.get("/items", { dataset, split, label, limit: k });
  return { hits: items, total };
}
