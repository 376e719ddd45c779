"""The record that describes an edit method, and what a method is given."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from embedstore.core import ConceptBank
from pcbm.core.bottleneck import Bottleneck
from pcbm.model.fitted import FittedModel
from pcbm.model.fitting import Rows


@dataclass(frozen=True)
class Scope:
    """The weights that an edit is about. Concepts go by name, so it means the same in any model that has them."""

    concepts: tuple[str, ...]
    label: str | None = None  # None for every class

    def rows(self, bottleneck: Bottleneck) -> np.ndarray:
        """Marks the rows of weights that the edit is about."""
        rows = np.arange(bottleneck.task.rows)
        return rows >= 0 if self.label is None else rows == bottleneck.task.row(self.label)[0]

    def mask(self, bottleneck: Bottleneck) -> np.ndarray:
        """Rows × concepts, true for the weights that the edit names."""
        mask = np.zeros(bottleneck.weights.shape, bool)
        mask[:, [bottleneck.index(concept) for concept in self.concepts]] = True
        return mask & self.rows(bottleneck)[:, None]


@dataclass(frozen=True, kw_only=True)
class Step(Scope):
    """An edit as a method sees it."""

    method: "Method"
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Request:
    """One edit to make, with the items that its method said it needs."""

    model: FittedModel
    step: Step
    earlier: tuple[Step, ...]  # the model's history, which a refit must not undo
    _training: Rows | None = field(default=None, repr=False)
    _target: Rows | None = field(default=None, repr=False)

    @property
    def training(self) -> Rows:
        """The training and validation rows, as the model sees them."""
        assert self._training is not None, "the method's record says that it needs no training items"
        return self._training

    @property
    def target(self) -> Rows:
        """Labelled rows of the target domain."""
        assert self._target is not None, "the method's record says that it needs no target"
        return self._target


class Outcome(NamedTuple):
    bottleneck: Bottleneck
    bank: ConceptBank | None = None  # where the edit changes the concepts themselves


@dataclass(frozen=True, kw_only=True)
class Method:
    """What an edit method needs, does and warns of."""

    name: str
    summary: str  # one sentence, for help texts and the workbench
    apply: Callable[[Request], Outcome] = field(repr=False)
    needs_concepts: bool = True
    removes: bool = True  # false if the concepts that it names keep their weights
    needs_training: Callable[[Bottleneck], bool] = field(default=lambda _: True, repr=False)
    needs_target: bool = False  # it trains on labelled items of the target domain
    options: tuple[str, ...] = ()  # the keys of `Step.options` that it reads
    fits: bool = True  # false if it only sets weights to zero
    erases: Literal["direction", "regression"] | None = None  # how it takes the concepts out of the other ones
    cautions: Callable[[FittedModel, Step], Iterable[str]] = field(default=lambda *_: (), repr=False)  # its own
