// Downloading a repaired checkpoint.

import { toQuery } from "../lib/route.js";
import { downloadButton } from "../parts/download.js";

export function checkpointButton(owner, model, props) {
  const request = (api) => api.file(`/repairs/checkpoint${toQuery({ model })}`);
  const nameOf = ({ headers }) => `${model}.${headers.get("content-disposition").match(/\.(\w+)"?$/)[1]}`;
  return downloadButton(owner, "Download checkpoint", "Writing the checkpoint", request, nameOf, props);
}
