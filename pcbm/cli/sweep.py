"""`pcbm sweep`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Unpack

from rich.console import RenderableType
from typer import Argument

from embedstore.cli import Output, open_store, table
from embedstore.errors import InputError
from embedstore.feedback import note
from pcbm.cli.options import Csv, FromStore, Plots, check_outputs, flags
from pcbm.cli.views import METRIC_NAMES, applicable, spread, written
from pcbm.core.options import part, with_defaults
from pcbm.training.options import PathOptions, SweepOptions

if TYPE_CHECKING:
    from pcbm.training.sweep import Sweep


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
    return Output(applicable(result, files=files), *_view(result), *written(files))


def _view(result: "Sweep") -> Iterator[RenderableType]:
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
