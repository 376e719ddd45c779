// An audit's ordinary error analysis: each class's scores, the commonest confusions, and the wrong items.

import { h } from "../lib/dom.js";
import { labelList, percent } from "../lib/format.js";
import { section, table } from "../parts/layout.js";
import { inPortions } from "../parts/portions.js";
import { labelsOf } from "../parts/relabelling.js";
import { gallery, tile } from "../parts/tiles.js";
import { contextOf } from "./finding.js";

const [ROWS, TILES] = [8, 24];

export function mistakesSection(audit, dataset) {
  const { sentence, classes, confusions, examples } = audit.mistakes;
  const items = (one) => one.items.toLocaleString("en");
  const score = (one) => [one.label, items(one), percent(one.recall), percent(one.precision)];
  const mixup = (one) => [one.label ?? `not ${one.predicted}`, one.predicted ?? `not ${one.label}`, items(one)];
  const wrong = (one) => {
    const caption = h(
      "span",
      { class: "flip" },
      h("span", { class: "clip" }, labelsOf(dataset, one), one.finding && h("small", {}, ` · finding ${one.finding}`)),
      h("span", { class: "clip wrong" }, `taken for ${labelList(one.predicted)}`),
    );
    return tile(dataset, one, { caption, context: contextOf(audit) });
  };
  return section("Mistakes", sentence, [
    h(
      "div",
      { class: "side-by-side errors" },
      inPortions(classes, ROWS, (shown) => table(["Class", "Items", "Recall", "Precision"], shown.map(score))),
      confusions.length > 0 &&
        inPortions(confusions, ROWS, (shown) => table(["Label", "Taken for", "Items"], shown.map(mixup), 2)),
    ),
    inPortions(examples, TILES, (shown) => gallery(dataset, shown.map(wrong))),
  ]);
}
