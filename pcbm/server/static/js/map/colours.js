// From the server's categories or numbers to pixels, a drawing order and a legend.

import { h } from "../lib/dom.js";
import { count, fixed } from "../lib/format.js";
import { button } from "../parts/fields.js";
import { inPortions } from "../parts/portions.js";

const GREY = [176, 183, 194];
// Ten hues that stay apart on a light and on a dark page. Further categories get hues between them.
const HUES = [
  [55, 120, 220], [235, 125, 35], [40, 160, 100], [215, 60, 70], [145, 100, 205],
  [150, 100, 70], [230, 120, 190], [190, 175, 30], [30, 180, 200], [95, 105, 120],
]; // prettier-ignore
const VERDICTS = [GREY, HUES[3], [225, 210, 170]];
const RAMP = [[205, 212, 222], [110, 170, 215], [50, 95, 200], [190, 30, 120]]; // prettier-ignore

const pixel = ([red, green, blue]) => ((255 << 24) | (blue << 16) | (green << 8) | red) >>> 0;
const css = (colour) => `rgb(${colour.join(" ")})`;
const mixed = (from, to, share) => from.map((value, at) => Math.round(value + (to[at] - value) * share));
const hue = (code) => mixed(HUES[code % 10], HUES[(code + 1 + Math.floor(code / 10)) % 10], code < 10 ? 0 : 0.45);

/** Ids often come class by class, and in that order the last class would hide the others. */
function scattered(size) {
  const order = Uint32Array.from({ length: size }, (_, row) => row);
  for (let at = size - 1; at > 0; at--) {
    const other = (Math.imul(at, 0x9e3779b1) >>> 8) % (at + 1);
    [order[at], order[other]] = [order[other], order[at]];
  }
  return order;
}

export const plain = (size) => ({ colours: new Uint32Array(size).fill(pixel(GREY)), order: scattered(size) });

/** `onselect(title, rows)` is called for an entry of the legend. Verdicts have fixed colours, with mistakes on top. */
export function byCategory({ names, codes }, onselect, { verdicts = false } = {}) {
  const palette = names.map((_, code) => (verdicts ? VERDICTS[code] : hue(code)));
  const [pixels, sizes] = [palette.map(pixel), names.map(() => 0)];
  for (const code of codes) sizes[code]++;
  const order = scattered(codes.length);
  if (verdicts) order.sort((a, b) => (codes[a] === 1) - (codes[b] === 1));
  const rowsOf = (code) => [...codes.keys()].filter((row) => codes[row] === code);
  const entry = (code) =>
    button(
      [
        h("i", { class: "key", style: { background: css(palette[code]) } }),
        h("span", { class: "clip" }, names[code]),
        h("small", {}, sizes[code].toLocaleString("en")),
      ],
      () => onselect(names[code], rowsOf(code)),
      { "aria-label": `${names[code]}: ${count(sizes[code], "item")}` },
    );
  const used = [...names.keys()].filter((code) => sizes[code]);
  return {
    colours: Uint32Array.from(codes, (code) => pixels[code]),
    order,
    legend: inPortions(used, 20, (shown) => h("div", { class: "legend" }, shown.map(entry))),
    describe: (row) => names[codes[row]],
  };
}

/** The scale leaves out the most extreme hundredth at each end, so that a few outliers do not flatten it. */
export function byValue({ values }, name) {
  const sorted = Float64Array.from(values.filter((value) => value !== null)).sort();
  const [low, high] = [0.01, 0.99].map((share) => sorted[Math.round(share * (sorted.length - 1))]);
  const shade = (value) => {
    const along = Math.min(Math.max((value - low) / (high - low || 1), 0), 0.999) * (RAMP.length - 1);
    return mixed(RAMP[Math.floor(along)], RAMP[Math.floor(along) + 1], along % 1);
  };
  const ramp = h("i", { style: { background: `linear-gradient(to right, ${RAMP.map(css)})` } });
  return {
    colours: Uint32Array.from(values, (value) => pixel(value === null ? VERDICTS[2] : shade(value))),
    order: scattered(values.length),
    legend: h("div", { class: "ramp" }, h("b", {}, name), fixed(low), ramp, fixed(high)),
    describe: (row) => fixed(values[row]),
  };
}
