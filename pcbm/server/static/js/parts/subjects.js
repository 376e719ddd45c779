// The model to look at: a backbone's head, a repaired head or a PCBM. In an address it is "head:ID" or "model:NAME".

const KINDS = { head: "head", repaired: "repaired", pcbm: "PCBM" };

export const subjectKey = ({ head, model }) => (head ? `head:${head}` : model && `model:${model}`);

export async function loadSubjects(api, dataset) {
  const { subjects } = await api.get("/subjects", { dataset: dataset.name });
  const all = subjects.map(({ name, kind, head, model }) => ({
    name,
    kind,
    key: subjectKey({ head, model }),
    request: head ? { head } : { model },
  }));
  return {
    all,
    choices: all.map(({ key, name, kind }) => [key, `${name} (${KINDS[kind]})`]),
    /** The one with that key, or the first where none is given. */
    pick(key) {
      const found = key ? all.find((one) => one.key === key) : all[0];
      if (key && !found) throw new Error(`That model does not fit ${dataset.name}. It may have been removed.`);
      return found;
    },
  };
}

export const splitsOf = (dataset) => [...["test", "val", "train"].filter((split) => dataset.splits[split]), "all"];

/** Choices of a metadata column to score by. A column of many numbers is cut into quarters. */
export async function loadColumns(api, dataset) {
  const { columns } = await api.get("/columns", { dataset: dataset.name, most: 13 });
  return Object.entries(columns).map(([name, counts]) => {
    const values = Object.keys(counts);
    const isScale = values.length > 12 && values.every((value) => Number.isFinite(Number(value)));
    return isScale ? [`${name}:4`, `${name}, in quarters`] : [name, name];
  });
}

/** What a model from outside may have been trained on. The first choice leaves it to the dataset's own splits. */
export const TRAINED_ON = [
  ["", "The train split, if you gave one"],
  ["train,val", "Train and val"],
  ["all", "All of these items"],
  ["none", "None of these items"],
];

export const trainedOn = (choice) => (choice ? [choice] : []);
