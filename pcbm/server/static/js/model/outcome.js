// What an edit fixes and breaks.

import { h } from "../lib/dom.js";
import {
  classMetricName,
  count,
  labelList,
  layered,
  mapOf,
  metricName,
  percent,
  points,
  signed,
} from "../lib/format.js";
import { changeFigure } from "../parts/changes.js";
import { more, table } from "../parts/layout.js";
import { gallery, tile } from "../parts/tiles.js";

export function outcomeView({ preview, weights, dataset: name, split }, { catalog, model }, label) {
  const dataset = catalog.dataset(name);
  const ofClass = mapOf(preview.per_class).get(label);
  const [was, now] = preview.worst_groups.map(groupName);
  const moved = Object.entries(weights).flatMap(([label, row]) =>
    Object.entries(row).map(([concept, [before, after]]) => ({ label, concept, before, after })),
  );
  moved.sort((a, b) => Math.abs(b.after - b.before) - Math.abs(a.after - a.before));

  function flips(title, total, items, none) {
    const tiles = items.map((item) =>
      tile(dataset, item, {
        context: { model: model.name },
        caption: h(
          "span",
          { class: "flip", title: `${labelList(item.before)} → ${labelList(item.after)}` },
          h("s", { class: "clip" }, labelList(item.before)),
          h("span", { class: "clip" }, labelList(item.after)),
        ),
      }),
    );
    return h(
      "section",
      { "aria-label": title },
      h(
        "h3",
        {},
        `${title} ${count(total, "item")}`,
        total > items.length && h("small", {}, ` · the ${items.length} that move most`),
      ),
      total ? gallery(dataset, tiles) : h("p", { class: "muted" }, none),
    );
  }

  return [
    h(
      "div",
      { class: "figures" },
      changeFigure(layered(metricName(preview.metric), model), preview.overall),
      ofClass && changeFigure(layered(`${label}: ${classMetricName(model)}`, model), ofClass),
      changeFigure(layered("Worst slice: accuracy", model), preview.worst_group),
    ),
    h(
      "small",
      {},
      `On ${count(preview.overall.items, "item")} of ${name} (${split}), with 95% intervals. `,
      was === now ? `The worst slice is ${now}.` : `The worst slice was ${was}, and is now ${now}.`,
    ),
    flips("Fixes", preview.fixed, preview.fixed_items, "No wrong answer becomes right."),
    flips("Breaks", preview.broken, preview.broken_items, "No right answer becomes wrong."),
    more(
      layered(`Each class's ${classMetricName(model)}`, model),
      table(
        ["Class", "Items", "Before", "After", "Points"],
        Object.entries(preview.per_class).map(([label, one]) => [
          label,
          String(one.items),
          percent(one.before),
          percent(one.after),
          points(one.change),
        ]),
      ),
    ),
    more(
      `${count(moved.length, "weight")} changed`,
      table(
        ["Class", "Concept", "Before", "After"],
        moved.map((one) => [one.label, one.concept, signed(one.before), signed(one.after)]),
        2,
      ),
    ),
  ];
}

function groupName({ label, has_label, has_concept }) {
  const concept = has_concept === null ? "" : ` ${has_concept ? "with" : "without"} the concept`;
  return `the items ${has_label ? "of" : "outside"} “${label}”${concept}`;
}
