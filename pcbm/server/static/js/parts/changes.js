// A score before and after, as a figure and as a table of slices.

import { classes, h } from "../lib/dom.js";
import { count, percent, points } from "../lib/format.js";
import { figure, more, table } from "./layout.js";

const SHOWN = 24;
const MINOR = [2, 6];

const toneOf = ({ low, high }) => (low > 0 ? "sound" : high < 0 && "fails");

export const className = ({ label, has_label }) => (has_label ? label : `not ${label}`);

export function changeFigure(name, change) {
  return figure(
    name,
    [h("span", { class: "before" }, `${percent(change.before)} → `), percent(change.after)],
    `${points(change.change)} points (${points(change.low)} to ${points(change.high)})`,
    { tone: toneOf(change) },
  );
}

/** A change is coloured only where it is clear: by its own `clear` if it has one, or else by its interval. */
export function changesTable(slices) {
  const row = (one) => [
    className(one),
    one.value,
    one.items.toLocaleString("en"),
    percent(one.before),
    percent(one.after),
    h("b", { class: classes("toned", one.clear !== false && toneOf(one)) }, points(one.change)),
    `${points(one.low)} to ${points(one.high)}`,
  ];
  const columns = ["Class", "Slice", "Items", "Right before", "Right after", "Points", "95% interval"];
  const [first, rest] = [slices.slice(0, SHOWN), slices.slice(SHOWN)];
  return [
    table(columns, first.map(row), 2, MINOR),
    rest.length > 0 && more(count(rest.length, "more slice"), table(columns, rest.map(row), 2, MINOR)),
  ];
}
