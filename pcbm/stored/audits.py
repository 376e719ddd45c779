"""Audits in the store, and their slices on any items."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from embedstore.core import Artifact, Embeddings
from embedstore.errors import InputError, NotFoundError, listing, not_found
from embedstore.spelling import advice
from pcbm.audit.cells import Region
from pcbm.audit.conditions import Condition
from pcbm.audit.findings import Finding
from pcbm.audit.result import FORMAT, Audit
from pcbm.core.tasks import Task
from pcbm.stats.slices import Slice, Slices, value_name
from pcbm.stored.properties import measure, metadata_columns
from pcbm.stored.subjects import Classifier, Subject, of_classifier, open_subject

if TYPE_CHECKING:
    from embedstore import StoreLike


def save_audit(store: "StoreLike", audit: Audit, subject: Subject, *, replace: bool = False) -> None:
    """An audit keeps its own copy of a head, so that a repair starts from the very layer that was audited."""
    assert audit.name is not None
    meta = {name: value for name, value in audit.to_dict().items() if name != "audit"} | {"format": FORMAT}
    arrays = {"boundaries": audit.boundaries}
    if subject.classifier is not None:
        head_meta, head_arrays = subject.classifier.to_saved()
        meta, arrays = meta | head_meta, arrays | head_arrays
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
    return Audit.from_artifact(store.artifacts.load("audit", names[0]))


def audited_subject(store: "StoreLike", audit: Audit) -> Subject:
    if audit.subject_kind == "predictions":
        raise InputError(
            f"{audit.subject} is a table of predictions, so there is no model here to repair. Audit the checkpoint "
            "itself, or add items like those of the findings to the system's training data."
        )
    if audit.subject_kind == "pcbm":
        return open_subject(store, audit.dataset, {"model": audit.subject})
    classifier = Classifier.from_saved(store.artifacts.load("audit", str(audit.name)))
    return of_classifier(store, audit.subject, audit.dataset, audit.space, classifier)


def finding_regions(store: "StoreLike", audit: Audit, findings: Sequence[Finding], data: Embeddings) -> list[Region]:
    """Where each finding's slice lies among these items, which may be of another split, dataset or space."""
    ids, regions = data.ids.tolist(), []
    sources = {finding.condition.source if finding.condition else "words" for finding in findings}
    columns = metadata_columns(store, data.dataset, ids) if "metadata" in sources else {}
    measures = measure(store, data.dataset, ids, data.space.modality) if "measure" in sources else {}
    if "words" in sources and not audit.space.matches(data.space):
        data = store.embeddings(data.dataset, audit.space, ids=ids)
    for finding in findings:
        condition = finding.condition
        if condition is None:
            boundary = audit.boundaries[finding.number - 1]
            depths = data.vectors @ boundary[:-1] + boundary[-1]
            inside = depths >= 0
        else:
            values = (measures if condition.source == "measure" else columns).get(condition.name, [None] * len(ids))
            inside = condition.holds(values)
        regions.append(Region(finding.label, finding.where, inside, finding.absent))
    return regions


def column_regions(store: "StoreLike", columns: Sequence[str], data: Embeddings) -> list[Region]:
    """A region for each combination of values in these metadata columns."""
    if not columns:
        return []
    known = metadata_columns(store, data.dataset, data.ids.tolist())
    for column in columns:
        if column not in known:
            raise not_found("metadata column", column, known, "Ingest a table that has such columns.")
    phrases = [
        ", ".join(
            Condition("metadata", column, value_name(value)).phrase for column, value in zip(columns, row, strict=True)
        )
        for row in zip(*(known[column] for column in columns), strict=True)
    ]
    distinct, codes = np.unique(phrases, return_inverse=True)
    return [Region(None, f"where {name}", codes == code) for code, name in enumerate(distinct)]


def region_slices(task: Task, truth: np.ndarray, regions: Sequence[Region]) -> Slices:
    """Each region within each class that it speaks of, and what is left of those classes."""
    slices, left = [], {}
    for region in regions:
        for label in task.classes if region.label is None else set(task.classes) & {region.label}:
            members = truth[:, task.index(label)] != region.absent
            slices.append(Slice(label, region.name, members & region.inside, not region.absent))
            left[label, region.absent] = left.get((label, region.absent), members) & ~region.inside
    return Slices(
        task, [*slices, *(Slice(label, "otherwise", rest, not absent) for (label, absent), rest in left.items())]
    )
