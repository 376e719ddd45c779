"""The scikit-learn face of a concept bottleneck."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from embedstore.core import ConceptBank, Embeddings, Projection
from embedstore.errors import InputError, counted, not_found
from embedstore.spelling import option
from pcbm.core.bottleneck import Recipe, Rule
from pcbm.core.lineage import Lineage, digest_rows
from pcbm.core.seen import training_record
from pcbm.core.tasks import Task
from pcbm.model.edits import edit_model
from pcbm.model.fitted import Data, FittedModel
from pcbm.model.fitting import Rows, fit_bottleneck, inputs, paper
from pcbm.model.fitting.blinding import BlindFeatures, example_ids
from pcbm.model.fitting.dense import embeddings_of
from pcbm.model.reasons import limits_of

_FLOATS = [np.float64, np.float32]

_CLASSES_SHOWN, _CONCEPTS_SHOWN = 25, 8  # in a notebook


class PCBM(FittedModel, ClassifierMixin, BaseEstimator):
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
        positive: give a class only positive weights, on concepts that its items show. In a binary task's one row,
            a negative weight is then evidence for the first class. A concept that the bank ties to some classes, as
            ConceptNet's are, then speaks only for those.

    Attributes:
        bottleneck_: the fitted arrays.
        classes_, coef_, intercept_, nec_: as in scikit-learn; `coef_` is in raw feature units.
        lineage_: the data, bank and settings of the fit.
        history_: the edits made since, oldest first.
        name_, ancestors_: the name that it was last saved or loaded under, and the saved models it was edited from.
        results_: the scores that `pcbm.train` measured for exactly this model; otherwise empty.
    """

    positive = False  # for models that were pickled before there was such a setting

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
        positive: bool = False,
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
        self.positive = positive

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
        self._training = rows
        self.seen_ = training_record(X) if isinstance(X, Embeddings) else {}
        return self

    def decision_function(self, X: Data) -> np.ndarray:
        """The logits, as scikit-learn shapes them: one number for each item of a binary task."""
        logits = self.logits(X)
        return logits[:, 0] if self.task_.kind == "binary" else logits

    def score(self, X: Data, y: Any = None, sample_weight: Any = None) -> float:
        """Accuracy, as for any scikit-learn classifier. `Embeddings` bring their own labels."""
        if y is not None or not isinstance(X, Embeddings):
            return float(super().score(X, y, sample_weight))
        labelled = np.array([bool(labels) or self.task_.kind == "multilabel" for labels in X.labels])
        if not labelled.any():
            raise InputError(f"No item of {X.dataset!r} given here has a label, so there is no score. Pass y.")
        hits = (self.task_.decide(self.logits(X)) == self.task_.encode(X.labels)).all(axis=1)
        return float(np.average(hits, weights=labelled * (1 if sample_weight is None else sample_weight)))

    def edit(
        self, concepts: str | Sequence[str] = (), label: Any = None, method: str | None = None, **options: Any
    ) -> Self:
        """A new model that no longer relies on some concepts. This one stays as it is.

        Args:
            concepts: the names of the concepts to remove.
            label: the class to remove them from. By default, every class.
            method: a key of `pcbm.editing.METHODS`. By default "project".
            **options: `training`, the items to refit on. By default they are those that the model was fitted on,
                which a loaded model reads from its store. `probabilities`, the original model's outputs for
                `training`, where a mimic has no store to get them from. `target`, labelled items of the target
                domain for "fine-tune", as `Embeddings` or `(X, y)`.

        Returns:
            The edited model, whose `history_` ends with this edit.

        Raises:
            NotFoundError: there is no such concept, class or method.
            InputError: the method needs items that the model cannot reach.
        """
        check_is_fitted(self)
        return edit_model(self, concepts, label, method, **options)

    def check_settings(self) -> None:
        """Raise what `fit` would raise for these settings, before any work is done."""
        given = {name: getattr(self, name) for name in ("nec", "lam", "lam_raw") if getattr(self, name) is not None}
        if len(given) > 1:
            raise InputError(f"{' and '.join(map(option, given))} each set the sparsity. Give only one of them.")
        for name, value in given.items():
            if not (isinstance(value, Real) and 0 < float(value) < np.inf):
                raise InputError(f"{option(name)} must be a number above 0, not {value!r}.")
        if not (isinstance(self.l1_ratio, Real) and 0 <= self.l1_ratio <= 1):
            raise InputError(f"{option('l1_ratio')} must lie between 0 and 1, not {self.l1_ratio!r}.")
        if self.l1_ratio == 0 and self.lam is None and self.lam_raw is None:
            raise InputError(f"{option('l1_ratio', 0)} selects no concepts. Raise it, or give {option('lam')}.")
        if self.recipe == "paper" and self.positive:
            raise InputError(f"The paper's recipe cannot keep weights positive. Leave out {option('positive')}.")
        if not (isinstance(self.seed, Integral) and 0 <= self.seed < 2**32):
            raise InputError(f"seed must be a whole number from 0 to 2**32 - 1, not {self.seed!r}.")
        for name, known in (("recipe", ["default", "paper"]), ("projection", ["distance", "paper"])):
            if getattr(self, name) not in known:
                raise not_found(name, str(getattr(self, name)), known)
        if self.recipe == "paper" and self.nec is not None:
            raise InputError(f"The paper's recipe has no NEC. Set its sparsity with {option('lam')}.")
        if not isinstance(self.bank, ConceptBank | None):
            raise InputError(f"bank must be a ConceptBank, not {self.bank!r}. Load one with store.concepts.get(name).")

    def _rule(self, task: Task, concepts: int) -> Rule:
        lam = paper.LAM if self.recipe == "paper" and self.lam is None else self.lam
        penalty = self.lam_raw or (None if lam is None else task.penalty(lam, concepts))
        standardize = bool(self.standardize) and self.recipe != "paper"
        positive = bool(self.positive)
        rule = Rule(self.nec, penalty, self.l1_ratio, standardize, self.recipe, seed=self.seed, positive=positive)
        return replace(rule, limits=limits_of(self.bank, task.classes)) if positive and self.bank else rule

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

    def _vectors(self, X: Data) -> np.ndarray:
        check_is_fitted(self)
        return validate_data(self, self._unwrap(X), reset=False, dtype=_FLOATS)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook a fitted model is a table of its weights, and any other is scikit-learn's diagram."""
        if not hasattr(self, "bottleneck_"):
            return dict(super()._repr_mimebundle_(**options))
        facts = [
            self.name_ or "PCBM",
            f"{counted(len(self.bottleneck_.used), 'concept')} in use",
            *(["a residual"] if self.hybrid else []),
            *([counted(len(self.history_), "edit")] if self.history_ else []),
        ]
        return {"text/plain": repr(self), "text/html": self._weights_html(" · ".join(facts))}

    def _weights_html(self, title: str) -> str:
        from pcbm.pages.rendering import render_html  # slow to import

        weights, rows = self.bottleneck_.listed_weights(), []
        for label, row in list(weights.items())[:_CLASSES_SHOWN]:
            largest = sorted(row, key=lambda concept: -abs(row[concept]))[:_CONCEPTS_SHOWN]
            rows.append((label, [pair for pair in row.items() if pair[0] in largest], len(row) - len(largest)))
        return render_html("pcbm.model", "weights.html", title=title, rows=rows, more=len(weights) - len(rows))

    @property
    def _repr_html_(self) -> Callable[[], str]:
        return lambda: self._repr_mimebundle_().get("text/html", "")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
