"""Audits in the store, and their slices on any items."""

import dataclasses
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from embedstore.core import Artifact, Embeddings
from embedstore.errors import InputError, NotFoundError, listing
from embedstore.feedback import warn
from embedstore.spelling import advice
from pcbm.audit.findings import Finding
from pcbm.audit.properties import measure
from pcbm.audit.result import FORMAT, Audit
from pcbm.core.tasks import Task
from pcbm.stats.cells import Region
from pcbm.stats.slices import Slice, Slices
from pcbm.subjects.columns import Columns, column_values, slices_by
from pcbm.subjects.heads import of_saved_head, subject_to_saved
from pcbm.subjects.opening import open_subject
from pcbm.subjects.seen import TrainedOn
from pcbm.subjects.subject import Subject

if TYPE_CHECKING:
    from embedstore import StoreLike


def save_audit(store: "StoreLike", audit: Audit, subject: Subject, *, replace: bool = False) -> None:
    """An audit keeps its own copy of a head, so that a repair starts from the very layer that was audited."""
    assert audit.name is not None
    meta = {name: value for name, value in audit.to_dict().items() if name != "audit"} | {"format": FORMAT}
    arrays = {"boundaries": audit.boundaries}
    subject_meta, subject_arrays = subject_to_saved(subject)
    meta, arrays = meta | subject_meta, arrays | subject_arrays
    store.artifacts.save("audit", Artifact(audit.name, audit.space, meta, arrays), replace=replace)


def load_audit(store: "StoreLike", name: str | None = None) -> Audit:
    """A saved audit, or the store's only one.

    Raises:
        NotFoundError: there is no such audit.
        InputError: no name is given, and the store has several.
    """
    names = [name] if name is not None else store.artifacts.names("audit")
    if not names:
        remedy = advice(cli="Run `pcbm audit` first.", python="Call `pcbm.audit_model` first.", browser="Start one.")
        raise NotFoundError(f"The store has no audit. {remedy}")
    if len(names) > 1:
        raise InputError(f"The store has more than one audit: {listing(names, 20)}. Name one.")
    audit = Audit.from_artifact(store.artifacts.load("audit", names[0]))
    return dataclasses.replace(audit, thumbnails=partial(store.thumbnails, dataset=audit.dataset))


def audited_subject(store: "StoreLike", audit: Audit, trained_on: TrainedOn = None) -> Subject:
    if audit.subject_kind == "predictions":
        raise InputError(
            f"{audit.subject} is a table of predictions, so there is no model here to repair. Audit the checkpoint "
            "itself, or add items like those of the findings to the system's training data."
        )
    if audit.subject_kind == "pcbm":
        return open_subject(store, audit.dataset, {"model": audit.subject, "trained_on": trained_on})
    return of_saved_head(store, store.artifacts.load("audit", str(audit.name)), audit.subject, None, trained_on)


def finding_regions(store: "StoreLike", audit: Audit, findings: Sequence[Finding], data: Embeddings) -> list[Region]:
    """Where each finding's slice lies among these items, which may be of another split, dataset or space."""
    ids, regions = data.ids.tolist(), []
    sources = {finding.condition.source if finding.condition else "words" for finding in findings}
    items = store.items(data.dataset, ids=ids) if "metadata" in sources else []
    measures = measure(store, data.dataset, ids, data.space.modality) if "measure" in sources else {}
    if "words" in sources and not audit.space.matches(data.space):
        data = store.embeddings(data.dataset, audit.space, ids=ids)
    for finding in findings:
        condition, depths = finding.condition, None
        if condition is None:
            boundary = audit.boundaries[finding.number - 1]
            depths = data.vectors @ boundary[:-1] + boundary[-1]
            inside = depths >= 0
        else:
            measured = measures.get(condition.name, [None] * len(ids))
            inside = condition.holds(
                measured if condition.source == "measure" else column_values(items, condition.name)
            )
        regions.append(Region(finding.label, finding.where, inside, finding.absent, depths))
    return regions


def column_regions(store: "StoreLike", columns: Sequence[str], data: Embeddings) -> list[Region]:
    """A region for each combination of values in these metadata columns."""
    if not columns:
        return []
    items = store.items(data.dataset, ids=data.ids.tolist())
    named = [[f"{column} = {value}" for value in column_values(items, column)] for column in columns]
    distinct, codes = np.unique(list(map(", ".join, zip(*named, strict=True))), return_inverse=True)
    return [Region(None, f"where {name}", codes == code) for code, name in enumerate(distinct)]


def named_slices(
    store: "StoreLike", data: Embeddings, task: Task, truth: np.ndarray, by: Columns, audit: str | None
) -> Slices:
    """Each label × value of some metadata columns, and the slices of a saved audit."""
    slices = slices_by(store, data.dataset, data.ids, task, truth, by)
    return slices if audit is None else slices + audit_slices(store, audit, data, task, truth)


def audit_slices(store: "StoreLike", name: str, data: Embeddings, task: Task, truth: np.ndarray) -> Slices:
    """The slice of each confirmed or corrected finding, or else of each lead, and what is left of their classes."""
    audit = load_audit(store, name)
    if not audit.findings:
        warn(f"The audit {name!r} has no findings, so it gives no slices.")
    slices, left = [], dict[tuple[str, bool], np.ndarray]()
    for region in finding_regions(store, audit, audit.trusted or audit.findings, data):
        for label in task.classes if region.label is None else set(task.classes) & {region.label}:
            members = truth[:, task.index(label)] != region.absent
            slices.append(Slice(label, region.name, members & region.inside, not region.absent))
            left[label, region.absent] = left.get((label, region.absent), members) & ~region.inside
    rests = [Slice(label, "otherwise", rest, not absent) for (label, absent), rest in left.items()]
    return Slices(task, [*slices, *rests])
