"""`pcbm reproduce`: the paper's tables and figures from one configuration."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Unpack

from rich.console import RenderableType
from typer import Argument, Option

from embedstore.cli import Device, Output, is_served, open_store, table
from embedstore.errors import InputError, counted, listing
from pcbm.cli.options import flags
from pcbm.paper.options import ReproduceOptions

if TYPE_CHECKING:
    from pcbm.paper.reproduce.workflow import Checked, Coverage, Reproduced


@flags(ReproduceOptions)
def reproduce(
    config: Annotated[str, Argument(metavar="CONFIG", help="paper, small, or a TOML file.")],
    *,
    check: Annotated[bool, Option("--check", help="Only say what is missing and where to get it.")] = False,
    store: Annotated[
        str | None,
        Option("--from-store", "--store", metavar="PATH", help="Default: $EMBEDSTORE_PATH, then store/ in --out."),
    ] = None,
    device: Device = None,
    **options: Unpack[ReproduceOptions],
) -> Output:
    """Run the paper's experiments, and write its tables and figures. Finished runs are skipped."""
    from pcbm.paper.reproduce.workflow import Reproduction

    reproduction = Reproduction(config, **options)
    if check:
        checked = reproduction.check()
        return Output(checked, *_check_view(checked))
    if is_served(store):
        raise InputError("A reproduction writes datasets, which a served store does not take. Give a folder.")
    path = store or os.environ.get("EMBEDSTORE_PATH") or str(reproduction.folder / "store")
    result = reproduction.run(open_store(path, allow_code=reproduction.allow_code, device=device))
    return Output(result, *_result_view(result))


def _check_view(checked: "Checked") -> Iterator[RenderableType]:
    for need in sorted(checked.needs, key=lambda need: need.status != "present"):
        yield f"{need.status:<13}{need.kind} {need.name}: {need.location}"
        if need.where and need.status != "present":
            yield f"{'':<15}{need.where}"
    if checked.differences:
        yield "\nDifferences from the paper:"
        yield from (f"- {difference}" for difference in checked.differences)
    yield ""
    yield _coverage(checked.exhibits, "can run")
    missing = sum(need.status == "missing" for need in checked.needs)
    yield "\nNothing is missing." if checked.ready else f"\nMissing: {missing}. Without --check, whatever can run does."


def _result_view(result: "Reproduced") -> Iterator[RenderableType]:
    yield _coverage(result.exhibits, "finished")
    yield ""
    for one in result.skipped:
        yield f"Skipped {counted(one.runs, 'run')} of {one.experiment} ({listing(one.cases)}). {one.reason}"
    yield f"Ran {result.ran}, reused {result.reused}, and embedded {result.embedded:,} items."
    yield f"Open {result.page}. Markdown, CSV files and pictures are beside it."


def _coverage(exhibits: list["Coverage"], verb: str) -> RenderableType:
    return table(["exhibit", verb, "of", "title"], [(one.name, one.runs, one.of, one.title) for one in exhibits])
