// The dialog that starts an audit.

import { names } from "../lib/catalog.js";
import { fill, h } from "../lib/dom.js";
import { go, link } from "../lib/route.js";
import { act, note, region } from "../lib/states.js";
import { openDialog } from "../parts/dialog.js";
import { button, field, form, saveButton, select } from "../parts/fields.js";
import { loadSubjects, splitsOf, TRAINED_ON, trainedOn } from "../parts/subjects.js";
import { wordList } from "./finding.js";

const TABLE = "table";

export function openAuditing(owner, catalog) {
  let address; // of the finished audit
  const options = { title: "Start an audit", keeps: true, onclose: () => address && go(address) };
  openDialog(owner, options, (api, close, leaveRunning) => {
    const [status, inputs] = [region(api), region(api, { class: "stack" })];
    const start = saveButton("Audit", catalog);
    const background = button("Run in the background", leaveRunning, { hidden: true });
    const file = h("input", { type: "file", accept: ".csv,.tsv,.txt,.json,.jsonl,.parquet,.xlsx" });
    // Named as the server's messages name them.
    const optional = (label, name, placeholder) => field(label, h("input", { name, placeholder }));
    const upload = h(
      "div",
      { class: "stack" },
      field("Table", file),
      h("small", {}, "A row for each item: its id or path, then a predicted label or a probability for each class."),
      h(
        "div",
        { class: "row halves" },
        optional("Prediction column", "prediction_column", "found by its name"),
        optional("Positive class", "positive_class", "of a single score"),
      ),
      optional("Classes", "classes", "if numbered: first, second, …"),
    );
    let chosen;

    function choose(name) {
      const dataset = catalog.dataset(name);
      chosen = null;
      inputs.load("Finding models", async (api) => {
        const subjects = await loadSubjects(api, dataset);
        const pick = (key) => {
          chosen.subject = key === TABLE ? null : subjects.pick(key);
          upload.hidden = Boolean(chosen.subject);
        };
        chosen = { dataset: dataset.name, split: "" };
        pick();
        return [
          select("Model", [...subjects.choices, [TABLE, "A table of predictions"]], chosen.subject?.key, pick),
          upload,
          select(
            "Items",
            [["", "train and val, so that test can judge a repair"], ...splitsOf(dataset)],
            "",
            (split) => (chosen.split = split),
          ),
          select("Trained on", TRAINED_ON, "", (seen) => (chosen.seen = seen)),
        ];
      });
    }

    async function subjectOf(api, given) {
      if (chosen.subject) return chosen.subject.request;
      if (!file.files.length) throw new Error("Choose the table of predictions.");
      const uploaded = await api.upload("/audits/table", {}, file.files[0]).catch((error) => {
        if (error.kind === "Changed") file.value = "";
        throw error;
      });
      const [prediction_column, positive_class] = ["prediction_column", "positive_class"].map((name) =>
        given.get(name).trim(),
      );
      return { ...uploaded, prediction_column, positive_class, classes: wordList(given.get("classes")) };
    }

    function audit({ target }) {
      if (!chosen) return;
      const given = new FormData(target);
      const { dataset, split } = chosen;
      const addressOf = (found) => link("audit", { name: found.audit });
      act(start, status, "Auditing", async (api) => {
        const body = { dataset, split, words: wordList(given.get("words")), name: given.get("name").trim() };
        Object.assign(body, { trained_on: trainedOn(chosen.seen) }, await subjectOf(api, given));
        background.hidden = false;
        const running = api.job("/audits", body, { saves: true, address: addressOf });
        address = addressOf(await running.finally(() => (background.hidden = true)));
        // An audit's warnings are not stored, so this is the one chance to read them.
        if (!api.warnings.size) return go(address);
        fill(start.parentElement, button("Open the audit", close, { class: "primary" })).firstChild.focus();
      });
    }

    choose();
    return form(
      { class: "stack" },
      audit,
      !catalog.writable && note("The server is read-only, so it cannot save an audit."),
      select("Dataset", names(catalog.scorable(catalog.dataset())), catalog.dataset().name, choose),
      inputs.node,
      field("More words to try", h("input", { name: "words", placeholder: "optional, with commas between" })),
      field("Name", h("input", { name: "name", maxlength: 200, placeholder: "automatic" })),
      status.node,
      h("footer", { class: "row" }, button("Cancel", close), background, start),
    );
  });
}
