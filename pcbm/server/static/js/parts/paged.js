// A long list of names, filtered as the user types and shown a page at a time.

import { h } from "../lib/dom.js";
import { remember } from "../lib/route.js";
import { empty, region } from "../lib/states.js";
import { button } from "./fields.js";

const TYPING_MS = 200;

/** `draw(api, names)` gives the content of one page. The filter is absent where one page holds all. */
export function pagedGrid(owner, all, { noun, each, params, draw }) {
  const part = region(owner);
  const find = `Find a ${noun}`;
  const filter = h("input", { type: "search", placeholder: find, "aria-label": find, value: params.get("find") });
  let typing;

  function show(start) {
    const wanted = filter.value.trim();
    const passing = all.filter((name) => name.toLowerCase().includes(wanted.toLowerCase()));
    const first = start > 0 && start < passing.length ? start : 0;
    const shown = passing.slice(first, first + each);
    const turn = (text, to) => button(text, () => turnTo(to), { disabled: to <= -each || to >= passing.length });
    const pager =
      passing.length > each &&
      h(
        "div",
        { class: "row more" },
        turn("Previous", first - each),
        h("span", { class: "muted" }, `${first + 1} to ${first + shown.length} of ${passing.length}`),
        turn("Next", first + each),
      );
    return part.load("Loading", async (api) =>
      shown.length ? [await draw(api, shown), pager] : empty(`No ${noun} matches “${wanted}”`, "Try fewer letters."),
    );
  }

  async function turnTo(start) {
    remember({ from: start || null });
    await show(start);
    part.node.querySelector("a, button")?.focus();
  }

  filter.addEventListener("input", () => {
    remember({ find: filter.value.trim(), from: null });
    clearTimeout(typing);
    typing = setTimeout(() => show(0), TYPING_MS);
  });
  show(Number(params.get("from")));
  return { node: part.node, filter: all.length > each && filter };
}
