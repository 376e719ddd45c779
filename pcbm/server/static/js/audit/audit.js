// Audit: the findings, the worst first, and what else it saw.

import { h } from "../lib/dom.js";
import { count, dotted, percent } from "../lib/format.js";
import { link } from "../lib/route.js";
import { empty } from "../lib/states.js";
import { facts, figure, more, pageHead, section } from "../parts/layout.js";
import { subjectKey } from "../parts/subjects.js";
import { findingBox } from "./finding.js";
import { mistakesSection } from "./mistakes.js";

const OPEN = 6; // findings. The others fold away

export const backToAudit = (name) => ["Audit ", h("a", { href: link("audit", { name }) }, name)];

export async function auditPage({ api, catalog, params }) {
  const name = params.get("name") ?? "";
  const audit = await api.get("/audit", { audit: name });
  const dataset = catalog.dataset(audit.dataset);
  const subject = subjectKey(audit); // a table of predictions has none
  const action = (text, page, more, kind = "") =>
    h("a", { class: `button ${kind}`, href: link(page, { audit: name, ...more }) }, text);
  const box = (finding) =>
    findingBox(api, audit, dataset, finding, [
      subject && action("Correct the slice", "slice", { finding: finding.number }),
      action("Collect more like these", "collect", { finding: finding.number }),
    ]);
  const stands = (finding) => finding.confirmed || finding.corrected;
  const [main, leads] = [audit.findings.filter(stands), audit.findings.filter((finding) => !stands(finding))];
  const likely = audit.label_issues.filter((issue) => issue.doubt >= 0.5).length;
  const queue = (text) => h("a", { href: link("labels", { audit: name }) }, text);

  return [
    pageHead({
      eyebrow: backToAudit(name),
      title: audit.headline,
      about: dotted(`${count(audit.items, "item")} of ${audit.splits.join(" and ")}`, "Findings come worst first"),
      actions: [
        subject &&
          h("a", { class: "button", href: link("mistakes", { dataset: dataset.name, subject }) }, "See its mistakes"),
        action("Collect more data", "collect"),
        audit.repairable && action("Preview a repair", "repair", {}, "primary"),
      ],
    }),
    h(
      "section",
      { class: "figures" },
      Object.entries(audit.scores).map(([split, { items, accuracy, seen }]) =>
        figure(
          `Accuracy on ${split}`,
          percent(accuracy),
          dotted(count(items, "item"), seen > 0 && `it was trained on ${seen < items ? seen : "them"}`),
        ),
      ),
      figure("Likely wrong labels", String(likely), queue("Review the labels")),
      figure("Duplicates across splits", String(audit.duplicates.length), queue("Review the pairs")),
    ),
    main.slice(0, OPEN).map(box),
    !main.length && h("section", {}, empty("Nothing was confirmed", "No slice held up on items that did not find it.")),
    folded(count(main.length - OPEN, "more finding"), main.slice(OPEN), box),
    folded(`${count(leads.length, "lead")} that could be chance`, leads, box),
    audit.gaps.length > 0 && section("Too few counterexamples to tell", null, sentences(audit.gaps.map(sentenceOf))),
    audit.mistakes && mistakesSection(audit, dataset),
    section("How it was done", null, [
      sentences(audit.notes),
      facts([
        audit.describer && ["Words", `${audit.describer}, on ${count(audit.described, "item")}`],
        ["Confirmation", `On items that had no part in finding the slice, allowing for ${count(audit.tests, "test")}`],
      ]),
    ]),
  ];
}

const sentenceOf = (gap) => gap.sentence;

export const sentences = (texts) =>
  h(
    "div",
    { class: "stack sentences" },
    texts.map((text) => h("p", {}, text)),
  );

/** Drawn when first opened, so that no picture is fetched before. */
function folded(summary, findings, box) {
  if (!findings.length) return null;
  const fold = more(summary);
  fold.addEventListener("toggle", () => fold.append(...findings.map(box)), { once: true });
  return h("section", {}, fold);
}
