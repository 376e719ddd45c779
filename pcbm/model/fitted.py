"""A fitted concept bottleneck. Editing and analysis depend on this, and using one does not import scikit-learn."""

import copy
from collections.abc import Callable, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from embedstore.core import ConceptBank, Embeddings, Projection
from embedstore.errors import InputError
from pcbm.core.bottleneck import Bottleneck, Explanation
from pcbm.core.lineage import HistoryEntry, Lineage, Results
from pcbm.core.seen import Record
from pcbm.core.tasks import Task

if TYPE_CHECKING:
    from pcbm.model.fitting import Rows


Data = Any  # `Embeddings`, or an array: of embeddings with a bank, of concept scores without one


class FittedModel:
    """All that a `PCBM` can do once it is fitted, apart from what scikit-learn adds."""

    bank: ConceptBank | None
    projection: Projection
    hybrid: bool
    seed: int
    name_: str | None = None  # under which exactly this model was last saved or loaded
    ancestors_: tuple[str, ...] = ()  # the saved models that it was edited from, oldest first
    seen_: Record = MappingProxyType({})  # the items that it has learnt from
    _training: "Rows | None" = None
    # A loaded model reads its training rows from its store: all of them, or the given items with their targets.
    _read_rows: "Callable[[Any, Embeddings | None], Rows] | None" = None

    def features(self, X: Data) -> np.ndarray:
        """Items × concepts: the concept features, not standardised."""
        return self._project(self._vectors(X))

    def logits(self, X: Data, *, concepts_only: bool = False) -> np.ndarray:
        """Items × rows of weights, so one column for a binary task. `concepts_only` leaves out a hybrid's residual."""
        vectors, bottleneck, bank = self._vectors(X), self.bottleneck_, self.bank
        if bank and len(bottleneck.used):  # of a large bank, few concepts have a weight
            bottleneck = bottleneck.narrowed()
            bank = bank.select(bottleneck.concepts)
        features = bank.project(vectors, self.projection) if bank else vectors
        return bottleneck.logits(features, None if concepts_only else vectors)

    def predict_proba(self, X: Data) -> np.ndarray:
        """Items × classes, in the order of `classes_`."""
        logits = self.logits(X)
        return self.task_.probabilities(logits)

    def predict(self, X: Data) -> np.ndarray:
        """A class for each item, or for multi-label data an items × classes matrix of ones and zeros."""
        logits = self.logits(X)
        chosen = self.task_.decide(logits)
        return chosen.astype(int) if self.task_.kind == "multilabel" else self.classes_[chosen.argmax(axis=1)]

    def explain(self, X: Data, label: Any = None) -> list[Explanation]:
        """For each item, the parts of its logit for `label`, or for its likeliest class."""
        vectors, label = self._vectors(X), None if label is None else str(label)
        return [self.bottleneck_.explain(*item, label) for item in zip(self._project(vectors), vectors, strict=True)]

    def rows(self, data: Embeddings | None = None, *, probabilities: Any = None, sample_weight: Any = None) -> "Rows":
        """`data` in the form that `fitting.refit` takes; by default, the rows that the model was fitted on."""
        from pcbm.model.fitting import inputs  # imports scikit-learn

        if data is not None:
            vectors = self._vectors(data)
            rows = self._rows(self.task_, vectors, self.task_.encode(data.labels), probabilities, sample_weight)
            return inputs.prepare(rows, data, inputs.learnable(data))
        if self._training is not None:
            return self._training
        if self._read_rows is None:
            raise InputError("This model does not hold its training items. Pass them as `training`.")
        return self._read_rows(self, None)

    def training_rows(self, data: Embeddings, *, probabilities: Any = None) -> "Rows":
        """`rows` with the kind of targets that the model learnt: for a mimic, the original model's probabilities."""
        if probabilities is not None or not self.lineage_.mimic:
            return self.rows(data, probabilities=probabilities)
        if self._read_rows is None:
            raise InputError("A mimic refits on the original model's outputs. Pass them as `probabilities`.")
        return self._read_rows(self, data)

    def successor(
        self, bottleneck: Bottleneck, edit: HistoryEntry | None = None, *, bank: ConceptBank | None = None
    ) -> Self:
        """A copy with other fitted arrays, and with `edit` added to its history."""
        other = copy.copy(self)
        other.bank, other.hybrid = bank or self.bank, bottleneck.residual is not None
        other._become(bottleneck, self.classes_, self.lineage_, (*self.history_, *([edit] if edit else [])))
        other._training, other._read_rows, other.seen_ = self._training, self._read_rows, dict(self.seen_)
        other.ancestors_ = (*self.ancestors_, self.name_) if edit and self.name_ else self.ancestors_
        return other

    @property
    def task_(self) -> Task:
        """The kind of task, and the names of the classes."""
        return self.bottleneck_.task

    @property
    def coef_(self) -> np.ndarray:
        """The weights in raw feature units, with one row for a binary task."""
        return self.bottleneck_.raw_weights

    @property
    def intercept_(self) -> np.ndarray:
        """The bias that goes with `coef_`."""
        return self.bottleneck_.raw_bias

    @property
    def nec_(self) -> float:
        """The mean number of non-zero weights for a class."""
        return self.bottleneck_.nec

    @property
    def weights_(self) -> dict[str, dict[str, float]]:
        """Each class's non-zero weights by concept, per standard deviation of a standardised feature."""
        return {label: self.bottleneck_.class_weights(label) for label in self.task_.classes}

    def _rows(self, task: Task, vectors: np.ndarray, targets: np.ndarray, probabilities: Any, weights: Any) -> "Rows":
        from pcbm.model.fitting import Rows, inputs

        if probabilities is not None:
            targets = inputs.check_probabilities(probabilities, len(vectors), task)
        return Rows(
            task,
            features=self._project(vectors).astype(np.float32, copy=False),
            targets=targets.astype(np.float32, copy=False),
            vectors=vectors.astype(np.float32, copy=False) if self.bank else None,
            weights=inputs.check_weights(weights, len(vectors)),
        )

    def _unwrap(self, X: Data) -> Any:
        if not isinstance(X, Embeddings):
            return X
        if self.bank is None:
            raise InputError("Embeddings need a bank to become concept features. Use PCBM(bank).")
        self.bank.space.require(X.space, f"the bank {self.bank.name!r}", f"the dataset {X.dataset!r}")
        if not len(X):
            raise InputError(f"No items of the dataset {X.dataset!r} were given. Check the split and the filters.")
        return X.vectors

    def _vectors(self, X: Data) -> np.ndarray:
        return np.asarray(self._unwrap(X))

    def _project(self, vectors: np.ndarray) -> np.ndarray:
        return self.bank.project(vectors, self.projection) if self.bank else vectors

    def _become(
        self, bottleneck: Bottleneck, classes: np.ndarray, lineage: Lineage, history: Sequence[HistoryEntry] = ()
    ) -> None:
        self.bottleneck_, self.classes_, self.lineage_, self.history_ = bottleneck, classes, lineage, tuple(history)
        self.n_features_in_ = self.bank.space.dim if self.bank else len(bottleneck.concepts)
        self.results_: Results = {}
        self.name_, self.ancestors_, self.seen_ = None, (), {}
        self._training = self._read_rows = None

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds neither the training items nor the store."""
        state: Any = super().__getstate__()
        return {name: value for name, value in state.items() if name not in ("_training", "_read_rows")}
