// Items as tiles: a picture, a playable spectrogram, or the id of an item that is only a vector.

import { classes, fill, h } from "../lib/dom.js";
import { dotted, fixed, labelList } from "../lib/format.js";
import { link } from "../lib/route.js";
import { playButton } from "./player.js";
import { makeSelectable } from "./relabelling.js";
import { thumbnail } from "./thumbnails.js";

/** `context` goes into the link to the item's page. A `plain` tile has no link, and does not give away its id. */
export function tile(dataset, item, { caption, context, skipTab, plain } = {}) {
  const title = dotted(item.id, item.labels?.join(", "));
  const href = link("item", { dataset: dataset.name, id: item.id, ...context });
  const anchor = h("a", plain ? { tabindex: 0 } : { href, title, "aria-label": title, tabindex: skipTab && -1 });
  const frame = h("div", { class: "frame" }, anchor);
  thumbnail(dataset, item.id).then((src) => {
    fill(anchor, src ? h("img", { src, alt: "" }) : h("span", { class: "bare" }, item.id));
    if (src && dataset.modality === "audio") frame.append(playButton(dataset, item.id));
  });
  const node = h("figure", { class: "tile" }, frame, caption && h("figcaption", {}, caption));
  if (dataset.writable && !plain) makeSelectable(node, dataset, item.id);
  return node;
}

export function hitCaption(hit) {
  return [
    h("span", { class: "clip" }, labelList(hit.labels)),
    hit.score !== undefined && h("span", { class: "number" }, fixed(hit.score)),
  ];
}

export function hitGallery(dataset, hits, size) {
  return gallery(
    dataset,
    hits.map((hit) => tile(dataset, hit, { caption: hitCaption(hit) })),
    size,
  );
}

/** `size` is "six", "strip" or "tiny". Arrow keys move between the tiles. */
export function gallery(dataset, tiles, size) {
  return h(
    "div",
    { class: classes("gallery", size, dataset.modality, !dataset.with_media && "vectors"), onkeydown: step },
    tiles,
  );
}

function step(event) {
  const tiles = [...event.currentTarget.children];
  const columns = tiles.filter((one) => one.offsetTop === tiles[0].offsetTop).length;
  const move = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  const next = move && !event.altKey && !event.metaKey && tiles[tiles.indexOf(event.target.closest(".tile")) + move];
  if (!next) return;
  event.preventDefault();
  next.querySelector("a").focus();
}
