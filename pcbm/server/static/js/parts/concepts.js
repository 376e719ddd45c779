// Concepts with a score each, as links to their pages.

import { h } from "../lib/dom.js";
import { fixed } from "../lib/format.js";
import { link } from "../lib/route.js";
import { barScale } from "./bars.js";

export function conceptList(hits, dataset) {
  if (!hits.length) return h("p", { class: "muted" }, "The bank has no other concept.");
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
export async function conceptAddress(api, model, concept, dataset) {
  const { banks } = await api.get("/banks");
  const having = banks.filter((bank) => bank.concepts.includes(concept));
  const home = having.find((bank) => bank.name === model.bank) ?? having.find((bank) => model.bank.includes(bank.name));
  return home && link("concept", { bank: home.name, name: concept, dataset });
}
