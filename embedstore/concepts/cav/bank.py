"""Which rows are for each concept and which against it, and the bank of CAVs that is fitted on those pools."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from embedstore.concepts.cav.fit import Cav, Method, fit_cav
from embedstore.concepts.cav.recognition import record_of
from embedstore.core.bank import ConceptBank, ConceptDetails
from embedstore.core.records import Embeddings, Item
from embedstore.errors import InputError, counted, listing, not_found, quoted
from embedstore.feedback import note, track, warn

EXAMPLES = 50  # a side; as many again are held out
_FEWEST_HELD_OUT = 2
_WEAK_AUROC = 0.7


@dataclass(frozen=True, eq=False)
class Pool:
    """Boolean masks of the rows known to show a concept, and of those known not to.

    With `assumed`, the negatives are merely unmarked. Some may show the concept, so nothing is scored on them.
    """

    positive: np.ndarray
    negative: np.ndarray
    assumed: bool = False

    def __repr__(self) -> str:
        return f"Pool({self.positive.sum():,} positives, {self.negative.sum():,} negatives)"


def label_pools(data: Embeddings) -> dict[str, Pool]:
    """A pool for each label. An unlabelled item is a negative only where items can have several labels."""
    rows: dict[str, list[int]] = {}
    for row, labels in enumerate(data.labels):
        for label in labels:
            rows.setdefault(label, []).append(row)
    known = np.array([bool(labels) for labels in data.labels]) | data.multilabel
    masks = {label: mask(len(data), rows[label]) for label in sorted(rows)}
    return {label: Pool(present, known & ~present) for label, present in masks.items()}


def example_pools(data: Embeddings, items: Sequence[Item]) -> dict[str, Pool]:
    """From example folders. A concept with no negatives of its own takes the other concepts' positives."""
    metadata = {item.id: item.metadata for item in items}
    concepts = np.array([metadata[id]["concept"] for id in data.ids.tolist()])
    present = np.array([metadata[id]["present"] for id in data.ids.tolist()], bool)
    contents = np.unique(data.hashes, return_inverse=True)[1]
    pools, borrowers = {}, []
    for concept in sorted(set(concepts.tolist())):
        own = concepts == concept
        negative = own & ~present
        if not negative.any():
            negative = present & ~np.isin(contents, contents[own])
            borrowers.append(concept)
        pools[concept] = Pool(own & present, negative)
    if borrowers:
        note(f"The other concepts' examples serve as the negatives of {listing(borrowers, 5)}.")
    return pools


def marked_pool(data: Embeddings, concept: str, positives: Sequence[str], negatives: Sequence[str]) -> Pool:
    """From ids. With no negatives, every other row is assumed to be one."""
    positive, negative = marked_masks(data, concept, positives, negatives)
    if negatives:
        return Pool(positive, negative)
    note(f"Random items stand in for the negatives of {concept!r}, so it has no score. Mark some that do not show it.")
    return Pool(positive, ~positive, assumed=True)


