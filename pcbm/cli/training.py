"""`pcbm train`, `sweep` and `suggest`."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Unpack

from rich.console import RenderableType
from typer import Argument

from embedstore.cli import AllowCode, Device, Output, open_store, table
from embedstore.errors import InputError, listing
from embedstore.feedback import note
from pcbm.cli.options import Csv, FromStore, Model, OnlyModel, Plots, check_outputs, flags
from pcbm.cli.pasting import command
from pcbm.cli.views import METRIC_NAMES, applicable, interval, spread, titled, written
from pcbm.core.options import part, with_defaults
from pcbm.training.options import PathOptions, SuggestOptions, SweepOptions, TrainOptions

if TYPE_CHECKING:
    from pcbm.training.suggest import Suggestions
    from pcbm.training.sweep import Sweep
    from pcbm.training.workflow import Trained

_NAMES = {
    "pcbm": "PCBM (concepts only)",
    "hybrid": "PCBM-h (with the residual)",
    "probe": "Linear probe (no concepts)",
    "random": "Random directions",
    "original": "Original model",
}
_CLASSES_SHOWN, _CONCEPTS_SHOWN = 12, 5
_NOTABLE_GAIN = 0.005


@flags(TrainOptions)
def train(
    store: FromStore = None, *, allow_code: AllowCode = False, device: Device = None, **options: Unpack[TrainOptions]
) -> Output:
    """Train a model, and score it beside a linear probe and random directions.

    By default a class gets about five concepts, none of them its own label. A store with no bank gets one from the
    built-in vocabulary, of which a class may use the words that are true of it and that its items show.
    """
    from pcbm.training.workflow import train

    result = train(open_store(store, allow_code=allow_code, device=device), **options)
    next_step = command("explain", str(result.model), store=store)
    steps = [f"See all weights: {next_step}"]
    if result.unnamed:
        look = command("name", str(result.model), result.unnamed[0], store=store)
        steps.append(f"No true word fits the unnamed concepts. See the items of one, and then name it: {look}")
    return Output(applicable(result), *training_view(result), "", *steps)


def name_concept(
    model: Model,
    concept: Annotated[str, Argument(metavar="CONCEPT", help="One of the model's concepts, such as 'unnamed 3'.")],
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Without it, list the concept's top items.")] = None,
    store: FromStore = None,
) -> Output:
    """Show a concept's top items, or give it a name. The model's weights stay as they are."""
    from pcbm.model.saving import bank_of
    from pcbm.subjects.data import model_dataset
    from pcbm.subjects.models import load_fitted
    from pcbm.training.naming import rename_concept

    opened = open_store(store)
    if name is not None:
        rename_concept(opened, model, concept, name)
        return Output({"model": model, "concept": name.strip()}, f"In {model!r}, {concept!r} is now {name.strip()!r}.")
    loaded = load_fitted(opened, model)
    hits = opened.top_items(bank_of(loaded).select([concept]), k=10, dataset=model_dataset(opened, loaded)[0])[concept]
    return Output(
        {"model": model, "concept": concept, "hits": hits},
        table(["item", "labels", "feature"], [(hit.id, ", ".join(hit.labels), hit.score) for hit in hits]),
        "",
        f"See or hear them: {command('report', model, store=store)}",
        f"Name it: {command('name', model, concept, 'NAME', store=store)}",
    )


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
        strongest.append((label, _strongest(weights, result.settings[label])))
    if len(result.classes) > _CLASSES_SHOWN:
        strongest.append((f"and {len(result.classes) - _CLASSES_SHOWN:,} more", ""))
    yield table(["class", "strongest concepts"], strongest)


def _strongest(weights: dict[str, float], settings: list[str]) -> str:
    """What speaks for a class comes first, then what speaks against it."""
    ranked = sorted(weights, key=lambda concept: (weights[concept] < 0, -abs(weights[concept])))[:_CONCEPTS_SHOWN]
    return ", ".join(titled(name, settings) if weights[name] > 0 else f"not {name}" for name in ranked) or "-"


def _findings(result: "Trained") -> Iterator[str]:
    if result.failing is not None:
        yield (
            f"Left out as failing: {listing(result.failing)}." if result.failing else "No concept's report card fails."
        )
    if result.verdict:
        yield result.verdict.text
    if more := result.more:
        points = f"gain {100 * more.gain:.1f} points" if more.gain >= _NOTABLE_GAIN else "gain next to nothing"
        yield f"On validation items, four times as many concepts (--nec {more.nec:g}) would {points}."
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


@flags(SweepOptions)
def sweep(
    model: Annotated[str | None, Argument(metavar="[MODEL]", help="Take this model's bank, data and settings.")] = None,
    store: FromStore = None,
    *,
    plots: Plots = None,
    csv: Csv = None,
    **options: Unpack[SweepOptions],
) -> Output:
    """Show what sparsity costs: the test score against λ, beside a linear probe and random directions."""
    from pcbm.reporting.tables import sweep_sheet
    from pcbm.subjects.models import load_model
    from pcbm.training.sweep import sweep, sweep_model

    check_outputs(plots, csv)
    opened = open_store(store)
    own = {name: value for name, value in options.items() if name != "seed" and name not in part(PathOptions, options)}
    if model is None:
        result = sweep(opened, **options)
    elif with_defaults(SweepOptions, own) != with_defaults(SweepOptions, {}):
        raise InputError("A model brings its own bank, data and settings. Give the model or those options, not both.")
    else:
        loaded = load_model(opened, model)
        if loaded.history_ or loaded.hybrid:
            note(f"The sweep fits the bank of {model!r} anew, without its edits or a residual.")
        result = sweep_model(opened, loaded, seed=options["seed"], **part(PathOptions, options))
    files = [sweep_sheet(result).save(csv)] if csv else []
    if plots:
        from pcbm.pages.figures import save
        from pcbm.reporting.plots import tradeoff_figure

        files += [save(tradeoff_figure(result), plot) for plot in plots]
    return Output(applicable(result, files=files), *_sweep_view(result), *written(files))


def _sweep_view(result: "Sweep") -> Iterator[RenderableType]:
    metric = METRIC_NAMES[result.metric]
    rows = [
        (
            f"{point.lam:.3g}",
            spread(**vars(point.score)),
            spread(**vars(point.nonzero), digits=0),
            f"{point.nec.mean:.1f}",
            spread(**vars(point.weight_sum), digits=1),
            spread(**vars(random.score)),
            f"{random.nec.mean:.1f}",
        )
        for point, random in zip(result.points, result.random, strict=True)
    ]
    columns = ["λ", metric, "weights", "a class", "absolute sum", "random directions", "a class"]
    yield table(columns, rows, f"{result.bank!r} on {result.test_items:,} test items of {result.dataset!r}")
    yield ""
    yield f"The linear probe's {metric} is {spread(**vars(result.probe))}."
    yield "A λ picked from this table has seen the test items. `pcbm train` picks on validation items."


@flags(SuggestOptions)
def suggest(
    model: OnlyModel = None,
    store: FromStore = None,
    *,
    allow_code: AllowCode = False,
    device: Device = None,
    **options: Unpack[SuggestOptions],
) -> Output:
    """Find what is missing from a model's bank: the concepts that close most of its gap to the probe.

    Candidates come from the built-in vocabulary, unless --bank or --words gives others. No test item is used.
    """
    from pcbm.subjects.models import load_model, model_name
    from pcbm.training.suggest import suggest

    opened = open_store(store, allow_code=allow_code, device=device)
    model = model_name(opened, model)
    loaded = load_model(opened, model)
    result = suggest(opened, loaded, **options)
    data: dict[str, object] = {"model": model}
    view: list[RenderableType] = []
    if result.ranking:
        data |= applicable(result.ranking)
        view += _suggestions_view(result.ranking, hint="add" not in options)
    if result.trained:
        data |= {"added": result.added, "trained": applicable(result.trained)}
        kept = f", and repeated the edits of {model!r}" if loaded.history_ else ""
        view += ["", f"Added {', '.join(result.added)}{kept}.", *training_view(result.trained)]
    elif "add" in options:
        view.append("Nothing was added.")
    return Output(data, *view)


def _suggestions_view(result: "Suggestions", hint: bool) -> Iterator[RenderableType]:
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
