"""Find where a classifier fails, and say it in words."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from embedstore.backbones import default_describer
from embedstore.core import SPLITS, Embeddings
from embedstore.errors import BackboneError, InputError
from embedstore.feedback import warn
from embedstore.spelling import option
from pcbm.audit.answers import Answers
from pcbm.audit.cases import ENOUGH_UNSEEN, Cases, cases_of, choose_sample, half_of
from pcbm.audit.coverage import find_gaps
from pcbm.audit.describing import MOST_SEARCHED, Described, lacks_a_name, looks
from pcbm.audit.duplicates import find_duplicates
from pcbm.audit.finder import Items, find
from pcbm.audit.labels import find_label_issues, with_conflicts
from pcbm.audit.mistakes import mistakes_of
from pcbm.audit.options import AuditOptions
from pcbm.audit.properties import fingerprints, measure, metadata_columns
from pcbm.audit.result import Audit
from pcbm.audit.saved import finding_regions, item_columns, save_audit
from pcbm.core.neighbours import projected
from pcbm.core.options import part, with_defaults
from pcbm.core.seen import content_keys
from pcbm.subjects.columns import column_names, read_column
from pcbm.subjects.data import TRAINING_SPLITS, batches, concatenate, dataset_info, split_names
from pcbm.subjects.opening import ingest_for, open_subject
from pcbm.subjects.options import SubjectOptions
from pcbm.subjects.scored import scored_items
from pcbm.subjects.subject import Subject

if TYPE_CHECKING:
    from embedstore import DatasetInfo, StoreLike

_MOST_MEASURED = 3000


def audit_model(
    store: "StoreLike",
    source: str | Path | None = None,
    *,
    read_options: Mapping[str, Any] | None = None,
    **given: Unpack[AuditOptions],
) -> Audit:
    """Find the slices on which a model does worse, and list doubtful labels and duplicates.

    Args:
        store: local or served. The audit is saved in it, unless it is read-only.
        source: a folder or manifest of labelled items, to ingest first.
        read_options: how to read `source`, as for `Store.ingest`.
        **given: the model under audit, as `model`, or `backbone` with `checkpoint` and `classes`, or `predictions`,
            and the audit's other options.

    Returns:
        The findings, the worst first, with the label issues and duplicates.

    Raises:
        InputError: the subject is ambiguous, or has no labelled items to be judged on.
        NotFoundError: there is no such dataset, model or column.
        ConflictError: the name is taken.
    """
    options = with_defaults(AuditOptions, given)
    name, dataset = options["name"], options["dataset"]
    if options["sample"] is not None and options["sample"] < 50:
        raise InputError(f"{option('sample')} must be at least 50, or no slice could be confirmed.")
    if name is not None:
        store.artifacts.claim("audit", name, "", replace=options["replace"])
    if source is not None:
        dataset = ingest_for(store, source, dataset, part(SubjectOptions, given), **(read_options or {}))
    return audit_subject(store, open_subject(store, dataset, part(SubjectOptions, given)), options)


def audit_subject(store: "StoreLike", subject: Subject, options: AuditOptions, splits: Sequence[str] = ()) -> Audit:
    """Audit and save. `options` has every option, and `splits` goes before its split."""
    info, notes, name, split = dataset_info(store, subject.dataset), list[str](), options["name"], options["split"]
    if store.writable:
        name = store.artifacts.claim("audit", name, f"{info.name}-audit", replace=options["replace"])
    splits = splits or (split_names(split) if split else _default_splits(store, subject, info, notes))
    data = subject.items(store, splits)
    duplicates, seen = _duplicates(store, info, data), subject.exposure.surely_seen(data)
    audit = replace(_audit(store, info, subject, data, seen, options, name, notes), duplicates=duplicates)
    audit = with_mistakes(store, audit, subject, data, seen)
    if not store.writable:
        warn("The store is read-only, so the audit is not saved.")
        return audit
    return save_audit(store, audit, subject, replace=options["replace"], renumber=options["name"] is None)


def cases_for(subject: Subject, data: Embeddings, logits: np.ndarray, seen: np.ndarray | None = None) -> list[Cases]:
    """No item is taken for a training item unless all of them are known. `seen` saves recognising them again."""
    if subject.trained_on is None:
        seen = np.zeros(len(data), bool)
    elif seen is None:
        seen = subject.exposure.surely_seen(data)
    return cases_of(subject.task, subject.task.encode(data.labels), logits, seen, data.groups)


def with_mistakes(store: "StoreLike", audit: Audit, subject: Subject, data: Embeddings, seen: np.ndarray) -> Audit:
    """The audit with its scores and its error analysis, which counts unseen items where there are enough."""
    if subject.history and seen.all() and store.count(subject.dataset, split="test"):  # a repair has used up val
        test = scored_items(store, subject)
        if test.held_out:
            data, seen = test.data, np.zeros(len(test.data), bool)
    logits = subject.logits(data)
    right = (subject.task.decide(logits) == subject.task.encode(data.labels)).all(axis=1)
    scores = {
        one: {"items": int(rows.sum()), "accuracy": float(right[rows].mean()), "seen": int(seen[rows].sum())}
        for one in SPLITS
        if (rows := data.splits == one).any()
    }
    if seen.any() and np.sum(~seen) >= ENOUGH_UNSEEN:
        data, logits, seen = data.take(~seen), logits[~seen], seen[~seen]
    slices = {one.number: finding_regions(store, audit, [one], data) for one in audit.trusted}
    return replace(audit, scores=scores, mistakes=mistakes_of(subject.task, data, logits, int(seen.sum()), slices))


def _audit(
    store: "StoreLike",
    info: "DatasetInfo",
    subject: Subject,
    data: Embeddings,
    seen: np.ndarray,
    options: AuditOptions,
    name: str | None,
    notes: list[str],
) -> Audit:
    task, seed, logits = subject.task, options["seed"], subject.logits(data)
    truth, all_cases = task.encode(data.labels), cases_for(subject, data, logits, seen)
    searched = choose_sample(all_cases, np.ones(len(data), bool), MOST_SEARCHED, seed)

    def sampler(available: np.ndarray, size: int) -> np.ndarray:
        return choose_sample(all_cases, available & searched, size, seed)

    columns, whole_column = _columns(store, data, searched, column_names(options["by"]))
    measures = _measures(store, data, sampler(np.full(len(data), bool(info.with_media)), _MOST_MEASURED))
    half = half_of(all_cases[0], seed)
    how: dict[str, Any] = {"describer": options["describer"], "words": options["words"], "sample": options["sample"]}

    def unreached(error: BackboneError) -> None:
        notes.append(f"No words could reach these items, so slices have no names. {error}")

    for described in looks(store, info, data, task.classes, sampler, unreached, **how):
        descriptions = described.descriptions if described and described.trusted else None
        other_view = None
        if described is not None and not described.space.matches(data.space):
            other_view = described.descriptions.described, described.descriptions.vectors
        items = Items(data.ids, data.vectors, searched, half, columns, measures, descriptions, other_view, whole_column)
        found, tests = find(all_cases, items)
        if not lacks_a_name(one.finding for one in found):
            break

    issues = find_label_issues(task, data.ids, truth, data.groups, data.vectors, seed, other_view)
    return Audit(
        name=name,
        subject=subject.name,
        subject_kind=subject.kind,
        dataset=info.name,
        splits=[one for one in SPLITS if (data.splits == one).any()],
        items=len(data),
        scores={},
        describer=described.name if described else None,
        described=len(described.descriptions.vectors) if described else 0,
        findings=[one.finding for one in found],
        gaps=[gap for cases in all_cases for gap in find_gaps(cases, descriptions, half)] if descriptions else [],
        label_issues=with_conflicts(issues, data.ids, data.hashes, data.labels),
        duplicates=[],
        tests=tests,
        notes=[*notes, *_limits(subject, info, all_cases, described, data)],
        space=data.space,
        thumbnails=partial(store.thumbnails, dataset=info.name),
        answers=Answers.of(task, truth, logits, all_cases),
        tabulate=partial(item_columns, store),
        boundaries=np.array([one.boundary for one in found], np.float32).reshape(-1, data.space.dim + 1),
        keys=content_keys(data.ids.tolist()),
        depths=np.array([one.depths for one in found], np.float16).reshape(-1, len(data)),
    )


def _default_splits(store: "StoreLike", subject: Subject, info: "DatasetInfo", notes: list[str]) -> Sequence[str]:
    if any(subject.answers(store, split) for split in TRAINING_SPLITS if info.splits.get(split)):
        return TRAINING_SPLITS
    notes.append("There are only test items to audit, so none are left to judge a repair.")
    return ["test"]


def _columns(
    store: "StoreLike", data: Embeddings, searched: np.ndarray, more: Sequence[str]
) -> tuple[dict[str, list[Any]], Callable[[str], Sequence[Any]]]:
    """The searched items' columns with those of `more`, such as "age:4", and a way to read one for every item."""
    columns = metadata_columns(store, data.dataset, data.ids[searched].tolist())

    @cache
    def whole(name: str) -> Sequence[Any]:
        if searched.all() and name in columns:
            return columns[name]
        return read_column(store, data.dataset, data.ids.tolist(), name)

    return columns | {name: list(compress(whole(name), searched)) for name in more}, whole


