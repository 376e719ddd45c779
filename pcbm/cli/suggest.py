"""`pcbm suggest`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from rich.console import RenderableType
from typer import Option

from embedstore.cli import AllowCode, Device, Name, Output, Replace, open_store, table
from embedstore.errors import InputError
from pcbm.cli.options import FromStore, OnlyModel
from pcbm.cli.train import training_view
from pcbm.cli.views import METRIC_NAMES, applicable

if TYPE_CHECKING:
    from pcbm.training.suggest import Suggestions


def suggest(
    model: OnlyModel = None,
    store: FromStore = None,
    banks: Annotated[list[str] | None, Option("--bank", metavar="NAME", help="A bank of candidates.")] = None,
    words: Annotated[Path | None, Option(metavar="FILE", help="Candidates, one a line.")] = None,
    k: Annotated[int, Option("-k", min=1, metavar="N", help="How many to list.")] = 10,
    add: Annotated[int | None, Option(min=1, metavar="N", help="Train a new model with the best N added.")] = None,
    concepts: Annotated[
        list[str] | None, Option("--concept", metavar="NAME", help="Add this candidate instead. Repeatable.")
    ] = None,
    name: Name = None,
    replace: Replace = False,
    allow_code: AllowCode = False,
    device: Device = None,
) -> Output:
    """Find what is missing from a model's bank: the concepts that close most of its gap to the probe.

    Candidates come from the built-in vocabulary, unless --bank or --words gives others. No test item is used.
    """
    from embedstore.readers import read_lines
    from pcbm.subjects.models import claim_name, load_model, model_name
    from pcbm.training.suggest import add_concepts, candidate_bank, suggest

    if add and concepts:
        raise InputError("--add and --concept each say what to add. Give only one of them.")
    if name and not (add or concepts):
        raise InputError("--name is for the new model. Say what to add to it, with --add N or --concept NAME.")
    opened = open_store(store, allow_code=allow_code, device=device)
    model = model_name(opened, model)
    loaded = load_model(opened, model)
    if add or concepts:
        claim_name(opened, name, loaded.lineage_.dataset, replace=replace)
    candidates = candidate_bank(opened, loaded, banks or (), read_lines(words) if words else ())
    data: dict[str, object] = {"model": model}
    view: list[RenderableType] = []
    if not concepts:
        result = suggest(opened, loaded, candidates, k=max(k, add or 1))
        concepts = [one.concept for one in result.suggestions[: add or 0]]
        data, view = data | applicable(result), list(_view(result, hint=not add))
    if concepts:
        trained = add_concepts(opened, loaded, candidates.select(dict.fromkeys(concepts)), name=name, replace=replace)
        data |= {"added": concepts, "trained": applicable(trained)}
        kept = f", and repeated the edits of {model!r}" if loaded.history_ else ""
        view += ["", f"Added {', '.join(concepts)}{kept}.", *training_view(trained)]
    elif add:
        view.append("Nothing was added.")
    return Output(data, *view)


def _view(result: "Suggestions", hint: bool) -> Iterator[RenderableType]:
    metric = METRIC_NAMES.get(result.metric, result.metric)
    yield (
        f"On {result.validation_items:,} validation items the concepts reach {result.score:.3f} ({metric}), and the "
        f"probe {result.probe:.3f}."
    )
    if result.random is None:
        yield "The model does not trail the probe, so nothing is missing from its bank."
        return
    if not result.suggestions:
        yield f"None of the {result.candidates:,} candidates helps. Offer others with --words FILE."
        return
    rows = [*result.suggestions, *filter(None, [result.together]), result.random]
    yield ""
    yield table(
        [f"best of {result.candidates:,}", metric, "points", "of the gap"],
        [(one.concept, one.score, f"{100 * one.gain:+.1f}", f"{one.closes:.0%}") for one in rows],
    )
    yield ""
    yield "The best of many tries looks better than it is: (random) is the best of as many meaningless directions."
    if hint:
        yield "Train a model with the best N added: --add N. Or pick them: --concept NAME."
