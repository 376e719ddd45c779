// Where in an item the backbone sees each concept. It loads the backbone, so it runs only on request.

import { h } from "../lib/dom.js";
import { dotted, fixed, percent } from "../lib/format.js";
import { act, region } from "../lib/states.js";
import { button, select } from "../parts/fields.js";
import { section } from "../parts/layout.js";

const MAPS = 4;
const METHODS = [
  ["", "Feature map"],
  ["smoothgrad", "SmoothGrad"],
  ["gradient", "Plain gradients"],
];

/** `follow(concepts)` sets those to draw. Until then the server picks the strongest. */
export function saliencySection(api, subject) {
  const maps = region(api);
  const request = { ...subject, method: null };
  const draw = button("Show saliency", () =>
    act(draw, maps, "Loading the backbone", async (api) => mapsView(await api.job("/saliency", request))),
  );
  const method = select("Method", METHODS, "", (value) => (request.method = value || null));
  return {
    node: section(
      "Saliency",
      "Where the backbone sees these concepts.",
      maps.node,
      h("div", { class: "row" }, method, draw),
    ),
    follow(concepts) {
      request.concepts = concepts.slice(0, MAPS);
      maps.clear();
    },
  };
}

function mapsView(found) {
  const panel = (png, title, detail) =>
    h(
      "figure",
      {},
      h("img", { src: `data:image/png;base64,${png}`, alt: title }),
      h("figcaption", {}, h("b", { class: "clip", title }, title), h("small", {}, detail)),
    );
  const detail = (map) =>
    dotted(
      `correlation with random ${fixed(map.like_random)}`,
      map.in_box !== null && `${percent(map.in_box, 0)} in its box`,
      map.peak_second !== null && `peak at ${fixed(map.peak_second, 1)} s`,
    );
  return [
    h(
      "div",
      { class: found.seconds ? "maps audio" : "maps" },
      panel(found.picture_png, "Input", found.seconds?.map((second) => `${fixed(second, 1)} s`).join(" to ")),
      found.maps.map((map) => panel(map.png, map.concept, detail(map))),
      panel(found.random_png, "Random direction", "the control"),
    ),
    found.verdict && h("p", { class: "muted" }, found.verdict),
  ];
}
