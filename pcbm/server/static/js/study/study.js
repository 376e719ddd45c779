// Study: a participant chooses, class by class, the concepts that a model should not rely on.

import { names } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { count, ranked, signed } from "../lib/format.js";
import { amended, go, link } from "../lib/route.js";
import { act, empty, note, region } from "../lib/states.js";
import { barScale } from "../parts/bars.js";
import { checkbox, chooser, field, form, saveButton, select } from "../parts/fields.js";
import { pageHead } from "../parts/layout.js";

export function studyPage({ api, catalog, params }) {
  if (!catalog.models.length) {
    const action = h("a", { class: "button primary", href: link("models") }, "Go to models");
    return [pageHead({ title: "Study" }), empty("No model to ask about", "Train one first.", action)];
  }
  const model = catalog.model(params.get("model"));
  const participant = params.get("participant");
  return participant
    ? survey(api, catalog, model, participant, params.getAll("class"))
    : introduction(catalog, model, params);
}

function introduction(catalog, model, params) {
  const participant = h("input", { required: true, maxlength: 200, pattern: ".*\\S.*", autocomplete: "off" });
  const start = () => go(amended({ model: model.name, participant: participant.value.trim() }));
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
        chooser("Model", names(catalog.models), model.name, (name) => go(link("study", { model: name }))),
        select("Class", [["", "Every class"], ...model.classes], params.get("class"), (label) =>
          go(amended({ class: label })),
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

async function survey(api, catalog, model, participant, wanted) {
  const [{ weights }, { answers }] = await Promise.all([
    api.get("/model", { model: model.name }),
    api.get("/study/answers", { model: model.name, participant }),
  ]);
  const labels = wanted.length
    ? wanted
    : model.classes.filter((label) => Object.values(weights[label]).some((weight) => weight > 0));
  const open = labels.filter((label) => !answers.some((answer) => answer.label === label));
  const step = region(api, { class: "narrow" });

  async function next(api) {
    if (!open.length) return thanks(model, labels.length);
    const question = await api.get("/study/question", { model: model.name, label: open[0] });
    const progress = { number: labels.length - open.length + 1, total: labels.length };
    return questionView(api, catalog, question, progress, async (api, answer) => {
      await api.post("/study/answers", { model: model.name, label: open[0], participant, ...answer });
      open.shift();
      await step.load("Loading", next);
      step.node.querySelector("h1")?.focus();
    });
  }

  await step.load("Loading", next);
  return step.node;
}

function questionView(api, catalog, { label, classes, concepts }, { number, total }, submit) {
  const shown = performance.now();
  const [bar, saving] = [barScale(Object.values(concepts)), region(api)];
  const save = saveButton(number < total ? "Save and go on" : "Save and finish", catalog);
  const choice = ([concept, weight]) =>
    checkbox(
      [h("span", {}, concept), bar(weight), h("span", { class: "number" }, signed(weight))],
      { name: "concept", value: concept, "aria-label": concept },
      "choice",
    );
  const answer = ({ target }) =>
    act(save, saving, "Saving", (api) =>
      submit(api, { concepts: new FormData(target).getAll("concept"), seconds: (performance.now() - shown) / 1000 }),
    );
  const others = classes.filter((other) => other !== label);
  const among = others.length > 8 ? count(others.length, "other class", "other classes") : others.join(", ");
  return [
    pageHead({
      eyebrow: `Question ${number} of ${total}`,
      title: `Signs of “${label}”`,
      about: `The model tells it from ${among} by these concepts. Tick any that it should not rely on, or none.`,
    }),
    form(
      { class: "stack" },
      answer,
      h("fieldset", { class: "choices", "aria-label": "Concepts to remove" }, ranked(concepts).map(choice)),
      saving.node,
      h("footer", { class: "row" }, h("progress", { max: total, value: number - 1, "aria-label": "Answered" }), save),
    ),
  ];
}

function thanks(model, answers) {
  return [
    pageHead({ eyebrow: "Study", title: "Thank you", about: `${count(answers, "answer is", "answers are")} saved.` }),
    h(
      "div",
      { class: "row" },
      h("a", { class: "button primary", href: link("study-results", { model: model.name }) }, "See the results"),
      h("a", { class: "button", href: amended({ participant: null }) }, "Next participant"),
    ),
  ];
}
