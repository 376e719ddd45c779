"""`pcbm sweep`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

from rich.console import RenderableType
from typer import Argument, Option

from embedstore.cli.opening import open_store
from embedstore.cli.options import Backbone, Dataset, Seed
from embedstore.cli.output import Output, table
from embedstore.errors import InputError
from pcbm.cli import analysis_options as shared
from pcbm.cli.options import Banks, FromStore
from pcbm.cli.views import METRIC_NAMES, applicable

if TYPE_CHECKING:
    from pcbm.workflows.sweep import Sweep


def sweep(
    model: Annotated[str | None, Argument(metavar="[MODEL]", help="Take this model's bank, data and settings.")] = None,
    store: FromStore = None,
    banks: Banks = None,
    dataset: Dataset = None,
    backbone: Backbone = None,
    lams: Annotated[list[float] | None, Option("--lam", metavar="L", help="The paper's λ. Repeatable.")] = None,
    steps: Annotated[int, Option(min=1, max=200, metavar="N", help="Penalties to try, without --lam.")] = 16,
    seeds: Annotated[int, Option(min=1, max=100, metavar="N", help="Repeat on N resamples of the items.")] = 1,
    recipe: Annotated[Literal["default", "paper"], Option(help="paper: SGD on raw features.")] = "default",
    l1_ratio: Annotated[float, Option(metavar="SHARE", help="The L1 share of the elastic net.")] = 0.99,
    standardize: Annotated[bool, Option(help="Centre and scale features on the training items.")] = True,
    plots: shared.Plots = None,
    csv: shared.Csv = None,
    seed: Seed = 0,
) -> Output:
    """Show what sparsity costs: the test score against λ, beside a linear probe and random directions."""
    from pcbm.reports.tables import sweep_sheet
    from pcbm.workflows.models import load_model
    from pcbm.workflows.sweep import sweep, sweep_model

    shared.check_outputs(plots, csv)
    opened = open_store(store)
    if model is None:
        result = sweep(
            opened,
            banks or (),
            dataset=dataset,
            backbone=backbone,
            lams=lams or (),
            steps=steps,
            seeds=seeds,
            seed=seed,
            l1_ratio=l1_ratio,
            standardize=standardize,
            recipe=recipe,
        )
    elif banks or dataset or backbone or (recipe, l1_ratio, standardize) != ("default", 0.99, True):
        raise InputError("A model brings its own bank, data and settings. Give the model or those options, not both.")
    else:
        result = sweep_model(opened, load_model(opened, model), lams=lams or (), steps=steps, seeds=seeds, seed=seed)
    files = [sweep_sheet(result).save(csv)] if csv else []
    if plots:
        from pcbm.reports.figures import save
        from pcbm.reports.plots import tradeoff_figure

        files += [save(tradeoff_figure(result), plot) for plot in plots]
    return Output(applicable(result, files=files), *_view(result), *shared.written(files))


def _view(result: "Sweep") -> Iterator[RenderableType]:
    metric = METRIC_NAMES[result.metric]
    rows = [
        (
            f"{point.lam:.3g}",
            shared.spread(**vars(point.score)),
            shared.spread(**vars(point.nonzero), digits=0),
            f"{point.nec.mean:.1f}",
            shared.spread(**vars(point.weight_sum), digits=1),
            shared.spread(**vars(random.score)),
            f"{random.nec.mean:.1f}",
        )
        for point, random in zip(result.points, result.random, strict=True)
    ]
    columns = ["λ", metric, "weights", "a class", "absolute sum", "random directions", "a class"]
    yield table(columns, rows, f"{result.bank!r} on {result.test_items:,} test items of {result.dataset!r}")
    yield ""
    yield f"The linear probe's {metric} is {shared.spread(**vars(result.probe))}."
    yield "A λ picked from this table has seen the test items. `pcbm train` picks on validation items."
