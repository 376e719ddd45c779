"""Scoring remedies on held-out items, and choosing the best."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from scipy.special import expit

from embedstore.core import folds
from pcbm.audit.cases import ENOUGH_UNSEEN, contests
from pcbm.core.tasks import Task
from pcbm.repairing.problems import Problem, Target, problems_of
from pcbm.stats.cells import cells
from pcbm.stats.paired import Z95, hits_change, tally
from pcbm.stats.slices import Slice, Slices

FEWEST_FOR_WORST = 3  # a biased val split has only a handful of the items that matter most
_SOFTNESS = 0.15  # of the mean margin: an item this near the boundary counts as partly wrong, so that a few tell more
LIKELY = 1.0  # standard errors
_TRIFLE = 0.005  # in accuracy
_CACHED_ROWS = 4000  # a larger copy of the vectors falls out of the processor's cache


class Scorer(Protocol):
    def logits(self, vectors: np.ndarray, /) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Trial:
    """A remedy's held-out logits, and how to fit it on all the items."""

    method: str
    logits: np.ndarray = field(repr=False)
    finish: Callable[[], Scorer] = field(repr=False)
    favoured: bool = False  # there is a reason to prefer it, which a few judging items must not overrule by luck


@dataclass(frozen=True, eq=False)
class Bench:
    """The items that a repair learns from. Each is scored by a fit without it, and those under `judging` count."""

    task: Task
    vectors: np.ndarray
    truth: np.ndarray
    seen: np.ndarray  # marks the items that the subject was trained on
    groups: np.ndarray
    targets: Sequence[Target]
    fold: np.ndarray
    judging: np.ndarray

    @classmethod
    def of(
        cls,
        task: Task,
        vectors: np.ndarray,
        truth: np.ndarray,
        seen: np.ndarray,
        groups: np.ndarray,
        targets: Sequence[Target],
        seed: int,
    ) -> Self:
        strata = seen.astype(int)
        parts = cells(task, truth, [region for target in targets for region in target.regions])
        for number, part in sorted(enumerate(parts, 1), key=lambda entry: -len(entry[1])):
            strata[part.rows] = 2 * number + seen[part.rows]
        count = 5 if truth.size < 100_000 else 2
        together = groups if len(np.unique(groups)) >= 2 * count else np.arange(len(groups))
        fold = folds([(str(stratum),) for stratum in strata.tolist()], together, count, seed)
        return cls(task, vectors, truth, seen, groups, targets, fold, np.ones(len(truth), bool))

    @cached_property
    def parts(self) -> Slices:
        """Every class in slices. In multi-label data, only the labels that have a target."""
        return cells(self.task, self.truth, [region for target in self.targets for region in target.regions])

    @cached_property
    def problems(self) -> list[Problem]:
        return problems_of(self.task, self.truth, self.targets, ~self.judging)

    @property
    def has_unseen(self) -> bool:
        return bool(np.sum(~self.seen) >= ENOUGH_UNSEEN)

    def judged_fairly(self, own: np.ndarray, refit: np.ndarray) -> Self:
        """Only unseen items judge, unless a plain refit can stand in for the subject on the others.

        It cannot if it halves its errors on those, which the layers below have then learnt by heart, or if it does
        clearly worse than the subject on the unseen ones.
        """
        if not (self.has_unseen and self.seen.any()):
            return self
        was_wrong, wrong = ((self.task.decide(logits) != self.truth).any(axis=1) for logits in (own, refit))
        error = np.sqrt(wrong.var() * (1 / self.seen.sum() + 1 / np.sum(~self.seen)))
        trained, others = wrong[self.seen].mean(), wrong[~self.seen].mean()
        flattered = others - trained > max(Z95 * error, trained)
        weaker = hits_change(*(one[~self.seen] for one in (~was_wrong, ~wrong, self.groups)))[0].high < -_TRIFLE
        return replace(self, judging=~self.seen) if flattered or weaker else self

    def splits(self) -> list[np.ndarray]:
        """The mask of the fitted items, for each fold. Items that do not judge are always fitted."""
        return [(self.fold != number) | ~self.judging for number in np.unique(self.fold[self.judging])]

    def held_out_logits(self, scorers: Sequence[Scorer]) -> np.ndarray:
        logits = np.zeros((len(self.truth), self.task.rows), np.float32)
        for fitted, scorer in zip(self.splits(), scorers, strict=True):
            for rows in np.array_split(np.flatnonzero(~fitted), 1 + len(fitted) // _CACHED_ROWS):
                logits[rows] = scorer.logits(self.vectors[rows])
        return logits

    @cached_property
    def judged(self) -> list[tuple[Slice, np.ndarray]]:
        """Each part that has judging items, with those."""
        return [(part, part.rows[self.judging[part.rows]]) for part in self.parts if self.judging[part.rows].any()]

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.array([len(rows) for _, rows in self.judged])

    def margins(self, logits: np.ndarray) -> list[np.ndarray]:
        """For each part, by how much the right answer leads on its judging items."""
        if self.task.kind == "multilabel":
            return [logits[rows, self.task.index(part.label)] * (2 * part.has_label - 1) for part, rows in self.judged]
        leads = contests(self.task.by_class(logits), self.truth.argmax(axis=1))[1]
        return [leads[rows] for _, rows in self.judged]

    def softened(self, logits: np.ndarray) -> list[np.ndarray]:
        """For each part, how wrong each judging item is, from 0 to 1."""
        margins = self.margins(logits)
        softness = _SOFTNESS * max(float(np.mean([np.abs(part).mean() for part in margins])), 1e-9)
        return [expit(-part / softness) for part in margins]

    def _errors(self, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Parts × folds: the softened count of errors, and of items."""
        count = self.fold.max() + 1
        pairs = [(self.fold[rows], wrong) for (_, rows), wrong in zip(self.judged, self.softened(logits), strict=True)]
        errors = np.array([np.bincount(fold, wrong, count) for fold, wrong in pairs])
        return errors, np.array([np.bincount(fold, minlength=count) for fold, _ in pairs])

    def _cost(self, errors: np.ndarray, items: np.ndarray) -> float:
        if not items.any():
            return 0.0
        return float(np.mean(errors[items > 0] / items[items > 0]) + _shrunk(errors, items).max()) / 2

    def cost(self, logits: np.ndarray) -> float:
        """The figure that decides: halfway between the mean error of the slices and the worst one's."""
        return self._cost(*(table.sum(axis=1) for table in self._errors(logits)))

    def mean_error(self, logits: np.ndarray) -> float:
        errors, items = self._errors(logits)
        return float(np.mean(errors.sum(axis=1) / items.sum(axis=1)))

    def best(self, trials: Sequence[Trial]) -> Trial:
        """The trial of the lowest cost, among the favoured ones unless another clearly beats that.

        Each fold then keeps the logits of the one that the other folds would choose.
        """
        if favoured := [trial for trial in trials if trial.favoured]:
            one = self._cheapest(favoured)
            if all(self.surety(one.logits, other.logits) < LIKELY for other in trials if not other.favoured):
                return one
        return self._cheapest(trials)

    def _cheapest(self, trials: Sequence[Trial]) -> Trial:
        tables = [self._errors(trial.logits) for trial in trials]
        costs = [self._cost(errors.sum(axis=1), items.sum(axis=1)) for errors, items in tables]
        logits = np.zeros_like(trials[0].logits)
        for number in np.unique(self.fold[self.judging]):
            others = [self._cost(*(table.sum(axis=1) - table[:, number] for table in pair)) for pair in tables]
            logits[self.fold == number] = trials[int(np.argmin(others))].logits[self.fold == number]
        return replace(trials[int(np.argmin(costs))], logits=logits)

    def accuracies(self, logits: np.ndarray) -> tuple[float, float]:
        """The share of right answers on the judging items, and in the worst part of them."""
        shares = np.array([np.mean(part > 0) for part in self.margins(logits)])
        right = (self.task.decide(logits) == self.truth).all(axis=1)
        return float(right[self.judging].mean()), float(
            shares[self.sizes >= min(FEWEST_FOR_WORST, self.sizes.max())].min()
        )

    def surety(self, before: np.ndarray, after: np.ndarray) -> float:
        """The fall in cost, in its standard errors."""
        parts = [self.softened(logits) for logits in (before, after)]
        worst = [worst_of(one) for one in parts]
        gain = variance = 0.0
        for at, (old, new) in enumerate(zip(*parts, strict=True)):
            weights = [1 / len(parts[0]) + (at == one) for one in worst]
            gains = weights[0] * old - weights[1] * new
            gain += gains.mean()
            variance += (gains.var() + max(weights) ** 2 / (4 * len(gains))) / len(gains)  # a few may agree by chance
        return gain / np.sqrt(variance)

    def changes(self, before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each part: its accuracy before and after, and how many of its items are fixed and broken."""
        pairs = zip(self.margins(before), self.margins(after), strict=True)
        wrong, fixed, broken, right = np.concatenate([tally(old > 0, new > 0) for old, new in pairs]).T
        items = wrong + fixed + broken + right
        return (broken + right) / items, (fixed + right) / items, fixed, broken


def _shrunk(errors: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Each part's rate of errors, as if it had a few more items of the usual rate. So luck makes no part the worst."""
    return (errors + FEWEST_FOR_WORST * errors.sum() / items.sum()) / (items + FEWEST_FOR_WORST)


def worst_of(parts: Sequence[np.ndarray]) -> int:
    return int(_shrunk(np.array([part.sum() for part in parts]), np.array(list(map(len, parts)))).argmax())
