// Concepts with a score each, as links to their pages.

import { h } from "../lib/dom.js";
import { fixed, mapOf } from "../lib/format.js";
import { link } from "../lib/route.js";
import { barScale } from "./bars.js";

export function conceptList(hits, dataset) {
  if (!hits.length) return h("p", { class: "muted" }, "There is no other concept.");
  const bar = barScale(hits.map((hit) => hit.score));
  return hits.map(({ concept, bank, score }) =>
    h(
      "a",
      {
        class: "bar-row",
        href: link("concept", { bank, name: concept, dataset: dataset.name }),
        title: `${concept} in ${bank}`,
      },
      h("span", { class: "clip" }, concept),
      bar(score),
      h("span", { class: "number" }, fixed(score)),
    ),
  );
}

/** The link to a model's concept. A model keeps its own copy of the bank, so the stored one may have changed or gone. */
export function conceptAddress({ banks }, model, concept, dataset) {
  const places = [{ bank: model.bank, name: concept }, mapOf(model.merged_from).get(concept)];
  const home = places.find((at) => banks.some((bank) => bank.name === at?.bank && bank.concepts.includes(at.name)));
  return home && link("concept", { ...home, dataset });
}
