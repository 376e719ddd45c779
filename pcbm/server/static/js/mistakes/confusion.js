// The confusion matrix. With many classes it shows those around one class, beside the commonest mistakes.

import { classes, fill, h } from "../lib/dom.js";
import { count, mapOf, percent } from "../lib/format.js";
import { currentRoute, remember } from "../lib/route.js";
import { button, select } from "../parts/fields.js";
import { section, table } from "../parts/layout.js";
import { inPortions } from "../parts/portions.js";

const MOST_CLASSES = 12;

export function confusionView({ confusions, class_items }, open) {
  const sizes = mapOf(class_items);
  const known = new Set(sizes.keys());
  const counts = new Map([...sizes].map(([label, items]) => [label, new Map([[label, items]])]));
  for (const { label, predicted, items } of confusions) {
    if (!counts.has(label)) counts.set(label, new Map()); // a label that the model does not know
    const row = counts.get(label).set(predicted, items);
    if (known.has(label)) row.set(label, row.get(label) - items);
    else sizes.set(label, (sizes.get(label) ?? 0) + items);
  }
  const titleOf = (label, predicted) =>
    `${label}, ${label === predicted ? "predicted right" : `taken for ${predicted}`}`;
  const opener = (label, predicted, items, props) => {
    const title = titleOf(label, predicted);
    const name = `${title}: ${count(items, "item")}`;
    const show = () => open(title, { label, predicted });
    return button(items.toLocaleString("en"), show, { title: name, "aria-label": name, ...props });
  };

  function matrix(labels) {
    const columns = labels.filter((label) => known.has(label));
    const cell = (label, predicted) => {
      const items = counts.get(label).get(predicted) ?? 0;
      if (!items) return h("td", {}, "·");
      const control = opener(label, predicted, items, { class: classes(label !== predicted && "confused") });
      control.style.setProperty("--share", Math.sqrt(items / sizes.get(label)));
      return h("td", {}, control);
    };
    const recall = (label) => (sizes.get(label) ? (counts.get(label).get(label) ?? 0) / sizes.get(label) : null);
    const row = (label) =>
      h(
        "tr",
        {},
        h("th", { scope: "row", class: "clip", title: label }, label),
        columns.map((predicted) => cell(label, predicted)),
        h("td", { class: "number" }, percent(recall(label))),
      );
    const heading = (label) => h("th", { scope: "col", title: label }, h("span", { class: "clip" }, label));
    const top = h("tr", {}, h("td"), columns.map(heading), h("th", { scope: "col", class: "number" }, "Recall"));
    const kind = classes("confusion", columns.length > 4 && "dense");
    return h(
      "div",
      { class: "scroll" },
      h("table", { class: kind }, h("thead", {}, top), h("tbody", {}, labels.map(row))),
    );
  }

  const all = [...counts.keys()];
  const about = "A row is a label, and a column is a prediction. Press a count to see its items.";
  if (all.length <= MOST_CLASSES) return section("Confusion matrix", about, matrix(all));

  const part = h("div");
  function centreOn(label) {
    const pairs = confusions.filter((one) => !label || one.label === label || one.predicted === label);
    const involved = new Set([label, ...pairs.flatMap((one) => [one.label, one.predicted]), ...(label ? [] : all)]);
    fill(part, matrix([...involved].filter((one) => counts.has(one)).slice(0, MOST_CLASSES)));
    remember({ class: label });
  }
  const wanted = currentRoute().params.get("class");
  const focus = counts.has(wanted) ? wanted : "";
  centreOn(focus);
  const commonest = ({ label, predicted, items }) => [
    label,
    predicted,
    opener(label, predicted, items, { class: "quiet" }),
    percent(items / sizes.get(label)),
  ];
  return [
    section(
      "Confusion matrix",
      `${about} It shows up to ${MOST_CLASSES} of the ${all.length} classes, and recall counts them all.`,
      part,
      select("Around", [["", "The commonest mistakes"], ...all.toSorted()], focus, centreOn),
    ),
    section(
      "Commonest mistakes",
      null,
      inPortions(confusions, 15, (shown) =>
        table(["Label", "Taken for", "Items", "Of the label"], shown.map(commonest), 2),
      ),
    ),
  ];
}
