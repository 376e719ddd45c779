// Choosing a concept or a file to search by.

import { h } from "../lib/dom.js";
import { button, field } from "../parts/fields.js";

export function conceptPicker(banks, params, onpick) {
  const option = (bank, concept) =>
    h(
      "option",
      {
        value: JSON.stringify({ bank, concept }),
        selected: bank === params.get("bank") && concept === params.get("concept"),
      },
      concept,
    );
  const groups = banks.map(({ name, concepts }) =>
    h(
      "optgroup",
      { label: name },
      concepts.toSorted().map((concept) => option(name, concept)),
    ),
  );
  const control = h(
    "select",
    { "aria-label": "Concept", onchange: () => onpick(JSON.parse(control.value)) },
    h("option", { value: "{}" }, "None"),
    groups,
  );
  return { node: banks.length > 0 && field("Concept", control), reset: () => (control.selectedIndex = 0) };
}

/** A button, and until `signal` aborts, dropping or pasting anywhere on the page. */
export function filePicker(signal, modality, onpick) {
  function take(files) {
    if (files.length) onpick(files[0]);
    input.value = "";
  }
  const input = h("input", { type: "file", accept: `${modality}/*`, hidden: true, onchange: () => take(input.files) });
  const glow = (on) => document.body.classList.toggle("dropping", on);
  const listeners = {
    dragover(event) {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      glow(true);
    },
    dragleave: () => glow(false),
    drop(event) {
      if (event.dataTransfer.files.length) event.preventDefault();
      glow(false);
      take(event.dataTransfer.files);
    },
    paste: (event) => take(event.clipboardData.files),
  };
  for (const [type, listener] of Object.entries(listeners)) addEventListener(type, listener, { signal });
  const title = "Or drop or paste one anywhere on this page. It is not stored.";
  return [button("Use a file", () => input.click(), { title }), input];
}
