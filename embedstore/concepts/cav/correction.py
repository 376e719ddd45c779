"""Moving a concept towards the items marked as showing it, and away from those marked as not showing it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from embedstore.concepts.cav.bank import Pool, distinct_rows, marked_masks
from embedstore.concepts.cav.fit import Cav, scored
from embedstore.concepts.cav.recognition import record_of
from embedstore.core.bank import ConceptBank, ConceptDetails, unit
from embedstore.core.records import Embeddings
from embedstore.errors import InputError

_WORTH_OF_A_WORD = 24  # in marks; 12 and 40 did as well on training rows of VOC and CIFAR-10
_FOLDS = 4


def corrected_direction(
    start: np.ndarray, positives: np.ndarray, negatives: np.ndarray, population: np.ndarray
) -> np.ndarray:
    """`start` plus the marks' mean difference, each scaled to unit spread over `population` (Rocchio's method).

    The mean item stands in for a side with no marks.
    """
    high, low = ((side if len(side) else population).mean(axis=0) for side in (positives, negatives))
    count = len(positives) + len(negatives)
    word, marks = (vector / max((population @ vector).std(), 1e-12) for vector in (start, high - low))
    return unit(word + count / (count + _WORTH_OF_A_WORD) * marks)


def corrected_bank(
    start: ConceptBank,
    marked: Embeddings,
    positives: Sequence[str],
    negatives: Sequence[str],
    population: np.ndarray,
    rename: str | None = None,
) -> ConceptBank:
    """The one concept of `start`, corrected. The mean item keeps its feature."""
    (concept,), (word,), (offset,) = start.names, *start.affine()
    usable = marked.splits != "test"
    pool = Pool(*(side & usable for side in marked_masks(marked, concept, positives, negatives)))
    sides = distinct_rows(marked, concept, pool, np.unique(marked.hashes, return_inverse=True)[1])
    if not sum(map(len, sides)):
        raise InputError("There is nothing to correct the concept with. Mark an item outside the test split.")
    if len(population) < 2:
        population = marked.vectors[usable]
    yes, no = (marked.vectors[rows] for rows in sides)
    vector = corrected_direction(word, yes, no, population)
    auroc = _cross_validated(word, yes, no, population)
    facts: ConceptDetails = {
        "corrected_from": concept,
        "marked_positives": sorted(marked.ids[sides[0]].tolist()),
        "marked_negatives": sorted(marked.ids[sides[1]].tolist()),
        "auroc": auroc,
        "held_out": 0 if auroc is None else len(yes) + len(no),
        **record_of(marked.take(np.concatenate(sides)), start.details_of(concept)),
    }
    name, intercept = rename or concept, offset + (word - vector) @ population.mean(axis=0)
    origin = {"kind": "corrected", "source": "items", "dataset": marked.dataset, "version": marked.version}
    return replace(
        start,
        names=(name,),
        vectors=vector[None],
        intercepts=np.array([intercept]),
        origin=origin,
        details={name: facts},
    )


def _cross_validated(start: np.ndarray, yes: np.ndarray, no: np.ndarray, population: np.ndarray) -> float | None:
    """The AUROC on marks that the correction has not seen."""
    if min(len(yes), len(no)) < _FOLDS:
        return None
    scores = []
    for fold in range(_FOLDS):
        held_yes, held_no = (np.arange(len(side)) % _FOLDS == fold for side in (yes, no))
        vector = corrected_direction(start, yes[~held_yes], no[~held_no], population)
        scores.append(scored(Cav(vector, 0.0), yes[held_yes], no[held_no]).auroc or 0.0)
    return float(np.mean(scores))
