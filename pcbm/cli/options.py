"""Options that mean the same in every `pcbm` command."""

from typing import Annotated, Literal

from typer import Argument, Option

from embedstore.cli import STORE_HELP

FromStore = Annotated[str | None, Option("--from-store", "--store", metavar="PATH", help=STORE_HELP)]
Model = Annotated[str, Argument(metavar="MODEL", help="The model's name, as `embedstore info` lists it.")]
OnlyModel = Annotated[str | None, Argument(metavar="[MODEL]", help="The model, where the store has more than one.")]
Banks = Annotated[list[str] | None, Option("--bank", metavar="NAME", help="A concept bank. Repeat to merge several.")]
Class = Annotated[str | None, Option("--class", metavar="LABEL", help="Only this class.")]
ModelDataset = Annotated[str | None, Option("--dataset", metavar="NAME", help="Default: the model's own dataset.")]
ConceptsOnly = Annotated[bool, Option("--concepts-only", help="Leave out a hybrid's residual.")]
Splits = Annotated[str, Option("--split", metavar="SPLIT", help="train, val, test or all.")]
By = Annotated[
    list[str] | None,
    Option(
        "--by", metavar="COLUMN", help="Also score each class by a metadata column. age:4 cuts numbers into 4 parts."
    ),
]
Mimic = Annotated[bool, Option("--mimic", help="Fit the original head's outputs, not the labels.")]
Projection = Annotated[
    Literal["distance", "paper"], Option(help="The concept feature: signed distance, or <f, c> / |c|².")
]
L1Ratio = Annotated[float, Option(metavar="SHARE", help="The L1 share of the elastic net.")]
Standardize = Annotated[bool, Option(help="Centre and scale features on the training items.")]
Target = Annotated[str | None, Option("--dataset", metavar="NAME", help="The target data. Default: the model's own.")]
TargetSplit = Annotated[
    str | None, Option("--split", metavar="SPLIT", help="Default: test in the model's own dataset, all in another.")
]
