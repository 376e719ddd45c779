"""Options that mean the same in every `pcbm` command."""

from typing import Annotated

from typer import Argument, Option

from embedstore.cli.options import STORE_HELP

FromStore = Annotated[str | None, Option("--from-store", "--store", metavar="PATH", help=STORE_HELP)]
Model = Annotated[str, Argument(metavar="MODEL", help="The model's name, as `embedstore info` lists it.")]
Banks = Annotated[list[str] | None, Option("--bank", metavar="NAME", help="A concept bank. Repeat to merge several.")]
Class = Annotated[str | None, Option("--class", metavar="LABEL", help="Only this class.")]
ModelDataset = Annotated[str | None, Option("--dataset", metavar="NAME", help="Default: the model's own dataset.")]
ConceptsOnly = Annotated[bool, Option("--concepts-only", help="Leave out a hybrid's residual.")]
