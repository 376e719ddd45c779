"""What a repair tried, and what it chose."""

from dataclasses import dataclass, field
from typing import Any

from pcbm.core.brief import brief
from pcbm.core.frames import Library, columns_of, frame
from pcbm.pages.rendering import render_html
from pcbm.stats.paired import Change
from pcbm.stats.slices import SliceChange


@dataclass(frozen=True)
class Tried:
    """A remedy's accuracy on held-out items, overall and in its worst slice.

    The remedy of the lowest `cost` wins. That lies halfway between the mean error of the slices and the worst one's.
    """

    method: str
    score: float
    worst_slice: float
    cost: float


@brief
@dataclass(frozen=True)
class Repaired:
    """What a repair tried, and what it chose.

    Attributes:
        model: the name that the repaired model is saved under. None if nothing helped or nothing was to be saved,
            and after a deep repair, which gives only a checkpoint.
        method: the remedy that helped most, or None.
        kind: "head" or "pcbm", as the subject is.
        findings: the numbers of the findings that were repaired.
        judged_on: the items that chose the remedy, in words. Test items never do.
        before: the subject on those items. On any that it was trained on, a plain refit stands in for it.
        tried: every remedy on those items.
        slices: what each class and slice gains or pays there, under the chosen remedy or else the best one.
        worst, accuracy: the change in the lowest of those scores, and in the overall one.
        test_slices, test_worst, test_accuracy: the same on the test split, scored once the choice was made.
        checkpoint, weights: the files that were written.
        notes: why nothing helped, which items to collect, and other caveats.
    """

    model: str | None
    method: str | None
    audit: str
    kind: str
    findings: list[int]
    judged_on: str | None = None
    before: Tried | None = None
    tried: list[Tried] = field(default_factory=list)
    slices: list[SliceChange] = field(default_factory=list)
    worst: Change | None = None
    accuracy: Change | None = None
    test_slices: list[SliceChange] | None = None
    test_worst: Change | None = None
    test_accuracy: Change | None = None
    notes: list[str] = field(default_factory=list)
    checkpoint: str | None = None
    weights: str | None = None

    def to_frame(self, library: Library | None = None) -> Any:
        """A row for each slice, on the test split where there is one. The library is as for `Audit.to_frame`."""
        names = ("label", "value", "has_label", "items", "before", "after", "change", "low", "high")
        return frame(columns_of(self.test_slices or self.slices, names), library)

    def _repr_html_(self) -> str:
        items = "the test split" if self.test_slices else self.judged_on
        chosen = [f"The remedy is {self.method}. Its accuracy on {items}:"] if self.method else []
        return render_html(
            "pcbm.pages", "changes.html", lines=[*self.notes, *chosen], slices=self.test_slices or self.slices
        )
