"""Ordinary error analysis: each class's scores, the commonest confusions, and the mistakes themselves."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from embedstore.core import Embeddings
from pcbm.core.brief import brief
from pcbm.core.tasks import Task
from pcbm.stats.cells import Region

_CONFUSIONS, _EXAMPLES = 20, 60


@dataclass(frozen=True)
class ClassScore:
    label: str
    items: int
    recall: float
    precision: float | None  # None where the class is never the answer


@dataclass(frozen=True)
class Mixup:
    """In multi-label data, a miss has no `predicted` and a false alarm no `label`."""

    label: str | None
    predicted: str | None
    items: int


@dataclass(frozen=True)
class WrongItem:
    id: str
    labels: list[str]
    predicted: list[str]
    finding: int | None  # whose slice holds it


@brief
@dataclass(frozen=True)
class Mistakes:
    """A model's errors, on items that it has not seen where there are enough.

    Attributes:
        splits, items: what was counted.
        seen: how many of those the model is known to have been trained on.
        wrong: how many it gets wrong.
        covered, explained: how many of the items, and of the wrong ones, lie in a confirmed or corrected slice.
        classes: the lowest recall first.
        confusions: the commonest ones.
        examples: the most confident mistakes of each confusion in turn.
    """

    splits: list[str]
    items: int
    seen: int
    wrong: int
    covered: int
    explained: int
    classes: list[ClassScore]
    confusions: list[Mixup]
    examples: list[WrongItem]

    @property
    def sentence(self) -> str:
        trained = f", {self.seen:,} of which it was trained on" if self.seen else ""
        counted = f"It is wrong on {self.wrong:,} of {self.items:,} {' and '.join(self.splits)} items{trained}."
        if not self.wrong:
            return counted
        if not self.explained:
            return f"{counted} No finding explains any of these mistakes."
        return (
            f"{counted} The findings' slices hold {self.explained / self.wrong:.0%} of these mistakes, and "
            f"{self.covered / self.items:.0%} of the items."
        )

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        kinds = {"classes": ClassScore, "confusions": Mixup, "examples": WrongItem}
        fields = {name: saved[name] for name in cls.__dataclass_fields__}
        fields.update({name: [kind(**one) for one in saved[name]] for name, kind in kinds.items()})
        return cls(**fields)


def mistakes_of(
    task: Task, data: Embeddings, logits: np.ndarray, seen: int, slices: Mapping[int, Sequence[Region]]
) -> Mistakes:
    """`slices` has each finding's regions among these items, by its number."""
    truth, said = task.encode(data.labels), task.decide(logits)
    differs = truth != said
    wrong = np.flatnonzero(differs.any(axis=1))
    covered, explains = np.zeros(len(data), bool), np.zeros(len(data), int)
    for number, regions in reversed(list(slices.items())):
        for region in regions:
            at = slice(None) if region.label is None else [task.index(region.label)]
            members = region.inside[:, None] & (truth[:, at] != region.absent)
            covered |= members.any(axis=1)
            explains[(members & differs[:, at]).any(axis=1)] = number

    confidence = (np.abs(task.probabilities(logits[wrong]) - truth[wrong]) * differs[wrong]).sum(axis=1)
    wrong = wrong[np.argsort(-confidence, kind="stable")]
    mixups, turns = Counter[tuple[str | None, str | None]](), []
    for missed, extra in zip(task.decode((truth & ~said)[wrong]), task.decode((said & ~truth)[wrong]), strict=True):
        pairs = [*((one, None) for one in missed), *((None, one) for one in extra)]
        own: Sequence[tuple[str | None, str | None]] = pairs if task.kind == "multilabel" else [(missed[0], extra[0])]
        turns.append(min(mixups[pair] for pair in own))
        mixups.update(own)
    shown = wrong[np.argsort(turns, kind="stable")[:_EXAMPLES]]
    counts = zip(task.classes, *(one.sum(axis=0).tolist() for one in (truth, said, truth & said)), strict=True)
    scores = [
        ClassScore(label, items, hits / items, hits / answers if answers else None)
        for label, items, answers, hits in counts
        if items
    ]
    return Mistakes(
        splits=[one for one in ("train", "val", "test") if (data.splits == one).any()],
        items=len(data),
        seen=seen,
        wrong=len(wrong),
        covered=int(covered.sum()),
        explained=int(np.count_nonzero(explains)),
        classes=sorted(scores, key=lambda one: one.recall),
        confusions=[Mixup(*pair, items) for pair, items in mixups.most_common(_CONFUSIONS)],
        examples=[
            WrongItem(str(data.ids[row]), list(data.labels[row]), list(answer), int(explains[row]) or None)
            for row, answer in zip(shown, task.decode(said[shown]), strict=True)
        ],
    )
