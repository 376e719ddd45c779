// Numbers and names as the pages write them. Null is a figure that the data does not define.

const or =
  (write) =>
  (value, ...more) =>
    value === null || value === undefined ? "–" : write(value, ...more);

export const fixed = or((value, digits = 2) =>
  value
    .toFixed(digits)
    .replace(/^-(?=[0.]*$)/, "")
    .replace("-", "−"),
);
export const signed = or((value, digits = 2) => fixed(value, digits).replace(/^(?=[\d.]*[1-9])/, "+"));
export const percent = or((value, digits = 1) => `${fixed(100 * value, digits)}%`);
export const points = or((value) => signed(100 * value, 1));

export function count(number, one, several = `${one}s`) {
  return `${number.toLocaleString("en")} ${number === 1 ? one : several}`;
}

export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
export const labelList = (labels) => labels.join(", ") || "no label";
export const metricName = (metric) => ({ accuracy: "Accuracy", auroc: "AUROC", map: "Mean average precision" })[metric];
export const classMetricName = ({ task }) => (task === "multilabel" ? "average precision" : "recall");

/** A figure's name, with what says that a hybrid's residual counts in it. */
export const layered = (name, { hybrid }) => (hybrid ? `${name}, with the residual` : name);

/** Users' names may be any text, "constructor" too, so objects keyed by them are read as Maps. */
export const mapOf = (object) => new Map(Object.entries(object));

/** An object's pairs, the largest value first. JSON's own order is lost for keys that look like numbers. */
export const ranked = (object, key = (value) => value) => Object.entries(object).sort((a, b) => key(b[1]) - key(a[1]));
