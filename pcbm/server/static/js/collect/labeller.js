// Labelling a list from the keyboard: the whole list as tiles, and the present item large beside it.

import { fill, h } from "../lib/dom.js";
import { dotted, labelList } from "../lib/format.js";
import { button, form } from "../parts/fields.js";
import { mediaView } from "../parts/media.js";
import { thumbnail } from "../parts/thumbnails.js";
import { gallery, tile } from "../parts/tiles.js";

const KEYED = 9; // classes, which get the digits

// Where the panel is above the list, following the present tile would scroll the panel away.
const isStacked = () => matchMedia("(max-width: 900px)").matches;
const suggestionOf = (item) => item.suggested.split("|").filter(Boolean);

export function labeller(pool, { items, classes, multilabel }, drafts, signal) {
  const [picture, about, choices] = [h("div", { class: "present" }), h("small"), h("div", { class: "label-choices" })];
  const captions = items.map(() => h("span", { class: "clip" }));
  const tiles = items.map((item, at) => {
    const caption = [
      captions[at],
      item.finding && h("span", { class: "number", title: "Its finding" }, `#${item.finding}`),
    ];
    const node = tile(pool, item, { caption, plain: true });
    node.querySelector("a").ariaLabel = item.id;
    node.addEventListener("focusin", () => show(at));
    return node;
  });
  const typed = h("input", { list: "classes", placeholder: "Type a class (T)", "aria-label": "Class" });
  let present;

  const moveTo = (at) =>
    tiles[Math.max(0, Math.min(at, tiles.length - 1))].querySelector("a").focus({ preventScroll: isStacked() });
  const own = () => drafts.read().get(items[present].id);
  const write = (labels) => drafts.write([items[present].id], labels);

  function accept() {
    write(own() ?? suggestionOf(items[present]));
    moveTo(present + 1);
  }

  /** Several labels are switched one by one, from the suggested ones. */
  function give(label) {
    const before = own() ?? suggestionOf(items[present]);
    const others = before.filter((one) => one !== label);
    write(multilabel ? (others.length < before.length ? others : [...before, label]) : [label]);
    moveTo(multilabel ? present : present + 1);
  }

  function giveTyped() {
    const matches = classes.filter((one) => one.toLowerCase().startsWith(typed.value.trim().toLowerCase()));
    const label = classes.find((one) => one === typed.value.trim()) ?? (matches.length === 1 && matches[0]);
    if (!label) return (typed.setCustomValidity("Choose one of the model's classes."), typed.reportValidity());
    typed.value = "";
    give(label);
  }

  function show(at) {
    if (present === at) return;
    const { id, suggested, predicted } = items[(present = at)];
    thumbnail(pool, id).then((src) => present === at && fill(picture, mediaView(pool, id, src)));
    fill(
      about,
      dotted(`${at + 1} of ${items.length}`, id, predicted && predicted !== suggested && `the model says ${predicted}`),
    );
    paint();
  }

  function paint() {
    const given = drafts.read();
    items.forEach((item, at) => {
      const labels = given.get(item.id);
      Object.assign(tiles[at], { ariaCurrent: at === present ? "true" : null }).dataset.mark = labels ? "yes" : "";
      fill(captions[at], labels ? h("b", {}, labelList(labels)) : `${labelList(suggestionOf(item))}?`);
    });
    const keyed = (text, key, onclick, props) =>
      button([h("span", { class: "clip" }, text), h("kbd", {}, key)], onclick, props);
    const [labels, suggestion] = [given.get(items[present].id), suggestionOf(items[present])];
    fill(
      choices,
      keyed(labelList(labels ?? suggestion), "Enter", accept, { class: "primary across" }),
      classes
        .slice(0, KEYED)
        .map((label, at) =>
          keyed(label, `${at + 1}`, () => give(label), { "aria-pressed": `${Boolean(labels?.includes(label))}` }),
        ),
      keyed("Skip", "S", skip),
    );
  }

  function skip() {
    write(null);
    moveTo(present + 1);
  }

  function onkeydown(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || !event.target.closest(".tile")) return;
    const label = /^[1-9]$/.test(event.key) && classes[event.key - 1];
    const action = label ? () => give(label) : { Enter: accept, s: skip, t: () => typed.focus() }[event.key];
    if (action) (event.preventDefault(), action());
  }

  typed.addEventListener("input", () => typed.setCustomValidity(""));
  drafts.addEventListener("change", paint, { signal });
  const done = drafts.read();
  show(
    Math.max(
      0,
      items.findIndex((item) => !done.has(item.id)),
    ),
  );
  const list = h(
    "datalist",
    { id: "classes" },
    classes.map((value) => h("option", { value })),
  );
  return {
    tiles: h("div", { onkeydown }, gallery(pool, tiles)),
    panel: [picture, about, choices, form({ class: "stack" }, giveTyped, typed, list)],
    focus: () => moveTo(present),
  };
}
