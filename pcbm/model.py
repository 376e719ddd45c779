"""The scikit-learn face of a concept bottleneck."""

import copy
import importlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from embedstore.core import ConceptBank, Embeddings, Projection
from embedstore.errors import InputError, not_found
from pcbm.core.bottleneck import Bottleneck, Explanation, Recipe, Rule
from pcbm.core.lineage import Lineage, digest_rows
from pcbm.core.tasks import Task
from pcbm.fitting import Rows, fit_bottleneck, inputs, paper
from pcbm.fitting.blinding import BlindFeatures, example_ids
from pcbm.fitting.dense import embeddings_of

Data = Any  # `Embeddings`, or an array: of embeddings with a bank, of concept scores without one
_FLOATS = [np.float64, np.float32]


class PCBM(ClassifierMixin, BaseEstimator):
    """A sparse linear classifier on concept features, for two classes, many, or multi-label data.

    Args:
        bank: the concepts. Without one, `X` holds concept scores already.
        nec: keep at most this many weights a class, on average.
        lam: or the paper's λ, before division by concepts × classes.
        lam_raw: or the elastic net's strength as it is. With none of the three, the model is the sparsest within
            one point of the best on validation rows.
        l1_ratio: the L1 share of the elastic net.
        standardize: centre and scale each feature on the training rows, so that weights are comparable.
        projection: "distance" for `(<f, c> + b) / |c|`, or "paper" for `<f, c> / |c|²`.
        hybrid: add a linear residual on the embedding (PCBM-h).
        recipe: "paper" runs the paper's own optimisers, on raw features.
        seed: fixes the validation folds and the paper's optimisers.

    Attributes:
        bottleneck_: the fitted arrays.
        classes_, coef_, intercept_, nec_: as in scikit-learn; `coef_` is in raw feature units.
        lineage_: the data, bank and settings of the fit.
        history_: the edits made since, oldest first.
        results_: the scores that `pcbm train` measured for exactly this model; otherwise empty.
    """

    def __init__(
        self,
        bank: ConceptBank | None = None,
        *,
        nec: float | None = None,
        lam: float | None = None,
        lam_raw: float | None = None,
        l1_ratio: float = 0.99,
        standardize: bool = True,
        projection: Projection = "distance",
        hybrid: bool = False,
        recipe: Recipe = "default",
        seed: int = 0,
    ) -> None:
        self.bank = bank
        self.nec = nec
        self.lam = lam
        self.lam_raw = lam_raw
        self.l1_ratio = l1_ratio
        self.standardize = standardize
        self.projection = projection
        self.hybrid = hybrid
        self.recipe = recipe
        self.seed = seed

    def fit(self, X: Data, y: Any = None, sample_weight: Any = None, *, probabilities: Any = None) -> Self:
        """Fit on `Embeddings`, which bring their labels, groups and `val` split, or on an array with `y`.

        `probabilities` (items × classes, in the order of `classes_`) replaces the labels as targets, to mimic another
        classifier.
        """
        self.check_settings()
        rows, classes, source = self._read(X, y, sample_weight, probabilities)
        names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(self.n_features_in_)])
        concepts = self.bank.names if self.bank else tuple(names)
        rule = self._rule(rows.task, len(concepts))
        bottleneck = fit_bottleneck(replace(rows, blind=self._blind(X, rows)), concepts, rule, hybrid=self.hybrid)
        settings = {name: value for name, value in self.get_params(deep=False).items() if name != "bank"}
        bank = self.bank.name if self.bank else ""
        lineage = replace(source, bank=bank, settings=settings, mimic=probabilities is not None)
        self._become(bottleneck, classes, lineage)
        self._training: Rows | None = rows
        return self

    def features(self, X: Data) -> np.ndarray:
        """The concept features, not standardised."""
        check_is_fitted(self)
        return self._project(self._vectors(X))

    def logits(self, X: Data, *, concepts_only: bool = False) -> np.ndarray:
        """Items × rows of weights: a binary task has one column."""
        check_is_fitted(self)
        vectors = self._vectors(X)
        return self.bottleneck_.logits(self._project(vectors), None if concepts_only else vectors)

    def decision_function(self, X: Data) -> np.ndarray:
        logits = self.logits(X)
        return logits[:, 0] if self.task_.kind == "binary" else logits

    def predict_proba(self, X: Data) -> np.ndarray:
        logits = self.logits(X)
        return self.task_.probabilities(logits)

    def predict(self, X: Data) -> np.ndarray:
        """A class for each item, or for multi-label data an items × classes matrix of ones and zeros."""
        logits = self.logits(X)
        chosen = self.task_.decide(logits)
        return chosen.astype(int) if self.task_.kind == "multilabel" else self.classes_[chosen.argmax(axis=1)]

    def score(self, X: Data, y: Any = None, sample_weight: Any = None) -> float:
        """Accuracy, as for any scikit-learn classifier. `Embeddings` bring their own labels."""
        if y is not None or not isinstance(X, Embeddings):
            return float(super().score(X, y, sample_weight))
        labelled = np.array([bool(labels) or self.task_.kind == "multilabel" for labels in X.labels])
        if not labelled.any():
            raise InputError(f"No item of {X.dataset!r} given here has a label, so there is no score. Pass y.")
        hits = (self.task_.decide(self.logits(X)) == self.task_.encode(X.labels)).all(axis=1)
        return float(np.average(hits, weights=labelled * (1 if sample_weight is None else sample_weight)))

    def explain(self, X: Data, label: Any = None) -> list[Explanation]:
        """For each item, the parts of its logit for `label`, or for its likeliest class."""
        check_is_fitted(self)
        vectors, label = self._vectors(X), None if label is None else str(label)
        return [self.bottleneck_.explain(*item, label) for item in zip(self._project(vectors), vectors, strict=True)]

    def edit(
        self, concepts: str | Sequence[str], label: Any = None, method: str | None = None, **options: Any
    ) -> "PCBM":
        """A new model that no longer relies on these concepts for `label`, or for any class."""
        check_is_fitted(self)
        editing = importlib.import_module("pcbm.editing")  # which imports this module
        return editing.edit_model(self, concepts, label=label, method=method, **options)

    def rows(self, data: Embeddings | None = None, *, probabilities: Any = None) -> Rows:
        """`data` in the form that `pcbm.fitting.refit` takes; by default, the rows that `fit` was given."""
        check_is_fitted(self)
        if data is None:
            if self._training is None:
                raise InputError("A loaded model does not hold its training items. Pass them in.")
            return self._training
        targets = self.task_.encode(data.labels)
        rows = self._rows(self.task_, self._vectors(data), targets, probabilities, None)
        return inputs.prepare(rows, data, inputs.learnable(data))

    def successor(
        self, bottleneck: Bottleneck, edit: Mapping[str, Any] | None = None, *, bank: ConceptBank | None = None
    ) -> Self:
        """A copy with other fitted arrays, and with `edit` (JSON values) added to its history."""
        other = copy.copy(self)
        other.bank, other.hybrid = bank or self.bank, bottleneck.residual is not None
        other._become(bottleneck, self.classes_, self.lineage_, (*self.history_, *([dict(edit)] if edit else [])))
        other._training = self._training
        return other

    @property
    def task_(self) -> Task:
        return self.bottleneck_.task

    @property
    def coef_(self) -> np.ndarray:
        return self.bottleneck_.raw_weights

    @property
    def intercept_(self) -> np.ndarray:
        return self.bottleneck_.raw_bias

    @property
    def nec_(self) -> float:
        return self.bottleneck_.nec

    @property
    def weights_(self) -> dict[str, dict[str, float]]:
        """Each class's non-zero weights by concept, per standard deviation of a standardised feature."""
        return {label: self.bottleneck_.class_weights(label) for label in self.task_.classes}

    def check_settings(self) -> None:
        """Raise what `fit` would raise for these settings, before any work is done."""
        given = {name: value for name in ("nec", "lam", "lam_raw") if (value := getattr(self, name)) is not None}
        if len(given) > 1:
            raise InputError(f"{' and '.join(given)} each set the sparsity. Give only one of them.")
        for name, value in given.items():
            if not (isinstance(value, Real) and 0 < float(value) < np.inf):
                raise InputError(f"{name} must be a number above 0, not {value!r}.")
        if not (isinstance(self.l1_ratio, Real) and 0 <= self.l1_ratio <= 1):
            raise InputError(f"l1_ratio must lie between 0 and 1, not {self.l1_ratio!r}.")
        if self.l1_ratio == 0 and self.lam is None and self.lam_raw is None:
            raise InputError("An l1_ratio of 0 selects no concepts. Raise it, or set the penalty with lam.")
        if not (isinstance(self.seed, Integral) and 0 <= self.seed < 2**32):
            raise InputError(f"seed must be a whole number from 0 to 2**32 - 1, not {self.seed!r}.")
        for name, known in (("recipe", ["default", "paper"]), ("projection", ["distance", "paper"])):
            if getattr(self, name) not in known:
                raise not_found(name, str(getattr(self, name)), known)
        if self.recipe == "paper" and self.nec is not None:
            raise InputError("The paper's recipe has no NEC. Set its sparsity with lam.")
        if not isinstance(self.bank, ConceptBank | None):
            raise InputError(f"bank must be a ConceptBank, not {self.bank!r}. Load one with store.concepts.get(name).")

    def _rule(self, task: Task, concepts: int) -> Rule:
        lam = paper.LAM if self.recipe == "paper" and self.lam is None else self.lam
        penalty = self.lam_raw or (None if lam is None else task.penalty(lam, concepts))
        standardize = bool(self.standardize) and self.recipe != "paper"
        return Rule(self.nec, penalty, self.l1_ratio, standardize, self.recipe, seed=self.seed)

    def _blind(self, X: Data, rows: Rows) -> BlindFeatures | None:
        if self.bank and isinstance(X, Embeddings) and any(map(example_ids, self.bank.details.values())):
            return BlindFeatures(self.bank, self.projection, X, embeddings_of(rows))
        return None

    def _read(self, X: Data, y: Any, sample_weight: Any, probabilities: Any) -> tuple[Rows, np.ndarray, Lineage]:
        data = X if isinstance(X, Embeddings) else None
        vectors = self._unwrap(X)
        usable = inputs.learnable(data) if data else None
        seen = data.take(usable) if data and usable is not None and not usable.all() else data
        if data and seen and y is None:
            vectors = validate_data(self, vectors, "no_validation", dtype=_FLOATS)
            task = Task.from_labels(seen.labels)
            classes, targets = np.array(task.classes), task.encode(data.labels)
        else:
            vectors, y = validate_data(self, vectors, y, dtype=_FLOATS, multi_output=True)
            task, classes, targets = inputs.read_targets(y)
        rows = self._rows(task, vectors, targets, probabilities, sample_weight)
        source = Lineage(seen.dataset, seen.version, digest_rows(seen), len(seen)) if seen else Lineage(items=len(rows))
        return inputs.prepare(rows, data, usable), classes, source

    def _rows(self, task: Task, vectors: np.ndarray, targets: np.ndarray, probabilities: Any, weights: Any) -> Rows:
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
        return validate_data(self, self._unwrap(X), reset=False, dtype=_FLOATS)

    def _project(self, vectors: np.ndarray) -> np.ndarray:
        return self.bank.project(vectors, self.projection) if self.bank else vectors

    def _become(
        self, bottleneck: Bottleneck, classes: np.ndarray, lineage: Lineage, history: Sequence[dict[str, Any]] = ()
    ) -> None:
        self.bottleneck_, self.classes_, self.lineage_, self.history_ = bottleneck, classes, lineage, tuple(history)
        self.n_features_in_ = self.bank.space.dim if self.bank else len(bottleneck.concepts)
        self.results_: dict[str, Any] = {}
        self._training = None

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        return {**state, "_training": None} if "_training" in state else state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
