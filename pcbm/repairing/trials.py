"""Trying remedies on held-out items, and choosing one or none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from scipy.special import expit

from embedstore.core import folds
from pcbm.audit.cases import ENOUGH_UNSEEN, leads
from pcbm.core.tasks import Task
from pcbm.stats.cells import Region, balancing_weights, cells, with_cores
from pcbm.stats.paired import share_change, tally, worst_change
from pcbm.stats.slices import Slices

CONTROL = "refit"
FEWEST_FOR_WORST = 10


class Scorer(Protocol):
    def logits(self, vectors: np.ndarray, /) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Bench:
    """The items that a repair learns from, and which of them judge it.

    With a val split, only its items judge, since the subject has not seen them. Each is scored by a fit without it.
    """

    task: Task
    vectors: np.ndarray
    truth: np.ndarray
    in_training: np.ndarray  # marks the train split
    parts: Slices
    fold: np.ndarray  # the fold that holds each item out, or -1 for one that never judges

    @classmethod
    def of(
        cls,
        task: Task,
        vectors: np.ndarray,
        truth: np.ndarray,
        in_training: np.ndarray,
        groups: np.ndarray,
        regions: Sequence[Region],
        seed: int,
    ) -> "Bench":
        has_val = (~in_training).sum() >= ENOUGH_UNSEEN
        judging = ~in_training if has_val else np.ones(len(truth), bool)
        # In biased training data a true slice is small, so much of a found one is its edge.
        parts = cells(task, truth, regions if has_val else with_cores(task, truth, regions))
        strata = np.zeros(len(truth), int)
        for number, part in sorted(enumerate(parts), key=lambda entry: -len(entry[1])):
            strata[part.rows] = number
        fold = np.full(len(truth), -1)
        count = 5 if truth.size < 200_000 else 2
        fold[judging] = folds([(str(stratum),) for stratum in strata[judging]], groups[judging], count, seed)
        return cls(task, vectors, truth, in_training, parts, fold)

    @property
    def judging(self) -> np.ndarray:
        return self.fold >= 0

    @property
    def unseen(self) -> bool:
        """Whether the judging items are all new to the subject."""
        return not self.in_training[self.judging].any()

    def splits(self) -> list[np.ndarray]:
        """The mask of the fitted items, for each fold."""
        return [self.fold != number for number in np.unique(self.fold[self.judging])]

    def balancing_weights(self, used: np.ndarray) -> np.ndarray:
        """Of the items under a mask. Train and val get half of the weight each: val shows what the model will meet."""
        weights = np.zeros(len(used), np.float32)
        for split in (used & self.in_training, used & ~self.in_training) if self.unseen else (used,):
            if split.any():
                weights[split] = balancing_weights(self.parts, split) / split.sum()
        return weights[used] / weights[used].mean()

    def held_out_logits(self, scorers: Sequence[Scorer]) -> np.ndarray:
        logits = np.zeros((len(self.truth), self.task.rows), np.float32)
        for fitted, scorer in zip(self.splits(), scorers, strict=True):
            logits[~fitted] = scorer.logits(self.vectors[~fitted])
        return logits

    def margins(self, logits: np.ndarray) -> list[np.ndarray]:
        """For each part that has judging items, by how much the right answer leads on them."""
        by_class, columns = self.task.by_class(logits), {label: at for at, label in enumerate(self.task.classes)}
        if self.task.kind != "multilabel":
            by_class = leads(by_class, self.truth)
        judged = [(part, part.rows[self.judging[part.rows]]) for part in self.parts]
        return [by_class[rows, columns[part.label]] * (2 * part.has_label - 1) for part, rows in judged if len(rows)]

    def cost(self, logits: np.ndarray) -> float:
        """The mean error of the parts plus the worst one's. Errors are softened, so that a few items tell more."""
        margins = self.margins(logits)
        softness = 0.15 * max(float(np.mean([np.abs(part).mean() for part in margins])), 1e-9)
        errors = np.array([expit(-part / softness).mean() for part in margins])
        return float(errors.mean() + errors[self._sizeable(margins)].max())

    def accuracies(self, logits: np.ndarray) -> tuple[float, float]:
        """The share of right answers on the judging items, and in the worst part of them."""
        margins = self.margins(logits)
        shares = np.array([np.mean(part > 0) for part in margins])
        return float(np.mean(np.concatenate(margins) > 0)), float(shares[self._sizeable(margins)].min())

    def helps(self, before: np.ndarray, after: np.ndarray) -> bool:
        """Whether the worst part and the mean of the parts both gain, and at least one of them clearly."""
        pairs = list(zip(self.margins(before), self.margins(after), strict=True))
        counts = np.concatenate([tally(old > 0, new > 0) for old, new in pairs])
        gains = share_change(counts), worst_change(counts[self._sizeable([old for old, _ in pairs])], 0)
        return all(gain.change > 0 for gain in gains) and any(gain.low > 0 for gain in gains)

    @staticmethod
    def _sizeable(margins: list[np.ndarray]) -> np.ndarray:
        sizes = np.array([len(part) for part in margins])
        return sizes >= min(FEWEST_FOR_WORST, sizes.max())


@dataclass(frozen=True, eq=False)
class Trial:
    """A remedy's held-out logits, and how to fit it on all the items."""

    method: str
    logits: np.ndarray = field(repr=False)
    finish: Callable[[], Scorer] = field(repr=False)


def baseline(bench: Bench, subject_logits: np.ndarray, trials: Sequence[Trial]) -> tuple[np.ndarray, bool]:
    """The logits that a remedy has to beat, and whether the plain refit stands in for the subject.

    It does where the subject's score is flattered by its own training items.
    """
    control = next(trial.logits for trial in trials if trial.method == CONTROL)
    flattered = not bench.unseen and bench.accuracies(subject_logits)[0] > bench.accuracies(control)[0]
    return (control, True) if flattered else (subject_logits, False)


def choose(bench: Bench, before: np.ndarray, trials: Sequence[Trial]) -> Trial | None:
    """The best remedy among those that help."""
    helpful = [trial for trial in trials if bench.helps(before, trial.logits)]
    return min(helpful, key=lambda trial: bench.cost(trial.logits), default=None)
