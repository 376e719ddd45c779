"""Audits in the store, and their slices on any items."""

import dataclasses
from collections.abc import Collection, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from embedstore.core import Artifact, Embeddings
from embedstore.errors import InputError
from embedstore.feedback import warn
from embedstore.spelling import advice, option
from pcbm.audit.findings import Finding
from pcbm.audit.properties import measure, metadata_columns
from pcbm.audit.result import Audit
from pcbm.audit.sources.conditions import depths_of
from pcbm.core.seen import content_keys
from pcbm.core.tasks import Task
from pcbm.stats.cells import Region
from pcbm.stats.slices import Slice, Slices
from pcbm.subjects.columns import read_column
from pcbm.subjects.heads import of_saved_head, subject_to_saved
from pcbm.subjects.models import saved_name
from pcbm.subjects.opening import open_subject
from pcbm.subjects.seen import TrainedOn
from pcbm.subjects.subject import Subject

if TYPE_CHECKING:
    from embedstore import StoreLike


def save_audit(
    store: "StoreLike", audit: Audit, subject: Subject, *, replace: bool = False, renumber: bool = False
) -> Audit:
    """An audit keeps its own copy of a head, so that a repair starts from the very layer that was audited."""
    assert audit.name is not None
    (meta, arrays), (subject_meta, subject_arrays) = audit.to_saved(), subject_to_saved(subject)
    saved = Artifact(audit.name, audit.space, meta | subject_meta, arrays | subject_arrays)
    return dataclasses.replace(audit, name=store.artifacts.save("audit", saved, replace=replace, renumber=renumber))


def load_audit(store: "StoreLike", name: str | None = None) -> Audit:
    """A saved audit, or the store's only one.

    Raises:
        NotFoundError: there is no such audit.
        InputError: no name is given, and the store has several.
    """
    remedy = advice(cli="Run `pcbm audit` first.", python="Call `pcbm.audit_model` first.", browser="Start one.")
    audit = Audit.from_artifact(store.artifacts.load("audit", saved_name(store, "audit", name, remedy)))
    thumbnails = partial(store.thumbnails, dataset=audit.dataset)
    return dataclasses.replace(audit, thumbnails=thumbnails, tabulate=partial(item_columns, store))


def audited_subject(store: "StoreLike", audit: Audit, trained_on: TrainedOn = None) -> Subject:
    if audit.subject_kind == "predictions":
        raise InputError(
            f"{audit.subject} is a table of predictions, so there is no model here to repair. Audit the checkpoint "
            f"itself, or get weights for your own training with {option('weights')}."
        )
    if audit.subject_kind == "pcbm":
        return open_subject(store, audit.dataset, {"model": audit.subject, "trained_on": trained_on})
    return of_saved_head(store, store.artifacts.load("audit", str(audit.name)), audit.subject, None, trained_on)


def finding_depths(store: "StoreLike", audit: Audit, finding: Finding, data: Embeddings) -> np.ndarray:
    """The log-odds that each item has a finding's attribute. They may be of another split, dataset or space."""
    ids, rule = data.ids.tolist(), finding.condition
    if rule is not None and rule.source == "metadata":
        return depths_of(rule, read_column(store, data.dataset, ids, rule.name))
    if rule is not None:
        return depths_of(rule, measure(store, data.dataset, ids, data.space.modality)[rule.name])
    vectors = (
        data.vectors
        if audit.space.matches(data.space)
        else store.embeddings(data.dataset, audit.space, ids=ids).vectors
    )
    boundary = audit.boundaries[finding.number - 1]
    depths = vectors @ boundary[:-1] + boundary[-1]
    if data.dataset == audit.dataset and len(audit.keys):
        _, rows, audited = np.intersect1d(content_keys(ids), audit.keys, return_indices=True)
        stored = audit.depths[finding.number - 1, audited]
        depths[rows] = np.where(np.isnan(stored), depths[rows], stored)
    return depths


def regions_of(finding: Finding, depths: np.ndarray) -> list[Region]:
    """A finding's slice in each of its classes, and then that of its reverse."""
    regions = []
    for side, inside in zip(finding.sides if finding.kind != "class" else (), (depths >= 0, depths < 0), strict=False):
        labels: Sequence[str | None] = side.classes if side.classes else (side.label,)
        regions += [Region(label, side.where, inside, side.absent) for label in labels]
    return regions


def finding_regions(store: "StoreLike", audit: Audit, findings: Sequence[Finding], data: Embeddings) -> list[Region]:
    return [region for one in findings for region in regions_of(one, finding_depths(store, audit, one, data))]


def audit_slices(
    store: "StoreLike", name: str, data: Embeddings, task: Task, truth: np.ndarray, also: Collection[int] = ()
) -> Slices:
    """The slice of each trusted finding and of those numbered in `also`, or else of each lead, with their rests."""
    audit = load_audit(store, name)
    if not audit.findings:
        warn(f"The audit {name!r} has no findings, so it gives no slices.")
    chosen = [one for one in audit.findings if one in audit.trusted or one.number in also]
    slices, left = [], dict[tuple[str, bool], np.ndarray]()
    for region in finding_regions(store, audit, chosen or audit.findings, data):
        for label in task.classes if region.label is None else set(task.classes) & {region.label}:
            members = truth[:, task.index(label)] != region.absent
            slices.append(Slice(label, region.name, members & region.inside, not region.absent))
            left[label, region.absent] = left.get((label, region.absent), members) & ~region.inside
    rests = [Slice(label, "otherwise", rest, not absent) for (label, absent), rest in left.items()]
    return Slices(task, [*slices, *rests])


def item_columns(store: "StoreLike", audit: Audit) -> dict[str, Any]:
    """See `Audit.to_frame`. Items that have left the dataset since are left out."""
    answers, everything = audit.answers, store.embeddings(audit.dataset, audit.space)
    assert answers is not None
    _, rows, audited = np.intersect1d(content_keys(everything.ids.tolist()), audit.keys, return_indices=True)
    data, audited = everything.take(np.sort(rows)), audited[np.argsort(rows)]
    labels, predicted = (
        [named[at] for at in audited] for named in map(answers.names, (answers.labels, answers.predicted))
    )
    findings: list[list[int]] = [[] for _ in labels]
    for finding in audit.findings:
        whole_class = [Region(finding.label, "", np.ones(len(data), bool), finding.absent)]
        for region in whole_class if finding.kind == "class" else finding_regions(store, audit, [finding], data):
            for row in np.flatnonzero(region.inside):
                in_class = region.label is None or (region.label in labels[row]) != region.absent
                findings[row] += [finding.number] if in_class and finding.number not in findings[row] else []
    items = store.items(audit.dataset, ids=data.ids.tolist())
    issues = {issue.id: issue for issue in reversed(audit.label_issues)}
    columns = {
        "id": [item.id for item in items],
        "split": [item.split for item in items],
        "file": [item.source for item in items],
        "label": labels if answers.multilabel else [names[0] for names in labels],
        "prediction": predicted if answers.multilabel else [names[0] for names in predicted],
        "correct": [ours == theirs for ours, theirs in zip(labels, predicted, strict=True)],
        "margin": answers.margins[audited],
        "findings": findings,
        "label_doubt": [issues[item.id].doubt if item.id in issues else 0.0 for item in items],
        "suggested_label": [issues[item.id].suggested if item.id in issues else None for item in items],
    }
    metadata = metadata_columns(store, audit.dataset, data.ids.tolist())
    return columns | {f"metadata {name}" if name in columns else name: values for name, values in metadata.items()}
