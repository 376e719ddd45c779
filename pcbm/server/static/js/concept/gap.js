// The gap of some banks' concepts, beside that of random directions.

import { h } from "../lib/dom.js";
import { count, fixed } from "../lib/format.js";
import { section, table } from "../parts/layout.js";

export const GAP =
  "A concept's gap is its mean score on the items that show it, less its mean score on those that do not.";

export async function gapView(api, banks, dataset) {
  const found = await api.job("/gap", { banks, dataset: dataset.name });
  const [measured, left] = [found.banks.filter((bank) => bank.measured), found.unmatched.length + found.skipped.length];
  if (!measured.length) api.warnings.clear(); // the server's remedy is a table of names, which has no page
  const spread = ({ mean, deviation }) => [fixed(mean), h("small", {}, ` ± ${fixed(deviation)}`)];
  const row = (name, size, bank) => [name, size, spread(bank.gap), spread(bank.standardized_gap), spread(bank.auroc)];
  const rows = measured.map((bank) => row(bank.bank, `${bank.measured} of ${count(bank.concepts, "concept")}`, bank));
  if (found.control) rows.push(row("Random directions", "", found.control));
  const remedy = dataset.with_media ? " Press Verify on one to check it by marking a dozen items." : "";
  return section("The gap", GAP, [
    measured.length > 0 && table(["Bank", "Measured", "Mean gap", "In standard deviations", "AUROC"], rows),
    left > 0 &&
      h(
        "p",
        { class: "verdict" },
        `The labels of ${dataset.name} do not say which items show ${count(left, "concept")}, so there is no gap to ` +
          `measure there.${remedy}`,
      ),
  ]);
}
