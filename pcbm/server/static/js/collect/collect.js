// Collect: the items of an unlabelled pool that would help most, labelling them, and adding them to the dataset.

import { backToAudit } from "../audit/audit.js";
import { isLabelled, names } from "../lib/catalog.js";
import { fill, h } from "../lib/dom.js";
import { count, dotted } from "../lib/format.js";
import { amended, go, link } from "../lib/route.js";
import { act, empty, note, region } from "../lib/states.js";
import { downloadButton } from "../parts/download.js";
import { chooser, form, saveButton, select } from "../parts/fields.js";
import { pageHead } from "../parts/layout.js";
import { Drafts } from "./drafts.js";
import { labeller } from "./labeller.js";

const SIZES = ["50", "100", "200", "500"];
const SLOW = "The first ranking of a pool describes its items, which can take minutes.";

export async function collectPage({ api, catalog, params }) {
  const audit = await api.get("/audit", { audit: params.get("audit") ?? "" });
  const dataset = catalog.dataset(audit.dataset);
  const pools = catalog.datasets
    .filter((one) => one !== dataset && one.backbones.some((name) => dataset.backbones.includes(name)))
    .sort((a, b) => isLabelled(a) - isLabelled(b));
  const pool = params.has("pool") ? catalog.dataset(params.get("pool")) : pools[0];
  const [k, finding] = [params.get("k") ?? "100", params.get("finding") ?? ""];
  const set = (name) => (value) => go(amended({ [name]: value }));
  const findings = audit.findings.map(({ number, sentence }) => [`${number}`, `${number}. ${sentence}`]);
  const head = pageHead({
    eyebrow: backToAudit(audit.audit),
    title: "Collect more data",
    about: `The unlabelled items that ${audit.subject} is most likely wrong on, varied, and without copies of what it has.`,
    actions: pool && [
      select("Pool", names(pools), pool.name, set("pool")),
      chooser("Look for", [["", "Any likely mistake"], ...findings], finding, set("finding")),
      select("Items", SIZES, k, set("k")),
    ],
  });
  if (!pool) {
    const command = h("code", {}, "pcbm collect AUDIT --from FOLDER");
    return [
      head,
      empty("No pool of items yet", ["Ingest a folder of them with ", command, ", then reload this page."]),
    ];
  }

  const part = region(api);
  const request = { audit: audit.audit, pool: pool.name, k: Number(k), finding: Number(finding) || null };
  let view;
  async function draw(api) {
    const found = await api.job("/collections", request);
    const drafts = new Drafts(found, api.signal);
    const copies = found.copies > 0 && `${count(found.copies, "copy", "copies")} of what ${dataset.name} has left out`;
    if (!found.items.length) return empty("Nothing is left in this pool", copies);
    view = labeller(pool, found, drafts, api.signal);
    const hint =
      "A digit gives a class, and Enter takes the suggestion. These items are hard, so suggestions are often wrong";
    return [
      found.notes.map(note),
      h(
        "div",
        { class: "columns collecting" },
        h("div", { class: "stack" }, h("small", {}, dotted(hint, copies)), view.tiles),
        h(
          "aside",
          { class: "box stack sticky" },
          view.panel,
          adder(api, catalog, found, drafts, (...outcome) => part.load("Loading", () => addedView(...outcome))),
          exporters(api, found, drafts),
        ),
      ),
    ];
  }
  // A control that led here keeps the focus.
  part
    .load("Ranking the pool", draw, { slow: SLOW })
    .then(() => document.activeElement.closest("select") || view?.focus());
  return [head, part.node];
}

function addedView({ dataset, split, ids, audit, notes }, warnings) {
  const next = (text, href, kind = "") => h("a", { class: `button ${kind}`, href }, text);
  const steps = audit && [
    next("Repair again", link("repair", { audit }), "primary"),
    next("Open the new audit", link("audit", { name: audit })),
    next("Collect more", amended({ audit, finding: null })),
  ];
  const text = audit && "The model has been audited again with them.";
  return [
    [...warnings, ...notes].map(note),
    empty(
      `Added ${count(ids.length, "item")} to the ${split} split of ${dataset}`,
      text,
      h("div", { class: "row" }, steps),
    ),
  ];
}

function adder(owner, catalog, { audit, pool }, drafts, onadded) {
  const [status, add] = [region(owner, { class: "stack" }), saveButton("", catalog)];
  const address = (added) => (added.audit ? link("repair", { audit: added.audit }) : link("audit", { name: audit }));
  let split = "val";

  function update() {
    const { size } = drafts.read();
    fill(add, `Add ${count(size, "item")}`).disabled = !catalog.writable || !size;
  }

  async function store(api) {
    const labels = drafts.read();
    const body = { audit, pool, split, labels: Object.fromEntries(labels) };
    const added = await api.job("/collections/add", body, { saves: true, address });
    drafts.write(labels.keys(), null);
    onadded(added, api.warnings);
  }

  drafts.addEventListener("change", update);
  update();
  const where = select("To the split", ["val", "train"], split, (chosen) => (split = chosen));
  return [
    form({ class: "row halves ruled" }, () => act(add, status, "Adding, and auditing again", store), where, add),
    status.node,
  ];
}

function exporters(owner, { pool, items }, drafts) {
  const exporter = (text, format, suffix) => {
    const request = (api) =>
      api.file("/collections/export", { pool, items, format, labels: Object.fromEntries(drafts.read()) });
    return downloadButton(owner, text, "Exporting", request, () => `${pool}-to-label.${suffix}`, { class: "quiet" });
  };
  return h(
    "div",
    { class: "row apart" },
    exporter("Export as CSV", "csv", "csv"),
    exporter("Export for Label Studio", "label-studio", "json"),
  );
}
