"""Find where a classifier fails, and say it in words."""

import dataclasses
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from embedstore.core import Embeddings, unit
from embedstore.errors import BackboneError, InputError
from embedstore.feedback import warn
from embedstore.spelling import option
from pcbm.audit.carrying import Carrier
from pcbm.audit.cases import Cases, cases_of, choose_sample, pooled
from pcbm.audit.conditions import column_conditions, measure_conditions
from pcbm.audit.coverage import find_gaps
from pcbm.audit.describing import Described, Words, describe
from pcbm.audit.duplicates import find_duplicates
from pcbm.audit.labels import LabelIssue, find_label_issues
from pcbm.audit.properties import fingerprints, measure, metadata_columns
from pcbm.audit.result import Audit
from pcbm.audit.saved import save_audit
from pcbm.audit.search import Candidate, condition_candidates, word_candidates
from pcbm.audit.selection import Outputs, select
from pcbm.subjects.columns import column_values
from pcbm.subjects.data import TRAINING_SPLITS, dataset_info, split_names
from pcbm.subjects.opening import default_describer, ingest_for, open_subject
from pcbm.subjects.options import SubjectOptions
from pcbm.subjects.subject import Subject

if TYPE_CHECKING:
    from embedstore import DatasetInfo, StoreLike

__all__ = ["audit_model"]

_MOST_MEASURED = 3000
_SMALL_SIDE = 100  # pixels


def audit_model(
    store: "StoreLike",
    source: str | Path | None = None,
    *,
    dataset: str | None = None,
    split: str | None = None,
    by: str | Sequence[str] = (),
    words: Words = (),
    describer: str | None = None,
    sample: int | None = None,
    name: str | None = None,
    replace: bool = False,
    seed: int = 0,
    read_options: Mapping[str, Any] | None = None,
    **subject: Unpack[SubjectOptions],
) -> Audit:
    """Find the slices on which a model does worse, and list doubtful labels and duplicates.

    Args:
        store: local or served. The audit is saved in it, unless it is read-only.
        source: a folder or manifest of labelled items, to ingest first.
        dataset: the items' dataset, where more than one fits.
        split: "train", "val", "test" or "all". By default train and val, so that test can judge a repair.
        by: more slices to check, such as "split" or "age:4". Every metadata column is checked anyway.
        words: more words to try, or a file of them.
        describer: the joint image-text model that puts words to items. By default one whose vectors the store
            holds, or else CLIP ViT-B/32.
        sample: how many items to describe. By default 1,000, and more for many classes.
        name: what to save the audit as. By default a fresh name.
        replace: overwrite an audit of that name.
        seed: fixes the sample and the halves.
        read_options: how to read `source`, as for `Store.ingest`.
        **subject: the model under audit, as `model`, or `backbone` with `checkpoint` and `classes`, or
            `predictions`. By default, the head of the dataset's backbone.

    Returns:
        The findings, the worst first, with the label issues and duplicates.

    Raises:
        InputError: the subject is ambiguous, or has no labelled items to be judged on.
        NotFoundError: there is no such dataset, model or column.
        ConflictError: the name is taken.
    """
    if sample is not None and sample < 50:
        raise InputError(f"{option('sample')} must be at least 50, or no slice could be confirmed.")
    if name is not None:
        store.artifacts.claim("audit", name, "", replace=replace)
    if source is not None:
        dataset = ingest_for(store, source, dataset, subject, **(read_options or {}))
    audited = open_subject(store, dataset, subject)
    info, task = dataset_info(store, audited.dataset), audited.task
    if store.writable:
        name = store.artifacts.claim("audit", name, f"{info.name}-audit", replace=replace)
    notes: list[str] = []
    data = audited.items(store, split_names(split) if split else _default_splits(store, audited, info, notes))
    in_training = (data.splits == "train") & audited.graded
    outputs = Outputs(task, data.ids, task.encode(data.labels), audited.logits(data), in_training)
    by_class = cases_of(task, outputs.truth, outputs.logits, in_training)
    all_cases = [*by_class, pooled(by_class)]

    def sampler(available: np.ndarray, size: int) -> np.ndarray:
        return choose_sample(by_class, available, size, seed)

    measures = _measures(store, data, sampler(np.full(len(data), bool(info.with_media)), _MOST_MEASURED))
    candidates, tests = _plain_candidates(store, data, all_cases, [by] if isinstance(by, str) else by, measures)
    described = None
    try:
        described = describe(store, info, data, task.classes, sampler, describer=describer, words=words, sample=sample)
    except BackboneError as error:
        if describer is not None:
            raise
        notes.append(f"No words could reach these items, so only plain causes and metadata were checked. {error}")
    sizes = measures.get("size", np.zeros(0))
    small = bool(np.sum(sizes < _SMALL_SIDE) > np.sum(sizes >= _SMALL_SIDE))
    descriptions = dataclasses.replace(described.descriptions, small=small) if described else None
    if descriptions is not None:
        worded, more_tests = word_candidates(all_cases, descriptions, data.groups, seed)
        candidates, tests = [*worded, *candidates], tests + more_tests
    selected = select(candidates, tests, outputs, descriptions)

    right = (task.decide(outputs.logits) == outputs.truth).all(axis=1)
    in_split = {one: data.splits == one for one in ("train", "val", "test") if (data.splits == one).any()}
    notes += _limits(audited, info, by_class, described, data, small=small)
    audit = Audit(
        name=name,
        subject=audited.name,
        subject_kind=audited.kind,
        dataset=info.name,
        splits=list(in_split),
        items=len(data),
        scores={
            one: {"items": int(rows.sum()), "accuracy": float(right[rows].mean())} for one, rows in in_split.items()
        },
        describer=described.name if described else None,
        described=len(described.vectors) if described else 0,
        findings=[finding for finding, _ in selected],
        gaps=list(find_gaps(by_class, descriptions)) if descriptions else [],
        label_issues=_label_issues(outputs, data, described, seed),
        duplicates=_duplicates(store, info, data),
        tests=tests,
        notes=notes,
        space=data.space,
        thumbnails=partial(store.thumbnails, dataset=info.name),
        boundaries=_boundaries([candidate for _, candidate in selected], all_cases, data, described),
    )
    if name is not None:
        save_audit(store, audit, audited, replace=replace)
    else:
        warn("The store is read-only, so the audit is not saved.")
    return audit


