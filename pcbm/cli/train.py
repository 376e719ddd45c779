"""`pcbm train`."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Unpack

from rich.console import RenderableType

from embedstore.cli import AllowCode, Device, Output, open_store, table
from embedstore.errors import listing
from pcbm.cli.options import FromStore, flags
from pcbm.cli.pasting import command
from pcbm.cli.views import METRIC_NAMES, applicable, interval
from pcbm.training.options import TrainOptions

if TYPE_CHECKING:
    from pcbm.training.workflow import Trained

__all__ = ["train", "training_view"]

_NAMES = {
    "pcbm": "PCBM (concepts only)",
    "hybrid": "PCBM-h (with the residual)",
    "probe": "Linear probe (no concepts)",
    "random": "Random directions",
    "original": "Original model",
}
_CLASSES_SHOWN, _CONCEPTS_SHOWN = 12, 5


@flags(TrainOptions)
def train(
    store: FromStore = None, *, allow_code: AllowCode = False, device: Device = None, **options: Unpack[TrainOptions]
) -> Output:
    """Train a model, and score it beside a linear probe and random directions.

    With none of --nec, --lam and --lam-raw it takes the sparsest model within one point of the best on validation
    items. A store with no bank gets one from the built-in vocabulary.
    """
    from pcbm.training.workflow import train

    result = train(open_store(store, allow_code=allow_code, device=device), **options)
    next_step = command("explain", str(result.model), store=store)
    return Output(applicable(result), *training_view(result), "", f"See all weights: {next_step}")


def training_view(result: "Trained") -> Iterator[RenderableType]:
    chosen = f" Its {result.val_items:,} val items chose the settings." if result.val_items else ""
    yield (
        f"Saved the model {result.model!r}: {len(result.classes):,} classes, using {result.concepts_used:,} of the "
        f"{result.concepts:,} concepts in {result.bank!r}."
    )
    yield f"Fitted on the {result.train_items - result.val_items:,} train items of {result.dataset!r}.{chosen}"
    yield ""
    necs = {"pcbm": result.nec, "random": result.random_nec}
    rows = [
        (_NAMES[key], score, interval(*result.intervals[key]), f"{necs[key]:.1f}" if necs.get(key) is not None else "")
        for key, score in result.scores.items()
    ]
    yield table(
        [f"{result.test_items:,} test items", METRIC_NAMES[result.metric], "95% interval", "weights a class"], rows
    )
    yield ""
    yield from _findings(result)
    yield ""
    strongest = []
    for label in result.classes[:_CLASSES_SHOWN]:
        weights = result.estimator.bottleneck_.class_weights(label)
        if result.task == "binary":  # what speaks against one class is listed for the other
            weights = {concept: weight for concept, weight in weights.items() if weight > 0}
        strongest.append((label, _strongest(weights)))
    if len(result.classes) > _CLASSES_SHOWN:
        strongest.append((f"and {len(result.classes) - _CLASSES_SHOWN:,} more", ""))
    yield table(["class", "strongest concepts"], strongest)


def _strongest(weights: dict[str, float]) -> str:
    """What speaks for a class comes first, then what speaks against it."""
    ranked = sorted(weights, key=lambda concept: (weights[concept] < 0, -abs(weights[concept])))[:_CONCEPTS_SHOWN]
    return ", ".join(concept if weights[concept] > 0 else f"not {concept}" for concept in ranked) or "-"


def _findings(result: "Trained") -> Iterator[str]:
    if result.failing is not None:
        yield (
            f"Left out as failing: {listing(result.failing)}." if result.failing else "No concept's report card fails."
        )
    if result.verdict:
        yield result.verdict.text
    if result.fidelities:
        ours, random = result.fidelities["pcbm"], result.fidelities["random"]
        yield (
            f"Fidelity: the concepts decide as the original model does on {ours.value:.1%} of test items "
            f"({ours.low:.1%} to {ours.high:.1%}); random directions on {random.value:.1%}."
        )
        if hybrid := result.fidelities.get("hybrid"):
            yield f"With the residual, the fidelity is {hybrid.value:.1%}."
    if result.flipped is not None and not math.isnan(result.flipped):
        unexplained = ", which the concepts then do not explain" if result.flipped else ""
        yield f"The residual changes {result.flipped:.1%} of the decisions{unexplained}."
    if result.no_original:
        yield f"The original model has no score. {result.no_original}"
