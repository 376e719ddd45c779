// A model's score beside its controls.

import { fill, h } from "../lib/dom.js";
import { count, metricName, percent } from "../lib/format.js";
import { link } from "../lib/route.js";
import { loaded } from "../lib/states.js";
import { intervalScale } from "../parts/bars.js";
import { badge, figure } from "../parts/layout.js";

const NAMES = {
  hybrid: "With the residual",
  pcbm: "Concepts only",
  uneditedHybrid: "Before the edits, with the residual",
  unedited: "Before the edits, concepts only",
  original: "Original model",
  probe: "Linear probe",
  random: "Random directions",
};

export function scoresView(api, { catalog, model, target, byClass }) {
  const own = catalog.datasets.find((one) => one.name === model.dataset);
  const asTrained =
    model.results.scores && target.dataset === model.dataset && target.split === "test" && model.current;
  const board = h("div");
  if (asTrained) fill(board, boardView(model.results, target));
  else if (!own && model.results.scores)
    fill(board, boardView(model.results, { dataset: model.dataset, split: "test" }));

  // The model's own score takes a moment, and the controls a fit each, so the board grows as they arrive.
  async function measure(api) {
    const { metric, items, score, interval, per_class } = await api.job("/models/evaluate", target);
    byClass.resolve(per_class);
    if (asTrained) return null;
    const key = model.hybrid ? "hybrid" : "pcbm";
    const found = { metric, test_items: items, scores: { [key]: score }, intervals: { [key]: interval } };
    if (model.unedited) {
      const before = await api.job("/models/evaluate", { ...target, model: model.unedited });
      const earlier = model.hybrid ? "uneditedHybrid" : "unedited";
      found.scores[earlier] = before.score;
      found.intervals[earlier] = before.interval;
    }
    fill(board, boardView(found, target));
    return loaded(api, "Fitting the probe and the random control", async (api) => {
      const all = await api.job("/models/compare", target);
      const [scores, intervals] = ["scores", "intervals"].map((part) => ({ ...found[part], ...all[part] }));
      fill(board, boardView({ ...all, scores, intervals }, target));
    });
  }

  return h(
    "section",
    { "aria-label": "Scores" },
    board,
    model.history.length > 0 && editsView(model, target),
    loaded(api, "Scoring", measure, { class: asTrained && "unseen-loading" }),
  );
}

function boardView({ scores, intervals, metric, test_items, verdict, fidelity = null, flipped = null }, target) {
  const chart = intervalScale(Object.values(intervals));
  const figures = Object.keys(NAMES)
    .filter((key) => key in scores)
    .map((key) =>
      figure(NAMES[key], [percent(scores[key]), " ", h("small", {}, metricName(metric))], between(intervals[key]), {
        tone: key === "pcbm" || key === "hybrid" ? "own" : "control",
        chart: chart(scores[key], intervals[key]),
      }),
    );
  const items = count(test_items, target.split === "all" ? "item" : `${target.split} item`);
  const remarks = [
    `${metricName(metric)} on ${items} of ${target.dataset}.`,
    verdict?.text,
    fidelity !== null && `The concepts decide as the original model does on ${percent(fidelity)}.`,
    flipped !== null && `The residual changes ${percent(flipped)} of the decisions.`,
  ];
  return [
    h("div", { class: "figures" }, figures),
    h("p", { class: "verdict" }, verdict && verdictBadge(verdict), h("span", {}, remarks.filter(Boolean).join(" "))),
  ];
}

function editsView({ history, unedited }, { dataset, split }) {
  const origin = unedited && [
    "From ",
    h("a", { href: link("model", { name: unedited, dataset, split }) }, unedited),
    ": ",
  ];
  return h(
    "p",
    { class: "verdict" },
    badge(count(history.length, "edit")),
    h("span", {}, origin, history.map(describeEdit).join(". "), "."),
  );
}

const between = ([low, high]) => (low === null ? "no interval" : `95%: ${percent(low)} to ${percent(high)}`);

export function verdictBadge({ outcome }) {
  return outcome === "better" ? badge("concepts beat random", "sound") : badge(`${outcome} than random`, "doubtful");
}

export function describeEdit({ concepts, label, method }) {
  const removed = concepts.map((name) => `“${name}”`).join(", ");
  if (method === "balance") return removed ? `Balanced ${label ?? "every class"} by ${removed}` : "Balanced by slice";
  return removed ? `Removed ${removed} from ${label ?? "every class"} (${method})` : "Fine-tuned";
}
