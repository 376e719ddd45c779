// Search: items by a phrase, a concept, another item or a file, with weighted terms and filters.

import { names } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { amended, currentRoute, go, remember } from "../lib/route.js";
import { empty, LOADS_A_MODEL, region } from "../lib/states.js";
import { button, chooser, field, form, select } from "../parts/fields.js";
import { pageHead } from "../parts/layout.js";
import { metadataFilter } from "./metadata.js";
import { conceptPicker, filePicker } from "./pickers.js";
import { resultsView } from "./results.js";
import { Terms, termsOf } from "./terms.js";

const NO_SUBJECT = { text: null, concept: null, bank: null, like: null, file: null };
const OF_ONE_DATASET = { like: null, item: null, label: null, split: null, where: null, backbone: null };

// An address cannot hold a file, so it holds a key to one of these, and Back finds the file again.
const files = new Map();

export async function searchPage({ api, catalog, params }) {
  const dataset = catalog.dataset(params.get("dataset"));
  const ofBank = params.has("bank") && catalog.backboneOf(catalog.bank(params.get("bank")), dataset);
  const backbone = params.get("backbone") ?? (ofBank || dataset.backbones[0]);
  const [{ banks }, { columns }] = await Promise.all([
    api.get("/banks", { backbone }),
    api.get("/columns", { dataset: dataset.name }),
  ]);
  const results = region(api, { class: "results" });

  function ask(subject) {
    phrase.value = subject.text ?? "";
    if (!subject.concept) concepts.reset();
    change({ ...NO_SUBJECT, ...subject });
  }

  function askByFile(file) {
    const key = `${Date.now()}-${files.size}`;
    files.set(key, file);
    ask({ file: key });
  }

  /** All that is typed counts, whether or not it has been submitted. */
  function typed() {
    const text = phrase.value.trim();
    if (text) concepts.reset();
    return { ...(text && NO_SUBJECT), text, without: without.value.trim(), ...terms.params, k: null };
  }

  function change(changes) {
    remember(
      { dataset: dataset.name, backbone: dataset.backbones.length > 1 && backbone, ...typed(), ...changes },
      { push: true },
    );
    // Pressing a result commits the field that was being edited. That result has to stay until its click is over.
    if (!results.node.matches(":active") || !document.activeElement.matches("body")) return refresh();
    addEventListener("mouseup", () => setTimeout(refresh), { once: true, signal: api.signal });
  }

  function clear() {
    terms.clear();
    ask({});
  }

  function refresh() {
    const { params } = currentRoute();
    const lists = { terms: termsOf(params), where: params.getAll("where"), file: files.get(params.get("file")) };
    const query = { ...Object.fromEntries(params), ...lists, dataset: dataset.name, backbone };
    const actions = { onclear: clear, onweigh: (id, weight) => terms.addItem(id, weight) };
    const draw = (api) =>
      params.has("file") && !query.file
        ? empty("Choose the file again", "A link cannot hold a file, and the server does not keep it.")
        : resultsView(api, catalog, query, actions);
    const embeds = query.file || query.text || query.without || params.has("phrase");
    results.load("Searching", draw, { slow: embeds && LOADS_A_MODEL });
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
  const terms = new Terms(dataset, params, () => change({}));
  const metadata = metadataFilter(columns, params, (where) => change({ where }));
  const without = h("input", { placeholder: "a phrase", value: params.get("without"), onchange: () => change({}) });
  const filter = (label, name, choices) =>
    choices.length > 0 &&
    select(label, [["", "Any"], ...choices], params.get(name), (value) => change({ [name]: value }));
  const moveTo = (scope) => go(amended({ ...typed(), concept: null, bank: null, ...scope }));
  refresh();
  return [
    pageHead({ title: "Search" }),
    form(
      { class: "search-bar", role: "search" },
      () => change({}),
      phrase,
      h("button", { class: "primary" }, "Search"),
      button("Add a phrase", () => terms.addPhrase(), { title: "With a weight. A negative one ranks it lower." }),
      filePicker(api.signal, dataset.modality, askByFile),
    ),
    terms.node,
    h(
      "div",
      { class: "row filters" },
      chooser("Dataset", names(catalog.datasets), dataset.name, (to) => moveTo({ ...OF_ONE_DATASET, dataset: to })),
      chooser("Backbone", dataset.backbones, backbone, (to) => moveTo({ backbone: to })),
      concepts.node,
      filter("Label", "label", Object.keys(dataset.labels)),
      filter("Split", "split", Object.keys(dataset.splits)),
      metadata.controls,
      field("Without", without),
    ),
    metadata.chips,
    results.node,
  ];
}
