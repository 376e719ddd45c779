// The items that the address asks for.

import { fill, h } from "../lib/dom.js";
import { count, dotted } from "../lib/format.js";
import { link, remember } from "../lib/route.js";
import { empty, region } from "../lib/states.js";
import { button } from "../parts/fields.js";
import { gallery, hitCaption, tile } from "../parts/tiles.js";
import { withoutWords } from "../parts/words.js";

const PAGE = 48;

/** `onweigh(id, weight)` adds an item to the search. */
export async function resultsView(api, catalog, query, { onclear, onweigh }) {
  const dataset = catalog.dataset(query.dataset);
  const vector = query.file ? await embedded(api, query, catalog.limits) : null;
  const subject = describe(query);
  const [node, footer] = [h("div"), region(api, { class: "more" })];
  let k = Math.min(Number(query.k) || PAGE, catalog.limits.k);

  function weighable(hit) {
    const weigh = (sign, words, weight) =>
      button(sign, () => onweigh(hit.id, weight), { title: `${words} this`, "aria-label": `${words} ${hit.id}` });
    const node = tile(dataset, hit, { caption: hitCaption(hit) });
    node.append(h("div", { class: "weighing" }, weigh("+", "More like", 1), weigh("−", "Less like", -1)));
    return node;
  }

  async function draw(api) {
    const { hits, total } = await fetchHits(api, query, vector, k);
    if (!hits.length) return empty("No item passes these filters", "Remove a filter, or choose another.");
    const size = subject ? `The top ${count(hits.length, "item")}` : count(total, "item");
    const without = query.without && (subject ? `without “${query.without}”` : "“Without” applies only to a search");
    const scope = { dataset: dataset.name };
    const asConcept = link("new-concept", { ...scope, backbone: query.backbone, words: query.text });
    fill(
      node,
      h(
        "div",
        { class: "row summary" },
        h("h2", {}, subject || dataset.name),
        h("span", { class: "muted" }, dotted(size, query.label, query.split, without)),
        query.concept &&
          h("a", { href: link("concept", { ...scope, bank: query.bank, name: query.concept }) }, "Open its card"),
        query.text && !query.terms.length && h("a", { href: asConcept }, "Make it a concept"),
        subject && button("Clear", onclear, { class: "quiet" }),
      ),
      gallery(dataset, hits.map(weighable)),
    );
    return hits.length === k && k < catalog.limits.k && button("Show more", showMore);
  }

  async function showMore() {
    const shown = k;
    remember({ k: (k = Math.min(k + PAGE, catalog.limits.k)) });
    await footer.load("Searching", draw);
    node.querySelectorAll(".tile a")[shown]?.focus({ preventScroll: true });
  }

  const instead = "Search by example instead: clear the words and press + on an item, or use a file.";
  return draw(api).then((more) => [node, fill(footer.node, more)], withoutWords(instead));
}

function describe({ text, concept, like, file, terms }) {
  const example = file?.name ?? like;
  const first = example ? `Like ${example}` : concept ? `The concept “${concept}”` : text && `“${text}”`;
  const weighted = terms.map(
    (term) => `${term.weight < 0 ? "−" : "+"}${Math.abs(term.weight)} × ${term.like ?? `“${term.text}”`}`,
  );
  return [first, ...weighted].filter(Boolean).join(" ");
}

async function embedded(api, { file, backbone }, limits) {
  // The server would break off such an upload, and the browser would then report no reason.
  if (file.size > limits.upload_bytes) {
    const most = Math.floor(limits.upload_bytes / 1e6);
    throw new Error(`“${file.name}” is larger than the ${most} MB that this server takes. Choose a smaller file.`);
  }
  const [{ vector, failure }] = (await api.upload("/embed", { backbone }, file, "files")).files;
  if (!vector) throw new Error(`“${file.name}” cannot be searched by. ${failure}`);
  return vector;
}

async function fetchHits(api, query, vector, k) {
  const { text, concept, bank, like, terms, without, dataset, backbone, split, label, where } = query;
  const filters = { dataset, split, label, where };
  if (!describe(query)) {
    const { items, total } = await api.get("/items", { ...filters, limit: k });
    return { hits: items, total };
  }
  const subject = { text, concept, bank, like, vector, terms };
  return api.post("/search", { ...subject, ...filters, backbone, k, without: without ? [without] : [] });
}