def marked_masks(
    data: Embeddings, concept: str, positives: Sequence[str], negatives: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each side, once the ids are checked."""
    if unknown := set(positives).union(negatives).difference(data.ids.tolist()):
        raise not_found("item", min(unknown), data.ids.tolist())
    if both := sorted(set(positives).intersection(negatives)):
        raise InputError(f"{listing(both)} cannot be both for and against {concept!r}. Mark each item once.")
    positive, negative = (np.array([id in side for id in data.ids], bool) for side in (set(positives), set(negatives)))
    if tested := data.ids[(positive | negative) & (data.splits == "test")].tolist():
        warn(f"Test items never shape a concept, so {concept!r} does without {listing(tested, 5)}.")
    return positive, negative


def within(pools: Mapping[str, Pool], usable: np.ndarray) -> dict[str, Pool]:
    """The pools, less the rows that are not usable."""
    return {
        concept: Pool(pool.positive & usable, pool.negative & usable, pool.assumed) for concept, pool in pools.items()
    }


def mask(size: int, rows: list[int]) -> np.ndarray:
    chosen = np.zeros(size, bool)
    chosen[rows] = True
    return chosen


def cav_bank(
    data: Embeddings,
    pools: Mapping[str, Pool],
    *,
    name: str,
    source: str,
    method: Method = "svm",
    examples: int = EXAMPLES,
    seed: int = 0,
) -> ConceptBank:
    """Fit a CAV for each pool. A concept's draw does not depend on the other concepts."""
    if examples < 1:
        raise InputError(f"A CAV needs at least one example a side, not {examples}.")
    contents = np.unique(data.hashes, return_inverse=True)[1]
    cavs, details = {}, {}
    for concept, pool in track(pools.items(), "Fitting CAVs"):
        # A person may rename what they have marked, and must get the same concept.
        salt = 0 if source == "items" else zlib.crc32(concept.encode(errors="replace"))
        random = np.random.default_rng([seed, salt])
        sides = distinct_rows(data, concept, pool, contents)
        if len(sides[0]) and len(sides[1]):
            cav, facts = _fit(data, sides, method, examples, random, pool.assumed)
            if cav.vector.any():
                cavs[concept], details[concept] = cav, facts
    _report([concept for concept in pools if concept not in cavs], details, examples)
    vectors = np.array([cav.vector for cav in cavs.values()])
    intercepts = np.array([cav.intercept for cav in cavs.values()])
    origin = {"kind": "cav", "source": source, "dataset": data.dataset, "version": data.version}
    origin |= {"method": method, "examples": examples, "seed": seed}
    return ConceptBank(name, tuple(cavs), vectors, intercepts, data.space, origin, details)


def distinct_rows(data: Embeddings, concept: str, pool: Pool, contents: np.ndarray) -> list[np.ndarray]:
    """The positive and the negative rows, each content once. Content on both sides is on neither."""
    disputed = np.isin(contents, np.intersect1d(contents[pool.positive], contents[pool.negative]))
    if pool.assumed:
        disputed &= pool.negative  # an unmarked copy of a positive says nothing against it
    elif disputed.any():
        count = counted(len(np.unique(contents[disputed])), "example")
        examples = listing(data.ids[disputed & (pool.positive | pool.negative)], 4)
        warn(
            f"{quoted(concept)} has {count} among both its positives and its negatives: {examples}. "
            "Neither side uses them."
        )
    sides = (np.flatnonzero(side & ~disputed) for side in (pool.positive, pool.negative))
    return [np.sort(rows[np.unique(contents[rows], return_index=True)[1]]) for rows in sides]


def _fit(
    data: Embeddings, sides: list[np.ndarray], method: Method, examples: int, random: np.random.Generator, assumed: bool
) -> tuple[Cav, ConceptDetails]:
    sides = [random.permutation(rows) for rows in sides]
    train, held = _halves(sides, data.groups, examples, random)
    # A short pool is too precious to hold half of it out for good.
    final = [
        np.concatenate([first, rows[~np.isin(rows, first)]])[:examples]
        for first, rows in zip(train, sides, strict=True)
    ]
    vectors = data.vectors
    if assumed or min(map(len, train + held)) < _FEWEST_HELD_OUT:
        held = []
        cav = fit_cav(vectors[final[0]], vectors[final[1]], method=method)
    else:
        cav = fit_cav(
            vectors[train[0]], vectors[train[1]], method=method, held_out=(vectors[held[0]], vectors[held[1]])
        )
        if sum(map(len, final)) > sum(map(len, train)):
            refitted = fit_cav(vectors[final[0]], vectors[final[1]], method=method, c=cav.c)
            cav = replace(cav, vector=refitted.vector, intercept=refitted.intercept)
    return cav, {
        "auroc": cav.auroc,
        "accuracy": cav.accuracy,
        "c": cav.c,
        "held_out": sum(map(len, held)),
        "positives": sorted(data.ids[final[0]].tolist()),
        "negatives": sorted(data.ids[final[1]].tolist()),
        "assumed_negatives": assumed,
        **record_of(data.take(np.unique(np.concatenate(final + held)))),
    }


def _halves(
    sides: list[np.ndarray], groups: np.ndarray, examples: int, random: np.random.Generator
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Training and held-out rows of each side, such that no group is in both."""
    rank = random.permutation(int(groups.max()) + 1)[groups]
    train, rest = [], []
    for rows in sides:
        ranks = rank[rows]
        middle = np.sort(ranks)[(len(rows) - 1) // 2]
        early = ranks <= middle if middle < ranks.max() else ranks < middle
        train.append(rows[early][:examples])
        rest.append(rows[~early])
    seen = groups[np.concatenate(train)]
    return train, [rows[~np.isin(groups[rows], seen)][:examples] for rows in rest]


def _report(unfitted: list[str], details: Mapping[str, Mapping[str, Any]], examples: int) -> None:
    if not details:
        raise InputError(
            f"No concept has positives and negatives that differ{f' ({listing(unfitted)})' if unfitted else ''}. "
            "Give each concept examples of both kinds, outside the test split."
        )
    if unfitted:
        warn(f"Left out {listing(unfitted)}: a CAV needs positives and negatives that differ, outside the test split.")
    counts = {name: min(len(facts["positives"]), len(facts["negatives"])) for name, facts in details.items()}
    if short := sorted((name for name in counts if counts[name] < examples), key=counts.__getitem__):
        warn(
            f"Fewer than {examples} examples a side (as few as {counts[short[0]]}) for {listing(short, 5)}. "
            "All that there are were used."
        )
    if weak := [name for name, facts in details.items() if facts["held_out"] and facts["auroc"] < _WEAK_AUROC]:
        warn(f"Held-out AUROC is under {_WEAK_AUROC} for {listing(weak, 5)}. The backbone barely sees those concepts.")
