// Repair: what each slice would gain or pay, and saving the repaired model.

import { h } from "../lib/dom.js";
import { percent } from "../lib/format.js";
import { amended, go, link } from "../lib/route.js";
import { act, empty, loaded, note, region } from "../lib/states.js";
import { changeFigure, changesTable } from "../parts/changes.js";
import { checkbox, chooser, field, form, saveButton } from "../parts/fields.js";
import { badge, more, pageHead, section, table } from "../parts/layout.js";
import { loadColumns, subjectKey, TRAINED_ON, trainedOn } from "../parts/subjects.js";
import { backToAudit } from "./audit.js";
import { checkpointButton } from "./checkpoint.js";
import { standing } from "./finding.js";

const COST = "The lowest cost wins: it lies halfway between the mean error of the slices and that of the worst one.";

export async function repairPage({ api, catalog, params }) {
  const audit = await api.get("/audit", { audit: params.get("audit") ?? "" });
  const columns = await loadColumns(api, catalog.dataset(audit.dataset));
  const by = params.get("by") ?? "";
  const numbers = params.has("chosen") ? params.getAll("finding").map(Number) : by ? [] : audit.worth_repairing;
  const seen = params.get("trained_on") ?? "";
  const findings = params.has("chosen") ? numbers : []; // by default the repair keeps only those that help
  const request = { audit: audit.audit, findings, by: by ? [by] : [], trained_on: trainedOn(seen) };

  function choice(finding) {
    const { number, sentence } = finding;
    const others = numbers.filter((one) => one !== number);
    const toggled = others.length < numbers.length ? others : [...others, number].sort((a, b) => a - b);
    return checkbox([`${number}. ${sentence} `, standing(finding)], {
      id: `finding-${number}`,
      checked: numbers.includes(number),
      onchange: () => go(amended({ chosen: "yes", finding: toggled })),
    });
  }

  async function preview(api) {
    const found = await api.job("/repairs", { ...request, dry_run: true });
    const [notes, scores] = [found.notes.map(note), found.worst && outcome(found)];
    return found.method ? [scores, notes, saver(api, catalog, audit, request)] : [notes, scores];
  }

  const balanceBy = (column) => go(amended({ by: column, chosen: null, finding: null }));
  return [
    pageHead({
      eyebrow: backToAudit(audit.audit),
      title: `Repair ${audit.subject}`,
      about: "Only the last layer is fitted again. The remedy is chosen without test items.",
      actions: [
        audit.trained_on === null && chooser("Trained on", TRAINED_ON, seen, (one) => go(amended({ trained_on: one }))),
        chooser("Balance by", [["", "the findings"], ...columns], by, balanceBy),
        h("a", { class: "button", href: link("collect", { audit: audit.audit }) }, "Collect more data"),
      ],
    }),
    h("section", {}, h("fieldset", {}, h("legend", {}, "Slices to repair"), audit.findings.map(choice))),
    numbers.length || by
      ? loaded(api, "Trying the remedies", preview)
      : empty("Nothing is chosen", "Tick a finding, or balance by a metadata column."),
  ];
}

function outcome(found) {
  const changes = (title, about, accuracy, worst, slices) =>
    section(title, about, [
      h(
        "div",
        { class: "figures" },
        changeFigure("Accuracy of the worst slice", worst),
        changeFigure("Accuracy", accuracy),
      ),
      changesTable(slices),
    ]);
  const remark = ({ method }) =>
    method === found.method ? badge("chosen", "sound") : method === "balance-classes" && badge("control");
  const remedies = table(
    ["Remedy", "Cost", "Worst slice", "Accuracy"],
    [found.before, ...found.tried].map((one) => [
      [one.method, " ", remark(one)],
      percent(one.cost),
      percent(one.worst_slice),
      percent(one.score),
    ]),
  );
  const heldOut = changes(
    `With the ${found.method ? "chosen" : "best"} remedy`,
    `On ${found.judged_on}. “Before” is ${found.before.method}.`,
    found.accuracy,
    found.worst,
    found.slices,
  );
  const tried = section("Remedies tried", `On ${found.judged_on}. ${COST}`, remedies);
  if (!found.test_worst) return [heldOut, tried];
  const caveat =
    "It had no part in choosing the remedy. If you choose slices by these figures, they no longer judge fairly.";
  return [
    changes("On the test split", caveat, found.test_accuracy, found.test_worst, found.test_slices),
    h("section", {}, more(`How “${found.method}” was chosen`, [tried, heldOut])),
  ];
}

function saver(owner, catalog, audit, request) {
  const status = region(owner, { class: "stack" });
  const name = h("input", { maxlength: 200, placeholder: "automatic" });
  const save = saveButton("Save repair", catalog);
  const address = ({ model }) =>
    link("compare", { dataset: audit.dataset, old: subjectKey(audit), new: subjectKey({ model }), audit: audit.audit });

  async function store(api) {
    const found = await api.job("/repairs", { ...request, name: name.value.trim() }, { saves: true, address });
    if (!found.model) return found.notes.map(note);
    controls.hidden = true;
    return [
      h("h2", {}, `Saved as “${found.model}”`),
      h(
        "div",
        { class: "row saved" },
        found.kind === "head"
          ? checkpointButton(owner, found.model, { class: "primary" })
          : h("a", { class: "button primary", href: link("model", { name: found.model }) }, "Open the model"),
        h("a", { class: "button", href: address(found) }, `Compare with ${audit.subject}`),
      ),
    ];
  }

  const controls = form({ class: "row" }, () => act(save, status, "Repairing", store), field("Name", name), save);
  return h("section", { class: "box stack", "aria-label": "Save" }, controls, status.node);
}
