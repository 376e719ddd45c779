// A new concept: start from words, a saved concept or nothing, mark items, refit and save.

import { names } from "../lib/catalog.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { amended, currentRoute, go, link, remember } from "../lib/route.js";
import { act, empty, LOADS_A_MODEL, region } from "../lib/states.js";
import { button, chooser, field, form, saveButton, select } from "../parts/fields.js";
import { pageHead } from "../parts/layout.js";
import { withoutWords } from "../parts/words.js";
import { Marks } from "./marks.js";

const SHOWN = 40;

export function makerPage({ api, catalog, params }) {
  const origin = params.has("from") && { concept: params.get("from"), bank: catalog.bank(params.get("bank")) };
  const datasets = origin ? catalog.datasetsOf(origin.bank) : catalog.datasets;
  const dataset = catalog.dataset(params.get("dataset") ?? datasets[0]?.name);
  const backbone = origin ? catalog.backboneOf(origin.bank, dataset) : (params.get("backbone") ?? dataset.backbones[0]);
  const scope = { dataset: dataset.name, backbone };
  const [hits, saving] = [region(api, { class: "results" }), region(api)];
  const marks = new Marks(dataset, params, update);
  const typed = (key, props, fallback) =>
    h("input", {
      value: params.get(key) ?? fallback,
      oninput: ({ target }) => (remember({ [key]: target.value }), update()),
      ...props,
    });
  const query = typed(
    "find",
    { type: "search", "aria-label": "Find items", placeholder: "Describe items to mark", "data-start": !origin },
    params.get("words"),
  );
  const words = typed("words", { maxlength: 190, placeholder: "optional" });
  words.addEventListener("input", () => remember({ own: words.value.trim() && "yes" }));
  const name = typed("name", { maxlength: 190 });
  const [tally, recipe] = [h("p", { role: "status" }), h("small")];
  const refit = button("Refit", () => show(fromMarks));
  const save = saveButton("Save concept", catalog);
  const otherDataset = chooser("Dataset", names(datasets), dataset.name, (to) =>
    go(amended({ dataset: to, backbone: null, label: null })),
  );
  let label = params.get("label");
  let source;

  const start = () => (origin ? origin.concept : words.value.trim());
  const canFit = () => marks.yes.length > 0 || (Boolean(start()) && marks.size > 0);

  function request() {
    const from = origin ? { concept: origin.concept, bank: origin.bank.name } : { words: start() };
    const marked = { positives: marks.yes, negatives: marks.no };
    return { ...scope, ...from, ...marked, name: name.value.trim() || start() || "this concept" };
  }

  async function fromMarks(api) {
    if (!canFit()) return fromQuery(api);
    const draft = await api.job("/concepts/make", { ...request(), dry_run: true, k: SHOWN, label });
    return [`Top items after fitting to ${count(marks.size, "mark")}`, draft.hits];
  }

  // A concept may not learn from test items, so none is offered.
  async function fromQuery(api) {
    const [text, filters] = [query.value.trim(), { dataset: dataset.name, split: "train", label }];
    const search = async (subject) => (await api.post("/search", { ...filters, ...subject, backbone, k: SHOWN })).hits;
    if (text) return [`Top items for “${text}”`, await search({ text })];
    if (origin) return [`Top items of “${origin.concept}”`, await search({ ...origin, bank: origin.bank.name })];
    return ["Training items", (await api.get("/items", { ...filters, limit: SHOWN })).items];
  }

  function show(next) {
    source = next;
    const draw = async (api) => {
      const [title, found] = await source(api);
      if (!found.length) return empty("No training item passes this filter", "Choose another label.");
      return [h("div", { class: "row summary" }, h("h2", {}, title)), marks.gallery(found)];
    };
    const instead = "Clear the words and mark items instead. The Label filter helps to find them.";
    hits.load("Finding items", (api) => draw(api).catch(withoutWords(instead)), { slow: LOADS_A_MODEL });
  }

  function update() {
    fill(tally, `${marks.yes.length} marked yes, ${marks.no.length} marked no`);
    fill(recipe, describe(start(), origin, marks));
    refit.disabled = !canFit();
    save.disabled = !catalog.writable || !(canFit() || (!origin && start()));
    name.placeholder = start();
    name.required = !start();
    if (otherDataset) {
      const title = marks.size ? "Your marks are items of this dataset. Remove them to choose another." : "";
      Object.assign(otherDataset.querySelector("select"), { disabled: marks.size > 0, title });
    }
  }

  function search() {
    // A search tries out words for the concept, until the user has typed its words or marked something.
    const hasOwnWords = currentRoute().params.has("own");
    if (!origin && !marks.size && !hasOwnWords) remember({ words: (words.value = query.value.trim()) });
    update();
    show(fromQuery);
  }

  function store() {
    const address = ({ bank, concept }) => link("concept", { bank, name: concept, dataset: dataset.name });
    act(save, saving, "Saving", async (api) =>
      go(address(await api.job("/concepts/make", request(), { saves: true, address }))),
    );
  }

  function filterBy(chosen) {
    remember({ label: (label = chosen) });
    show(source);
  }

  update();
  show(fromMarks);
  return [
    pageHead({
      title: origin ? `Correct “${origin.concept}”` : "New concept",
      about:
        "Mark items that show it and items that do not. Refit, correct the new hits, and save when they are right.",
      actions: [
        otherDataset,
        !origin && chooser("Backbone", dataset.backbones, backbone, (to) => go(amended({ backbone: to }))),
        select("Label", [["", "Any"], ...Object.keys(dataset.labels)], label, filterBy),
      ],
    }),
    h(
      "div",
      { class: "columns" },
      h("div", {}, form({ class: "search-bar" }, search, query, h("button", {}, "Find items")), hits.node),
      h(
        "aside",
        { class: "box stack sticky" },
        h("h3", {}, "Your concept"),
        !origin && field("Words", words),
        tally,
        marks.node,
        recipe,
        refit,
        form(
          { class: "stack ruled" },
          store,
          field("Name", name),
          save,
          h("small", {}, "You will find it under Concepts, and can add it when you train a model."),
        ),
        saving.node,
      ),
    ),
  ];
}

function describe(start, origin, marks) {
  if (start && marks.size) return `It starts from “${start}”, and your marks correct it.`;
  if (origin) return "Mark the hits that are wrong, or any that it misses.";
  if (start) return "It is made from the words alone. Marks of either kind correct it.";
  if (!marks.yes.length) return "Type words, or mark an item yes.";
  const unscored = marks.no.length ? "" : " Until you mark some no, random items stand in, and it gets no score.";
  return `It is learnt from your marks.${unscored}`;
}
