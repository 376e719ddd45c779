// Form controls, each with its label.

import { h } from "../lib/dom.js";

export const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

/** Choices are values, or pairs of a value and its text. */
export function select(label, choices, value, onchange) {
  const options = choices.map((choice) => {
    const [key, text] = Array.isArray(choice) ? choice : [choice, choice];
    return h("option", { value: key, selected: key === value }, text);
  });
  const id = `choose-${label.toLowerCase().replaceAll(" ", "-")}`;
  return field(
    label,
    h("select", { id, "aria-label": label, onchange: (event) => onchange(event.target.value) }, options),
  );
}

/** As `select`, but absent where there is nothing to choose. */
export function chooser(label, choices, value, onchange) {
  return choices.length > 1 && select(label, choices, value, onchange);
}

export function checkbox(label, props, kind = "check") {
  return h("label", { class: kind }, h("input", { type: "checkbox", ...props }), h("span", {}, label));
}

export function form(props, onsubmit, ...children) {
  return h("form", { ...props, onsubmit: (event) => (event.preventDefault(), onsubmit(event)) }, children);
}

export const button = (text, onclick, props = {}) => h("button", { type: "button", onclick, ...props }, text);

/** The button that submits a form which writes to the store. */
export function saveButton(text, catalog) {
  return h(
    "button",
    { class: "primary", disabled: !catalog.writable, title: !catalog.writable && "The server is read-only." },
    text,
  );
}

/** `stem`, or the first numbered name after it that is not taken. */
export function freshName(stem, taken) {
  let name = stem.slice(0, 190);
  for (let number = 2; taken.includes(name); number++) name = `${stem.slice(0, 190)}-${number}`;
  return name;
}
