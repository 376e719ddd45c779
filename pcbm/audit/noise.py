"""How labels go wrong: some are drawn at random, and some repeat one confusion, as when two classes are mixed up."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

_FITTED_ON = 200_000  # items × classes
_FIRST_RATE, _RATES = np.log(0.05), np.log([1e-4, 0.25])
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

    answers = truth.astype(np.intp) if multilabel else truth.argmax(axis=1)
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

    def fitted(guess: np.ndarray, *noises: Sequence[float]) -> tuple[np.ndarray, np.ndarray]:
        bounds = [*noises, *[(0, 50)] * len(opinions)]
        guess = minimize(loss, guess, jac=True, bounds=bounds, options={"ftol": 1e-6}).x
        logits = np.zeros(truth.shape, np.float32)
        for weight, opinion in zip(guess[2:] / spreads, opinions, strict=True):
            logits += np.float32(weight) * opinion
        return guess, logits

    # The noise is held at first: timid weights would explain every wrong label away.
    guess = np.array([_FIRST_RATE, 0, *np.ones(len(opinions)) / len(opinions)])
    guess, logits = fitted(guess, (_FIRST_RATE, _FIRST_RATE), (0, 0))
    if not multilabel:
        confusions = _confusions(softmax(logits, axis=1), answers)
    guess, logits = fitted(guess, _RATES, (0, 1))
    joint = softmax(choices(logits), axis=1)
    joint *= noise(guess)[answers.ravel()]
    doubts = 1 - joint[np.arange(len(joint)), answers.ravel()] / np.maximum(joint.sum(axis=1), 1e-30)
    return logits, doubts.reshape(len(truth), -1)


def _confusions(chances: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Given answers × true ones: how often the clearest items of a class have another label.

    An unclear item that has another label may simply be hard. Each column sums to zero.
    """
    count, taken = chances.shape[1], chances.argmax(axis=1)
    order, sizes = np.lexsort((chances.max(axis=1), taken)), np.bincount(taken)
    clear = order[np.arange(len(order)) >= (np.cumsum(sizes) - sizes * _CLEAREST - 0.5)[taken[order]]]
    met = np.bincount(given[clear] * count + taken[clear], minlength=count**2).reshape(count, count)
    rates = np.maximum(met - _BEYOND_CHANCE * np.sqrt(met), 0) * (1 - np.eye(count)) / np.maximum(met.sum(axis=0), 1)
    rates[rates < _FAINTEST] = 0
    return (rates - np.diag(rates.sum(axis=0))).astype(np.float32)
