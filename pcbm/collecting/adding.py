"""Add a pool's newly labelled items to the audited dataset, and audit the model again."""

import json
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from embedstore.errors import InputError, counted, not_found
from embedstore.io import Sheet
from embedstore.readers import Batch, match_items, read_table
from embedstore.spelling import option
from pcbm.audit.correct import describer_name
from pcbm.audit.options import AuditOptions
from pcbm.audit.result import Audit
from pcbm.audit.saved import audited_subject, load_audit
from pcbm.audit.workflow import audit_subject
from pcbm.collecting import pools
from pcbm.collecting.result import ID_COLUMN
from pcbm.core.brief import brief
from pcbm.core.options import with_defaults
from pcbm.subjects.data import TRAINING_SPLITS, dataset_info

if TYPE_CHECKING:
    from embedstore import StoreLike

Labels = Mapping[str, str | Sequence[str]]


@brief
@dataclass(frozen=True)
class Added:
    """What joined a dataset.

    Attributes:
        ids: the new items' ids there, each "POOL/ID".
        audit: the name of the new audit, to repair from. None for a table of predictions, or if nothing was added.
    """

    dataset: str
    split: str
    ids: list[str]
    audit: str | None
    notes: list[str]


def add_collected(
    store: "StoreLike",
    audit: Audit | str | None = None,
    *,
    pool: str | Path,
    labels: Labels | str | Path,
    split: str = "val",
) -> Added:
    """Add labelled items of a pool to the audited dataset, and audit the same model again with them.

    Args:
        store: local or served.
        audit: an audit or its name. By default, the store's only one.
        pool: the dataset that has the items.
        labels: each id's label or labels, or a table with a `label` column. Rows without a label are left out.
        split: "val" or "train". The new audit knows that the model has not seen the items, whichever it is.

    Returns:
        The new ids, and the name of the new audit.

    Raises:
        InputError: no item has a label, or an item has several and the model gives one.
        NotFoundError: an id or a label is unknown. Nothing is added then.
    """
    if split not in TRAINING_SPLITS:
        raise InputError(
            f"Items that were chosen for being hard would bias a test. Set {option('split')} to val or train."
        )
    audit = audit if isinstance(audit, Audit) else load_audit(store, audit)
    pool, info = pools.pool_name(store, audit, pool), dataset_info(store, audit.dataset)
    subject = None if audit.subject_kind == "predictions" else audited_subject(store, audit)
    given = labels if isinstance(labels, Mapping) else _read_labels(store, pool, Path(labels))
    wanted = {id: (one,) if isinstance(one, str) else tuple(one) for id, one in given.items()}
    multilabel = subject.task.kind == "multilabel" if subject else store.embeddings(info.name, audit.space).multilabel
    wanted = _as_classes(wanted, subject.task.classes if subject else list(info.labels), multilabel)

    found = store.embeddings(pool, audit.space, ids=list(wanted))
    copies = pools.copies_among(store, audit, found)
    left_out = (
        f"Left out {counted(int(copies.sum()))} that {info.name!r} has already, or whose group is in its test split."
    )
    notes = [left_out] * bool(copies.any())
    items = store.items(pool, ids=found.ids[~copies].tolist()) if not copies.all() else []
    if not items:
        return Added(info.name, split, [], None, notes)
    if subject and subject.trained_on is not None:  # it has seen these splits as they are now, and not what joins them
        record = subject.exposure.as_record()
        subject = replace(subject, exposure=replace(subject.exposure, splits=(), record=record))
    store.derive(info.name, pool, [replace(item, labels=wanted[item.id], split=split) for item in items], add=True)
    ids = [f"{pool}/{item.id}" for item in items]
    if subject is None:
        return Added(
            info.name, split, ids, None, [*notes, "Train your model with them, and audit its new predictions."]
        )
    if any(one.corrected for one in audit.findings):
        notes.append(f"The new audit finds its slices afresh. Your corrected ones stay in {audit.name!r}.")
    options = with_defaults(AuditOptions, {"describer": describer_name(store, audit)})
    again = audit_subject(store, subject, options, list(dict.fromkeys([*audit.splits, split])))
    return Added(info.name, split, ids, again.name, notes)


def _as_classes(
    labels: Mapping[str, Sequence[str]], classes: Sequence[str], multilabel: bool
) -> dict[str, tuple[str, ...]]:
    """People type a class in any case and spacing, which is enough where only one class fits."""
    if not labels:
        raise InputError("No item has a label yet. Give a label to each item that you want to add.")
    for id, own in labels.items():
        if len(own) != 1 and not multilabel:
            raise InputError(f"{id!r} has {counted(len(own), 'label')}, but the model gives one. Give it one.")

    @cache
    def meant(label: str) -> str:
        fitting = [label] if label in classes else [one for one in classes if _loosely(one) == _loosely(label)]
        if len(fitting) != 1:
            raise not_found("class", label, classes)
        return fitting[0]

    return {id: tuple(dict.fromkeys(map(meant, own))) for id, own in labels.items()}


def _loosely(label: str) -> list[str]:
    return unicodedata.normalize("NFKC", label).casefold().replace("_", " ").split()


def _read_labels(store: "StoreLike", pool: str, path: Path) -> dict[str, list[str]]:
    """From our own table once it is filled in, from Label Studio's CSV export, or from any table of ids and labels."""
    written = read_table(path)

    def batches() -> Iterator[Batch]:
        for batch in written.batches():
            yield Batch(batch.lines, {name: list(map(Sheet.unguarded, batch.text(name))) for name in written.columns})

    table = replace(written, batches=batches)
    column = table.require("label", "labels", "class")
    ids = match_items(table, store.items(pool), column=table.find(ID_COLUMN)).ids
    labels = {}
    for id, (line, cells) in zip(ids, table, strict=True):
        cell = cells[column].strip()
        try:
            names = json.loads(cell)["choices"] if cell.startswith('{"choices"') else cell.split("|")
        except ValueError as error:
            raise InputError(
                f"{table.where(line)} has a list of choices that is cut short. Export it again."
            ) from error
        if id and cell:
            labels[id] = [name.strip() for name in names]
    return labels