def _measures(store: "StoreLike", data: Embeddings, measured: np.ndarray) -> dict[str, np.ndarray]:
    """Each plain measure of every item, and NaN for those outside the mask."""
    measures = {}
    for name, known in measure(store, data.dataset, data.ids[measured].tolist(), data.space.modality).items():
        measures[name] = np.full((len(data), *known.shape[1:]), np.nan, known.dtype)
        measures[name][measured] = known
    return measures


def _duplicates(store: "StoreLike", info: "DatasetInfo", audited: Embeddings) -> list[tuple[str, str]]:
    """Among all the splits: this reads the test items' pictures, but neither their labels nor the model's answers."""
    if len(info.splits) < 2:
        return []
    unread = [split for split, size in info.splits.items() if np.sum(audited.splits == split) < size]
    data = replace(audited, vectors=projected(audited.vectors))
    if unread:
        more = (replace(one, vectors=projected(one.vectors)) for one in batches(store, info.name, data.space, unread))
        data = data.take(~np.isin(data.splits, unread))
        data = concatenate([data, *more])
    ids = data.ids.tolist()
    pictures = fingerprints(store, info.name, ids) if info.with_media and info.modality == "image" else None
    return [(ids[first], ids[second]) for first, second in find_duplicates(data.splits, data.vectors, pictures)]


