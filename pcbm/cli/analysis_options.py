"""Options that the analysis commands share."""

from pathlib import Path
from typing import Annotated

from typer import Option

from pcbm.pages.files import PLOT_SUFFIXES, check_destination

MappingFile = Annotated[
    Path | None, Option("--mapping", metavar="FILE", help="Pairs of a concept and its label: CSV, JSON or YAML.")
]
AttributeTable = Annotated[
    Path | None, Option("--attributes", metavar="TABLE", help="Attributes by class or by item, as for CAVs.")
]
Concepts = Annotated[list[str] | None, Option("--concept", metavar="NAME", help="Only this concept. Repeatable.")]
Plots = Annotated[list[Path] | None, Option("--plot", metavar="FILE", help="Draw to a .png or .svg. Repeatable.")]
Csv = Annotated[Path | None, Option("--csv", metavar="FILE", help="Write the table.")]


def check_outputs(plots: list[Path] | None, *others: Path | None) -> None:
    for plot in plots or ():
        check_destination(plot, PLOT_SUFFIXES)
    for other in filter(None, others):
        check_destination(other)


def mapping_in(path: Path | None) -> dict[str, list[str]] | None:
    from pcbm.concepts.mapping import read_mapping

    return read_mapping(path) if path else None
