"""The items that concepts are judged on, and each concept of a bank measured against their labels and attributes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from embedstore.concepts import (
    Pool,
    Recognizer,
    example_pools,
    label_pools,
    metadata_pools,
    name_key,
    phrase,
    read_marks,
    table_pools,
)
from embedstore.core import SPLITS, ConceptBank, Embeddings, Item, Projection, Space
from embedstore.errors import InputError, listing
from embedstore.feedback import note, progress
from pcbm.concepts.banks import kind_of, own_name
from pcbm.concepts.separation import FEWEST, Separation, separation
from pcbm.subjects.data import HELD_VALUES, batches, concatenate

if TYPE_CHECKING:
    from embedstore import StoreLike

_OF_EACH_LABEL = 500  # about this many of a rare label stay in a sample
_BLOCK = 256  # concepts projected at a time


@dataclass(frozen=True)
class Match:
    names: tuple[str, ...]  # labels or attributes; the concept is present where any of them is
    pool: Pool


class Evidence:
    """A dataset's items, or a sample of them. Keep one to judge concepts again without reading the store.

    `mapping` gives concepts the labels or attributes that stand for them. `attributes` is a table by class or by
    item, as for CAVs.
    """

    def __init__(
        self,
        store: "StoreLike",
        dataset: str | None = None,
        backbone: str | Space | None = None,
        *,
        splits: Sequence[str] = SPLITS,
        mapping: Mapping[str, Sequence[str]] | None = None,
        attributes: str | Path | None = None,
        seed: int = 0,
    ) -> None:
        dataset, space = store.resolve(dataset, backbone)
        self.store, self.seed = store, seed
        self._marks = read_marks(Path(attributes).expanduser()) if attributes else None
        self._mapping = {name_key(concept): tuple(names) for concept, names in (mapping or {}).items()}
        self.data = sample_items(store, dataset, space, splits, HELD_VALUES // space.dim, seed, keep_rare=True)
        self.labels = label_pools(self.data)

    def match(self, concept: str, original: str | None = None) -> Match | str:
        """Where the concept is present, or why nothing says so. `original` is its name before banks were merged."""
        if concept in self.labels and not self._mapping:
            return Match((concept,), self.labels[concept])
        wanted = self._mapping.get(name_key(concept)) or self._mapping.get(name_key(original or concept))
        found = {name: self._find(name) for name in wanted or (original or concept,)}
        unknown = [name for name, match in found.items() if match is None]
        if unknown:
            near = get_close_matches(phrase(unknown[0]), self._phrases, n=1, cutoff=0.8)
            hint = f" (the nearest is {self._phrases[near[0]]!r})" if near else ""
            subject = f"{listing(unknown)}, which the mapping gives for it" if wanted else "it"
            return f"No label or attribute of {self.data.dataset!r} matches {subject}{hint}."
        names = tuple(name for name in found.values() if name is not None)
        pools = [self.labels.get(name) or self.attributes[name] for name in names]
        positive, negative = np.any([one.positive for one in pools], 0), np.all([one.negative for one in pools], 0)
        return Match(names, Pool(positive, negative))

    def unseen(self, bank: ConceptBank, concept: str) -> np.ndarray | None:
        """False for the items that a CAV was fitted on, and for the rest of their groups. None where there are none."""
        if "fitted_on" not in bank.details.get(concept, {}):
            return None
        groups = self.data.groups[self._recognizer.fitted(bank, [concept])]
        if not len(groups):
            return None
        usable = np.ones(self.data.groups.max() + 1, bool)
        usable[groups] = False
        return usable[self.data.groups]

    @cached_property
    def attributes(self) -> dict[str, Pool]:
        """From the table, or else from the items: their attributes, their boxes, or their example folders."""
        data = self.data
        if self._marks:
            return table_pools(data, self._marks)
        items = self.store.items(data.dataset, ids=data.ids.tolist())
        if any(info.role == "examples" for info in self.store.datasets(data.dataset)):
            return example_pools(data, items)
        has_attributes = any(item.metadata.get("attributes") for item in items)
        return _box_pools(items) | (metadata_pools(data, items) if has_attributes else {})

    def _find(self, name: str) -> str | None:
        if name in self.labels or name in self.attributes:
            return name
        return self._known.get(name_key(name))

    @cached_property
    def _known(self) -> dict[str, str]:
        return {name_key(name): name for name in (*self.attributes, *self.labels)}

    @cached_property
    def _phrases(self) -> dict[str, str]:
        return {phrase(name): name for name in self._known.values()}

    @cached_property
    def _recognizer(self) -> Recognizer:
        return Recognizer(self.data)


def sample_items(
    store: "StoreLike",
    dataset: str,
    space: Space,
    splits: Sequence[str],
    limit: int,
    seed: int,
    *,
    keep_rare: bool = False,
) -> Embeddings:
    """All the items of these splits, or about `limit` of them, streamed. `keep_rare` spares rare labels the draw."""
    total = sum(store.count(dataset, split=split) for split in splits)
    if not total:
        raise InputError(f"The dataset {dataset!r} has no items in {listing(splits)}. Choose another split.")
    if total <= limit:
        if set(splits) == set(SPLITS):
            return store.embeddings(dataset, space)
        return concatenate(list(batches(store, dataset, space, splits)))
    note(f"Using a sample of about {limit:,} of the {total:,} items.")
    counts = store.datasets(dataset)[0].labels if keep_rare else {}
    quota = min(_OF_EACH_LABEL, limit / max(len(counts), 1))
    generator, kept = np.random.default_rng(seed), []
    with progress("Reading", total) as advance:
        for batch in batches(store, dataset, space, splits):
            shares = {
                labels: max([limit / total, *(quota / counts[label] for label in labels if label in counts)])
                for labels in set(batch.labels)
            }
            kept.append(batch.take(generator.random(len(batch)) < [shares[labels] for labels in batch.labels]))
            advance(len(batch))
    return concatenate(kept)


def _box_pools(items: Sequence[Item]) -> dict[str, Pool]:
    boxed = [{box["label"] for box in item.metadata.get("boxes", ())} for item in items]
    known = np.array([bool(labels) for labels in boxed])
    masks = {label: np.array([label in labels for labels in boxed]) for label in sorted(set().union(*boxed))}
    return {label: Pool(present, known & ~present) for label, present in masks.items()}


@dataclass(frozen=True, eq=False)
class Measurement:
    concept: str
    feature: np.ndarray  # of every item
    unseen: np.ndarray | None  # false for the items that the concept was fitted on
    match: Match | None = None
    separation: Separation | None = None
    reason: str | None = None  # why there is no separation


def measure(
    evidence: Evidence,
    bank: ConceptBank,
    *,
    projection: Projection = "distance",
    examples: int | None = None,
    stand_ins: Sequence[Match] = (),
) -> Iterator[Measurement]:
    """Random directions have no names to match, so they take the `stand_ins` in turn."""
    data, turns = evidence.data, cycle(stand_ins)
    bank.space.require(data.space, f"the bank {bank.name!r}", f"the dataset {data.dataset!r}")
    matrix, offsets = bank.affine(projection)
    for start in range(0, len(bank), _BLOCK):
        block = slice(start, start + _BLOCK)
        features = matrix[block] @ data.vectors.T
        features += offsets[block, None]
        for concept, feature in zip(bank.names[block], features, strict=True):
            random = stand_ins and kind_of(bank, concept) == "random"
            match = next(turns) if random else evidence.match(concept, own_name(bank, concept))
            unseen = evidence.unseen(bank, concept)
            if isinstance(match, str):
                yield Measurement(concept, feature, unseen, reason=match)
                continue
            pool = match.pool
            sides = [feature[side if unseen is None else side & unseen] for side in (pool.positive, pool.negative)]
            reason = _shortage(sides, match)
            if reason:
                yield Measurement(concept, feature, unseen, match, reason=reason)
                continue
            if examples:
                draw = np.random.default_rng(evidence.seed).permutation
                sides = [side[draw(len(side))[:examples]] for side in sides]
            yield Measurement(concept, feature, unseen, match, separation(*sides))


def _shortage(sides: Sequence[np.ndarray], match: Match) -> str | None:
    pools = match.pool.positive, match.pool.negative
    for word, usable, pool in zip(("positives", "negatives"), sides, pools, strict=True):
        if len(usable) < FEWEST:
            fitted = int(pool.sum()) - len(usable)
            besides = f" besides the {fitted:,} that it was fitted on" if fitted else ""
            return f"It has {len(usable) or 'no'} {word}{besides}, and a figure takes {FEWEST}."
    return None
