"""Each concept of a bank against the evidence: the step that the gap and the report cards share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle

import numpy as np

from embedstore.core import ConceptBank, Projection
from pcbm.concepts.banks import kind_of, own_name
from pcbm.concepts.evidence import Evidence, Match
from pcbm.concepts.separation import FEWEST, Separation, separation

_BLOCK = 256  # concepts projected at a time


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
