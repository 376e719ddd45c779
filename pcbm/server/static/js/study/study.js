// Study: a participant chooses, class by class, the concepts that a model should not rely on.

import { names } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { amended, go, link, remember } from "../lib/route.js";
import { empty, note } from "../lib/states.js";
import { chooser, field, form, saveButton, select } from "../parts/fields.js";
import { pageHead } from "../parts/layout.js";
import { surveyView } from "./survey.js";

export function studyPage({ api, catalog, params }) {
  if (!catalog.models.length) {
    const action = h("a", { class: "button primary", href: link("models") }, "Go to models");
    return [pageHead({ title: "Study" }), empty("No model to ask about", "Train one first.", action)];
  }
  const model = catalog.model(params.get("model"));
  const participant = params.get("participant");
  return participant
    ? surveyView(api, catalog, model, participant, params.getAll("class"))
    : introduction(catalog, model, params);
}

function introduction(catalog, model, params) {
  const participant = h("input", {
    required: true,
    maxlength: 200,
    pattern: ".*\\S.*",
    autocomplete: "off",
    value: params.get("name"),
  });
  const start = () => go(amended({ model: model.name, participant: participant.value.trim(), name: null }));
  return h(
    "div",
    { class: "narrow" },
    pageHead({ eyebrow: "Study", title: "Which concepts should it not rely on?" }),
    h(
      "p",
      {},
      "This model recognises each class by adding up concepts that it sees. Some of them may only have ",
      "happened to appear with the class in its training data. You will see the strongest concepts of each class, ",
      "and choose those to remove. Your choices and the time that you take are saved.",
    ),
    form(
      { class: "box stack" },
      start,
      !catalog.writable && note("The server is read-only, so it cannot save answers."),
      h(
        "div",
        { class: "row halves" },
        chooser("Model", names(catalog.models), model.name, (to) =>
          go(link("study", { model: to, name: participant.value })),
        ),
        select("Class", [["", "Every class"], ...model.classes], params.get("class"), (label) =>
          remember({ class: label }),
        ),
      ),
      field("Your name or code", participant),
      h(
        "footer",
        { class: "row" },
        h("a", { href: link("study-results", { model: model.name }) }, "See the results"),
        saveButton("Start", catalog),
      ),
    ),
  );
}
