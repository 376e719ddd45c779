// The dialog that trains a model. It sends only what the user has chosen, so the fit is that of `pcbm train`.

import { names } from "../lib/catalog.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { go, link } from "../lib/route.js";
import { act, note, region } from "../lib/states.js";
import { openDialog } from "../parts/dialog.js";
import { button, checkbox, chooser, field, form, saveButton, select } from "../parts/fields.js";

const address = ({ model }) => link("model", { name: model });

export function openTraining(owner, catalog) {
  let trained;
  const onclose = () => trained && go(address(trained));
  openDialog(owner, { title: "Train a model", onclose, keeps: true }, (api, close, leaveRunning) => {
    const [status, sources] = [region(api), region(api, { class: "stack" })];
    const start = saveButton("Train", catalog);
    const background = button("Run in the background", leaveRunning, { hidden: true });
    const ticked = new Map(); // the user's own choices, which outlast a change of dataset
    let scope;

    function choose(name, chosen) {
      const dataset = catalog.dataset(name);
      const [withBank] = catalog.banksOf(dataset).map((bank) => catalog.backboneOf(bank, dataset));
      scope = { dataset: dataset.name, backbone: chosen ?? withBank ?? dataset.backbones[0] };
      sources.load("Loading", async (api) => [
        chooser("Backbone", dataset.backbones, scope.backbone, (to) => choose(name, to)),
        conceptChoices(catalog, dataset, scope.backbone, await api.get("/vocabulary", scope), ticked),
      ]);
    }

    function train({ target }) {
      const given = new FormData(target);
      const switches = ["vocabulary", "drop_failing", "without_labels", "hybrid", "mimic"];
      const request = {
        ...scope,
        ...Object.fromEntries(switches.map((name) => [name, given.has(name)])),
        banks: given.getAll("bank"),
        name: given.get("name").trim(),
        nec: Number(given.get("nec")) || null,
      };
      act(start, status, "Training", async (api) => {
        if (!request.vocabulary && !request.banks.length) throw new Error("Tick the concepts to train on.");
        background.hidden = false;
        trained = await api
          .job("/models/train", request, { saves: true, address })
          .finally(() => (background.hidden = true));
        // Training's warnings are not stored, so this is the one chance to read them.
        if (!api.warnings.size) return go(address(trained));
        const open = button("Open the model", close, { class: "primary" });
        fill(start.parentElement, open);
        open.focus();
      });
    }

    choose();
    const most = h("input", { name: "nec", type: "number", min: 1, max: 1e6, placeholder: "5" });
    return form(
      { class: "stack" },
      train,
      !catalog.writable && note("The server is read-only, so it cannot save a model."),
      select("Dataset", names(catalog.datasets), scope.dataset, choose),
      sources.node,
      h(
        "div",
        { class: "row halves" },
        field("Concepts a class", most),
        field("Name", h("input", { name: "name", maxlength: 200, placeholder: "automatic" })),
      ),
      checkbox("Leave out concepts whose report cards fail", { name: "drop_failing" }),
      checkbox("Leave out concepts that are just the labels", { name: "without_labels", checked: true }),
      checkbox("Add a residual for what the concepts miss (PCBM-h)", { name: "hybrid" }),
      checkbox("Mimic the original model, not the labels", { name: "mimic" }),
      status.node,
      h("footer", { class: "row" }, button("Cancel", close), background, start),
    );
  });
}

/** The largest bank is ticked at first. So is the vocabulary, where that bank has fewer concepts than there are classes. */
function conceptChoices(catalog, dataset, backbone, vocabulary, ticked) {
  const banks = catalog
    .banksOf(dataset)
    .filter((bank) => catalog.backboneOf(bank, dataset) === backbone)
    .toSorted((a, b) => b.size - a.size);
  const [largest] = banks;
  const tooFew = !largest || largest.size < Object.keys(dataset.labels).length;
  const box = (title, size, name, value, usual) =>
    checkbox([title, " ", h("small", {}, count(size, "concept"))], {
      name,
      value,
      checked: ticked.get(value) ?? usual,
      onchange: ({ target }) => ticked.set(value, target.checked),
    });
  return h(
    "fieldset",
    { class: "banks" },
    h("legend", {}, "Concepts"),
    box("The built-in vocabulary", vocabulary.size, "vocabulary", "", tooFew || largest.name === vocabulary.bank),
    banks
      .filter((bank) => bank.name !== vocabulary.bank)
      .map((bank) => box(bank.name, bank.size, "bank", bank.name, bank === largest)),
  );
}
