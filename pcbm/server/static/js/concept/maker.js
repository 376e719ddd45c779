// A new concept: find items by words or an existing concept, mark the hits, refit and save.

import { names } from "../lib/catalog.js";
import { fill, h } from "../lib/dom.js";
import { count, mapOf } from "../lib/format.js";
import { go, link, remember } from "../lib/route.js";
import { act, empty, LOADS_A_MODEL, region } from "../lib/states.js";
import { button, chooser, field, form, freshName, saveButton, select } from "../parts/fields.js";
import { pageHead } from "../parts/layout.js";
import { Marks } from "./marks.js";

const SHOWN = 40;

export async function makerPage({ api, catalog, params }) {
  const dataset = catalog.dataset(params.get("dataset"));
  const origin = params.has("from") && { concept: params.get("from"), bank: catalog.bank(params.get("bank")) };
  const backbone = params.get("backbone") ?? (origin ? origin.bank.backbone : dataset.backbones[0]);
  const scope = { dataset: dataset.name, backbone };
  const base = origin && (await examplesOf(api, origin, dataset));
  // A concept may not learn from test items, so none is offered.
  const filters = { split: "train", label: params.get("label"), k: SHOWN };
  const [hits, saving] = [region(api, { class: "results" }), region(api)];
  const marks = new Marks(dataset, params, update);
  const words = h("input", {
    type: "search",
    "aria-label": "Words",
    placeholder: "Words that describe it",
    value: params.get("words"),
    "data-start": !origin,
  });
  const name = h("input", {
    required: true,
    maxlength: 190,
    value: params.get("name") ?? params.get("from") ?? params.get("words"),
  });
  const [tally, recipe] = [h("p", { role: "status" }), h("small")];
  const refit = button("Refit", () => show(fromMarks));
  const save = saveButton("Save concept", catalog);
  const isLearnt = () => (base ? marks.size > 0 : marks.yes.length > 0);
  let source;

  /** The route and request that build the concept under this name: from the marks, or else from the words. */
  async function building(api, concept) {
    const { yes, no } = marks;
    if (!isLearnt()) return ["/banks/words", { ...scope, words: [words.value.trim()] }];
    const positives = corrected(base?.positives ?? [], yes, no);
    const negatives = corrected(base?.negatives ?? (await drawn(api, positives)), no, yes);
    return ["/banks/items", { ...scope, concepts: { [concept]: { positives, negatives } } }];
  }

  async function drawn(api, positives) {
    // Items marked no are near misses. Against them alone, a concept would learn nothing of all the other items.
    // The draw depends on the name, so a fixed one keeps the same items from refit to save.
    const bank = await api.job("/banks/items", { ...scope, concepts: { draw: { positives } }, dry_run: true, k: 0 });
    api.warnings.clear(); // the fit itself repeats them
    return bank.details.draw.negatives;
  }

  async function fromMarks(api) {
    if (!isLearnt()) return browsing(api);
    const [path, body] = await building(api, name.value.trim() || "this concept");
    const draft = await api.job(path, { ...body, dry_run: true, k: 0, vectors: true });
    const directions = { draft: { vector: draft.vectors[0], intercept: draft.intercepts[0] } };
    const found = await api.post("/top-items", { ...scope, ...filters, directions });
    return [`Top items after fitting to ${count(marks.size, "mark")}`, found.hits.draft];
  }

  async function fromWords(api) {
    const text = words.value.trim();
    return text
      ? [`Top items for “${text}”`, (await api.post("/search", { ...scope, ...filters, text })).hits]
      : browsing(api);
  }

  async function fromOrigin(api) {
    const request = { dataset: dataset.name, ...filters, concept: origin.concept, bank: origin.bank.name };
    return [`Top items of “${origin.concept}”`, (await api.post("/search", request)).hits];
  }

  async function browsing(api) {
    const { split, label, k: limit } = filters;
    return ["Training items", (await api.get("/items", { dataset: dataset.name, split, label, limit })).items];
  }

  function show(next) {
    source = next;
    hits.load(
      "Finding items",
      async (api) => {
        const [title, found] = await source(api);
        if (!found.length) return empty("No training item passes this filter", "Choose another label.");
        return [h("div", { class: "row summary" }, h("h2", {}, title)), marks.gallery(found)];
      },
      { slow: source === fromWords && LOADS_A_MODEL },
    );
  }

  function update() {
    const learnt = isLearnt();
    const phrase = words.value.trim();
    fill(tally, `${marks.yes.length} marked yes, ${marks.no.length} marked no`);
    refit.disabled = !learnt;
    save.disabled = !catalog.writable || !(learnt || phrase);
    // A concept from words is its words, so only a learnt one can have another name.
    name.readOnly = !learnt;
    if (!learnt && phrase) name.value = phrase;
    const others = base
      ? `the ${count(base.positives.length + base.negatives.length, "example")} that it had`
      : "random other items counted as no";
    const start = base ? "Mark the hits that are wrong, or any that it misses." : "Type words, or mark an item yes.";
    if (learnt) fill(recipe, `It is learnt from your marks, with ${others}.`);
    else fill(recipe, phrase ? "It is made from the words alone, until you mark an item yes." : start);
  }

  function search() {
    remember({ words: words.value.trim() });
    show(fromWords);
  }

  function store() {
    const concept = name.value.trim();
    act(save, saving, "Saving", async (api) => {
      const [path, body] = await building(api, concept);
      const bank = await api.job(path, { ...body, name: freshName(concept, names(catalog.banks)) }, { saves: true });
      go(link("concept", { bank: bank.name, name: bank.concepts[0], dataset: dataset.name }));
    });
  }

  function filterBy(label) {
    remember({ label: (filters.label = label) });
    show(source);
  }

  words.addEventListener("input", update);
  name.addEventListener("input", () => remember({ name: name.value }));
  update();
  show(isLearnt() ? fromMarks : origin ? fromOrigin : fromWords);
  const moveTo = (other) => go(link("new-concept", { words: words.value, ...other }));
  return [
    pageHead({
      title: origin ? `Correct “${origin.concept}”` : "New concept",
      about:
        "Mark items that show it and items that do not. Refit, correct the new hits, and save when they are right.",
      actions: [
        chooser("Dataset", names(catalog.datasets), dataset.name, (to) => moveTo({ dataset: to })),
        chooser("Backbone", dataset.backbones, backbone, (to) => moveTo({ dataset: dataset.name, backbone: to })),
        select("Label", [["", "Any"], ...Object.keys(dataset.labels)], filters.label, filterBy),
      ],
    }),
    h(
      "div",
      { class: "columns" },
      h("div", {}, form({ class: "search-bar" }, search, words, h("button", {}, "Find items")), hits.node),
      h(
        "aside",
        { class: "box stack sticky" },
        h("h3", {}, "Your concept"),
        tally,
        marks.node,
        refit,
        form(
          { class: "stack ruled" },
          store,
          field("Name", name),
          recipe,
          save,
          h("small", {}, "It is saved as a bank of its own, which training can add to others."),
        ),
        saving.node,
      ),
    ),
  ];
}

/** The items that a concept was learnt from, if this dataset still has them all. A correction adds to them. */
async function examplesOf(api, { bank, concept }, dataset) {
  const { origin, details } = await api.get("/bank", { name: bank.name });
  const { positives, negatives } = mapOf(details).get(concept) ?? {};
  if (!positives || origin.dataset !== dataset.name) return null;
  return api.post("/items/lookup", { dataset: dataset.name, ids: [...positives, ...negatives] }).then(
    () => ({ positives, negatives }),
    (error) => (error.status === 404 ? null : Promise.reject(error)),
  );
}

const corrected = (ids, added, removed) => [...new Set([...ids, ...added])].filter((id) => !removed.includes(id));
