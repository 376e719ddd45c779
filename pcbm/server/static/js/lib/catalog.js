// What the store holds. It is read again for every page, so that work done on the command line shows up.

export async function loadCatalog(api) {
  const [server, info, { models }] = await Promise.all([api.get("/server"), api.get("/info"), api.get("/models")]);
  const datasets = info.datasets
    .map((one) => ({ ...one, writable: server.writable }))
    .sort((a, b) => (a.role === "examples") - (b.role === "examples") || isLabelled(b) - isLabelled(a));
  const built = info.banks.length ? (await api.get("/banks")).banks : [];
  const banks = info.banks.map((bank) => ({ ...built.find((one) => one.name === bank.name), ...bank }));
  const madeFrom = (dataset, bank) => dataset.name === bank.origin?.dataset;
  // Two spaces of one name are listed as NAME@FINGERPRINT.
  const backboneOf = (bank, dataset) => dataset.backbones.find((name) => `${name}@`.startsWith(`${bank.backbone}@`));
  return {
    writable: server.writable,
    limits: server.limits,
    datasets,
    banks,
    models,
    audits: info.audits,
    dataset: (name) => pick("dataset", datasets, name),
    // What a page that scores can offer beside its own dataset. A pool has no labels to score by.
    scorable: (own) => datasets.filter((one) => one === own || isLabelled(one)),
    bank: (name) => pick("bank", banks, name),
    model: (name) => pick("model", models, name),
    datasetsOf: (bank) =>
      datasets.filter((dataset) => backboneOf(bank, dataset)).sort((a, b) => madeFrom(b, bank) - madeFrom(a, bank)),
    banksOf: (dataset) => banks.filter((bank) => backboneOf(bank, dataset)),
    backboneOf,
  };
}

/** The one of that name, or the first where none is named. */
function pick(kind, choices, name) {
  const found = name ? choices.find((one) => one.name === name) : choices[0];
  if (!found)
    throw new Error(
      name ? `The store has no ${kind} “${name}”. It may have been removed.` : `The store has no ${kind}.`,
    );
  return found;
}

export const isLabelled = (dataset) => Object.keys(dataset.labels).length > 0;
export const names = (things) => things.map((thing) => thing.name);
