"""Rank a pool of unlabelled items by how much their labels would help an audited model."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Unpack

import numpy as np
from scipy.special import expit

from embedstore.core import Embeddings, unit
from embedstore.errors import BackboneError, InputError
from embedstore.spelling import option
from pcbm.audit.carrying import boundary_of
from pcbm.audit.cases import cases_of
from pcbm.audit.correct import describe_again
from pcbm.audit.duplicates import copy_cosine
from pcbm.audit.findings import Finding
from pcbm.audit.lexicon import Descriptions
from pcbm.audit.result import Audit
from pcbm.audit.saved import audited_subject, finding_depths, load_audit
from pcbm.audit.workflow import cases_for
from pcbm.collecting import pools, ranking
from pcbm.collecting.options import CollectOptions
from pcbm.collecting.result import Candidate, Collected
from pcbm.core.options import with_defaults
from pcbm.core.tasks import Task
from pcbm.repairing.targets import finding_target
from pcbm.subjects.data import batches, concatenate
from pcbm.subjects.subject import Subject

if TYPE_CHECKING:
    from embedstore import StoreLike


def collect(
    store: "StoreLike", audit: Audit | str | None = None, *, pool: str | Path, **given: Unpack[CollectOptions]
) -> Collected:
    """List the items of an unlabelled pool whose labels would help an audited model most.

    Those are the items on which a second opinion disagrees with the model. The list is varied, and has no copy of an
    item of the audited dataset. Any labels that the pool has are not read.

    Args:
        store: local or served.
        audit: an audit or its name. By default, the store's only one.
        pool: a stored dataset, or a folder or manifest to ingest with the audited backbone.
        **given: how many items to list, and for which finding.

    Returns:
        The items, the best first, each with a suggested label.

    Raises:
        InputError: the audit has no such finding, or the pool is the audited dataset.
        NotFoundError: there is no such pool, or it was not ingested with the audited backbone.
    """
    options = with_defaults(CollectOptions, given)
    if min(options["k"], options["sample"]) < 1:
        raise InputError(f"{option('k', flag='-k')} and {option('sample')} must be at least 1.")
    audit = audit if isinstance(audit, Audit) else load_audit(store, audit)
    asked = None if options["finding"] is None else audit.finding(options["finding"])
    items = store.embeddings(pools.pool_name(store, audit, pool), audit.space)
    judge = _Judge(store, audit, [asked] if asked else audit.trusted, only_slices=asked is not None)
    most = max(options["sample"], options["k"])
    copies = pools.copies_among(store, audit, items)
    items, task = items.take(~copies), judge.task
    if len(items) > most:  # the model's own vectors are at hand, and the describer's cost time
        items = items.take(np.sort(np.argsort(-judge.judge(items, describe=False).merit, kind="stable")[:most]))

    candidates = []
    if len(items):
        merit, opinion, chances, vectors, same = judge.judge(items)
        rows = ranking.varied(merit, vectors, opinion.argmax(axis=1), options["k"], same)
        decided = opinion > 0.5 if task.kind == "multilabel" else opinion == opinion.max(axis=1, keepdims=True)
        suggested = task.decode(decided[rows])
        said = judge.subject and task.decode(task.decide(judge.subject.logits(items.take(rows))))
        files = pools.file_names(store, items.dataset, items.ids[rows].tolist())
        for at, row in enumerate(rows):
            finding = next((number for number, chance in chances.items() if chance[row] > 0.5), None)
            labels = suggested[at] if task.kind == "multilabel" else suggested[at][:1]
            predicted = "|".join(said[at]) if said else None
            id = str(items.ids[row])
            candidates.append(Candidate(id, finding, "|".join(labels), predicted, float(merit[row]), files.get(id)))
    multilabel, classes = task.kind == "multilabel", list(task.classes)
    return Collected(
        audit=audit.name,
        dataset=audit.dataset,
        pool=items.dataset,
        modality=audit.space.modality,
        classes=classes,
        multilabel=multilabel,
        items=candidates,
        copies=int(copies.sum()),
        notes=judge.notes,
    )


class _Judged(NamedTuple):
    merit: np.ndarray
    opinion: np.ndarray  # items × classes
    chances: dict[int, np.ndarray]  # of lying in each finding's slice
    vectors: np.ndarray  # centred, and the describer's where it reaches them
    same: float  # the cosine from which two of those are copies


class _Judge:
    """Learns from the audited items what to make of a pool's."""

    def __init__(self, store: "StoreLike", audit: Audit, findings: Sequence[Finding], *, only_slices: bool) -> None:
        self.store, self.audit, self.findings, self.only_slices = store, audit, findings, only_slices
        self.subject: Subject | None = None
        self.notes: list[str] = []
        if audit.subject_kind == "predictions":
            data = concatenate(list(batches(store, audit.dataset, audit.space, audit.splits)))
            self.task = Task.from_labels(data.labels)
            self.data = data if self.task.kind == "multilabel" else data.take(np.array(list(map(bool, data.labels))))
            self.notes.append(f"{audit.subject} has no answers for the pool, so a plain probe stands in for it.")
        else:
            self.subject = audited_subject(store, audit)
            self.task, self.data = self.subject.task, self.subject.items(store, audit.splits)
        self.truth = self.task.encode(self.data.labels)

    def judge(self, pool: Embeddings, *, describe: bool = True) -> _Judged:
        task, data, views = self.task, self.data, self._descriptions(pool) if describe else None
        known = views[0].described if views else np.ones(len(data), bool)
        ours, theirs = (unit(one.vectors) for one in views or (data, pool))
        part, truth = data.take(known), self.truth[known]
        sliced = [one for one in self.findings if one.kind not in ("class", "resembles")]
        targets = [finding_target(self.store, self.audit, one, task, part) for one in sliced]
        opinion = ranking.probe_opinion(task, truth, ours, theirs, targets)
        if views and task.kind != "multilabel":
            scores = (one.along(one.described, one.lexicon.classes) for one in views)
            opinion = (opinion + ranking.named_opinion(task, truth, *scores)) / 2

        if self.subject:
            answers = task.probabilities(self.subject.logits(pool))
        else:
            answers = ranking.probe_opinion(task, self.truth, data.vectors, pool.vectors)
        chances = {
            one.number: ranking.slice_chance(task, one, self._inside(one, part, ours, pool, theirs), opinion)
            for one in self.findings
        }
        merit = ranking.disagreement(task, answers, opinion) * (sum(chances.values()) if self.only_slices else 1)
        return _Judged(merit, opinion, chances, theirs - ours.mean(axis=0), copy_cosine(ours))

    def _descriptions(self, pool: Embeddings) -> tuple[Descriptions, Descriptions] | None:
        """Of the audited items and of the pool's, where words can be trusted with both."""
        task, data = self.task, self.data
        if self.subject:
            all_cases = cases_for(self.subject, data, self.subject.logits(data))
        else:
            all_cases = cases_of(task, self.truth, task.by_row(self.truth), np.zeros(len(data), bool), data.groups)
        with suppress(BackboneError):
            described = self.audit.describer and describe_again(self.store, self.audit, task, data, all_cases)
            vectors = pools.described_pool(self.store, pool, described) if described and described.trusted else None
            if described and vectors is not None:
                ours = described.descriptions
                return ours, Descriptions(ours.lexicon, np.ones(len(pool), bool), vectors)
        self.notes.append(
            "No describer reaches all of the pool, so the second opinion reads the model's own vectors and shares its "
            "blind spots. For a better list, ingest the items' files."
        )
        return None

    def _inside(
        self, finding: Finding, part: Embeddings, ours: np.ndarray, pool: Embeddings, theirs: np.ndarray
    ) -> np.ndarray:
        """The chance that each item of the pool has a finding's attribute. It need not have the audit's columns."""
        if finding.kind == "class":
            return np.ones(len(pool))
        if finding.condition is not None and finding.condition.source == "measure":
            with suppress(KeyError):  # a pool without files has no measures
                return np.nan_to_num(expit(finding_depths(self.store, self.audit, finding, pool)))
        depths, classes = finding_depths(self.store, self.audit, finding, part), self.task.encode(part.labels)
        boundary = boundary_of(classes.argmax(axis=1), ours, depths)
        return expit(theirs @ boundary[:-1] + boundary[-1])
