"""`pcbm evaluate`, `compare`, `check` and `predict`."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from rich.console import RenderableType
from typer import Argument

from embedstore.cli import AllowCode, Device, Output, open_store, table
from embedstore.errors import counted
from embedstore.feedback import warn
from pcbm.cli.options import FromStore, Model, OnlyModel, flags
from pcbm.cli.views import METRIC_NAMES, applicable, bar, interval, points, scores_view
from pcbm.scoring.options import CheckOptions, CompareOptions, EvaluateOptions, PredictOptions

if TYPE_CHECKING:
    from pcbm.scoring.compare import Compared
    from pcbm.scoring.evaluate import Evaluation

_CLASSES_SHOWN = 40
_SHOWN = 15
_ONE_OF = "A stored model, a checkpoint of --backbone, or a table of predictions."
_RULE_FAILED = 3  # 1 is an error and 2 a wrong command line, which a CI job may want to tell apart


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
    return Output(applicable(result), *_evaluation_view(str(result.model), result), *_slices_view(result))


def _evaluation_view(model: str, result: "Evaluation") -> Iterator[RenderableType]:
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


@flags(CompareOptions)
def compare(
    old: Annotated[str, Argument(help=_ONE_OF)],
    new: Annotated[str, Argument(help=_ONE_OF)],
    store: FromStore = None,
    *,
    device: Device = None,
    allow_code: AllowCode = False,
    **options: Unpack[CompareOptions],
) -> Output:
    """Score two models on the same items, and list the classes, slices and concepts that got better or worse."""
    from pcbm.scoring.compare import compare

    result = compare(open_store(store, options.get("backbone"), allow_code, device), old, new, **options)
    return Output(result, *_comparison_view(result))


def _comparison_view(result: "Compared") -> Iterator[RenderableType]:
    yield f"From {result.old} to {result.new}, on {result.items:,} items of {result.dataset!r} (split: {result.split})"
    for metric, change in {METRIC_NAMES[result.metric]: result.score, "accuracy": result.accuracy}.items():
        moved, bounds = points(change)
        yield f"{metric}: {change.before:.3f} to {change.after:.3f}, {moved.strip()} points (95% interval {bounds})"
    doubtful = f"Possibly worse, though among {len(result.slices):,} slices it may be chance"
    if not result.better:
        yield from ("", "No class or slice is clearly better.")
    if not result.worse and not result.possibly_worse:
        ranking = f"The {METRIC_NAMES[result.metric]} is clearly worse, but the accuracy of no class or slice is."
        nothing = f"Nothing is clearly worse, of {len(result.slices):,} classes and slices."
        yield from ("", ranking if result.score.high < 0 else nothing)
    for title, changes in (("Better", result.better), ("Worse", result.worse), (doubtful, result.possibly_worse)):
        if not changes:
            continue
        yield ""
        rows = [(one.subject, one.value, one.items, one.before, one.after, *points(one)) for one in changes[:_SHOWN]]
        yield table(["class", "slice", "items", "before", "after", "points", "95% interval"], rows, title)
        if len(changes) > _SHOWN:
            yield f"--json lists all {len(changes):,}."


@flags(CheckOptions)
def check(
    rules: Annotated[Path, Argument(metavar="RULES.toml", help="Floors and a baseline. docs/scoring.md has the keys.")],
    stored: Annotated[str | None, Argument(metavar="[MODEL]", help="A stored model.")] = None,
    store: FromStore = None,
    *,
    allow_code: AllowCode = False,
    **options: Unpack[CheckOptions],
) -> Output:
    """Hold a model to floors for its score and its worst slice, and to a baseline. Exits 3 when a rule fails."""
    from pcbm.scoring.check import check

    options.setdefault("model", stored)
    result = check(open_store(store, options.get("backbone"), allow_code), rules, **options)
    rows = [("ok" if one.ok else "FAILED", one.rule, one.value, one.limit, one.detail) for one in result.rules]
    failed = sum(not one.ok for one in result.rules)
    return Output(
        result,
        f"{result.subject} on {result.items:,} items of {result.dataset!r} (split: {result.split})",
        table(["", "rule", "value", "limit", ""], rows),
        f"{failed} of {len(rows)} rules failed." if failed else "All the rules hold.",
        exit_code=_RULE_FAILED if failed else 0,
    )


@flags(PredictOptions)
def predict(
    model: Model,
    source: Annotated[str, Argument(metavar="SOURCE", help="A file, a folder, a manifest or ready vectors.")],
    store: FromStore = None,
    *,
    allow_code: AllowCode = False,
    device: Device = None,
    **options: Unpack[PredictOptions],
) -> Output:
    """Label new files. They are not added to the store."""
    from pcbm.scoring.predict import predict

    result = predict(open_store(store, allow_code=allow_code, device=device), model, source, **options)
    for failure in result.failed:
        warn(f"Skipped {failure.id}: {failure.reason}")
    rows = [
        (
            found.id,
            ", ".join(f"{label} ({found.probabilities[label]:.2f})" for label in found.labels) or "-",
            ", ".join(found.because) if found.labels else "",
        )
        for found in result.predictions
    ]
    columns = ["item", "label (probability)", "because of"][: 3 if any(row[2] for row in rows) else 2]
    return Output(applicable(result, model=model), table(columns, [row[: len(columns)] for row in rows]))
