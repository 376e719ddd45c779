"""A model's answer for each stored item, to look through its mistakes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from pcbm.core.brief import brief
from pcbm.subjects.columns import column_values
from pcbm.subjects.scored import scored_items
from pcbm.subjects.subject import Subject

if TYPE_CHECKING:
    from embedstore import StoreLike


@dataclass(frozen=True)
class Outcome:
    """What a model says of one item.

    `probability` is that of the predicted class. In multi-label data it is that of the label that was asked about.
    """

    id: str
    labels: tuple[str, ...]
    predicted: tuple[str, ...]
    probability: float
    wrong: bool


@brief
@dataclass(frozen=True)
class Outcomes:
    """One page of the items that pass, with how many do and how many of those are wrong."""

    total: int
    wrong: int
    items: list[Outcome]


def find_answers(
    store: "StoreLike",
    subject: Subject,
    split: str,
    *,
    label: str | None = None,
    has_label: bool = True,
    predicted: str | None = None,
    where: tuple[str, str] | None = None,
    offset: int = 0,
    limit: int = 60,
) -> Outcomes:
    """The labelled items of a cell of the confusion matrix, or of a slice. The most confident mistakes come first.

    Args:
        store: local or served.
        subject: a head or a stored model.
        split: a split, or "all".
        label, has_label: only the items that have this label, or that lack it. In multi-label data, an item is then
            wrong only if it is wrong about this label.
        predicted: only the items for which the model says this.
        where: a metadata column and one of its values, as `evaluate` gives them.
        offset, limit: the page.
    """
    task, scored = subject.task, scored_items(store, subject, split, vectors=False)
    ids, labels = scored.data.ids, scored.data.labels
    probabilities, decided = task.probabilities(scored.logits), task.decide(scored.logits)
    differs, shown = decided != scored.truth, probabilities.max(axis=1)
    wrong, confidence = differs.any(axis=1), shown
    if label is not None and task.kind == "multilabel":
        wrong, shown = differs[:, task.index(label)], probabilities[:, task.index(label)]
        confidence = np.abs(shown - 0.5)

    passing = np.ones(len(ids), bool)
    if label is not None:
        passing &= scored.data.has_label(label) == has_label
    if predicted is not None:
        passing &= decided[:, task.index(predicted)]
    if where is not None:
        values = column_values(store.items(subject.dataset, ids=ids.tolist()), where[0])
        passing &= np.array([value == where[1] for value in values], bool)
    order = np.lexsort((-confidence, ~wrong))
    rows = order[passing[order]][offset : offset + limit]
    items = [
        Outcome(str(ids[row]), labels[row], said, float(shown[row]), bool(wrong[row]))
        for row, said in zip(rows, task.decode(decided[rows]), strict=True)
    ]
    return Outcomes(int(passing.sum()), int((passing & wrong).sum()), items)
