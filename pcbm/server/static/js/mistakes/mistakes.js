// Mistakes: a model's scores by class and by metadata. Every count opens its items.

import { names } from "../lib/catalog.js";
import { h } from "../lib/dom.js";
import { count, dotted, mapOf, metricName, percent } from "../lib/format.js";
import { amended, go, link } from "../lib/route.js";
import { empty, loaded, note } from "../lib/states.js";
import { className } from "../parts/changes.js";
import { button, chooser, select } from "../parts/fields.js";
import { figure, pageHead, section, table } from "../parts/layout.js";
import { inPortions } from "../parts/portions.js";
import { loadColumns, loadSubjects, splitsOf } from "../parts/subjects.js";
import { answersOpener } from "./answers.js";
import { confusionView } from "./confusion.js";

export async function mistakesPage({ api, catalog, params }) {
  const dataset = catalog.dataset(params.get("dataset"));
  const [subjects, columns] = await Promise.all([loadSubjects(api, dataset), loadColumns(api, dataset)]);
  const subject = subjects.pick(params.get("subject"));
  const split = params.get("split") ?? splitsOf(dataset)[0];
  const by = params.get("by");
  const set = (name) => (value) => go(amended({ [name]: value }));
  const head = pageHead({
    title: "Mistakes",
    actions: [
      chooser("Dataset", names(catalog.scorable(dataset)), dataset.name, (to) => go(link("mistakes", { dataset: to }))),
      subject && select("Model", subjects.choices, subject.key, set("subject")),
      subject && select("Split", splitsOf(dataset), split, set("split")),
      h("a", { class: "button", href: link("labels", { dataset: dataset.name }) }, "Review labels"),
    ],
  });
  if (!subject) {
    const models = h("a", { class: "button", href: link("models") }, "Go to models");
    return [head, empty("No model fits this dataset", "Train one, or ingest it with your own classifier.", models)];
  }

  const scope = { dataset: dataset.name, ...subject.request, split };
  const open = answersOpener(api, dataset, scope, { subject: subject.key });
  async function scores(api) {
    const found = await api.job("/models/evaluate", { ...scope, by: by ? [by] : [] });
    const byColumn = section(
      "Scores by metadata",
      by
        ? "The accuracy of each class with each value, the worst first."
        : "Choose a column to score its values apart.",
      found.slices && slicesTable(found, by, open),
      select("Column", [["", "None"], ...columns], by, set("by")),
    );
    return [
      found.caveats.filter((text) => !api.warnings.has(text)).map(note),
      headline(found),
      h(
        "div",
        { class: "side-by-side" },
        found.confusions ? confusionView(found, open) : labelsTable(found, open),
        columns.length > 0 && byColumn,
      ),
    ];
  }
  return [head, loaded(api, "Scoring", scores)];
}

const range = (interval) => interval.map((end) => percent(end)).join(" to ");

function headline({ metric, score, interval, accuracy, items, flipped, worst_slice, slices, confusions }) {
  const residual = flipped !== null && "with the residual";
  return h(
    "section",
    { class: "figures" },
    figure(
      metricName(metric),
      percent(score),
      dotted(count(items, "item"), `95% interval ${range(interval)}`, residual),
    ),
    metric !== "accuracy" &&
      figure(
        "Accuracy",
        percent(accuracy),
        dotted(
          confusions ? "The share of items predicted right" : "The share of items with every label right",
          residual,
        ),
      ),
    slices && figure("Accuracy of the worst slice", percent(worst_slice), `${slices[0].label}, ${slices[0].value}`),
  );
}

function slicesTable({ slices, absent_slices }, column, open) {
  const all = [...slices, ...(absent_slices ?? [])];
  const row = (one) => {
    const { label, has_label, value } = one;
    const title = `${className(one)}, ${column} = ${value}`;
    const show = () => open(title, { label, has_label, column, value });
    return [
      className(one),
      value,
      button(one.items.toLocaleString("en"), show, { class: "quiet", "aria-label": title }),
      percent(one.score),
      range(one.interval),
    ];
  };
  return inPortions(all, 20, (shown) =>
    table(["Class", column, "Items", "Accuracy", "95% interval"], shown.map(row), 2, [4]),
  );
}

/** In multi-label data no class is taken for another, so each label has its misses and its false alarms. */
function labelsTable({ per_class, class_items }, open) {
  const sizes = mapOf(class_items);
  const opener = (text, title, filters) =>
    button(text, () => open(title, filters), { class: "quiet", "aria-label": title });
  const row = ([label, score]) => [
    label,
    String(sizes.get(label)),
    percent(score),
    opener("Misses", `Items of ${label}`, { label }),
    opener("False alarms", `False alarms for ${label}`, { label, has_label: false, predicted: label }),
  ];
  const columns = ["Label", "Items", "Average precision", "With it", "Without it"];
  const worstFirst = Object.entries(per_class).sort((a, b) => (a[1] ?? 2) - (b[1] ?? 2));
  return section(
    "Scores by label",
    "The worst first.",
    inPortions(worstFirst, 20, (shown) => table(columns, shown.map(row))),
  );
}
