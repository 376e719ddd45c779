"""Changing some items' labels, and taking such a change back."""

import time

from embedstore.core.queries import NewLabels, label_lists
from embedstore.core.results import LabelChange, Relabelling
from embedstore.errors import ConflictError, NotFoundError, listing
from embedstore.feedback import warn
from embedstore.storage.corrections import Corrections, with_labels
from embedstore.storage.tables import Tables


def relabel(tables: Tables, dataset: str, labels: NewLabels) -> Relabelling:
    wanted = label_lists(labels)
    with tables.database.writing():
        record, items = tables.dataset(dataset)
        present = items.labels(items.find(list(wanted)))
        pairs = zip(wanted.items(), present, strict=True)
        changes = [LabelChange(id, before, after) for (id, after), before in pairs if before != after]
        if not changes:
            return Relabelling(dataset, 0, time.time(), [])
        corrections = Corrections(tables, dataset)
        step = Relabelling(dataset, corrections.next_number, time.time(), changes)
        corrections.save([*corrections.in_effect(), step])
        tables.write_dataset(record, with_labels(items.rows, {change.id: change.after for change in changes}))
    unknown = sorted({label for change in changes for label in change.after} - set(items.label_counts))
    if unknown and items.label_counts:
        warn(f"No item of {dataset!r} had the label {listing(unknown)} before. Undo the change if that is a slip.")
    return step


def undo(tables: Tables, dataset: str, number: int | None) -> Relabelling:
    with tables.database.writing():
        corrections = Corrections(tables, dataset)
        steps = corrections.in_effect()
        fitting = [step for step in steps if number in (None, step.number)]
        if not fitting:
            which = "no label change" if number is None else f"no label change number {number}"
            raise NotFoundError(f"{dataset!r} has {which} to undo.")
        step = fitting[-1]
        earlier = {change.id: change.before for change in step.changes}
        for later in reversed(steps[steps.index(step) + 1 :]):
            again = [change.id for change in later.changes if change.id in earlier]
            if again:
                raise ConflictError(f"Change {later.number} relabelled {listing(again, 3)} again. Undo that one first.")
        record, items = tables.dataset(dataset)
        tables.write_dataset(record, with_labels(items.rows, earlier))
        corrections.save([other for other in steps if other is not step])
    return step
