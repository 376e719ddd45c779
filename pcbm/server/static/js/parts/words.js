// What to show where text cannot reach a dataset's vectors.

import { h } from "../lib/dom.js";
import { empty } from "../lib/states.js";
import { more } from "./layout.js";

/** A handler for a failed request with a phrase. `instead` says what the user can do on this page. */
export const withoutWords = (instead) => (error) => {
  if (error.kind !== "BackboneError") throw error;
  const why = more("Why not", h("p", {}, error.message));
  return empty("Words cannot search this dataset", instead, why);
};
