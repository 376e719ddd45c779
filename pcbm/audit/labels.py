"""Labels that are probably wrong: those that the other items speak against."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pcbm.audit.attributes import FEWEST_IN_SLICE
from pcbm.audit.opinions import judge_labels
from pcbm.core.tasks import Task

_LISTED_FROM = 0.15


@dataclass(frozen=True)
class LabelIssue:
    """An item whose label is in doubt.

    In multi-label data `label` is None where `suggested` seems to be missing, and `suggested` is None where `label`
    seems not to apply. `doubt` is the estimated chance that the label is wrong.
    """

    id: str
    label: str | None
    suggested: str | None
    doubt: float


def find_label_issues(
    task: Task,
    ids: np.ndarray,
    truth: np.ndarray,
    groups: np.ndarray,
    vectors: np.ndarray,
    seed: int = 0,
    other_view: tuple[np.ndarray, np.ndarray] | None = None,
) -> list[LabelIssue]:
    """The doubtful labels, the most doubtful first.

    A model that was trained on a wrong label has learnt it, and its vectors hide it. So the items under the mask of
    `other_view` are checked by its vectors, which are another model's.
    """
    issues = [] if other_view and other_view[0].all() else _issues(task, ids, truth, groups, vectors, seed)
    if other_view:
        known, vectors = other_view
        issues += _issues(task, ids[known], truth[known], groups[known], vectors, seed)
    several = task.kind == "multilabel"
    strongest = {
        (one.id, one.label, several and one.suggested): one for one in sorted(issues, key=lambda one: one.doubt)
    }
    return sorted(strongest.values(), key=lambda issue: -issue.doubt)


def _issues(
    task: Task, ids: np.ndarray, truth: np.ndarray, groups: np.ndarray, vectors: np.ndarray, seed: int
) -> list[LabelIssue]:
    several = task.kind == "multilabel"
    if not several:
        present = truth.any(axis=0)
        if present.sum() < 2:
            return []
        task, truth = Task("multiclass", tuple(np.array(task.classes)[present].tolist())), truth[:, present]
    if (judged := judge_labels(task, truth, groups, vectors, seed)) is None:
        return []
    (logits, doubts), taught, issues = judged, truth.sum(axis=0) >= FEWEST_IN_SLICE, []
    for row, at in zip(*np.nonzero((doubts >= _LISTED_FROM) & taught & (truth | several)), strict=True):
        label, suggested = (task.classes[at], None) if truth[row, at] else (None, task.classes[at])
        if not several:
            suggested = task.classes[int(np.where(truth[row], -np.inf, logits[row]).argmax())]
        issues.append(LabelIssue(str(ids[row]), label, suggested, float(doubts[row, at if several else 0])))
    return issues


def with_conflicts(
    issues: list[LabelIssue], ids: np.ndarray, hashes: np.ndarray, labels: Sequence[tuple[str, ...]]
) -> list[LabelIssue]:
    """Adds the identical files that have different labels. At least one of each pair is wrong."""
    counts, copies = Counter(hashes.tolist()), dict[str, list[int]]()
    for row, content in enumerate(hashes.tolist() if len(counts) < len(hashes) else ()):
        if counts[content] > 1:
            copies.setdefault(content, []).append(row)
    listed = {issue.id: issue for issue in issues}
    added = []
    for rows in copies.values():
        given = {label for row in rows for label in labels[row]}
        for row in rows:
            id, others = str(ids[row]), sorted(given - set(labels[row]))
            if others and (id not in listed or listed[id].doubt < 0.5):
                added.append(LabelIssue(id, labels[row][0] if len(labels[row]) == 1 else None, others[0], 0.5))
    replaced = {issue.id for issue in added}
    return sorted([*(one for one in issues if one.id not in replaced), *added], key=lambda issue: -issue.doubt)
