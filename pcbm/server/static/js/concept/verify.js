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
    // Only what changes is sent, since another tab may be marking this concept too.
    const change = (api, marks) => api.post("/concepts/verify", { ...scope, ...marks, add: true }).then(onsaved);
    const marks = new Marks(dataset, null);

    /** `forgotten` has the marks that have just been deleted. */
    async function draw(api, forgotten) {
      const { positives, negatives, unmarked } = await api.post("/concepts/sample", scope);
      const earlier = [...positives, ...negatives];
      const offered = [...new Set([...marks.yes, ...marks.no, ...unmarked])].map((id) => ({ id }));
      function update() {
        fill(tally, `${marks.size} of ${offered.length} marked`);
        save.disabled = !catalog.writable || !marks.size;
      }
      marks.onchange = update;
      update();
      const changer = (text, changes, gone) =>
        button(text, () => items.load("Choosing items", (api) => change(api, changes).then(() => draw(api, gone))), {
          class: "quiet",
          disabled: !catalog.writable,
        });
      return [
        !catalog.writable && note("The server is read-only, so it cannot save marks."),
        h(
          "p",
          { class: "muted" },
          "Half are its top items and half score low, in a random order. Leave out any that you cannot tell. ",
          forgotten && ["The earlier marks are forgotten. ", changer("Undo", forgotten), " "],
          earlier.length > 0 && [
            `These add to ${earlier.length} earlier marks. `,
            changer("Forget those", { forget: earlier }, { positives, negatives }),
          ],
        ),
        offered.length ? marks.gallery(offered) : empty("Nothing is left to mark", "Every item has been used."),
      ];
    }

    function store() {
      act(save, saving, "Saving", (api) => change(api, { positives: marks.yes, negatives: marks.no }).then(close));
    }

    items.load("Choosing items", draw);
    return [items.node, h("footer", {}, saving.node, form({ class: "row apart" }, store, tally, save))];
  });
}
