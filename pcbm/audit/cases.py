"""Where a model can go wrong: the items of each class, with how near each came to a mistake."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from pcbm.core.tasks import Task

# A model is rarely wrong on its own training items. Where it is wrong on fewer than this share of them, and has
# few other items to show it, the least certain ones make up the number.
HARD_SHARE = 0.04
ENOUGH_UNSEEN = 50  # items outside training, to judge a model by


@dataclass(frozen=True, eq=False)
class Cases:
    """The items on which one kind of mistake can happen, row for row."""

    label: str | None  # None pools all the classes
    absent: bool  # in multi-label data, the items that lack the label; a mistake is then a false alarm
    exclusive: bool  # an item has one class, so that the others are its rivals
    rows: np.ndarray  # positions among all the audited items
    classes: np.ndarray  # of int: only items of one class are compared with each other
    margins: np.ndarray  # by how much the right answer's logit leads
    wrong: np.ndarray
    hard: np.ndarray  # wrong, or among the least certain training items
    unseen: np.ndarray  # outside the training split
    weights: np.ndarray  # how many items each row stands for, in a sample

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, chosen: np.ndarray) -> "Cases":
        arrays = {name: value[chosen] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **arrays)

    def with_mistakes(self, wrong: np.ndarray) -> "Cases":
        return replace(self, wrong=wrong, hard=wrong)

    def sampled(self, kept: np.ndarray) -> "Cases":
        """The rows under a mask, weighted so that rates still speak of all the items."""
        strata = 6 * self.classes + 3 * self.unseen + self.hard + self.wrong
        weights = np.bincount(strata, self.weights) / np.maximum(np.bincount(strata, kept), 1)
        return replace(self, weights=weights[strata]).take(kept)

    def error_rate(self, chosen: np.ndarray) -> float:
        return float(np.average(self.wrong[chosen], weights=self.weights[chosen])) if chosen.any() else 0.0

    def centred(self, values: np.ndarray) -> np.ndarray:
        """Less the mean of each row's class."""
        centred = np.array(values, np.float32)
        for rows in self.by_class():
            centred[rows] -= centred[rows].mean(axis=0)
        return centred

    def by_class(self) -> list[np.ndarray]:
        order = np.argsort(self.classes, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(self.classes[order])) + 1)

    def difficulty(self) -> np.ndarray:
        """Being hard and having a low margin, in equal parts. Ranks keep a few extreme margins from deciding."""
        ranks = np.zeros(len(self))
        for rows in self.by_class():
            ranks[rows] = ndtri(rankdata(-self.margins[rows]) / (len(rows) + 1))
        return standardized(standardized(self.centred(self.hard)) + standardized(self.centred(ranks)))


def standardized(centred: np.ndarray) -> np.ndarray:
    return centred / np.maximum(centred.std(axis=0), 1e-9)


def leads(by_class: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """By how much each item's one true class leads the best other, repeated in every class's column."""
    lead = by_class[truth] - np.where(truth, -np.inf, by_class).max(axis=1)
    return np.broadcast_to(lead[:, None], truth.shape)


def cases_of(task: Task, truth: np.ndarray, logits: np.ndarray, in_training: np.ndarray) -> list[Cases]:
    """Each class's items; for multi-label data, those with each label and those without it.

    Args:
        task: what is predicted.
        truth: items × classes, true where the item has the label.
        logits: items × the task's rows.
        in_training: marks the items that the model may have been trained on.
    """
    if task.kind == "multilabel":
        margins = np.where(truth, logits, -logits)
        wrong = task.decide(logits) != truth
        parts = [(at, absent, truth[:, at] != absent) for at in range(truth.shape[1]) for absent in (False, True)]
    else:
        margins = leads(task.by_class(logits), truth)
        wrong = np.broadcast_to((task.decide(logits) != truth).any(axis=1)[:, None], truth.shape)
        parts = [(at, False, truth[:, at]) for at in range(truth.shape[1])]
    only_training = in_training.any() and np.count_nonzero(~in_training) < ENOUGH_UNSEEN
    memorised = only_training and wrong[in_training].any(axis=1).mean() < HARD_SHARE
    found, exclusive = [], task.kind != "multilabel"
    for at, absent, members in parts:
        rows = np.flatnonzero(members)
        own_margins, own_wrong, trained = margins[rows, at], wrong[rows, at], in_training[rows]
        hard = own_wrong.copy()
        if memorised and trained.any() and not absent:
            hard |= trained & (own_margins < np.quantile(own_margins[trained], HARD_SHARE))
        if len(rows):
            classes, weights = np.full(len(rows), at), np.ones(len(rows))
            found.append(
                Cases(
                    task.classes[at], absent, exclusive, rows, classes, own_margins, own_wrong, hard, ~trained, weights
                )
            )
    return found


def pooled(all_cases: list[Cases]) -> Cases:
    """Every class's items together, for causes that are too rare in any one class to show there."""
    parts = [cases for cases in all_cases if not cases.absent]
    names = [name for name, value in vars(parts[0]).items() if isinstance(value, np.ndarray)]
    joined = Cases(
        None,
        False,
        parts[0].exclusive,
        **{name: np.concatenate([getattr(part, name) for part in parts]) for name in names},
    )
    return joined.take(np.unique(joined.rows, return_index=True)[1])  # an item with several labels counts once


def choose_sample(all_cases: list[Cases], available: np.ndarray, size: int, seed: int) -> np.ndarray:
    """A mask of up to `size` available items: as many hard ones as others, spread evenly over classes and splits.

    Mistakes are rare, so a sample that takes them all tells nearly as much as the whole dataset.
    """
    turn = np.where(available, float(len(available)), np.inf)
    generator = np.random.default_rng(seed)
    for cases in all_cases:
        for hard, unseen in product((True, False), repeat=2):
            alike = (cases.hard == hard) & (cases.unseen == unseen)
            rows = generator.permutation(cases.rows[alike & available[cases.rows]])
            turn[rows] = np.minimum(turn[rows], np.arange(len(rows)))
    chosen = np.zeros(len(available), bool)
    chosen[np.lexsort((generator.random(len(turn)), turn))[:size]] = True
    return chosen & available
