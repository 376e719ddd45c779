// The drawer with the items behind a count. It is in the address, so Back closes it and a link reopens it.

import { fill, h } from "../lib/dom.js";
import { count, labelList, percent } from "../lib/format.js";
import { currentRoute, remember } from "../lib/route.js";
import { act, loaded, region } from "../lib/states.js";
import { openDialog } from "../parts/dialog.js";
import { button } from "../parts/fields.js";
import { gallery, tile } from "../parts/tiles.js";

/** A function of a title and filters that opens the drawer. `context` goes into the links to items. */
export function answersOpener(owner, dataset, scope, context) {
  function open(title, filters) {
    openDialog(owner, { title, kind: "drawer", keys: ["title", "items"] }, (api) =>
      loaded(api, "Finding items", (api) => answers(api, dataset, { ...scope, ...filters }, context), {
        class: "body",
      }),
    );
  }
  const { params } = currentRoute();
  if (params.has("items")) open(params.get("title"), JSON.parse(params.get("items")));
  return (title, filters) => {
    remember({ title, items: JSON.stringify(filters) });
    open(title, filters);
  };
}

async function answers(api, dataset, request, context) {
  const [tiles, status] = [gallery(dataset, []), region(api)];
  const further = button("Show more", () => act(further, status, "Finding items", extend));
  const summary = h("p", { class: "muted" });
  const caption = ({ predicted, probability, wrong }) => [
    h("span", { class: wrong ? "clip wrong" : "clip" }, labelList(predicted)),
    h("span", { class: "number" }, percent(probability, 0)),
  ];

  async function extend(api) {
    const { total, wrong, items } = await api.job("/mistakes/items", { ...request, offset: tiles.children.length });
    tiles.append(...items.map((item) => tile(dataset, item, { caption: caption(item), context })));
    further.hidden = tiles.children.length >= total;
    fill(
      summary,
      `${count(total, "item")}, ${wrong.toLocaleString("en")} wrong. `,
      "Each has its prediction and the model's probability. The most confident mistakes come first.",
    );
  }

  await extend(api);
  return h("div", { class: "stack" }, summary, tiles, status.node, h("div", { class: "more" }, further));
}
