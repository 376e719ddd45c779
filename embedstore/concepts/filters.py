"""Thinning a bank."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from embedstore.core.bank import ConceptBank, unit
from embedstore.errors import InputError, listing
from embedstore.feedback import note
from embedstore.spelling import option


def without(bank: ConceptBank, concepts: Collection[str], reason: str) -> ConceptBank:
    """The bank less these concepts, each of which it must have. `reason` completes "Left out as …"."""
    dropped = {bank.index(concept) for concept in concepts}
    if len(dropped) == len(bank):
        raise InputError(f"No concept of {bank.name!r} would be left: all are {reason}. Loosen the filter.")
    if not dropped:
        return bank
    note(f"Left out as {reason}: {listing(concepts)}.")
    kept = bank.select(name for row, name in enumerate(bank.names) if row not in dropped)
    return replace(kept, origin={**bank.origin, "filters": [*bank.origin.get("filters", ()), reason]})


def weak(bank: ConceptBank, auroc: float) -> list[str]:
    """The concepts whose held-out AUROC is known, and under this."""
    scores = {name: bank.details_of(name).get("auroc") for name in bank.names}
    known = {name: score for name, score in scores.items() if score is not None}
    if not known:
        raise InputError(
            f"None of the remaining concepts of {bank.name!r} has a held-out AUROC; only CAVs do. "
            f"Leave out {option('min_auroc')}."
        )
    return [name for name, score in known.items() if score < auroc]


def close_to(bank: ConceptBank, directions: np.ndarray, cosine: float) -> list[str]:
    closest = (unit(bank.vectors) @ unit(directions).T).max(axis=1)
    return [name for name, similarity in zip(bank.names, closest, strict=True) if similarity > cosine]


def repeats(bank: ConceptBank, cosine: float) -> Sequence[str]:
    """The concepts that are closer than this to an earlier one that stays."""
    directions = unit(bank.vectors)
    repeated = np.zeros(len(bank), bool)
    for row in range(len(bank)):
        if not repeated[row]:
            repeated[row + 1 :] |= directions[row + 1 :] @ directions[row] > cosine
    return [name for name, gone in zip(bank.names, repeated, strict=True) if gone]
