// Labels: an audit's doubtful labels and duplicates. Accepting a label changes the dataset, and can be undone.

import { names } from "../lib/catalog.js";
import { fill, h } from "../lib/dom.js";
import { count, labelList, percent } from "../lib/format.js";
import { go, link, toQuery } from "../lib/route.js";
import { act, empty, loaded, note, region } from "../lib/states.js";
import { button, chooser } from "../parts/fields.js";
import { more, pageHead, section, table } from "../parts/layout.js";
import { inPortions } from "../parts/portions.js";
import { labelEvents, relabel } from "../parts/relabelling.js";
import { gallery, tile } from "../parts/tiles.js";

const EACH = 24;

export async function labelsPage({ api, catalog, params }) {
  const { audits } = await api.get("/audits");
  const named = audits.find((one) => one.name === params.get("audit"));
  const dataset = catalog.dataset(params.get("dataset") ?? named?.dataset);
  const own = names(audits.filter((one) => one.dataset === dataset.name));
  const name = params.get("audit") ?? own[0];
  const audit = name && (await api.get("/audit", { audit: name }));
  const changes = await Changes.load(api, catalog, dataset);
  const start = h("a", { class: "button", href: link("audits") }, "Go to audits");
  return [
    pageHead({
      eyebrow: ["Mistakes on ", h("a", { href: link("mistakes", { dataset: dataset.name }) }, dataset.name)],
      title: "Labels to review",
      about: "Accepting a label changes it in the store. Your own files stay as they are.",
      actions: [chooser("Audit", own, name, (to) => go(link("labels", { audit: to }))), changes.exporter],
    }),
    !catalog.writable && note("The server is read-only, so labels cannot be changed."),
    audit
      ? [issuesSection(api, dataset, audit.label_issues, changes), duplicatesSection(api, dataset, audit.duplicates)]
      : empty("No audit of this dataset yet", "An audit lists doubtful labels and duplicates across splits.", start),
    changes.node, // last, so that it never moves the tiles under the pointer
  ];
}

/** The steps of relabelling that are in effect. It sends "change" when they have changed, here or anywhere else. */
class Changes extends EventTarget {
  node = h("section");
  steps = [];
  #history = more("");

  static async load(api, catalog, dataset) {
    const changes = Object.assign(new Changes(), { api, catalog, dataset });
    const href = `/v1/labels/export${toQuery({ dataset: dataset.name })}`;
    changes.exporter = h("a", { class: "button", href, download: "label-changes.csv" }, "Export changes");
    await changes.#reload(api);
    const follow = () => changes.#reload(api).catch(() => {}); // the next press of a button reports an outage
    labelEvents.addEventListener("change", follow, { signal: api.signal });
    addEventListener("focus", follow, { signal: api.signal }); // for other browsers, and the command line
    return changes;
  }

  lastOf(id) {
    return this.steps.findLast((step) => step.changes.some((change) => change.id === id));
  }

