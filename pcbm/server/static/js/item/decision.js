// A model's prediction for one item, and the parts that one class's logit is the sum of.

import { h } from "../lib/dom.js";
import { count, fixed, labelList, percent, ranked, signed } from "../lib/format.js";
import { link, remember } from "../lib/route.js";
import { region } from "../lib/states.js";
import { barScale } from "../parts/bars.js";
import { button } from "../parts/fields.js";
import { badge, more, section } from "../parts/layout.js";

const CLASSES = 5;
const CONCEPTS = 10;

/** `onexplain` hears the concepts of the class on show, the weightiest first. */
export async function decisionView(api, model, { dataset, id }, item, wanted, onexplain) {
  const scope = { model: model.name, dataset };
  const {
    predictions: [prediction],
  } = await api.post("/models/predict", { ...scope, ids: [id] });
  const likeliest = ranked(prediction.probabilities);
  const shown = likeliest.filter(([label], at) => at < CLASSES || label === wanted || item.labels.includes(label));
  const [reasons, bar] = [region(api), barScale([1])];
  const choices = new Map(
    shown.map(([label, probability]) => [
      label,
      button(
        [
          h("span", { class: "clip" }, label),
          bar(probability),
          h("span", { class: "number" }, percent(probability, 0)),
        ],
        () => (remember({ class: label }), explain(label)),
        { class: "bar-row", "aria-label": `Explain ${label}: ${percent(probability, 0)}` },
      ),
    ]),
  );

  function explain(label) {
    for (const [own, choice] of choices) choice.ariaPressed = String(own === label);
    reasons.load("Explaining", async (api) => {
      const decision = await api.post("/models/explain", { ...scope, id, label });
      onexplain?.(ranked(decision.contributions, Math.abs).map(([concept]) => concept));
      return contributionsView(decision, model);
    });
  }

  explain(wanted ?? likeliest[0][0]);
  const known = item.labels.filter((label) => model.classes.includes(label));
  const right = known.length === prediction.labels.length && known.every((label) => prediction.labels.includes(label));
  const seen = dataset === model.dataset && item.split !== "test" && "Training has seen this item. ";
  return [
    section(
      `Predicted: ${labelList(prediction.labels)}`,
      [
        "By ",
        h("a", { href: link("model", { name: model.name }) }, model.name),
        ". ",
        seen,
        "Click a class for its reasons.",
      ],
      [...choices.values()],
      known.length > 0 && (right ? badge("right", "sound") : badge("wrong", "fails")),
    ),
    reasons.node,
  ];
}

function contributionsView({ label, contributions, features, weights, bias, residual, logit }, model) {
  const parts = ranked(contributions, Math.abs);
  const bar = barScale([...Object.values(contributions), bias, residual]);
  const cells = (name, detail, value, tone) => [
    h("span", { class: "clip" }, name),
    h("small", { class: "number" }, detail),
    bar(value, tone),
    h("span", { class: "number" }, signed(value)),
  ];
  const row = ([concept, value]) =>
    h(
      "a",
      {
        class: "bar-row sum",
        href: link("model", { name: model.name, concept, class: label }),
        title: `Preview removing ${concept} from ${label}`,
      },
      cells(concept, `${fixed(features[concept], 1)} × ${fixed(weights[concept])}`, value),
    );
  const other = (name, value) => h("div", { class: "bar-row sum muted" }, cells(name, "", value, "other"));
  return section(`Contributions to ${label}`, "How strongly the item shows each concept, times the concept's weight.", [
    parts.slice(0, CONCEPTS).map(row),
    parts.length > CONCEPTS &&
      more(count(parts.length - CONCEPTS, "smaller contribution"), parts.slice(CONCEPTS).map(row)),
    model.hybrid && other("Residual", residual),
    other("Bias", bias),
    h("div", { class: "bar-row sum total" }, h("span", {}, "Logit"), h("span", { class: "number" }, signed(logit))),
  ]);
}
