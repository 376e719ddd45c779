// A model's score beside its controls.

import { h } from "../lib/dom.js";
import { count, metricName, percent } from "../lib/format.js";
import { loaded } from "../lib/states.js";
import { intervalScale } from "../parts/bars.js";
import { badge, figure } from "../parts/layout.js";

const NAMES = {
  pcbm: "Concepts only",
  hybrid: "With the residual",
  original: "Original model",
  probe: "Linear probe",
  random: "Random directions",
};

export function scoresView(api, { model, target, byClass }) {
  const asTrained = model.results.scores && target.dataset === model.dataset && target.split === "test";
  const measured = loaded(
    api,
    "Scoring",
    async (api) => {
      const evaluation = await api.job("/models/evaluate", target);
      byClass.resolve(evaluation.per_class);
      return !asTrained && evaluationView(evaluation, model);
    },
    { class: asTrained && "unseen-loading" },
  );
  return h("section", { "aria-label": "Scores" }, model.results.scores && controlsView(model), measured);
}

function controlsView({ results, dataset }) {
  const chart = intervalScale(Object.values(results.intervals));
  const figures = Object.keys(NAMES)
    .filter((key) => key in results.scores)
    .map((key) =>
      figure(NAMES[key], percent(results.scores[key]), between(results.intervals[key]), {
        tone: key === "pcbm" || key === "hybrid" ? "own" : "control",
        chart: chart(results.scores[key], results.intervals[key]),
      }),
    );
  const remarks = [
    `${metricName(results.metric)} on ${count(results.test_items, "test item")} of ${dataset}.`,
    results.verdict?.text,
    results.fidelity !== null && `The concepts decide as the original model does on ${percent(results.fidelity)}.`,
    results.flipped !== null && `The residual changes ${percent(results.flipped)} of the decisions.`,
  ];
  return [
    h("div", { class: "figures" }, figures),
    h(
      "p",
      { class: "verdict" },
      results.verdict && verdictBadge(results.verdict),
      h("span", {}, remarks.filter(Boolean).join(" ")),
    ),
  ];
}

function evaluationView({ metric, score, interval, items, dataset, split }, { history }) {
  return h(
    "div",
    { class: "figures" },
    figure(
      `${metricName(metric)} on ${count(items, "item")} of ${dataset} (${split})`,
      percent(score),
      between(interval),
      { tone: "own" },
    ),
    history.length > 0 &&
      h(
        "div",
        { class: "figure" },
        h("span", {}, "Edits since training"),
        h(
          "ol",
          {},
          history.map((edit) => h("li", {}, describeEdit(edit))),
        ),
        h("small", {}, "The probe and the random control are shown on the unedited model."),
      ),
  );
}

const between = ([low, high]) => (low === null ? "no interval" : `95%: ${percent(low)} to ${percent(high)}`);

export function verdictBadge({ outcome }) {
  return outcome === "better" ? badge("beats random", "sound") : badge(`${outcome} than random`, "doubtful");
}

export function describeEdit({ concepts, label, method }) {
  const removed = concepts.map((name) => `“${name}”`).join(", ");
  return removed ? `Removed ${removed} from ${label ?? "every class"} (${method})` : "Fine-tuned";
}
