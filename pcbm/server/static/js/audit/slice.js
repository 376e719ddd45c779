// Correcting a finding's slice: other words, marks on its items, and a corrected copy of the audit.

import { Marks } from "../concept/marks.js";
import { fill, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { go, link, remember } from "../lib/route.js";
import { act, empty, LOADS_A_MODEL, region } from "../lib/states.js";
import { button, field, form, saveButton } from "../parts/fields.js";
import { pageHead } from "../parts/layout.js";
import { backToAudit } from "./audit.js";
import { findingFigures, standing, wordList } from "./finding.js";

export async function slicePage({ api, catalog, params }) {
  const audit = await api.get("/audit", { audit: params.get("audit") ?? "" });
  const old = audit.findings[Number(params.get("finding")) - 1];
  if (!old) throw new Error(`The audit “${audit.audit}” has no such finding.`);
  const dataset = catalog.dataset(audit.dataset);
  const [preview, saving] = [region(api, { class: "results stack" }), region(api)];
  const marks = new Marks(dataset, params, update);
  const given = { fails_with: old.condition ? [] : old.fails_with, needs: old.needs };
  const [shows, lacks] = Object.entries(given).map(([name, words]) =>
    h("input", { name, value: params.has("reworded") ? params.get(name) : words.join(", "), oninput: update }),
  );
  const name = h("input", { maxlength: 200, placeholder: "automatic" });
  const [tally, save] = [h("p", { role: "status" }), saveButton("Save corrected audit", catalog)];

  const isReworded = () => [shows, lacks].some((input) => `${wordList(input.value)}` !== `${given[input.name]}`);

  function request() {
    const words = isReworded() && { fails_with: wordList(shows.value), needs: wordList(lacks.value) };
    if (words && !words.fails_with.length && !words.needs.length) throw new Error("Give the slice at least one word.");
    return { audit: audit.audit, finding: old.number, inside: marks.yes, outside: marks.no, ...words };
  }

  function update() {
    remember({ reworded: isReworded() && "yes", fails_with: shows.value, needs: lacks.value });
    fill(tally, `${marks.yes.length} marked in the slice, ${marks.no.length} outside it`);
    save.disabled = !catalog.writable || !(isReworded() || marks.size);
  }

  async function draw(api) {
    if ((old.condition || old.kind === "class") && !isReworded())
      return empty("This slice is a rule", `It holds the items ${old.where}. Give it words to draw it again.`);
    const changed = isReworded() || marks.size > 0;
    const { finding, inside, outside } = await api.job("/audits/correct", { ...request(), dry_run: true });
    const { items } = await api.post("/items/lookup", { dataset: dataset.name, ids: [...inside, ...outside] });
    const tiles = marks.gallery(items);
    tiles.classList.add("six");
    const heading = (text) => h("h3", { class: "across" }, text);
    tiles.children[inside.length].before(heading("Outside it, the nearest first"));
    tiles.prepend(heading("In the slice, the least certain first"));
    return [
      h("div", { class: "row summary" }, h("h2", {}, finding.sentence), changed && standing(finding)),
      findingFigures(finding),
      h(
        "small",
        {},
        drawnBy(),
        `Counted on all ${count(finding.items + finding.other_items, "audited item")} of the class.`,
      ),
      tiles,
    ];
  }

  function drawnBy() {
    const [shown, lacked] = [shows, lacks].map((input) => wordList(input.value).join(", "));
    const sides = [shown && `show ${shown}`, lacked && `lack ${lacked}`].filter(Boolean);
    return isReworded() && `The slice has the items that ${sides.join(" and ")}. `;
  }

  const show = () => preview.load("Drawing the slice", draw, { slow: isReworded() && LOADS_A_MODEL });

  function store() {
    const address = (found) => link("audit", { name: found.audit });
    act(save, saving, "Saving", async (api) => {
      const body = { ...request(), name: name.value.trim() };
      go(address(await api.job("/audits/correct", body, { saves: true, address })));
    });
  }

  update();
  show();
  return [
    pageHead({
      eyebrow: backToAudit(audit.audit),
      title: `Correct the slice of finding ${old.number}`,
      about: `${old.sentence}. Mark Yes the items that belong in the slice, and No those that do not.`,
    }),
    h(
      "div",
      { class: "columns" },
      h(
        "div",
        {},
        form(
          { class: "row halves" },
          show,
          field("Its items show", shows),
          field("Its items lack", lacks),
          h("button", { class: "fixed" }, "Use these words"),
        ),
        preview.node,
      ),
      h(
        "aside",
        { class: "box stack sticky" },
        h("h3", {}, "Your correction"),
        tally,
        marks.node,
        button("Refit", show),
        form(
          { class: "stack ruled" },
          store,
          field("Name", name),
          save,
          h("small", {}, "It is saved as a copy. The slice is no longer confirmed, as you have seen these mistakes."),
        ),
        saving.node,
      ),
    ),
  ];
}
