"""`pcbm evaluate`."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import RenderableType

from embedstore.cli import Output, open_store, table
from pcbm.cli.options import ConceptsOnly, FromStore, ModelDataset, OnlyModel, Splits
from pcbm.cli.views import METRIC_NAMES, applicable, bar, interval

if TYPE_CHECKING:
    from pcbm.workflows.evaluate import Evaluation


def evaluate(
    model: OnlyModel = None,
    store: FromStore = None,
    dataset: ModelDataset = None,
    split: Splits = "test",
    concepts_only: ConceptsOnly = False,
) -> Output:
    """Score a model, overall and by class."""
    from pcbm.stored.models import load_model, model_name
    from pcbm.workflows.evaluate import evaluate

    opened = open_store(store)
    model = model_name(opened, model)
    result = evaluate(opened, load_model(opened, model, concepts_only=concepts_only), dataset=dataset, split=split)
    return Output(applicable(result, model=model), *_view(model, result))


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
    rows = [[label, result.class_items[label], score, bar(score, 1)] for label, score in result.per_class.items()]
    if result.confusions is None:
        yield table(["label", "items", "average precision", ""], rows)
        return
    commonest = {pair.label: f"{pair.predicted} ({pair.items})" for pair in reversed(result.confusions)}
    rows = [[*row, commonest.get(label, "")] for label, row in zip(result.per_class, rows, strict=True)]
    yield table(["class", "items", "recall", "", "most often mistaken for"], rows)
