// One finding: its sentence, its figures, and pictures from both sides of its slice.

import { h } from "../lib/dom.js";
import { count, percent } from "../lib/format.js";
import { act, region } from "../lib/states.js";
import { button } from "../parts/fields.js";
import { badge, figure } from "../parts/layout.js";
import { subjectKey } from "../parts/subjects.js";
import { gallery, tile } from "../parts/tiles.js";

const SHOWN = 6;
const KINDS = {
  fails: "Fails here",
  relies: "A shortcut",
  resembles: "Looks like another class",
  class: "Fails as a whole",
};

/** A corrected slice need not be any worse. */
const kindOf = (finding) =>
  finding.corrected && finding.error_rate <= finding.other_error_rate ? "No worse here" : KINDS[finding.kind];

export const wordList = (text) => [...new Set(text.split(",").map((word) => word.trim()))].filter(Boolean);

/** For links to items, which then show the audited model. */
export const contextOf = (audit) => ({ subject: subjectKey(audit) ?? "table" });

export function standing({ confirmed, corrected }) {
  return confirmed ? badge("confirmed", "fails") : badge(`${corrected ? "corrected, " : ""}not confirmed`, "doubtful");
}

export function findingFigures(finding) {
  const items = (number) => `error rate, on ${finding.estimated ? "about " : ""}${count(number, "item")}`;
  return h(
    "div",
    { class: "figures" },
    figure("In the slice", percent(finding.error_rate), items(finding.items)),
    figure("Otherwise", percent(finding.other_error_rate), items(finding.other_items)),
  );
}

export function findingBox(owner, audit, dataset, finding, actions) {
  const status = region(owner);
  const tiles = new Map();
  const row = (title, ids, caption) => {
    const shown = ids.slice(0, SHOWN);
    for (const id of shown) tiles.set(id, tile(dataset, { id }, { caption: caption?.(id), context }));
    const content = shown.map((id) => tiles.get(id));
    return shown.length > 0 && h("div", {}, h("h3", {}, title), gallery(dataset, content, "six"));
  };
  const context = contextOf(audit);
  const { reverse } = finding;
  const wrong = [...finding.wrong_examples, ...(reverse?.wrong_examples ?? [])];
  const verdict = (id) => (wrong.includes(id) ? h("span", { class: "wrong" }, "wrong") : "right");
  const canLight = dataset.with_media > 0 && !finding.condition && [...finding.fails_with, ...finding.needs].length > 0;
  const lighter = button("Heat maps", () => act(lighter, status, "Drawing heat maps", light), { hidden: !canLight });

  async function light(api) {
    const { word, backbone, jpegs } = await api.job("/audits/heat-maps", {
      audit: audit.audit,
      finding: finding.number,
      k: SHOWN,
    });
    const lit = Object.entries(jpegs).map(([id, jpeg]) =>
      h("img", { src: `data:image/jpeg;base64,${jpeg}`, alt: `Where “${word}” is in ${id}` }),
    );
    return h(
      "div",
      {},
      h("h3", {}, `Where “${word}” is`, h("small", {}, ` · as ${backbone} sees it. Every map has a brightest place.`)),
      h("div", { class: "gallery six lit" }, lit),
    );
  }

  const [inSlice, otherwise] = [
    row("In the slice", finding.examples, verdict),
    row("Outside it, and right", finding.passing),
  ];
  return h(
    "section",
    { class: "box finding", "aria-label": `Finding ${finding.number}` },
    h(
      "div",
      { class: "stack" },
      h("p", { class: "eyebrow" }, `${finding.number} · ${kindOf(finding)}`),
      h("h2", {}, finding.sentence),
      h("p", {}, standing(finding)),
      findingFigures(finding),
      finding.remarks.map((remark) => h("small", {}, remark)),
      reverse && h("p", {}, h("b", {}, `The other way round, ${reverse.sentence}`)),
      h("div", { class: "row" }, lighter, actions),
    ),
    // The maps go under the pictures that they are of.
    h(
      "div",
      { class: "stack" },
      finding.by_absence ? [inSlice, otherwise, status.node] : [inSlice, status.node, otherwise],
      reverse && row("The other way round", reverse.examples, verdict),
    ),
  );
}
