// A model's prediction for one item, and the parts that one class's logit is the sum of.

import { fill, h } from "../lib/dom.js";
import { count, fixed, labelList, layered, percent, ranked, signed } from "../lib/format.js";
import { link, remember } from "../lib/route.js";
import { region } from "../lib/states.js";
import { barScale } from "../parts/bars.js";
import { conceptAddress } from "../parts/concepts.js";
import { button } from "../parts/fields.js";
import { badge, more, section } from "../parts/layout.js";
import { labelEvents } from "../parts/relabelling.js";

const CLASSES = 5;
const CONCEPTS = 10;

/** `onexplain` hears the concepts of the class on show, the weightiest first. */
export async function decisionView(api, catalog, name, { dataset, id }, item, wanted, onexplain) {
  const scope = { model: name, dataset };
  const [model, { predictions }] = await Promise.all([
    api.get("/model", { model: name }),
    api.post("/models/predict", { ...scope, ids: [id] }),
  ]);
  const [prediction] = predictions;
  const likeliest = ranked(prediction.probabilities);
  const shown = likeliest.filter(([label], at) => at < CLASSES || label === wanted || item.labels.includes(label));
  const reasons = region(api);
  const choices = new Map(
    shown.map(([label, probability]) => [
      label,
      button(classRow(label, probability), () => (remember({ class: label }), explain(label)), {
        class: "bar-row",
        "aria-label": `Explain ${label}: ${percent(probability, 0)}`,
      }),
    ]),
  );

  function explain(label) {
    for (const [own, choice] of choices) choice.ariaPressed = String(own === label);
    reasons.load("Explaining", async (api) => {
      const decision = await api.post("/models/explain", { ...scope, id, label });
      onexplain?.(ranked(decision.contributions, Math.abs).map(([concept]) => concept));
      return contributionsView(decision, model, (concept) => conceptAddress(catalog, model, concept, dataset));
    });
  }

  explain(wanted ?? likeliest[0][0]);
  const seen = dataset === model.dataset && item.split !== "test" && "Training has seen this item. ";
  return [
    section(
      `Predicted: ${labelList(prediction.labels)}`,
      [
        "By ",
        h("a", { href: link("model", { name: model.name }) }, model.name),
        layered("", model),
        ". ",
        seen,
        "Click a class for its reasons.",
      ],
      [...choices.values()],
      verdict(api, dataset, item, prediction),
    ),
    reasons.node,
  ];
}

/** For a head, which has no concepts to explain by. */
export async function predictionView(api, head, { dataset, id }, item) {
  const [prediction] = (await api.post("/models/predict", { ...head.request, dataset, ids: [id] })).predictions;
  const shown = ranked(prediction.probabilities).filter(([label], at) => at < CLASSES || item.labels.includes(label));
  return section(
    `Predicted: ${labelList(prediction.labels)}`,
    `By ${head.name}. Train a concept model to see reasons.`,
    shown.map((one) => h("div", { class: "bar-row" }, classRow(...one))),
    verdict(api, dataset, item, prediction),
  );
}

const classRow = (label, probability) => [
  h("span", { class: "clip" }, label),
  barScale([1])(probability),
  h("span", { class: "number" }, percent(probability, 0)),
];

/** Right or wrong, by the item's label as it is now. */
function verdict({ signal }, dataset, { id, labels }, { labels: said, probabilities }) {
  const node = h("span");
  function judge(given) {
    const known = given.filter((label) => Object.hasOwn(probabilities, label));
    const right = known.length === said.length && known.every((label) => said.includes(label));
    return fill(node, known.length > 0 && (right ? badge("right", "sound") : badge("wrong", "fails")));
  }
  const follow = ({ detail }) => detail.dataset === dataset && detail.labels.has(id) && judge(detail.labels.get(id));
  labelEvents.addEventListener("change", follow, { signal });
  return judge(labels);
}

function contributionsView({ label, contributions, features, weights, bias, residual, logit }, model, addressOf) {
  const parts = ranked(contributions, Math.abs);
  const bar = barScale([...Object.values(contributions), bias, residual]);
  const cells = (name, detail, value, tone) => [
    h("span", { class: "clip" }, name),
    h("small", { class: "number" }, detail),
    bar(value, tone),
    h("span", { class: "number" }, signed(value)),
  ];
  function row([concept, value]) {
    const href = addressOf(concept); // none where its bank has gone
    const detail = `${fixed(features[concept], 1)} × ${fixed(weights[concept])}`;
    const edit = link("model", { name: model.name, concept, class: label });
    return h(
      "div",
      { class: "contribution" },
      h(href ? "a" : "div", { class: "bar-row sum", href, title: concept }, cells(concept, detail, value)),
      h("a", { href: edit, "aria-label": `Preview removing ${concept} from ${label}` }, "Edit"),
    );
  }
  const plain = (kind, ...content) =>
    h("div", { class: "contribution" }, h("div", { class: `bar-row sum ${kind}` }, content));
  const other = (name, value) => plain("muted", cells(name, "", value, "other"));
  const about = "How strongly the item shows each concept, times its weight. Click a concept for its top items.";
  return section(`Contributions to ${label}`, about, [
    parts.slice(0, CONCEPTS).map(row),
    parts.length > CONCEPTS &&
      more(count(parts.length - CONCEPTS, "smaller contribution"), parts.slice(CONCEPTS).map(row)),
    model.hybrid && other("Residual", residual),
    other("Bias", bias),
    plain("total", h("span", {}, "Logit"), h("span", { class: "number" }, signed(logit))),
  ]);
}
