// Builds elements. Strings only ever become text nodes, so no label or name can be read as markup.

/** `props` are attributes, `onEVENT` listeners, and `style` as an object. Empty children are left out. */
export function h(tag, props = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(props)) {
    if (value === null || value === undefined || value === false) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean).flatMap(isolated));
  return node;
}

const LETTERS = "[\\u0590-\\u08ff\\u200f\\u202b\\u202e\\ufb1d-\\ufdff\\ufe70-\\ufefc]+";
const RIGHT_TO_LEFT = new RegExp(`(${LETTERS}(?:[ _\\u200c\\u200d-]+${LETTERS})*)`);

/** A right-to-left name would pull the figures after it to its own side. */
function isolated(child) {
  if (typeof child !== "string") return child;
  const bdi = (textContent) => Object.assign(document.createElement("bdi"), { textContent });
  return child.split(RIGHT_TO_LEFT).map((part, at) => (at % 2 ? bdi(part) : part));
}

export function classes(...names) {
  return names.filter(Boolean).join(" ");
}
