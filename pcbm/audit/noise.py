"""How labels go wrong: some are drawn at random, and some repeat one confusion, as when two classes are mixed up."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

_FITTED_ON = 200_000  # items × classes
_AT_ONCE = 2048  # items
_FIRST_RATE, _RATES = np.log(0.05), (np.log(1e-4), np.log(0.25))
_SUPPOSED = 3  # wrong labels, in any dataset; weak opinions would otherwise explain the labels as well with none
_CLEAREST = 0.25  # of a class
_BEYOND_CHANCE, _FAINTEST = 2, 0.01  # standard deviations off a confusion's count, and the lowest rate that may remain


def blend(opinions: Sequence[np.ndarray], truth: np.ndarray, *, multilabel: bool) -> tuple[np.ndarray, np.ndarray]:
    """Logits, and the chance that each given answer is wrong: a column of them, or one for each of several labels.

    The weights of the opinions and the amount of each kind of noise are those that make the given labels likeliest.
    """

    def choices(logits: np.ndarray) -> np.ndarray:
        """Each label of multi-label data is a choice between no and yes."""
        return np.column_stack([-logits.ravel(), logits.ravel()]) / 2 if multilabel else logits

    answers = truth.astype(np.uint8) if multilabel else truth.argmax(axis=1)
    sample = slice(None, None, max(1, truth.size // _FITTED_ON))
    some, given = np.stack([choices(one[sample]) for one in opinions]), answers[sample].ravel()
    spreads, same = np.maximum(some.std(axis=(1, 2)), 1e-6), np.eye(some.shape[2], dtype=np.float32)
    some /= spreads[:, None, None]
    at_random, confusions = (1 - same) / (len(same) - 1) - same, np.zeros_like(same)

    # A guess holds the log of the rate of random labels, the share of the confusions that are noise, and the weights.
    def noise(guess: np.ndarray) -> np.ndarray:
        """Given answers × true ones: the chance of the first, where the second holds."""
        return (same + np.exp(guess[0]) * at_random + guess[1] * confusions).clip(0).astype(np.float32)

    def loss(guess: np.ndarray) -> tuple[float, np.ndarray]:
        chances, table = softmax(np.tensordot(guess[2:].astype(np.float32), some, 1), axis=1), noise(guess)[given]
        likelihood = np.maximum(np.vecdot(chances, table), 1e-9)[:, None]
        chances /= likelihood
        by_rate = np.exp(guess[0]) * np.vecdot(chances, at_random[given]).sum(dtype=float) + _SUPPOSED
        slopes = by_rate, np.vdot(chances, confusions[given]), *np.tensordot(some, chances * (table - likelihood), 2)
        return -np.log(likelihood).sum(dtype=float) - _SUPPOSED * guess[0], -np.array(slopes, float)

    def fitted(guess: np.ndarray, *noises: Sequence[float]) -> np.ndarray:
        bounds = [*noises, *[(0, 50)] * len(opinions)]
        return minimize(loss, guess, jac=True, bounds=bounds, options={"ftol": 1e-6}).x

    def blended(guess: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """The logits of a run of items at a time."""
        weights = (guess[2:] / spreads).astype(np.float32)
        for rows in (slice(start, start + _AT_ONCE) for start in range(0, len(truth), _AT_ONCE)):
            yield rows, np.tensordot(weights, [one[rows] for one in opinions], 1)

    # The noise is held at first: timid weights would explain every wrong label away.
    guess = np.array([_FIRST_RATE, 0, *np.ones(len(opinions)) / len(opinions)])
    guess = fitted(guess, (_FIRST_RATE, _FIRST_RATE), (0, 0))
    if not multilabel:
        runs = ((run.argmax(axis=1), softmax(run, axis=1).max(axis=1)) for _, run in blended(guess))
        taken, sureness = map(np.concatenate, zip(*runs, strict=True))
        confusions = _confusions(answers, taken, sureness, len(same))
    guess = fitted(guess, _RATES, (0, 1))
    logits, doubts, table = np.empty(truth.shape, np.float32), [], noise(guess)
    for rows, run in blended(guess):
        own = answers[rows].ravel()
        logits[rows], joint = run, softmax(choices(run), axis=1) * table[own]
        doubts.append(1 - joint[np.arange(len(own)), own] / np.maximum(joint.sum(axis=1), 1e-30))
    return logits, np.concatenate(doubts).reshape(len(truth), -1)


def _confusions(given: np.ndarray, taken: np.ndarray, sureness: np.ndarray, count: int) -> np.ndarray:
    """Given answers × true ones: how often the clearest items of a class have another label.

    An unclear item that has another label may simply be hard. Each column sums to zero.
    """
    order, sizes = np.lexsort((sureness, taken)), np.bincount(taken)
    clear = order[np.arange(len(order)) >= (np.cumsum(sizes) - sizes * _CLEAREST - 0.5)[taken[order]]]
    met = np.bincount(given[clear] * count + taken[clear], minlength=count**2).reshape(count, count)
    rates = np.maximum(met - _BEYOND_CHANCE * np.sqrt(met), 0) * (1 - np.eye(count)) / np.maximum(met.sum(axis=0), 1)
    rates[rates < _FAINTEST] = 0
    return (rates - np.diag(rates.sum(axis=0))).astype(np.float32)
