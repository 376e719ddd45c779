// Model: its scores beside their controls, each class's concepts, and the suspected shortcuts.

import { isLabelled, names } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { count, dotted, fixed } from "../lib/format.js";
import { amended, go, link } from "../lib/route.js";
import { region } from "../lib/states.js";
import { chooser, select } from "../parts/fields.js";
import { pageHead, section } from "../parts/layout.js";
import { classesSection } from "./classes.js";
import { openPreview } from "./preview.js";
import { scoresView } from "./scores.js";
import { nowhereToLook, suspectsView } from "./shortcuts.js";

export async function modelPage({ api, catalog, params }) {
  const model = await api.get("/model", { model: params.get("name") ?? catalog.model().name });
  const dataset = params.get("dataset") ?? model.dataset;
  const split = params.get("split") ?? (dataset === model.dataset ? "test" : "all");
  // What the parts of the page share. `target` names the items that judge the model and its edits.
  const view = {
    catalog,
    model,
    target: { model: model.name, dataset, split },
    edit: (edit) => openPreview(api, view, edit),
    // Slow findings that another part shows too. One that fails never arrives, and its own part says why.
    byClass: Promise.withResolvers(),
    suspects: Promise.withResolvers(),
  };
  const splits = Object.keys(catalog.datasets.find((one) => one.name === dataset)?.splits ?? {});
  if (params.has("concept")) {
    const edit = {
      concepts: params.getAll("concept"),
      label: params.get("class"),
      method: params.get("method"),
      everywhere: params.has("everywhere"),
    };
    setTimeout(() => api.signal.aborted || view.edit(edit)); // once the page is in place
  }
  // Shortcuts can be sought without labels, so also in datasets that cannot score the model.
  const suspects = region(api, { class: "stack" });
  const unscorable = model.datasets.filter((name) => name !== dataset && !model.scorable.includes(name));
  function lookIn(name, split = null) {
    const other = catalog.dataset(name);
    const spare = other.splits.val || (name !== model.dataset && (other.splits.train || !isLabelled(other)));
    suspects.load("Looking for shortcuts", (api) =>
      spare || split
        ? suspectsView(api, view, { model: model.name, dataset: name, split })
        : nowhereToLook(() => lookIn(name, "test")),
    );
  }
  lookIn(dataset);
  return [
    pageHead({
      eyebrow: "Model",
      title: model.name,
      about: dotted(
        count(model.classes.length, "class", "classes"),
        `${fixed(model.nec, 1)} of ${count(model.concepts, "concept")} a class`,
        `trained on ${count(model.lineage.items, "item")} of ${model.dataset}`,
        model.backbone,
      ),
      actions: [
        chooser("Model", names(catalog.models), model.name, (name) => go(link("model", { name }))),
        chooser("Judge on", model.scorable, dataset, (to) => go(amended({ dataset: to, split: null }))),
        select("Split", [...splits, "all"], split, (to) => go(amended({ split: to }))),
      ],
    }),
    scoresView(api, view),
    h(
      "div",
      { class: "columns" },
      classesSection(api, view, params),
      h(
        "aside",
        {},
        section(
          "Suspected shortcuts",
          "They help in training, but less on these items.",
          suspects.node,
          chooser("Look in", [dataset, ...unscorable], dataset, (name) => lookIn(name)),
        ),
      ),
    ),
  ];
}
