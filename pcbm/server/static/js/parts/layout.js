// Headings, figures and tables.

import { classes, h } from "../lib/dom.js";

export function pageHead({ eyebrow, title, about, actions }) {
  return h(
    "header",
    { class: "page-head" },
    h(
      "div",
      {},
      eyebrow && h("p", { class: "eyebrow" }, eyebrow),
      h("h1", { tabindex: -1 }, title),
      about && h("p", { class: "muted" }, about),
    ),
    actions && h("div", { class: "row" }, actions),
  );
}

export function section(title, about, content, actions) {
  return h(
    "section",
    { "aria-label": title },
    h(
      "header",
      { class: "section-head" },
      h("div", {}, h("h2", {}, title), about && h("p", { class: "muted" }, about)),
      actions,
    ),
    content,
  );
}

export function figure(name, value, detail, { tone, chart } = {}) {
  return h(
    "div",
    { class: classes("figure", tone) },
    h("span", {}, name),
    h("b", {}, value),
    chart,
    h("small", {}, detail),
  );
}

export const badge = (text, tone) => h("span", { class: classes("badge", tone) }, text);

/**
 * Each row's first cell is its heading. Columns from `numbersFrom` on are aligned as numbers, and a phone has no room
 * for those at the places in `minor`.
 */
export function table(columns, rows, numbersFrom = 1, minor = []) {
  const align = (at) => classes(at >= numbersFrom && "number", minor.includes(at) && "minor");
  const cell = (content, at) => h(at ? "td" : "th", { class: align(at), scope: !at && "row" }, content);
  return h(
    "div",
    { class: "scroll" },
    h(
      "table",
      {},
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          columns.map((name, at) => h("th", { class: align(at), scope: "col" }, name)),
        ),
      ),
      h(
        "tbody",
        {},
        rows.map((row) => h("tr", {}, row.map(cell))),
      ),
    ),
  );
}

/** Pairs of a name and a value. Pairs that are false are left out. */
export function facts(pairs) {
  return h(
    "dl",
    {},
    pairs.filter(Boolean).map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

export const more = (summary, content) => h("details", {}, h("summary", {}, summary), content);
