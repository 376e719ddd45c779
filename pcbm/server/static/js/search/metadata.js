// Filters on the items' metadata. The address holds each as COLUMN=VALUE.

import { fill, h } from "../lib/dom.js";
import { ranked } from "../lib/format.js";
import { button, select } from "../parts/fields.js";

/** Controls that add conditions, and the conditions as `chips`. Those on one column are alternatives. */
export function metadataFilter(columns, params, onchange) {
  // A condition cannot name a column with "=" in it, and nested values such as boxes make no filter.
  const plain = (values) => ranked(values).filter(([value]) => !value.startsWith("{"));
  const usable = new Map(Object.entries(columns).map(([name, values]) => [name, plain(values)]));
  const names = [...usable.keys()].filter((name) => usable.get(name).length && !name.includes("="));
  const conditions = new Set(params.getAll("where"));
  const [chips, values] = [h("div", { class: "row conditions" }), h("div", { class: "contents" })];

  function toggle(condition, on) {
    if (on) conditions.add(condition);
    else conditions.delete(condition);
    drawChips();
    onchange([...conditions]);
  }

  function drawChips() {
    const chip = (condition) =>
      button(`${condition.replace("=", ": ")} ×`, () => toggle(condition, false), {
        class: "chip",
        "aria-label": `Remove the filter ${condition}`,
      });
    fill(chips, [...conditions].map(chip));
  }

  function offer(column) {
    const choices = usable.get(column).map(([value, items]) => [`${column}=${value}`, `${value} (${items})`]);
    const control = select("Value", [["", "Choose"], ...choices], "", (condition) => {
      control.querySelector("select").value = "";
      toggle(condition, true);
    });
    fill(values, control);
  }

  drawChips();
  if (!names.length) return { chips };
  offer(names[0]);
  return { chips, controls: [select("Metadata", names, names[0], offer), values] };
}
