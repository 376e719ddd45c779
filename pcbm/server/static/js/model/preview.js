// The drawer that previews an edit, and then saves or discards it.

import { names } from "../lib/catalog.js";
import { fill, h } from "../lib/dom.js";
import { mapOf, ranked } from "../lib/format.js";
import { link, remember } from "../lib/route.js";
import { act, empty, region } from "../lib/states.js";
import { conceptAddress } from "../parts/concepts.js";
import { openDialog } from "../parts/dialog.js";
import { button, checkbox, field, form, freshName, saveButton, select } from "../parts/fields.js";
import { outcomeView } from "./outcome.js";

const OFFERED = 12; // of the class's other concepts
const KEYS = ["concept", "class", "method", "everywhere"]; // in the address

export function openPreview(owner, view, { concepts, label, method, everywhere }) {
  const { model, catalog, target } = view;
  const edit = { concepts, label: everywhere ? null : label, method: method ?? model.default_method };
  const address = (saved) => link("model", { name: saved.model, dataset: target.dataset, split: target.split });

  openDialog(owner, { title: "Preview an edit", kind: "drawer", keys: KEYS }, (api, close) => {
    const [outcome, saving, about] = [region(api, { class: "stack outcome" }), region(api), h("small")];
    const cards = h("small", { class: "cards" });
    const name = h("input", {
      required: true,
      maxlength: 200,
      value: freshName(`${model.name}-edited`, names(catalog.models)),
    });
    const save = saveButton("Save as a new model", catalog);

    function change(changes) {
      Object.assign(edit, changes);
      remember({ concept: edit.concepts, class: label, method: edit.method, everywhere: !edit.label && "yes" });
      fill(about, mapOf(model.methods).get(edit.method));
      fill(cards, cardLinks(view, edit.concepts));
      save.disabled = !catalog.writable || !edit.concepts.length;
      outcome.load("Trying the edit", async (api) => {
        if (!edit.concepts.length) return empty("Nothing to remove", "Choose a concept above.");
        return outcomeView(await api.job("/models/preview", { ...target, ...edit, examples: 16 }), view, edit.label);
      });
    }

    function store() {
      act(save, saving, "Saving", async (api) => {
        const scope = model.tuning.includes(edit.method) ? target : { model: model.name };
        const request = { ...scope, ...edit, name: name.value.trim() };
        const saved = await api.job("/models/edit", request, { saves: true, address });
        location.replace(address(saved)); // so that Back leads to the model, and not to this drawer
      });
    }

    const strongest = ranked(mapOf(model.weights).get(label) ?? {}, Math.abs)
      .map(([concept]) => concept)
      .slice(0, OFFERED);
    const chips = h(
      "fieldset",
      { class: "chips", onchange: () => change({ concepts: ticked(chips) }) },
      h("legend", {}, "Remove"),
      [...new Set([...concepts, ...strongest])].map((value) =>
        checkbox(value, { value, checked: concepts.includes(value) }, "chip"),
      ),
    );
    change({});
    return [
      h(
        "div",
        { class: "stack body" },
        chips,
        h(
          "div",
          { class: "row" },
          select("From", [...(label ? [label] : []), ["", "every class"]], edit.label ?? "", (to) =>
            change({ label: to }),
          ),
          select("Method", Object.keys(model.methods), edit.method, (to) => change({ method: to })),
        ),
        about,
        cards,
        outcome.node,
      ),
      h("footer", {}, saving.node, form({ class: "row" }, store, field("Name", name), button("Discard", close), save)),
    ];
  });
}

function cardLinks({ catalog, model }, concepts) {
  return concepts.map((concept) => {
    const href = conceptAddress(catalog, model, concept, model.dataset);
    return href && h("a", { href }, `Open the card of “${concept}”`);
  });
}

const ticked = (boxes) => [...boxes.querySelectorAll(":checked")].map((box) => box.value);
