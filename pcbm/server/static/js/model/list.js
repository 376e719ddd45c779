// Models: all that the store holds, with their scores.

import { fill, h } from "../lib/dom.js";
import { count, dotted, fixed, metricName, percent } from "../lib/format.js";
import { link } from "../lib/route.js";
import { empty, loaded } from "../lib/states.js";
import { button } from "../parts/fields.js";
import { badge, pageHead } from "../parts/layout.js";
import { describeEdit, verdictBadge } from "./scores.js";
import { openTraining } from "./training.js";

export function modelsPage({ api, catalog }) {
  const train = button("Train a model", () => openTraining(api, catalog), { class: "primary" });
  if (!catalog.models.length) {
    const text =
      "A model says which concepts each class relies on. Training reads the stored vectors, and embeds no item again.";
    return [pageHead({ title: "Models" }), empty("No concept model yet", text, train)];
  }
  const boxes = catalog.models.map(modelBox);
  async function scoreAll(api) {
    for (const box of boxes) await box.score(api);
    api.warnings.clear(); // each box shows its own
  }
  return [
    pageHead({ title: "Models", about: "Open one to see what it relies on, and to edit that out.", actions: train }),
    h(
      "div",
      { class: "grid models" },
      boxes.map((box) => box.node),
    ),
    loaded(api, "Scoring", scoreAll),
  ];
}

/** The first figure is always that of `pcbm evaluate`. Training's own figures show only while its data is unchanged. */
function modelBox(model) {
  const { scores = {}, metric, verdict } = model.current ? model.results : {};
  const [row, caveats] = [h("div", { class: "scores" }), h("div")];
  const figure = (name, value) => value !== undefined && h("div", {}, h("b", {}, percent(value)), h("small", {}, name));

  function draw(metric, score) {
    const others = [
      model.hybrid && figure("Concepts only", scores.pcbm),
      figure("Probe", scores.probe),
      figure("Random", scores.random),
    ];
    const own = figure(model.hybrid ? "With the residual" : "Concepts only", score);
    fill(
      row,
      h("p", { class: "muted" }, `${metricName(metric)} on the test split`),
      h("div", { class: "row" }, own, others),
    );
  }

  async function score(api) {
    try {
      const found = await api.job("/models/evaluate", { model: model.name });
      draw(found.metric, found.score);
      fill(
        caveats,
        found.caveats.map((text) => h("p", { class: "caveat" }, text)),
      );
    } catch (error) {
      api.signal.throwIfAborted();
      fill(caveats, h("p", { class: "caveat" }, error.message));
    }
  }

  if (metric) draw(metric, scores.hybrid ?? scores.pcbm);
  const node = h(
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
    caveats,
  );
  return { node, score };
}
