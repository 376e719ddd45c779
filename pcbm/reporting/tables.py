"""Each analysis as a sheet."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from embedstore.io import Sheet

if TYPE_CHECKING:
    from pcbm.concepts.gap import Gaps
    from pcbm.concepts.verdicts import Card
    from pcbm.training.sweep import Sweep

_GAP = ("bank", "name", "gap", "standardized_gap", "auroc", "positives", "negatives")
_POINT = ("score", "nonzero", "nec", "weight_sum")


def gap_sheet(gaps: "Gaps") -> Sheet:
    rows = [[*(getattr(one, key) for key in _GAP), *one.interval, "|".join(one.matched)] for one in gaps.concepts]
    return Sheet([*_GAP, "auroc_low", "auroc_high", "matched"], rows)


def card_sheet(cards: Sequence["Card"]) -> Sheet:
    rows = [
        {
            "bank": card.bank,
            "name": card.name,
            "verdict": card.verdict,
            "auroc": card.auroc,
            "within_class_auroc": card.within_class and card.within_class.auroc,
            "follows_class": card.follows and card.follows.label,
            "follows_auroc": card.follows and card.follows.auroc,
            "stability": card.stability,
            "duplicates": "|".join(card.duplicates),
            "top_items": "|".join(hit.id for hit in card.top),
            "bottom_items": "|".join(hit.id for hit in card.bottom),
            "findings": " ".join(finding.text for finding in card.findings),
        }
        for card in cards
    ]
    return Sheet(list(rows[0]) if rows else ["bank", "name", "verdict"], [list(row.values()) for row in rows])


def sweep_sheet(sweep: "Sweep") -> Sheet:
    rows: list[list[object]] = [
        [name, point.lam, point.lam_raw, *(value for key in _POINT for value in vars(getattr(point, key)).values())]
        for name, points in (("pcbm", sweep.points), ("random", sweep.random))
        for point in points
    ]
    rows.append(["probe", None, None, sweep.probe.mean, sweep.probe.deviation, *[None] * (2 * len(_POINT) - 2)])
    return Sheet(["model", "lam", "lam_raw", *(f"{key}{end}" for key in _POINT for end in ("", "_deviation"))], rows)


def weight_sheet(weights: Mapping[str, Mapping[str, float]]) -> Sheet:
    rows = [(label, concept, weight) for label, row in weights.items() for concept, weight in row.items()]
    return Sheet(["class", "concept", "weight"], rows)
