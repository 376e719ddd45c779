"""What survives resampling: a CAV's direction, and a concept's place in a model."""

from dataclasses import replace

import numpy as np

from embedstore.concepts import fit_cav
from embedstore.feedback import track
from pcbm.concepts.likeness import Population
from pcbm.core.bottleneck import Bottleneck
from pcbm.model.fitting import Rows, refit
from pcbm.model.fitting.blinding import Examples
from pcbm.stats.ranking import auroc

_HALVINGS = 3
_FEWEST_TO_HALVE = 4


def cav_stability(examples: Examples, population: Population, seed: int = 0) -> float | None:
    """The mean correlation between two CAVs fitted on disjoint halves of the examples.

    Halves, because bootstrap resamples share most of their items and so agree even about noise.
    """
    positives, negatives = examples.positives.vectors, examples.negatives.vectors
    if min(len(positives), len(negatives)) < _FEWEST_TO_HALVE:
        return None
    generator, agreements = np.random.default_rng(seed), []
    for _ in range(_HALVINGS):
        halves = zip(*(np.array_split(generator.permutation(side), 2) for side in (positives, negatives)), strict=True)
        first, second = (fit_cav(*half, method=examples.method, c=examples.c).vector[None] for half in halves)
        agreements.append(population.correlations(first, second)[0, 0])
    return float(np.mean(agreements))


def within_own_class(examples: Examples, classmates: np.ndarray, seed: int = 0) -> float | None:
    """How well a CAV tells its positives from the other items of their class, as an AUROC.

    It is high for fire engines among trucks, and a half for trucks drawn at random. Each half of the positives is
    scored by a CAV of the other half, since a CAV favours the very items that it was fitted on.
    """
    positives, negatives = examples.positives.vectors, examples.negatives.vectors
    if min(len(positives), len(classmates)) < _FEWEST_TO_HALVE:
        return None
    generator, areas = np.random.default_rng(seed), []
    for _ in range(_HALVINGS):
        first, second = np.array_split(generator.permutation(positives), 2)
        for fitted, held in ((first, second), (second, first)):
            direction = fit_cav(fitted, negatives, method=examples.method, c=examples.c).vector
            areas.append(auroc(held @ direction, classmates @ direction))
    return float(np.mean(areas))


def resampled(rows: Rows, seed: int) -> Rows:
    """A Bayesian bootstrap: each group gets a random weight.

    It varies as much as drawing with replacement, but loses no rare class and puts no item on both sides of a fold.
    """
    groups = np.unique(np.arange(len(rows)) if rows.groups is None else rows.groups, return_inverse=True)[1]
    draws = np.random.default_rng(seed).exponential(size=groups.max() + 1).astype(np.float32)[groups]
    return replace(rows, weights=draws if rows.weights is None else draws * rows.weights)


def selection_shares(bottleneck: Bottleneck, rows: Rows, refits: int, seed: int = 0) -> np.ndarray:
    """Rows × concepts: the share of refits on resampled items that give each weight the sign that it has now."""
    bottleneck, rows = bottleneck.concepts_only(), replace(rows.training(), vectors=None)
    signs = [
        np.sign(refit(bottleneck, resampled(rows, seed + number)).weights)
        for number in track(range(refits), "Refitting on resamples")
    ]
    return np.mean(np.array(signs) == np.sign(bottleneck.weights), axis=0)
