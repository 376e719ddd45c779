// A long list of names, filtered as the user types and shown a page at a time.

import { h } from "../lib/dom.js";
import { remember } from "../lib/route.js";
import { empty, region } from "../lib/states.js";
import { button } from "./fields.js";

const TYPING_MS = 200;

/**
 * `draw(api, shown)` gives the content of one page. The filter is absent where one page holds all.
 * `find(api, text, first, each)` gives a page as `{ shown, total }`, where the server does the searching.
 */
export function pagedGrid(owner, all, { noun, each, params, draw, find }) {
  const part = region(owner);
  const label = `Find a ${noun}`;
  const filter = h("input", { type: "search", placeholder: label, "aria-label": label, value: params.get("find") });
  let typing;

  function findHere(api, text, first) {
    const passing = all.filter((name) => name.toLowerCase().includes(text.toLowerCase()));
    return { shown: passing.slice(first, first + each), total: passing.length };
  }

  async function page(api, first) {
    const wanted = filter.value.trim();
    const { shown, total } = await (find || findHere)(api, wanted, first, each);
    if (!total) return empty(`No ${noun} matches “${wanted}”`, "Try fewer letters.");
    if (!shown.length) return page(api, 0);
    const turn = (text, to) => button(text, () => turnTo(to), { disabled: to <= -each || to >= total });
    const pager = h(
      "div",
      { class: "row more" },
      turn("Previous", first - each),
      h("span", { class: "muted" }, `${first + 1} to ${first + shown.length} of ${total}`),
      turn("Next", first + each),
    );
    return [await draw(api, shown), total > each && pager];
  }

  const show = (start) => part.load("Loading", (api) => page(api, start > 0 ? start : 0));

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
  return { node: part.node, filter: (all.length > each || find || params.has("find")) && filter };
}
