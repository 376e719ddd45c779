// Models: all that the store holds, with their scores.

import { fill, h } from "../lib/dom.js";
import { count, dotted, fixed, metricName, percent } from "../lib/format.js";
import { link } from "../lib/route.js";
import { empty } from "../lib/states.js";
import { button } from "../parts/fields.js";
import { badge, pageHead } from "../parts/layout.js";
import { describeEdit, verdictBadge } from "./scores.js";
import { openTraining } from "./training.js";

export function modelsPage({ api, catalog }) {
  const train = button("Train a model", () => openTraining(api, catalog), { class: "primary" });
  if (!catalog.models.length) {
    const text =
      "A model says which concepts each class relies on. Training reads the stored vectors, and embeds no item again.";
    return [pageHead({ title: "Models" }), empty("No model yet", text, train)];
  }
  return [
    pageHead({ title: "Models", about: "Open one to see what it relies on, and to edit that out.", actions: train }),
    h(
      "div",
      { class: "grid models" },
      catalog.models.map((model) => modelBox(api, model)),
    ),
  ];
}

function modelBox(api, model) {
  const { scores, metric, verdict } = model.results;
  const score = (name, value) => h("div", {}, h("b", {}, percent(value)), h("small", {}, name));
  const row = h("div", { class: "row scores" });
  if (scores)
    fill(row, score(metricName(metric), scores.pcbm), score("Probe", scores.probe), score("Random", scores.random));
  else if (model.datasets.includes(model.dataset))
    api.job("/models/evaluate", { model: model.name, concepts_only: true }).then(
      (found) => fill(row, score(metricName(found.metric), found.score)),
      () => {}, // the model's own page says why
    );
  return h(
    "a",
    { class: "box model", href: link("model", { name: model.name }) },
    h(
      "header",
      {},
      h("h3", { class: "clip" }, model.name),
      model.history.length ? badge("edited") : verdict && verdictBadge(verdict),
    ),
    h(
      "p",
      { class: "muted" },
      dotted(model.dataset, count(model.classes.length, "class", "classes"), `${fixed(model.nec, 1)} concepts a class`),
    ),
    row,
    model.history.map((edit) => h("p", {}, describeEdit(edit))),
  );
}
