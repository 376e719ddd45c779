// One item at full size: its picture, or its spectrogram with a player.

import { fill, h } from "../lib/dom.js";
import { empty } from "../lib/states.js";
import { mediaAddress } from "./player.js";

/** `picture` is its thumbnail. */
export function mediaView(dataset, id, picture) {
  if (!picture) return empty("Only a vector", "Ingest this item's file to see it here.");
  const caption = h("small");
  const gone = (text) => () => fill(caption, `Its file has gone, or this browser cannot ${text}`);
  const image = h("img", { src: picture, alt: id });
  const src = mediaAddress(dataset, id);
  const isClip = dataset.modality === "audio";
  // The thumbnail shows at once, and stays if the file itself cannot.
  if (!isClip) h("img", { src, onload: () => (image.src = src), onerror: gone("show it. This is its thumbnail.") });
  const player = isClip && h("audio", { src, controls: true, "aria-label": id, onerror: gone("play it.") });
  return h("div", { class: `media ${dataset.modality}` }, image, player, caption);
}
