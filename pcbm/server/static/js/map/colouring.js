// The controls that choose what the map's colours show.

import { fill, h } from "../lib/dom.js";
import { remember } from "../lib/route.js";
import { LOADS_A_MODEL, region } from "../lib/states.js";
import { chooser, field, form, select } from "../parts/fields.js";
import { loadSubjects } from "../parts/subjects.js";
import { withoutWords } from "../parts/words.js";
import { byCategory, byValue } from "./colours.js";

/** `onpaint` gets each new colouring with the model that it judges, and `onselect` the rows of an entry of its legend. */
export async function colouring(owner, { catalog, dataset, scope, params, size }, { onpaint, onselect }) {
  const [subjects, { columns }] = await Promise.all([
    loadSubjects(owner, dataset),
    owner.get("/columns", { dataset: dataset.name, most: 1 }),
  ]);
  const banks = catalog.banksOf(dataset).filter((bank) => `${scope.backbone}@`.startsWith(`${bank.backbone}@`));
  const state = { colour: "label", column: Object.keys(columns)[0] ?? "split", ...Object.fromEntries(params) };
  const [legend, detail] = [region(owner, { class: "map-legend" }), h("div", { class: "row" })];
  const set = (name) => (value) => {
    state[name] = value;
    remember({ [name]: value });
    if (name === "colour") offer();
    show();
  };

  function offer() {
    const words = h("input", { type: "search", value: state.concept, placeholder: "such as water" });
    words.addEventListener("input", () => (state.concept = words.value.trim()));
    const controls = {
      mistake: () => select("Model", subjects.choices, state.subject, set("subject")),
      column: () => select("Column", [...new Set([...Object.keys(columns), "split"])], state.column, set("column")),
      concept: () => [
        chooser("From", [["", "any words"], ...banks.map((bank) => bank.name)], state.bank, set("bank")),
        form({ class: "row" }, () => set("concept")(state.concept), field("Concept", words), h("button", {}, "Colour")),
      ],
    };
    fill(detail, controls[state.colour]?.());
  }

  async function draw(api) {
    const { colour, column, concept, bank, subject } = state;
    if (colour === "concept" && !concept) return h("small", {}, "Type a concept to colour the items by its score.");
    const asked =
      colour === "mistake"
        ? subjects.pick(subject).request
        : { column: { column }, concept: { concept, bank } }[colour];
    const found = await api.job("/map/colours", { ...scope, by: colour, ...asked });
    if ((found.codes ?? found.values).length !== size) throw new Error("The dataset has changed. Reload the page.");
    const painted = found.codes
      ? byCategory(found, onselect, { verdicts: colour === "mistake" })
      : byValue(found, colour === "concept" ? `Score of “${concept}”` : column);
    onpaint(painted, colour === "mistake" ? subjects.pick(subject).key : null);
    return painted.legend;
  }

  const show = () =>
    legend.load("Colouring", (api) => draw(api).catch(withoutWords("Choose a concept of a bank.")), {
      slow: state.colour === "concept" && LOADS_A_MODEL,
    });
  const ways = [
    ["label", "Label"],
    subjects.all.length && ["mistake", "Mistake"],
    ["column", "Metadata"],
    ["concept", "Concept"],
  ];
  offer();
  show();
  return {
    controls: [select("Colour by", ways.filter(Boolean), state.colour, set("colour")), detail],
    legend: legend.node,
  };
}
