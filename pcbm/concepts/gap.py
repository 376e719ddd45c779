"""The concept-feature gap of several banks, side by side and beside random directions."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Unpack

import numpy as np

from embedstore.concepts import name_key, random_bank
from embedstore.core import ConceptBank, Projection
from embedstore.errors import InputError, listing
from embedstore.feedback import warn
from embedstore.spelling import option
from pcbm.concepts.banks import banks_with, kind_of, load_banks, own_name
from pcbm.concepts.cards import concept_cards
from pcbm.concepts.evidence import Evidence, Match, Measurement, measure
from pcbm.concepts.options import GapOptions
from pcbm.concepts.separation import FEWEST, Separation, Spread
from pcbm.concepts.verdicts import Card
from pcbm.core.brief import brief
from pcbm.core.options import with_defaults
from pcbm.subjects.data import split_names

if TYPE_CHECKING:
    from embedstore import StoreLike


_CONTROL_SIZE = 100


@dataclass(frozen=True)
class ConceptGap(Separation):
    bank: str
    name: str
    matched: tuple[str, ...]


@dataclass(frozen=True)
class Unmeasured:
    bank: str
    name: str
    reason: str


@dataclass(frozen=True)
class BankGap:
    """The mean and deviation over a bank's measured concepts."""

    bank: str
    kind: str
    concepts: int
    measured: int
    gap: Spread
    standardized_gap: Spread
    auroc: Spread


@brief
@dataclass(frozen=True)
class Gaps:
    """How well the concepts of some banks detect what they name."""

    dataset: str
    split: str
    items: int
    projection: Projection
    mean_gap: float  # over all of `concepts`
    banks: list[BankGap]
    control: BankGap | None  # random directions, unless one of the banks is random
    concepts: list[ConceptGap]
    unmatched: list[Unmeasured]  # no label or attribute has the name
    skipped: list[Unmeasured]  # too few positives or negatives
    cards: list[Card] | None


def gap(store: "StoreLike", **given: Unpack[GapOptions]) -> Gaps:
    """Measure each concept on the items that it was not fitted on: all of them, or `examples` a side.

    `concepts` narrows the banks to those names. `mapping` and `attributes` are `Evidence`'s.
    """
    options = with_defaults(GapOptions, given)
    dataset, backbone, split, seed = options["dataset"], options["backbone"], options["split"], options["seed"]
    concepts, mapping, examples = options["concepts"], options["mapping"], options["examples"]
    projection, cards, control = options["projection"], options["cards"], options["control"]
    if examples is not None and examples < FEWEST:
        raise InputError(f"A gap takes at least {FEWEST} examples a side, not {examples}.")
    whole = load_banks(store, options["banks"], dataset, backbone)
    chosen = banks_with(whole, concepts) if concepts else [(bank, bank) for bank in whole]
    _check_inputs(whole, mapping or {})
    evidence = Evidence(
        store,
        dataset,
        backbone or whole[0].space,
        splits=split_names(split),
        mapping=mapping,
        attributes=options["attributes"],
        seed=seed,
    )
    has_random = any(kind_of(bank, name) == "random" for _, bank in chosen for name in bank.names)
    stand_ins = _stand_ins(evidence, [bank for _, bank in chosen]) if control or has_random else []

    tally, summaries, judged = _Tally(), [], []
    for source, bank in chosen:
        measured = partial(measure, evidence, bank, projection=projection, examples=examples, stand_ins=stand_ins)
        summaries.append(tally.add(bank, measured()))
        if cards:
            judged += concept_cards(
                evidence, source, bank.names, encode_classes=options["encode_classes"], measured=measured()
            )
    random = None
    if control and tally.concepts and not has_random:
        bank = random_bank(evidence.data.space, max(_CONTROL_SIZE, len(stand_ins)), seed)
        random = _Tally().add(bank, measure(evidence, bank, examples=examples, stand_ins=stand_ins))
    if not tally.concepts:
        warn(
            f"No concept could be measured on {evidence.data.dataset!r}. Choose a dataset whose labels or attributes "
            f"name the concepts, or pair the names up with {option('mapping')}."
        )
    return Gaps(
        dataset=evidence.data.dataset,
        split=split,
        items=len(evidence.data),
        projection=projection,
        mean_gap=Spread.of([one.gap for one in tally.concepts]).mean,
        banks=summaries,
        control=random,
        concepts=tally.concepts,
        unmatched=tally.unmatched,
        skipped=tally.skipped,
        cards=judged if cards else None,
    )


class _Tally:
    def __init__(self) -> None:
        self.concepts: list[ConceptGap] = []
        self.unmatched: list[Unmeasured] = []
        self.skipped: list[Unmeasured] = []

    def add(self, bank: ConceptBank, measurements: Iterable[Measurement]) -> BankGap:
        gaps = []
        for one in measurements:
            if one.match and one.separation:
                gaps.append(
                    ConceptGap(**vars(one.separation), bank=bank.name, name=one.concept, matched=one.match.names)
                )
            else:
                left_out = self.skipped if one.match else self.unmatched
                left_out.append(Unmeasured(bank.name, one.concept, one.reason or ""))
        self.concepts += gaps
        spreads = [Spread.of([getattr(one, figure) for one in gaps]) for figure in ("gap", "standardized_gap", "auroc")]
        return BankGap(bank.name, str(bank.origin.get("kind", "unknown")), len(bank), len(gaps), *spreads)


def _check_inputs(banks: Sequence[ConceptBank], mapping: Mapping[str, Sequence[str]]) -> None:
    if mapping:
        known = {name_key(spelt) for bank in banks for name in bank.names for spelt in (name, own_name(bank, name))}
        unknown = [concept for concept in mapping if name_key(concept) not in known]
        if unknown:
            warn(f"The mapping names {listing(unknown, 5)}, which no bank has. Its first column holds the concepts.")
    for bank in banks:
        if bank.origin.get("kind") == "imported" and not any("fitted_on" in facts for facts in bank.details.values()):
            warn(f"The bank {bank.name!r} does not say what it was fitted on. Measure it on items that it never saw.")


def _stand_ins(evidence: Evidence, banks: Sequence[ConceptBank]) -> list[Match]:
    """What random directions are measured against: what the real concepts matched, or else all that there is."""
    named = [(name, own_name(bank, name)) for bank in banks for name in bank.names if kind_of(bank, name) != "random"]

    def usable(matches: Sequence[Match | str]) -> list[Match]:
        found = {match.names: match for match in matches if isinstance(match, Match)}.values()
        return [one for one in found if min(map(np.count_nonzero, (one.pool.positive, one.pool.negative))) >= FEWEST]

    return usable([evidence.match(*names) for names in named]) or usable(
        [Match((name,), pool) for name, pool in (evidence.labels or evidence.attributes).items()]
    )
