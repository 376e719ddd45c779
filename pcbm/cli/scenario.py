"""`pcbm scenario`: tasks with a known shortcut."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

from rich.console import RenderableType
from typer import Argument, Option

from embedstore.cli import Output, add_command, new_app, open_store, table
from embedstore.errors import InputError
from pcbm.cli.options import FromStore, flags
from pcbm.cli.pasting import command
from pcbm.cli.views import with_error
from pcbm.core.options import part
from pcbm.paper.options import BuildOptions, TableOptions, TaskOptions
from pcbm.training.options import ModelOptions

if TYPE_CHECKING:
    from pcbm.paper.scenarios import Summary

app = new_app("Build tasks with a known shortcut from multi-label data, and compare the edits on them.")

_SPEC = "Such as 'bed(dog)', which tests on beds without a dog, or 'bed(dog) -> bed(cat)'."
_SCORE_NAMES = {"balanced": "balanced accuracy", "accuracy": "accuracy", "shifted": "the shifted class's accuracy"}


@flags(TaskOptions, BuildOptions)
def build(
    scenario: Annotated[str, Argument(metavar="SCENARIO", help=_SPEC)], store: FromStore = None, **options: Any
) -> Output:
    """Save one scenario as a dataset, without embedding anything again.

    Its bank is --bank, or the built-in vocabulary, without the task's own labels and with a CAV of the context.
    """
    from pcbm.paper.scenarios import Scenario
    from pcbm.paper.scenarios.workflow import build_scenario

    parsed = Scenario.parse(scenario, **part(TaskOptions, options))
    built = build_scenario(open_store(store), parsed, **part(BuildOptions, options))
    training = command("train", options={"--dataset": built.dataset, "--bank": built.bank}, store=store)
    counts = table(
        ["class", "train", "test"], [(label, count, built.test[label]) for label, count in built.train.items()]
    )
    return Output(built, f"Saved {built.scenario} as {built.dataset!r}.", "", counts, "", f"Train on it: {training}")


@flags(TaskOptions, TableOptions, ModelOptions, without=["projection", "l1_ratio", "positive"])
def editing_table(
    scenarios: Annotated[list[str], Argument(metavar="SCENARIO...", help=_SPEC)],
    store: FromStore = None,
    *,
    ready: Annotated[
        list[str] | None,
        Option(metavar="DATASET", help="A dataset with its own shifted splits. Give one for each scenario, in order."),
    ] = None,
    score: Annotated[Literal["balanced", "accuracy", "shifted"], Option(help="--json has all three.")] = "balanced",
    **options: Any,
) -> Output:
    """Train on each scenario, and score every edit and the oracles on the same test items. Saves nothing."""
    from pcbm.paper.scenarios import Scenario
    from pcbm.paper.scenarios.workflow import ReadyMade, editing_table

    parsed = [Scenario.parse(text, **part(TaskOptions, options)) for text in scenarios]
    if ready and len(ready) != len(parsed):
        raise InputError(f"There are {len(parsed)} scenarios and {len(ready)} --ready datasets. Give one for each.")
    stored = [ReadyMade(name, one.label, one.context) for name, one in zip(ready or (), parsed, strict=False)]
    result = editing_table(
        open_store(store), stored or parsed, part(ModelOptions, options), **part(TableOptions, options)
    )
    return Output(result, *table_view(result.summaries, score))


def table_view(summaries: "list[Summary]", score: str) -> Iterator[RenderableType]:
    cells = {(row.scenario, row.method): with_error(row.scores[score]) for row in summaries}
    overall = [row for row in summaries if row.scenario is None]
    scenarios = [name for name in dict.fromkeys(row.scenario for row in summaries) if name]
    if len(scenarios) > 1:
        rows = [(name, *(cells.get((name, row.method), "-") for row in overall)) for name in scenarios]
        yield table([_SCORE_NAMES[score], *(row.method for row in overall)], rows)
        yield ""
    shown = [score, *({"shifted"} - {score})]
    columns = [
        "method",
        *(title for name in shown for title in (_SCORE_NAMES[name], "gain")),
        "weights a class",
        "runs",
    ]
    means = [
        (
            row.method,
            *(text for name in shown for text in (with_error(row.scores[name]), with_error(row.gains[name], "+"))),
            f"{row.nec:.1f}",
            row.runs,
        )
        for row in overall
    ]
    yield table(columns, means)
    yield ""
    yield "± is the standard error: over seeds for one scenario, over scenarios for their mean."
    yield "Oracles: fine-tune has seen the other half of the test items, and retrained has never met the shortcut."


add_command(app, build)
add_command(app, editing_table, "table")
