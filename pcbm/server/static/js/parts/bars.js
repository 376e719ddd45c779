// Bars and intervals.

import { classes, h } from "../lib/dom.js";

const share = (value) => `${100 * value}%`;

/** A function that draws any of these values as a bar, all on one scale and from one zero. */
export function barScale(values) {
  const low = values.reduce((a, b) => Math.min(a, b), 0);
  const span = values.reduce((a, b) => Math.max(a, b), 0) - low || 1;
  return (value, tone) =>
    h(
      "span",
      { class: "track", "aria-hidden": "true" },
      low < 0 && h("i", { class: "zero", style: { left: share(-low / span) } }),
      h("i", {
        class: classes(tone ?? (value < 0 && "against")),
        style: { left: share((Math.min(value, 0) - low) / span), width: share(Math.abs(value) / span) },
      }),
    );
}

/** A function that draws a score with its interval, on an axis that holds all of `intervals`. */
export function intervalScale(intervals) {
  const ends = intervals.flat().filter((end) => end !== null);
  const [least, most] = [Math.min(...ends) - 0.02, Math.max(...ends) + 0.02];
  const at = (value) => (value - least) / (most - least);
  return (value, [low, high]) =>
    low !== null &&
    h(
      "span",
      { class: "interval", "aria-hidden": "true" },
      h("i", { class: "whisker", style: { left: share(at(low)), width: share(at(high) - at(low)) } }),
      h("i", { class: "mark", style: { left: share(at(value)) } }),
    );
}