  /** A button that gives `labels` or undoes a step's `number`, with any failure shown in `status`. */
  control(text, status, body, props) {
    const post = (api) => relabel(api, this.dataset, body).then(() => this.#reload(this.api));
    const node = button(text, () => act(node, status, "Saving", post), { disabled: !this.catalog.writable, ...props });
    return node;
  }

  async #reload(api) {
    const { relabellings } = await api.get("/labels", { dataset: this.dataset.name });
    this.exporter.hidden = this.node.hidden = !relabellings.length;
    if (JSON.stringify(relabellings) === JSON.stringify(this.steps)) return;
    const sides = (steps, side) => steps.flatMap((step) => step.changes.map((one) => [one.id, one[side]]));
    const detail = new Map([...sides(this.steps.toReversed(), "before"), ...sides(relabellings, "after")]);
    this.steps = relabellings;
    this.dispatchEvent(new CustomEvent("change", { detail }));
    const status = region(this.api);
    const row = ({ number, changes: [first, ...others] }) => [
      others.length ? `${first.id} and ${count(others.length, "other")}` : first.id,
      labelList(first.before),
      labelList(first.after),
      this.control("Undo", status, { number }, { "aria-label": `Undo change ${number}` }),
    ];
    const rows = inPortions(this.steps.toReversed(), EACH, (shown) =>
      table(["Item", "Was", "Is", ""], shown.map(row), 3),
    );
    fill(
      this.node,
      fill(this.#history, h("summary", {}, `${count(this.steps.length, "change")} so far`), status.node, rows),
    );
  }
}

function issuesSection(api, dataset, issues, changes) {
  const about =
    "The most doubtful first. The percentage is the audit's estimate of the chance that the label is wrong.";
  const draw = (issue, items) => issueTile(api, dataset, issue, items.get(issue.id), changes);
  const content = issues.length
    ? queue(api, dataset, issues, (issue) => [issue.id], draw)
    : h("p", { class: "muted" }, "No label is in doubt.");
  return section("Doubtful labels", issues.length > 0 && `${count(issues.length, "item")}. ${about}`, content);
}

function issueTile(api, dataset, { id, label, suggested, doubt }, item, changes) {
  const [status, caption, controls] = [
    region(api, { class: "unseen-loading" }),
    h("span", { class: "flip clip" }),
    h("div"),
  ];
  const node = tile(dataset, item, { caption: [caption, h("span", { class: "number" }, percent(doubt, 0))] });
  const proposal = !suggested ? `remove ${label}` : label ? suggested : `add ${suggested}`;
  let { labels } = item;

  function paint() {
    const isOpen = label ? labels.includes(label) : !labels.includes(suggested);
    const wanted = [...new Set([...labels, suggested])].filter((one) => one && one !== label);
    const step = changes.lastOf(id);
    const control = (text, body) => changes.control(text, status, body, { "aria-label": `${text}: ${id}` });
    const hadFocus = controls.contains(document.activeElement);
    node.dataset.mark = isOpen ? "" : "yes";
    fill(
      caption,
      h("span", { class: "clip" }, `Label: ${labelList(labels)}`),
      h("b", { class: "clip", title: proposal }, isOpen ? `${proposal}?` : "changed"),
    );
    if (isOpen) fill(controls, control("Accept", { labels: Object.fromEntries([[id, wanted]]) }));
    else fill(controls, step && control("Undo", { number: step.number }));
    if (hadFocus) controls.firstChild?.focus();
  }

  changes.addEventListener("change", ({ detail }) => {
    if (!detail.has(id)) return;
    labels = detail.get(id);
    paint();
  });
  paint();
  node.append(h("div", { class: "accepting" }, controls), status.node);
  return node;
}

function duplicatesSection(api, dataset, pairs) {
  const about = "A copy of a training item in another split flatters that split's score. Remove one of each pair.";
  const one = (item) =>
    tile(dataset, item, { caption: h("span", { class: "clip" }, `${item.split}: ${labelList(item.labels)}`) });
  const draw = (pair, items) => h("div", { class: "pair" }, ...pair.map((id) => one(items.get(id))));
  const content = pairs.length
    ? queue(api, dataset, pairs, (pair) => pair, draw)
    : h("p", { class: "muted" }, "No item has a near copy in another split.");
  return section("Duplicates across splits", pairs.length > 0 && `${count(pairs.length, "pair")}. ${about}`, content);
}

/** A gallery that grows by portions. Items are read as they are now, and entries whose items have gone are left out. */
function queue(owner, dataset, entries, idsOf, draw) {
  const [tiles, status] = [gallery(dataset, []), region(owner)];
  const further = button("Show more", () => act(further, status, "Loading", extend));
  let shown = 0;

  async function extend(api) {
    const portion = entries.slice(shown, shown + EACH);
    const items = new Map((await lookUp(api, dataset, portion.flatMap(idsOf))).map((item) => [item.id, item]));
    const present = portion.filter((entry) => idsOf(entry).every((id) => items.has(id)));
    tiles.append(...present.map((entry) => draw(entry, items)));
    shown += EACH;
    further.hidden = shown >= entries.length;
  }

  const content = [tiles, status.node, h("div", { class: "more" }, further)];
  return loaded(owner, "Loading", (api) => extend(api).then(() => content));
}

/** One unknown id fails a look-up, so then each is asked for alone. */
async function lookUp(api, dataset, ids) {
  try {
    return (await api.post("/items/lookup", { dataset: dataset.name, ids })).items;
  } catch (error) {
    if (error.status !== 404) throw error;
    return ids.length > 1 ? (await Promise.all(ids.map((id) => lookUp(api, dataset, [id])))).flat() : [];
  }
}
