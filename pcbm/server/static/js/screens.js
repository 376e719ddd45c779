// The pages of the Audit, Mistakes and Map tabs, each with its tab.

import { auditPage } from "./audit/audit.js";
import { comparePage } from "./audit/compare.js";
import { auditsPage } from "./audit/list.js";
import { repairPage } from "./audit/repair.js";
import { slicePage } from "./audit/slice.js";
import { collectPage } from "./collect/collect.js";
import { mapPage } from "./map/map.js";
import { labelsPage } from "./mistakes/labels.js";
import { mistakesPage } from "./mistakes/mistakes.js";

export const SCREENS = [
  ["audits", [auditsPage, "audits"]],
  ["audit", [auditPage, "audits"]],
  ["slice", [slicePage, "audits"]],
  ["repair", [repairPage, "audits"]],
  ["collect", [collectPage, "audits"]],
  ["compare", [comparePage, "audits"]],
  ["mistakes", [mistakesPage, "mistakes"]],
  ["labels", [labelsPage, "mistakes"]],
  ["map", [mapPage, "map"]],
];