def _limits(
    subject: Subject, info: "DatasetInfo", all_cases: list[Cases], described: Described | None, data: Embeddings
) -> list[str]:
    notes, mistakes = [], sum(int(cases.wrong.sum()) for cases in all_cases)
    if subject.trained_on is None:
        notes.append(
            f"Nothing says which of these items {subject.name} was trained on, and it does better on any that it was. "
            f"With {option('trained_on', 'all')}, its least certain items are searched too. A repair needs to be told "
            f"that, or {option('trained_on', 'none')}."
        )
    elif all_cases[0].seen.all():
        notes.append(
            f"{subject.name} was trained on these items, so its least certain ones were searched too. Expect higher "
            "error rates on items that it has not seen."
        )
    if not mistakes:
        notes.append(f"{subject.name} makes no mistake on these items. Audit it on others.")
    if described is not None and described.space.matches(data.space) and described.name != data.space.name:
        how = "is less exact than a joint model" if described.trusted else "is too poor to name a slice"
        notes.append(
            f"Words reach these items only through a text map, which {how}. For better ones, ingest the items' files, "
            f"or their vectors from {default_describer(info.modality)}."
        )
    elif described is not None and described.can_grow and subject.kind == "head" and _by_heart(all_cases):
        notes.append(
            f"{subject.name} may have learnt wrong labels, which show only among the described items. To check more "
            f"of them, add {option('sample', min(len(data), MOST_SEARCHED))}."
        )
    if not info.with_media:
        notes.append("The items have no files, so plain causes such as darkness and blur were not checked.")
    return notes


def _by_heart(all_cases: list[Cases]) -> bool:
    """Whether the model gets all but one in a hundred of its training items right."""
    return all(100 * cases.wrong[cases.seen].sum() < cases.seen.sum() for cases in all_cases)
