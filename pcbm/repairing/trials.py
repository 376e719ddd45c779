"""Trying remedies on held-out items, and choosing one or none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Protocol, Self

import numpy as np
from scipy.special import expit
from scipy.stats import binom

from embedstore.core import folds
from pcbm.audit.cases import ENOUGH_UNSEEN, contests
from pcbm.core.tasks import Task
from pcbm.repairing.problems import Problem, Target, problems_of
from pcbm.stats.cells import cells
from pcbm.stats.paired import Z95, hits_change, tally
from pcbm.stats.slices import Slice, Slices

FEWEST_FOR_WORST = 3  # a biased val split has only a handful of the items that matter most
_SOFTNESS = 0.15  # of the mean margin: an item this near the boundary counts as partly wrong, so that a few tell more
_SURE, _LIKELY = 1.645, 1.0  # the standard errors by which the cost must fall; less is asked for a confirmed cause
BEARABLE_LOSS = 0.03  # in the mean error of the slices, for a better worst one
_MENDED = 0.2  # the share of the weak slices' mistakes that must go, for a shortcut to be taken as real
_BY_LUCK = 1 / 8  # the chance of fixing three items of the worst slice and breaking none
_CACHED_ROWS = 4000  # a larger copy of the vectors falls out of the processor's cache
_WELL_BELOW, _TRIFLE = 0.05, 0.005  # in accuracy

Cause = Literal["shortcut", "confirmed", "unproven"]  # how much the audit knows of what a remedy is for


class Scorer(Protocol):
    def logits(self, vectors: np.ndarray, /) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Trial:
    """A remedy's held-out logits, and how to fit it on all the items."""

    method: str
    logits: np.ndarray = field(repr=False)
    finish: Callable[[], Scorer] = field(repr=False)
    favoured: bool = False  # the user asked for it, and a few judging items must not overrule that by luck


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
    def _judged(self) -> list[tuple[Slice, np.ndarray]]:
        """Each part that has judging items, with those."""
        return [(part, part.rows[self.judging[part.rows]]) for part in self.parts if self.judging[part.rows].any()]

    @cached_property
    def _sizes(self) -> np.ndarray:
        return np.array([len(rows) for _, rows in self._judged])

    def margins(self, logits: np.ndarray) -> list[np.ndarray]:
        """For each part, by how much the right answer leads on its judging items."""
        if self.task.kind == "multilabel":
            return [logits[rows, self.task.index(part.label)] * (2 * part.has_label - 1) for part, rows in self._judged]
        leads = contests(self.task.by_class(logits), self.truth.argmax(axis=1))[1]
        return [leads[rows] for _, rows in self._judged]

    def _softened(self, logits: np.ndarray) -> list[np.ndarray]:
        """For each part, how wrong each judging item is, from 0 to 1."""
        margins = self.margins(logits)
        softness = _SOFTNESS * max(float(np.mean([np.abs(part).mean() for part in margins])), 1e-9)
        return [expit(-part / softness) for part in margins]

    def _errors(self, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Parts × folds: the softened count of errors, and of items."""
        count = self.fold.max() + 1
        pairs = [
            (self.fold[rows], wrong) for (_, rows), wrong in zip(self._judged, self._softened(logits), strict=True)
        ]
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
        """A favoured trial that no other clearly beats, or else that of the lowest cost.

        Each fold then keeps the logits of the one that the other folds would choose.
        """
        for one in (trial for trial in trials if trial.favoured):
            if all(self._surety(one.logits, other.logits) < _LIKELY for other in trials):
                return one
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
            shares[self._sizes >= min(FEWEST_FOR_WORST, self._sizes.max())].min()
        )

    def objection(
        self, before: np.ndarray, after: np.ndarray, guarded: Sequence[Target], cause: Cause = "unproven"
    ) -> str | None:
        """Why a remedy must not be saved, or None if it helps. It must not sacrifice a slice of `guarded` either."""
        if lost := self._sacrificed_class(before, after):
            return f"it would sacrifice {lost}"
        if not self._lifts(before, after, cause):
            return "it does not clearly lift the worst slice by more than it costs the others"
        if self._unlearns(before, after):
            return "it would unlearn what tells the classes apart"
        if self.has_unseen and replace(self, judging=~self.seen)._surety(before, after) < -1:
            return "it does worse on the items that the model has never seen"
        benches = [self, *(replace(self, targets=[target]) for target in guarded)]
        lowest = min(bench.accuracies(before)[1] for bench in benches)
        slices = (one._sacrificed_slice(before, after, lowest) for one in benches)
        return next((f"it would sacrifice {name}" for name in slices if name), None)

    def _lifts(self, before: np.ndarray, after: np.ndarray, cause: Cause) -> bool:
        """A confirmed shortcut has only a few counterexamples to judge by, and an offset is known to help those."""
        surety, (old, _, fixed, broken) = self._surety(before, after), self._changes(before, after)
        worst, weak = _worst_of(self._softened(before)), old < old.mean()
        mistakes = np.sum((self._sizes * (1 - old))[weak])
        mended = (fixed - broken)[weak].sum() >= max(2, _MENDED * mistakes) and fixed[worst] >= broken[worst]
        if cause == "shortcut" and surety > 0 and mended:
            return True
        lifted = binom.cdf(broken[worst], fixed[worst] + broken[worst], 0.5) <= _BY_LUCK
        return bool(fixed[worst] > broken[worst] and surety >= (_LIKELY if cause != "unproven" and lifted else _SURE))

    def _unlearns(self, before: np.ndarray, after: np.ndarray) -> bool:
        """Whether the slices lose much on average, or lose much in all and end no better than by guessing.

        Slices of wrong labels, or of items that look like another class, can be evened out only in these ways.
        """
        old, new, fixed, broken = self._changes(before, after)
        sizes = self._sizes
        change_error = np.sqrt(np.sum((fixed + broken) / sizes**2)) / len(sizes)
        guess = 1 / max(self.truth.any(axis=0).sum(), 2) if self.task.kind == "multiclass" else 0.5
        guess_error = np.sqrt(np.sum(guess * (1 - guess) / sizes)) / len(sizes)
        guessing = new.mean() < guess + Z95 * guess_error and np.sum(broken - fixed) > 2 * _WELL_BELOW * sizes.sum()
        return bool(np.mean(old - new) > BEARABLE_LOSS + change_error or guessing)

    def _surety(self, before: np.ndarray, after: np.ndarray) -> float:
        """The fall in cost, in its standard errors."""
        parts = [self._softened(logits) for logits in (before, after)]
        worst = [_worst_of(one) for one in parts]
        gain = variance = 0.0
        for at, (old, new) in enumerate(zip(*parts, strict=True)):
            weights = [1 / len(parts[0]) + (at == one) for one in worst]
            gains = weights[0] * old - weights[1] * new
            gain += gains.mean()
            variance += (gains.var() + max(weights) ** 2 / (4 * len(gains))) / len(gains)  # a few may agree by chance
        return gain / np.sqrt(variance)

    def _changes(self, before: np.ndarray, after: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each part: its accuracy before and after, and how many of its items are fixed and broken."""
        pairs = zip(self.margins(before), self.margins(after), strict=True)
        wrong, fixed, broken, right = np.concatenate([tally(old > 0, new > 0) for old, new in pairs]).T
        items = wrong + fixed + broken + right
        return (broken + right) / items, (fixed + right) / items, fixed, broken

    def _sacrificed_slice(self, before: np.ndarray, after: np.ndarray, worst: float) -> str | None:
        """One that clearly falls to well below the former worst."""
        _, new, fixed, broken = self._changes(before, after)
        lost = np.flatnonzero(_clearly_fall(fixed, broken) & (new < worst - _WELL_BELOW)).tolist()
        return next((f"{self._judged[at][0].label} {self._judged[at][0].value}" for at in lost), None)

    def _sacrificed_class(self, before: np.ndarray, after: np.ndarray) -> str | None:
        """One, however small, that ends well below the former worst, or that clearly falls far below the average."""
        subjects = [part.label if part.has_label else f"not {part.label}" for part, _ in self._judged]
        names, classes, parts = np.unique(subjects, return_inverse=True, return_counts=True)
        *shares, fixed, broken = (np.bincount(classes, values) for values in self._changes(before, after))
        old, new = (total / parts for total in shares)
        far_below = new < min(old.mean(), new.mean()) - 3 * _WELL_BELOW
        lost = (new < old.min() - _WELL_BELOW) | (_clearly_fall(fixed, broken) & far_below)
        return next((f"the class {name}" for name in names[lost].tolist()), None)


def _shrunk(errors: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Each part's rate of errors, as if it had a few more items of the usual rate. So luck makes no part the worst."""
    return (errors + FEWEST_FOR_WORST * errors.sum() / items.sum()) / (items + FEWEST_FOR_WORST)


def _worst_of(parts: Sequence[np.ndarray]) -> int:
    return int(_shrunk(np.array([part.sum() for part in parts]), np.array(list(map(len, parts)))).argmax())


def _clearly_fall(fixed: np.ndarray, broken: np.ndarray) -> np.ndarray:
    """McNemar's exact test, allowing for how many are tested."""
    return binom.cdf(fixed, fixed + broken, 0.5) * len(fixed) < 0.05
