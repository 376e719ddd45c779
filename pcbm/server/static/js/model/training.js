// The dialog that trains a model.

import { names } from "../lib/catalog.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { go, link } from "../lib/route.js";
import { act, note, region } from "../lib/states.js";
import { openDialog } from "../parts/dialog.js";
import { button, checkbox, chooser, field, form, saveButton, select } from "../parts/fields.js";

export function openTraining(owner, catalog) {
  let address; // of the trained model
  openDialog(owner, { title: "Train a model", onclose: () => address && go(address) }, (api, close) => {
    const status = region(api);
    const inputs = h("div", { class: "stack" });
    const start = saveButton("Train", catalog);
    let scope;

    function choose(name) {
      const dataset = catalog.dataset(name);
      const banks = catalog.banksOf(dataset);
      const largest = banks.toSorted((a, b) => b.size - a.size)[0];
      const box = (bank) =>
        checkbox([bank.name, " ", h("small", {}, count(bank.size, "concept"))], {
          name: "bank",
          value: bank.name,
          checked: bank === largest,
        });
      scope = { dataset: dataset.name, backbone: dataset.backbones[0], hasBanks: banks.length > 0 };
      fill(
        inputs,
        banks.length
          ? h("fieldset", {}, h("legend", {}, "Banks"), banks.map(box))
          : [
              chooser("Backbone", dataset.backbones, scope.backbone, (to) => (scope.backbone = to)),
              h(
                "small",
                {},
                "The store has no bank for this dataset, so training builds one from the built-in vocabulary.",
              ),
            ],
      );
    }

    function train({ target }) {
      const given = new FormData(target);
      const banks = given.getAll("bank");
      act(start, status, "Training", async (api) => {
        if (scope.hasBanks && !banks.length) throw new Error("Choose at least one bank.");
        const { model } = await api.job(
          "/models/train",
          {
            dataset: scope.dataset,
            backbone: banks.length ? null : scope.backbone,
            banks,
            name: given.get("name").trim(),
            nec: Number(given.get("nec")) || null,
            drop_failing: given.has("drop_failing"),
            without_labels: given.has("without_labels"),
            hybrid: given.has("hybrid"),
            mimic: given.has("mimic"),
          },
          { saves: true },
        );
        address = link("model", { name: model });
        // Training's warnings are not stored, so this is the one chance to read them.
        if (!api.warnings.size) return go(address);
        const open = button("Open the model", close, { class: "primary" });
        fill(start.parentElement, open);
        open.focus();
      });
    }

    choose();
    return form(
      { class: "stack" },
      train,
      !catalog.writable && note("The server is read-only, so it cannot save a model."),
      select("Dataset", names(catalog.datasets), scope.dataset, choose),
      inputs,
      h(
        "div",
        { class: "row halves" },
        field("Concepts a class", h("input", { name: "nec", type: "number", min: 1, placeholder: "automatic" })),
        field("Name", h("input", { name: "name", maxlength: 200, placeholder: "automatic" })),
      ),
      checkbox("Leave out concepts whose report cards fail", { name: "drop_failing" }),
      checkbox("Leave out concepts that are just the labels", { name: "without_labels" }),
      checkbox("Add a residual for what the concepts miss (PCBM-h)", { name: "hybrid" }),
      checkbox("Mimic the original model, not the labels", { name: "mimic" }),
      status.node,
      h("footer", { class: "row" }, button("Close", close), start),
    );
  });
}
