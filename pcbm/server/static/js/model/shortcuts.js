// The suspected shortcuts, each with the items that speak against it.

import { h } from "../lib/dom.js";
import { fixed, layered, points } from "../lib/format.js";
import { empty } from "../lib/states.js";
import { button } from "../parts/fields.js";
import { badge } from "../parts/layout.js";
import { gallery, tile } from "../parts/tiles.js";

export async function suspectsView(api, view, target) {
  const found = await api.job("/models/shortcuts", { ...target, top: 5, tries: 5, examples: 6 });
  view.suspects.resolve(found.suspects);
  if (!found.suspects.length) return empty("No suspects", "No concept serves worse on these items than in training.");
  const why = found.labelled ? "No edit gains for certain" : "Without labels no edit can be scored";
  return [
    found.suspects.map((suspect, at) => suspectBox(view, found, suspect, at === 0)),
    !found.suspects.some((suspect) => suspect.confirmed) &&
      h("small", {}, `${why}, so judge the suspects by their items.`),
  ];
}

/** Whoever picks an edit from the suspects has chosen on their items, so the test split is searched only on request. */
export function nowhereToLook(spendTest) {
  return empty(
    "No val items to look in",
    "Add some from where the model should work. An edit that is picked on the test items cannot be judged by them.",
    button("Spend the test split", spendTest),
  );
}

function suspectBox({ catalog, model, edit }, found, suspect, open) {
  const { label, concept, gain } = suspect;
  const doubt = found.labelled ? "" : ", perhaps";
  const evidence = (title, name, ids) => {
    const dataset = catalog.dataset(name);
    const tiles = ids.map((id) => tile(dataset, { id }, { context: { model: model.name, class: label } }));
    return ids.length > 0 && h("div", {}, h("small", {}, title), gallery(dataset, tiles, "strip six"));
  };
  return h(
    "details",
    { class: "box suspect", open },
    h(
      "summary",
      {},
      h(
        "span",
        {},
        h("b", {}, label),
        ` relies ${suspect.weight ? "" : "indirectly "}on ${suspect.lean > 0 ? "" : "the absence of "}`,
        h("b", {}, concept),
      ),
      suspect.confirmed && badge("confirmed", "fails"),
    ),
    h(
      "div",
      { class: "stack" },
      evidence("Relied on in training", found.training_dataset, suspect.relied_on),
      evidence(`Missed because of it${doubt}`, found.dataset, suspect.missed),
      evidence(`False alarms${doubt}`, found.dataset, suspect.false_alarms),
      h(
        "footer",
        { class: "row" },
        h(
          "small",
          {},
          gain
            ? [
                h("b", {}, `${points(gain.change)} points`),
                " without it",
                h("br"),
                layered(model.task === "multilabel" ? "Its average precision" : "Balanced accuracy", model),
                h("br"),
                `${points(gain.low)} to ${points(gain.high)}, held out`,
              ]
            : `It marks the class ${fixed(suspect.shift)} deviations less here.`,
        ),
        button("Preview edit", () => edit({ concepts: [concept], label })),
      ),
    ),
  );
}
