// Downloading a repaired checkpoint. A plain link would save an error as if it were the file.

import { h } from "../lib/dom.js";
import { toQuery } from "../lib/route.js";
import { act, region } from "../lib/states.js";
import { button } from "../parts/fields.js";

export function checkpointButton(owner, model, props) {
  const status = region(owner);
  const control = button("Download checkpoint", () => act(control, status, "Writing the checkpoint", download), props);

  async function download({ signal }) {
    const response = await fetch(`/v1/repairs/checkpoint${toQuery({ model })}`, { signal });
    if (!response.ok) throw new Error((await response.json()).error);
    const href = URL.createObjectURL(await response.blob());
    const [, suffix] = response.headers.get("content-disposition").match(/\.(\w+)"?$/);
    h("a", { href, download: `${model}.${suffix}` }).click();
    URL.revokeObjectURL(href);
  }

  return h("div", { class: "download" }, control, status.node);
}
