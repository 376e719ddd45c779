// Compare: two models on the same items, and the slices that got better or worse.

import { names } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { count, metricName } from "../lib/format.js";
import { amended, go, link } from "../lib/route.js";
import { empty, loaded } from "../lib/states.js";
import { changeFigure, changesTable } from "../parts/changes.js";
import { checkbox, chooser, select } from "../parts/fields.js";
import { more, pageHead, section } from "../parts/layout.js";
import { loadColumns, loadSubjects, splitsOf, TRAINED_ON, trainedOn } from "../parts/subjects.js";

export async function comparePage({ api, catalog, params }) {
  const dataset = catalog.dataset(params.get("dataset"));
  const [subjects, columns, { audits }] = await Promise.all([
    loadSubjects(api, dataset),
    loadColumns(api, dataset),
    api.get("/audits"),
  ]);
  const datasets = names(catalog.scorable(dataset));
  const head = pageHead({
    eyebrow: h("a", { href: link("audits") }, "Audits"),
    title: "Compare two models",
    actions: chooser("Dataset", datasets, dataset.name, (to) => go(link("compare", { dataset: to }))),
  });
  if (subjects.all.length < 2)
    return [head, empty("There is nothing to compare", `Repair or train a second model for ${dataset.name}.`)];

  const old = subjects.pick(params.get("old"));
  const other = subjects.pick(params.get("new") ?? subjects.all.find((one) => one !== old).key);
  const [split, by, audit] = [params.get("split") ?? splitsOf(dataset)[0], params.get("by"), params.get("audit")];
  const concepts = params.has("words");
  const request = { dataset: dataset.name, old: old.request, new: other.request, split, audit, concepts };
  request.trained_on = trainedOn(params.get("trained_on"));
  const set = (name) => (value) => go(amended({ [name]: value }));
  const hybrid = catalog.models.some((one) => one.hybrid && [request.old.model, request.new.model].includes(one.name));
  const ownAudits = names(audits.filter((one) => one.dataset === dataset.name));
  return [
    head,
    h(
      "section",
      { class: "row filters" },
      select("Old", subjects.choices, old.key, set("old")),
      select("New", subjects.choices, other.key, set("new")),
      select("Split", splitsOf(dataset), split, set("split")),
      select("Trained on", TRAINED_ON, params.get("trained_on") ?? "", set("trained_on")),
      chooser("By column", [["", "None"], ...columns], by, set("by")),
      chooser("Slices of audit", [["", "None"], ...ownAudits], audit, set("audit")),
      checkbox("Find words for the changes", {
        id: "find-words",
        checked: concepts,
        onchange: () => set("words")(!concepts && "yes"),
      }),
    ),
    loaded(api, "Comparing", async (api) =>
      comparison(await api.job("/comparisons", { ...request, by: by ? [by] : [] }), hybrid),
    ),
  ];
}

function comparison({ metric, score, accuracy, items, better, worse, possibly_worse: doubtful, slices }, hybrid) {
  const clear = (title, changes) =>
    section(
      title,
      null,
      changes.length ? changesTable(changes) : h("p", { class: "muted" }, `Nothing is clearly ${title.toLowerCase()}.`),
    );
  return [
    h(
      "section",
      {},
      h(
        "div",
        { class: "figures" },
        metric !== "accuracy" && changeFigure(metricName(metric), score),
        changeFigure("Accuracy", accuracy),
      ),
      h("small", {}, `On the same ${count(items, "item")}, with paired 95% intervals.`),
      hybrid && h("small", {}, " A hybrid's residual counts."),
    ),
    clear("Better", better),
    (worse.length > 0 || !doubtful.length) && clear("Worse", worse),
    doubtful.length > 0 &&
      section("Possibly worse", "Among this many slices, these falls may be chance.", changesTable(doubtful)),
    more(`All ${count(slices.length, "slice")}`, changesTable(slices)),
  ];
}