def _default_splits(store: "StoreLike", subject: Subject, info: "DatasetInfo", notes: list[str]) -> Sequence[str]:
    if any(subject.answers(store, split) for split in TRAINING_SPLITS if info.splits.get(split)):
        return TRAINING_SPLITS
    notes.append("There are only test items to audit, so none are left to judge a repair.")
    return ["test"]


def _measures(store: "StoreLike", data: Embeddings, measured: np.ndarray) -> dict[str, np.ndarray]:
    """Each plain measure of every item, and NaN for those outside the mask."""
    measures = {}
    for name, known in measure(store, data.dataset, data.ids[measured].tolist(), data.space.modality).items():
        measures[name] = np.full(len(data), np.nan)
        measures[name][measured] = known
    return measures


def _plain_candidates(
    store: "StoreLike", data: Embeddings, all_cases: list[Cases], by: Sequence[str], measures: dict[str, np.ndarray]
) -> tuple[list[Candidate], int]:
    columns: dict[str, Any] = metadata_columns(store, data.dataset, data.ids.tolist())
    if by:
        items = store.items(data.dataset, ids=data.ids.tolist())
        columns |= {column: column_values(items, column) for column in by}
    values: dict[tuple[str, str], Any] = {("metadata", name): column for name, column in columns.items()}
    values |= {("measure", name): column for name, column in measures.items()}
    conditions = [*measure_conditions(measures), *column_conditions(columns)]
    return condition_candidates(all_cases, conditions, values, data.groups)


def _boundaries(
    candidates: list[Candidate], all_cases: list[Cases], data: Embeddings, described: Described | None
) -> np.ndarray:
    boundaries = np.zeros((len(candidates), data.space.dim + 1), np.float32)
    if described is None or not any(candidate.theme for candidate in candidates):
        return boundaries
    descriptions = described.descriptions
    carrier, rows = Carrier(data.vectors, descriptions.described), np.flatnonzero(descriptions.described)
    classes = {(cases.label, cases.absent): cases.rows for cases in all_cases}
    for position, candidate in enumerate(candidates):
        if candidate.theme is not None:
            members = classes[candidate.cases.label, candidate.cases.absent]
            boundaries[position] = carrier.boundary(candidate, candidate.theme.scores(descriptions, rows), members)
    return boundaries


def _label_issues(outputs: Outputs, data: Embeddings, described: Described | None, seed: int) -> list[LabelIssue]:
    views, by_name = [data.vectors], None
    if described is not None and len(described.vectors) == len(data):
        by_name = unit(described.vectors) @ described.class_names.T
        views += [] if described.space.matches(data.space) else [described.vectors]
    return find_label_issues(outputs.task, data.ids, outputs.truth, data.groups, views, by_name, seed)


def _duplicates(store: "StoreLike", info: "DatasetInfo", audited: Embeddings) -> list[tuple[str, str]]:
    """Among all the splits: this reads the test items' pictures, but neither their labels nor the model's answers."""
    if len(info.splits) < 2:
        return []
    data = store.embeddings(info.name, audited.space)
    ids = data.ids.tolist()
    pictures = fingerprints(store, info.name, ids) if info.with_media and info.modality == "image" else None
    return [(ids[first], ids[second]) for first, second in find_duplicates(data.splits, data.vectors, pictures)]


def _limits(
    subject: Subject,
    info: "DatasetInfo",
    by_class: list[Cases],
    described: Described | None,
    data: Embeddings,
    *,
    small: bool,
) -> list[str]:
    notes = []
    if any((cases.hard & ~cases.wrong).any() for cases in by_class):
        notes.append(
            f"{subject.name} gets nearly all the training items right, so the least certain ones were searched too. "
            "Expect higher error rates on items that it has not seen."
        )
    elif not any(cases.wrong.any() for cases in by_class):
        notes.append(f"{subject.name} makes no mistake on these items. Audit it on items that it has not seen.")
    if described is not None and described.space.matches(data.space) and described.name != data.space.name:
        notes.append(
            "The words come through a text map, which is less exact than a joint model. For better ones, ingest the "
            f"items' files, or their vectors from {default_describer(info.modality)}."
        )
    if described is not None and small:
        notes.append("The pictures are small, so only the clearest words are given. Check the examples.")
    if not info.with_media:
        notes.append("The items have no files, so plain causes such as darkness and blur were not checked.")
    return notes
