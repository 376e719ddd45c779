"""The paper's study of human-guided editing: people's choices beside random and greedy ones (Tables 4, 13, 14)."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from embedstore.core import Embeddings
from embedstore.errors import InputError, not_found
from embedstore.spelling import advice, option
from pcbm.core.halves import halves
from pcbm.editing.effects import labelled
from pcbm.model.edits import REMOVALS, Edit, apply_edit
from pcbm.model.estimator import PCBM
from pcbm.model.fitted import FittedModel
from pcbm.model.fitting import Rows
from pcbm.stats import metrics

OFFERED = 10
COUNTS = (1, 2, 3, 4, 5, 6)  # how many concepts the baselines prune when nobody has answered
_RANDOM_DRAWS = 20

Choice = Sequence[str]


@dataclass(frozen=True)
class Trial:
    """One way of pruning one class of one model."""

    layer: str  # "pcbm" for the concepts alone, "hybrid" with the residual
    strategy: (
        str  # unedited, random, user, scripted, greedy, or greedy-oracle, which picks on the items it is scored on
    )
    count: int  # of pruned concepts
    shifted: float  # the class's accuracy, or its average precision in multi-label data
    overall: float  # accuracy, or mean average precision
    seconds: float | None = None  # that greedy pruning took to choose


def askable_classes(model: FittedModel) -> list[str]:
    """The classes that some concept speaks for."""
    weights = {label: model.bottleneck_.class_weights(label) for label in model.task_.classes}
    return [label for label, row in weights.items() if any(weight > 0 for weight in row.values())]


def top_concepts(model: FittedModel, label: str) -> dict[str, float]:
    """What a participant chooses from: the ten strongest concepts that speak for the class, with their weights."""
    weights = [(concept, weight) for concept, weight in model.bottleneck_.class_weights(label).items() if weight > 0]
    if not weights:
        higher = f"a higher {option('nec')}"
        more = advice(cli=higher, python=higher, browser="more concepts a class")
        raise InputError(f"No concept speaks for {label!r}, so there is nothing to prune. Train with {more}.")
    return dict(weights[:OFFERED])


def compare_pruning(
    model: PCBM,
    label: str,
    target: Embeddings,
    users: Sequence[Choice] = (),
    scripted: Sequence[Choice] = (),
    *,
    method: str = "prune",
    rows: Rows | None = None,
    seed: int = 0,
) -> list[Trial]:
    """The baselines prune as many concepts as each user did, or else each script, or else from one to six."""
    if method not in REMOVALS:
        raise not_found("pruning method", method, REMOVALS)
    offered = list(top_concepts(model, label))
    counts = [len(choice) for choice in users or scripted] or [count for count in COUNTS if count <= len(offered)]
    target, _ = labelled(model.task_, target)
    if not target.has_label(label).any():
        raise InputError(
            f"No target item has the label {label!r}. Choose another {option('dataset')} or {option('split')}."
        )
    layers = {"pcbm": model.successor(model.bottleneck_.concepts_only())} | ({"hybrid": model} if model.hybrid else {})
    trials = []
    for layer, variant in layers.items():
        pruner = _Pruner(variant, label, target, method, rows)
        trials.append(Trial(layer, "unedited", 0, *pruner.scores(pruner.logits(()))))
        for strategy, choices in (("user", users), ("scripted", scripted)):
            trials += [Trial(layer, strategy, len(one), *pruner.scores(pruner.logits(one))) for one in choices]
        trials += _baselines(pruner, layer, offered, counts, np.isin(target.ids, halves(target, seed)[0].ids), seed)
    return trials


class _Pruner:
    def __init__(self, model: PCBM, label: str, target: Embeddings, method: str, rows: Rows | None) -> None:
        self._task, self._label, self._truth = model.task_, label, model.task_.encode(target.labels)
        features = model.features(target)

        @cache
        def logits(concepts: tuple[str, ...]) -> np.ndarray:
            edited = apply_edit(model, Edit(concepts, label, method), rows) if concepts else model
            same_bank = edited.bank is model.bank
            return edited.bottleneck_.logits(features, target.vectors) if same_bank else edited.logits(target)

        self._logits = logits

    def logits(self, concepts: Choice) -> np.ndarray:
        return self._logits(tuple(sorted(concepts)))

    def scores(self, logits: np.ndarray) -> tuple[float, float]:
        return metrics.per_class(self._task, self._truth, logits)[self._label], self._overall(logits, slice(None))

    def greedy(self, offered: list[str], count: int, among: np.ndarray | slice) -> tuple[list[str], list[float]]:
        """The concepts in the order that they go, and the seconds that have passed after each number of them."""
        chosen: list[str] = []
        start, seconds = time.perf_counter(), [0.0]
        for _ in range(count):
            left = [concept for concept in offered if concept not in chosen]
            chosen.append(max(left, key=lambda concept: self._overall(self.logits([*chosen, concept]), among)))
            seconds.append(time.perf_counter() - start)
        return chosen, seconds

    def _overall(self, logits: np.ndarray, among: np.ndarray | slice) -> float:
        if self._task.kind == "multilabel":
            return metrics.score(self._task, self._truth[among], logits[among])
        return float(metrics.correct(self._task, self._truth[among], logits[among]).mean())


def _baselines(
    pruner: _Pruner, layer: str, offered: list[str], counts: list[int], half: np.ndarray, seed: int
) -> list[Trial]:
    first, seconds = pruner.greedy(offered, max(counts), half)
    second, oracle = (pruner.greedy(offered, max(counts), among)[0] for among in (~half, slice(None)))
    generator = np.random.default_rng(seed)
    orders = [generator.permutation(offered).tolist() for _ in range(_RANDOM_DRAWS)]
    trials = []
    for count in counts:
        shifted, overall = np.mean([pruner.scores(pruner.logits(order[:count])) for order in orders], axis=0).tolist()
        # Each half is scored under the choice that was made on the other.
        crossed = np.where(half[:, None], pruner.logits(second[:count]), pruner.logits(first[:count]))
        trials += [
            Trial(layer, "random", count, shifted, overall),
            Trial(layer, "greedy", count, *pruner.scores(crossed), seconds[count]),
            Trial(layer, "greedy-oracle", count, *pruner.scores(pruner.logits(oracle[:count]))),
        ]
    return trials
