// The drawer that verifies a concept: the user marks a dozen items, without seeing which ones score high.

import { fill, h } from "../lib/dom.js";
import { act, empty, note, region } from "../lib/states.js";
import { openDialog } from "../parts/dialog.js";
import { button, form, saveButton } from "../parts/fields.js";
import { Marks } from "./marks.js";

/** `onsaved` is called once the card has a new verdict. */
export function openVerifying(owner, catalog, { bank, concept, dataset }, onsaved) {
  const scope = { bank, concept, dataset: dataset.name };
  const verb = dataset.modality === "audio" ? "have" : "show";
  openDialog(owner, { title: `Which of these ${verb} “${concept}”?`, kind: "drawer", keeps: true }, (api, close) => {
    const [items, saving, tally] = [region(api, { class: "stack body" }), region(api), h("span", { role: "status" })];
    const save = Object.assign(saveButton("Save the marks", catalog), { disabled: true });
    let given; // the marks to save, with those of earlier rounds

    async function draw(api) {
      const sample = await api.post("/concepts/sample", scope);
      const earlier = sample.positives.length + sample.negatives.length;
      const marks = new Marks(dataset, null, update);
      function update() {
        given = { positives: [...sample.positives, ...marks.yes], negatives: [...sample.negatives, ...marks.no] };
        fill(tally, `${marks.size} of ${sample.unmarked.length} marked`);
        save.disabled = !catalog.writable || !marks.size;
      }
      update();
      const unlabelled = sample.unmarked.map((id) => ({ id }));
      return [
        !catalog.writable && note("The server is read-only, so it cannot save marks."),
        h(
          "p",
          { class: "muted" },
          "Half are its top items and half score low, in a random order. Leave out any that you cannot tell. ",
          earlier > 0 && [
            `These add to ${earlier} earlier marks. `,
            button("Forget those", forget, { class: "quiet" }),
          ],
        ),
        unlabelled.length ? marks.gallery(unlabelled) : empty("Nothing is left to mark", "Every item has been used."),
      ];
    }

    function forget() {
      items.load("Choosing items", async (api) => {
        await api.post("/concepts/verify", scope);
        onsaved();
        return draw(api);
      });
    }

    function store() {
      act(save, saving, "Saving", async (api) => {
        await api.post("/concepts/verify", { ...scope, ...given }).then(onsaved);
        close();
      });
    }

    items.load("Choosing items", draw);
    return [items.node, h("footer", {}, saving.node, form({ class: "row apart" }, store, tally, save))];
  });
}
