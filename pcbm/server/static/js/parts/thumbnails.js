// Thumbnails are fetched in batches: a request for each would keep the page's other requests waiting.

import { Api } from "../lib/api.js";

const BATCH = 100;
const api = new Api(new AbortController().signal);
const waiting = new Map(); // by dataset, then id: the functions to call with the picture

/** The address of an item's thumbnail, or null if it has none. */
export function thumbnail(dataset, id) {
  if (!dataset.with_media) return Promise.resolve(null);
  if (!waiting.size) setTimeout(flush);
  if (!waiting.has(dataset.name)) waiting.set(dataset.name, new Map());
  const wanted = waiting.get(dataset.name);
  return new Promise((resolve) => wanted.set(id, [...(wanted.get(id) ?? []), resolve]));
}

function flush() {
  for (const [dataset, wanted] of waiting) {
    const all = [...wanted.keys()];
    for (let start = 0; start < all.length; start += BATCH) deliver(dataset, all.slice(start, start + BATCH), wanted);
  }
  waiting.clear();
}

async function deliver(dataset, ids, wanted) {
  const { thumbnails } = await api.post("/thumbnails", { dataset, ids }).catch(() => ({ thumbnails: [] }));
  ids.forEach((id, at) => {
    for (const resolve of wanted.get(id)) resolve(thumbnails[at] ? `data:image/jpeg;base64,${thumbnails[at]}` : null);
  });
}
