// The survey: one question a class. Each answer is saved at once, and can be changed.

import { h } from "../lib/dom.js";
import { count, ranked, signed } from "../lib/format.js";
import { amended, link } from "../lib/route.js";
import { act, note, region } from "../lib/states.js";
import { barScale } from "../parts/bars.js";
import { button, checkbox, form, saveButton } from "../parts/fields.js";
import { pageHead, table } from "../parts/layout.js";

export async function surveyView(api, catalog, model, participant, wanted) {
  const step = region(api, { class: "narrow" });
  let clickedHere = false;

  /** Shows the question about `label`, or else the first without an answer. Another tab may have answered some. */
  async function show(label, remark) {
    clickedHere = false;
    await step.load("Loading", async (api) => {
      const [{ weights }, saved] = await Promise.all([
        api.get("/model", { model: model.name }),
        api.get("/study/answers", { model: model.name, participant, current: true }),
      ]);
      const askable = Object.keys(weights).filter((one) => Object.values(weights[one]).some((weight) => weight > 0));
      const labels = wanted.length ? wanted : askable;
      const answers = new Map(saved.answers.map((answer) => [answer.label, answer]));
      const asked = labels.includes(label) ? label : labels.find((one) => !answers.has(one));
      if (asked === undefined)
        return thanks(
          model,
          labels.map((one) => answers.get(one)),
          show,
        );
      const question = await api.get("/study/question", { model: model.name, label: asked });
      const at = labels.indexOf(asked);
      const place = {
        number: at + 1,
        total: labels.length,
        last: labels.every((one) => one === asked || answers.has(one)),
        back: at > 0 && (() => show(labels[at - 1])),
      };
      return [remark && note(remark), questionView(api, catalog, question, answers.get(asked), place, save)];
    });
    step.node.querySelector("h1")?.focus();
  }

  async function save(api, answer) {
    try {
      await api.post("/study/answers", { model: model.name, participant, ...answer, replace: true });
    } catch (error) {
      if (error.kind !== "ConflictError") throw error;
      return show(answer.label, error.message);
    }
    await show();
  }

  // The second click of a double click would land on the next question.
  function guard(event) {
    if (event.detail > 1 && !clickedHere) {
      event.preventDefault();
      event.stopPropagation();
    }
    if (event.detail === 1) clickedHere = true;
  }

  step.node.addEventListener("click", guard, { capture: true });
  await show();
  return step.node;
}

function questionView(api, catalog, { label, classes, concepts }, earlier, { number, total, last, back }, submit) {
  const shown = performance.now();
  const [bar, saving] = [barScale(Object.values(concepts)), region(api)];
  const save = saveButton(last ? "Save and finish" : "Save and go on", catalog);
  const choice = ([concept, weight]) =>
    checkbox(
      [h("span", {}, concept), bar(weight), h("span", { class: "number" }, signed(weight))],
      { name: "concept", value: concept, "aria-label": concept, checked: earlier?.concepts.includes(concept) },
      "choice",
    );
  // An empty answer takes a tick of its own, so that no stray click or key can give one.
  const none = checkbox("Keep them all", { name: "none", checked: earlier?.concepts.length === 0 }, "choice none");
  const choices = h(
    "fieldset",
    { class: "choices", "aria-label": "Concepts to remove", onchange: ({ target }) => update(target) },
    ranked(concepts).map(choice),
    none,
  );

  function update(changed) {
    for (const box of choices.querySelectorAll("input")) if (changed && box.name !== changed.name) box.checked = false;
    save.disabled = !catalog.writable || !choices.querySelector(":checked");
  }

  function answer({ target }) {
    const seconds = (earlier?.seconds ?? 0) + (performance.now() - shown) / 1000;
    const given = { label, concepts: new FormData(target).getAll("concept"), offered: Object.keys(concepts), seconds };
    act(save, saving, "Saving", (api) => submit(api, given));
  }

  update();
  const others = classes.filter((other) => other !== label);
  const among = others.length > 8 ? count(others.length, "other class", "other classes") : others.join(", ");
  return [
    pageHead({
      eyebrow: `Question ${number} of ${total}`,
      title: `Signs of “${label}”`,
      about: `The model tells it from ${among} by these concepts. Tick any that it should not rely on.`,
    }),
    form(
      { class: "stack" },
      answer,
      choices,
      saving.node,
      h(
        "footer",
        { class: "row" },
        h("progress", { max: total, value: number - 1, "aria-label": "Answered" }),
        h("div", { class: "row" }, back && button("Previous question", back), save),
      ),
    ),
  ];
}

function thanks(model, answers, change) {
  const row = ({ label, concepts }) => [
    label,
    concepts.join(", ") || "nothing",
    button("Change", () => change(label), { class: "quiet", "aria-label": `Change the answer for ${label}` }),
  ];
  const about = `${count(answers.length, "answer is", "answers are")} saved.`;
  return [
    pageHead({ eyebrow: "Study", title: "Thank you", about }),
    h("section", {}, table(["Class", "You removed", ""], answers.map(row), 2)),
    h(
      "div",
      { class: "row" },
      h("a", { class: "button primary", href: link("study-results", { model: model.name }) }, "See the results"),
      h("a", { class: "button", href: amended({ participant: null }) }, "Next participant"),
    ),
  ];
}
