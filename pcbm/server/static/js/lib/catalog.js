// What the store holds. It is read again for every page, so that work done on the command line shows up.

export async function loadCatalog(api) {
  const [server, info, { models }] = await Promise.all([api.get("/server"), api.get("/info"), api.get("/models")]);
  const datasets = info.datasets.toSorted((a, b) => (a.role === "examples") - (b.role === "examples"));
  // Two spaces of one name are listed as NAME@FINGERPRINT.
  const shares = (dataset, bank) => dataset.backbones.some((name) => `${name}@`.startsWith(`${bank.backbone}@`));
  return {
    writable: server.writable,
    limits: server.limits,
    datasets,
    banks: info.banks,
    models,
    dataset: (name) => pick("dataset", datasets, name),
    bank: (name) => pick("bank", info.banks, name),
    model: (name) => pick("model", models, name),
    datasetsOf: (bank) => datasets.filter((dataset) => shares(dataset, bank)),
    banksOf: (dataset) => info.banks.filter((bank) => shares(dataset, bank)),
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

export const names = (things) => things.map((thing) => thing.name);
