"""`pcbm evaluate`."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Unpack

from rich.console import RenderableType

from embedstore.cli import AllowCode, Output, open_store, table
from embedstore.errors import counted
from pcbm.cli.options import FromStore, OnlyModel, flags
from pcbm.cli.slice_views import scores_view
from pcbm.cli.views import METRIC_NAMES, applicable, bar, interval
from pcbm.scoring.options import EvaluateOptions

if TYPE_CHECKING:
    from pcbm.scoring.evaluate import Evaluation

_CLASSES_SHOWN = 40


@flags(EvaluateOptions)
def evaluate(
    model: OnlyModel = None,
    store: FromStore = None,
    *,
    allow_code: AllowCode = False,
    **options: Unpack[EvaluateOptions],
) -> Output:
    """Score a model, a checkpoint or a table of predictions: overall, by class and by slice."""
    from pcbm.scoring.evaluate import evaluate

    result = evaluate(open_store(store, options.get("backbone"), allow_code), model, **options)
    return Output(applicable(result), *_view(str(result.model), result), *_slices_view(result))


def _view(model: str, result: "Evaluation") -> Iterator[RenderableType]:
    yield f"{model!r} on {result.items:,} items of {result.dataset!r} (split: {result.split})"
    if not math.isnan(result.score):
        yield f"{METRIC_NAMES[result.metric]}: {result.score:.3f} (95% interval {interval(*result.interval)})"
    else:
        yield "AUROC needs items of both classes."
    if result.metric == "auroc":
        yield f"accuracy: {result.accuracy:.3f}"
    if result.fidelity is not None:
        subject = "With its residual it" if result.flipped is not None else "It"
        yield f"{subject} decides as the original model does on {result.fidelity:.1%} of the items."
    if result.flipped is not None:
        yield f"The residual changes {result.flipped:.1%} of the decisions."
    yield ""
    shown = result.per_class
    if len(shown) > _CLASSES_SHOWN:
        scored = [(label, score) for label, score in shown.items() if result.class_items[label]]
        shown = dict(sorted(scored, key=lambda entry: entry[1])[:_CLASSES_SHOWN])
    rows = [[label, result.class_items[label], score, bar(score, 1)] for label, score in shown.items()]
    if result.confusions is None:
        yield table(["label", "items", "average precision", ""], rows)
    else:
        commonest = {pair.label: f"{pair.predicted} ({pair.items})" for pair in reversed(result.confusions)}
        rows = [[*row, commonest.get(label, "")] for label, row in zip(shown, rows, strict=True)]
        yield table(["class", "items", "recall", "", "most often mistaken for"], rows)
    if len(shown) < len(result.per_class):
        yield f"These are the weakest {len(shown)} of {len(result.per_class):,}. --json lists them all."


def _slices_view(result: "Evaluation") -> Iterator[RenderableType]:
    if result.totals:
        yield ""
        yield from scores_view(result.totals, "slice")
    for slices in filter(None, (result.slices, result.absent_slices)):
        yield ""
        yield from scores_view(slices, ", ".join(result.by or ["slice"]))
    if result.slices:
        worst = result.slices[0]
        yield ""
        yield f"The worst slice is {worst.name}: {worst.score:.3f} on {counted(worst.items)}."
