// Audits: all that the store holds, and the heads that were repaired from them.

import { jobEvents } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, dotted } from "../lib/format.js";
import { link } from "../lib/route.js";
import { empty } from "../lib/states.js";
import { button } from "../parts/fields.js";
import { badge, pageHead, section, table } from "../parts/layout.js";
import { checkpointButton } from "./checkpoint.js";
import { openAuditing } from "./starting.js";

export async function auditsPage({ api, catalog }) {
  const start = button("Start an audit", () => openAuditing(api, catalog), { class: "primary" });
  const node = h("div");
  let shown;
  async function refresh() {
    const lists = await Promise.all([api.get("/audits"), api.get("/repairs")]);
    if (shown !== (shown = JSON.stringify(lists))) fill(node, listsView(api, Object.assign(...lists), start));
  }
  await refresh();
  jobEvents.addEventListener("gone", () => refresh().catch(() => {}), { signal: api.signal }); // the old list may stay
  return node;
}

function listsView(api, { audits, heads }, start) {
  const compare = h("a", { class: "button", href: link("compare") }, "Compare two models");
  if (!audits.length && !heads.length) {
    const text = "An audit finds where a classifier fails, and says it in words and pictures. It needs only labels.";
    return [pageHead({ title: "Audits", actions: compare }), empty("No audit yet", text, start)];
  }
  const repaired = (head) => [
    h("a", { href: link("mistakes", { dataset: head.dataset, subject: `model:${head.name}` }) }, head.name),
    head.parent,
    head.method,
    checkpointButton(api, head.name),
  ];
  return [
    pageHead({ title: "Audits", about: "Where a model fails, why, and what repairs it.", actions: [compare, start] }),
    h("section", { class: "grid models" }, audits.map(auditBox)),
    heads.length > 0 &&
      section(
        "Repaired heads",
        "Each is the audited checkpoint with only its last layer changed.",
        table(["Name", "Repaired from", "Remedy", "File"], heads.map(repaired), 3, [1, 2]),
      ),
  ];
}

function auditBox({ name, subject, dataset, confirmed, corrected, sentences }) {
  return h(
    "a",
    { class: "box model audit", href: link("audit", { name }) },
    h(
      "header",
      {},
      h("h3", { class: "clip" }, name),
      confirmed ? badge(count(confirmed, "confirmed finding"), "fails") : badge("nothing confirmed"),
    ),
    h("p", { class: "muted" }, dotted(subject, dataset, corrected && "with a corrected slice")),
    sentences.map((sentence) => h("p", {}, sentence)),
  );
}
