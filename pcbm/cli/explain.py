"""`pcbm explain`."""

from collections.abc import Iterator
from dataclasses import replace
from os.path import exists
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from rich.console import RenderableType
from typer import Argument, Option

from embedstore.cli import AllowCode, Device, Output, open_store, table
from embedstore.errors import InputError
from pcbm.cli.concepts import draw_decision
from pcbm.cli.options import FromStore, OnlyModel, flags
from pcbm.cli.views import applicable, bar, titled, written
from pcbm.training.options import ExplainOptions

if TYPE_CHECKING:
    from pcbm.training.explain import Decision, Weights

_CLASSES_SHOWN = 100


@flags(ExplainOptions)
def explain(
    model: OnlyModel = None,
    item: Annotated[str | None, Argument(metavar="[FILE_OR_ID]", help="A file, or a stored item's id.")] = None,
    store: FromStore = None,
    *,
    top: Annotated[int, Option(min=1, metavar="N", help="Concepts to show a class. --json has them all.")] = 10,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw where the item has its leading concepts, as a .png or .svg.")
    ] = None,
    allow_code: AllowCode = False,
    device: Device = None,
    **options: Unpack[ExplainOptions],
) -> Output:
    """Show each class's concept weights, or why one item gets its label."""
    from pcbm.subjects.models import load_fitted, model_name
    from pcbm.training.explain import class_weights, explain_file, explain_stored

    if plot and item is None:
        raise InputError("--plot draws where an item has its concepts. Give a file or an id too.")
    opened = open_store(store, allow_code=allow_code, device=device)
    model = model_name(opened, model)
    loaded = load_fitted(opened, model, concepts_only=options["concepts_only"])
    dataset, label = options.get("dataset"), options.get("label")
    if item is None:
        weights = class_weights(loaded, label)
        listed = replace(weights, weights=loaded.bottleneck_.listed_weights()) if label is None else weights
        both_ways = label is None and loaded.task_.kind == "binary"
        note = ["With two classes, whatever speaks for one speaks equally against the other."] if both_ways else []
        return Output(applicable(weights, model=model), *weights_view(listed, top), *note)
    if exists(item):  # noqa: PTH110 (Path.exists raises on an id too long to be a file name)
        decision = explain_file(opened, loaded, Path(item), label=label)
    else:
        decision = explain_stored(opened, loaded, item, dataset=dataset, label=label)
    files = [draw_decision(opened, loaded, item, dataset, list(decision.contributions), plot)] if plot else []
    view = decision_view(decision, top, loaded.bottleneck_.rule.standardize)
    return Output(applicable(decision, model=model, files=files or None), *view, *written(files))


def weights_view(result: "Weights", top: int) -> Iterator[RenderableType]:
    largest = max((abs(weight) for row in result.weights.values() for weight in row.values()), default=0)
    rows: list[tuple[object, ...]] = []
    for label, weights in list(result.weights.items())[:_CLASSES_SHOWN]:
        shown = set(sorted(weights, key=lambda concept: -abs(weights[concept]))[:top])
        lines: list[tuple[object, ...]] = [
            (titled(concept, result.settings[label]), weight, bar(weight, largest))
            for concept, weight in weights.items()
            if concept in shown
        ]
        if len(weights) > top or not weights:
            lines.append((f"({len(weights) - top} smaller)" if weights else "(no concepts)", "", ""))
        rows += [("" if position else label, *line) for position, line in enumerate(lines)] + [("",) * 4]
    yield table(["class", "concept", "weight", ""], rows)
    if len(result.weights) > _CLASSES_SHOWN:
        yield f"These are the first {_CLASSES_SHOWN} of {len(result.weights):,} classes. Name another with --class."
    unit = "standard deviation" if result.standardized else "unit"
    against = any(weight < 0 for row in result.weights.values() for weight in row.values())
    yield f"A weight is the change in the class's logit for one {unit} of the concept." + (
        " █ speaks for the class, and ░ against it." if against else ""
    )
    if result.hybrid:
        yield "This hybrid's residual adds to each logit too, and no concept describes it."


def decision_view(result: "Decision", top: int, standardized: bool = True) -> Iterator[RenderableType]:
    truth = f", labelled {', '.join(result.labels)}" if result.labels else ""
    yield f"{result.item}: predicted {', '.join(result.predicted) or 'no label'}{truth}"
    yield f"{result.label} has probability {result.probability:.3f}, from these parts:"
    yield ""
    concepts = list(result.contributions)
    parts: list[tuple[str, object, object, float]] = [
        (titled(name, result.settings), result.features[name], result.weights[name], result.contributions[name])
        for name in concepts[:top]
    ]
    rest = concepts[top:]
    if rest:
        parts.append((f"({len(rest)} smaller)", "", "", sum(result.contributions[concept] for concept in rest)))
    parts.append(("(bias)", "", "", result.bias))
    if result.residual:
        parts.append(("(residual)", "", "", result.residual))
    largest = max(abs(part[-1]) for part in parts)
    rows = [*((*part, bar(part[-1], largest)) for part in parts), ("= logit", "", "", result.logit, "")]
    yield table(["concept", "feature", "× weight", "= contribution", ""], rows)
    if standardized:
        yield ""
        yield "A feature is in standard deviations from the average training item."
