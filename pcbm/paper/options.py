"""The options of scenario, study and reproduce."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, TypedDict

from pcbm.concepts.options import Backbone, Banks
from pcbm.core.options import Dataset, Name, Option, Replace, Seed
from pcbm.editing.options import Target, TargetSplit

EACH = 50  # training items a class
WAYS = 5


class TaskOptions(TypedDict, total=False):
    """What completes a scenario that is given as text."""

    classes: Annotated[
        Sequence[str],
        Option(
            "A class to fill the task with. Repeatable. Default: the commonest.", (), flag="--class", metavar="LABEL"
        ),
    ]
    ways: Annotated[int, Option("Classes in a task, at most.", WAYS, metavar="N", least=2)]


class DrawOptions(TypedDict, total=False):
    """Where a scenario's items and concepts come from."""

    each: Annotated[int, Option("Training items a class, at most.", EACH, metavar="N", least=2)]
    dataset: Dataset
    backbone: Backbone
    banks: Banks


class BuildOptions(DrawOptions, total=False):
    """The options of `scenario build`."""

    with_bank: Annotated[bool, Option("Save a bank under the same name.", True, flag="--with-bank/--no-bank")]
    name: Name
    replace: Replace
    seed: Seed


class TableOptions(DrawOptions, total=False):
    """The options of `scenario table`, besides those of the model."""

    methods: Annotated[Sequence[str], Option("Repeatable. Default: all.", (), flag="--method", metavar="NAME")]
    seeds: Annotated[int, Option("Runs of each scenario, from --seed upwards.", 3, metavar="N", least=1)]
    seed: Seed


class StudyOptions(TypedDict, total=False):
    """The options of `study results`."""

    labels: Annotated[
        Sequence[str],
        Option("Repeatable. Default: the classes that have answers.", (), flag="--class", metavar="LABEL"),
    ]
    method: Annotated[str, Option("How a concept is removed: see `pcbm edit --methods`.", "prune", metavar="NAME")]
    dataset: Target
    split: TargetSplit
    seed: Seed


class ReproduceOptions(TypedDict, total=False):
    """The options of `reproduce`."""

    data: Annotated[
        Path | None, Option("Where the data is. Default: ./data, or the TOML file's folder.", metavar="DIR")
    ]
    out: Annotated[Path | None, Option("For the results. Default: results/CONFIG.", metavar="DIR")]
    seeds: Annotated[int | None, Option("Run the seeds 0 to N - 1.", metavar="N", least=1, most=1000)]
    only: Annotated[Sequence[str], Option("A table or figure, such as table-1. Repeatable.", (), metavar="EXHIBIT")]
    answers: Annotated[
        Path | None, Option("People's answers to the study, as for `pcbm study import`.", metavar="FILE")
    ]
    allow_code: Annotated[bool, Option("Run the py: backbones that the file names.", False)]
    precision: Annotated[
        Literal["float32", "float16", "bfloat16", "int8"],
        Option("The backbone's arithmetic. Lower is faster, and makes a space of its own.", "float32"),
    ]
