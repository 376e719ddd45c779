"""`pcbm train`."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

from rich.console import RenderableType
from typer import Option

from embedstore.cli import AllowCode, Backbone, Dataset, Device, Name, Output, Replace, Seed, open_store, table
from embedstore.errors import listing
from pcbm.cli.analysis_options import AttributeTable, MappingFile, mapping_in
from pcbm.cli.options import Banks, FromStore, L1Ratio, Mimic, Projection, Standardize
from pcbm.cli.pasting import command
from pcbm.cli.views import METRIC_NAMES, applicable, interval

if TYPE_CHECKING:
    from pcbm.workflows.train import Trained

_NAMES = {
    "pcbm": "PCBM (concepts only)",
    "hybrid": "PCBM-h (with the residual)",
    "probe": "Linear probe (no concepts)",
    "random": "Random directions",
    "original": "Original model",
}
_CLASSES_SHOWN, _CONCEPTS_SHOWN = 12, 4


def train(
    store: FromStore = None,
    dataset: Dataset = None,
    backbone: Backbone = None,
    banks: Banks = None,
    name: Name = None,
    nec: Annotated[float | None, Option(metavar="N", help="At most N weights a class, on average.")] = None,
    lam: Annotated[float | None, Option(metavar="L", help="The paper's λ, divided by concepts × classes.")] = None,
    lam_raw: Annotated[float | None, Option(metavar="L", help="The elastic net's strength, undivided.")] = None,
    hybrid: Annotated[bool, Option("--hybrid", help="Add a residual on the embedding (PCBM-h).")] = False,
    mimic: Mimic = False,
    without: Annotated[list[str] | None, Option(metavar="CONCEPT", help="Leave a concept out. Repeatable.")] = None,
    without_labels: Annotated[
        bool, Option("--without-labels", help="Leave out the concepts that are just the task's labels.")
    ] = False,
    drop_failing: Annotated[
        bool, Option("--drop-failing", help="Leave out the concepts whose report card fails on the training items.")
    ] = False,
    mapping: MappingFile = None,
    attributes: AttributeTable = None,
    recipe: Annotated[
        Literal["default", "paper"], Option(help="paper: SGD and Adam on raw features, at λ = 2 unless given.")
    ] = "default",
    projection: Projection = "distance",
    l1_ratio: L1Ratio = 0.99,
    standardize: Standardize = True,
    seed: Seed = 0,
    replace: Replace = False,
    allow_code: AllowCode = False,
    device: Device = None,
) -> Output:
    """Train a model, and score it beside a linear probe and a random bank.

    With none of --nec, --lam and --lam-raw it takes the sparsest model within one point of the best on validation
    items. A store with no bank gets one from the built-in vocabulary.
    """
    from pcbm.workflows.train import train

    result = train(
        open_store(store, allow_code=allow_code, device=device),
        dataset=dataset,
        backbone=backbone,
        banks=banks or (),
        without=without or (),
        without_labels=without_labels,
        drop_failing=drop_failing,
        mapping=mapping_in(mapping),
        attributes=attributes,
        mimic=mimic,
        name=name,
        replace=replace,
        nec=nec,
        lam=lam,
        lam_raw=lam_raw,
        hybrid=hybrid,
        recipe=recipe,
        projection=projection,
        l1_ratio=l1_ratio,
        standardize=standardize,
        seed=seed,
    )
    next_step = command("explain", str(result.model), store=store)
    return Output(applicable(result), *training_view(result), "", f"See all weights: {next_step}")


def training_view(result: "Trained") -> Iterator[RenderableType]:
    yield (
        f"Saved the model {result.model!r}: {len(result.classes)} classes from {result.train_items:,} items of "
        f"{result.dataset!r}, using {result.concepts_used} of the {result.concepts} concepts in {result.bank!r}."
    )
    yield ""
    necs = {"pcbm": result.nec, "random": result.random_nec}
    rows = [
        (_NAMES[key], score, interval(*result.intervals[key]), f"{necs[key]:.1f}" if key in necs else "")
        for key, score in result.scores.items()
    ]
    yield table(
        [f"{result.test_items:,} test items", METRIC_NAMES[result.metric], "95% interval", "weights a class"], rows
    )
    yield ""
    yield from _findings(result)
    yield ""
    weights = list(result.estimator.weights_.items())
    strongest = [(label, _strongest(row)) for label, row in weights[:_CLASSES_SHOWN]]
    if len(weights) > _CLASSES_SHOWN:
        strongest.append((f"and {len(weights) - _CLASSES_SHOWN} more", ""))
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
