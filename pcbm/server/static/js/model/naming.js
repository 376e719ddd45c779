// The dialog that gives an unnamed concept of a model its name.

import { h } from "../lib/dom.js";
import { act, region } from "../lib/states.js";
import { openDialog } from "../parts/dialog.js";
import { button, field, form } from "../parts/fields.js";

export function openNaming(owner, model, concept) {
  openDialog(owner, { title: `Name ${concept}` }, (api, close) => {
    const status = region(api);
    const name = h("input", { name: "name", maxlength: 200, required: true, autofocus: true });
    const save = h("button", { class: "primary" }, "Save");
    const rename = () =>
      act(save, status, "Saving", async (api) => {
        await api.post("/models/name", { model: model.name, concept, name: name.value });
        location.reload();
      });
    return form(
      { class: "stack" },
      rename,
      field("What its items have in common", name),
      status.node,
      h("footer", { class: "row" }, button("Cancel", close), save),
    );
  });
}
