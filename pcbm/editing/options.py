"""The options of edit."""

from collections.abc import Sequence
from typing import Annotated, TypedDict

from pcbm.core.options import By, Name, Option, Replace, Seed, Splits

Target = Annotated[str | None, Option("The target data. Default: the model's own.", metavar="NAME")]
TargetSplit = Annotated[
    str | None, Option("Default: test in the model's own dataset, all in another.", metavar="SPLIT", served=Splits)
]


class PreviewOptions(TypedDict, total=False):
    """An edit, and the items that judge it."""

    label: Annotated[str | None, Option("Default: every class.", flag="--class", metavar="LABEL")]
    method: Annotated[str | None, Option("How to edit. Default: project.", metavar="NAME")]
    replay: Annotated[str | None, Option("Instead, repeat that model's edits on this one.", metavar="MODEL")]
    dataset: Target
    split: TargetSplit
    by: By
    examples: Annotated[
        int | None, Option("Fixed and broken items to list.", 20, metavar="N", plain=int, least=0, limit=100)
    ]
    seed: Seed


class EditOptions(PreviewOptions, total=False):
    """The options of `edit`."""

    name: Name
    replace: Replace


class Removing(TypedDict, total=False):
    """What Python takes by position."""

    concepts: Annotated[Sequence[str], Option("A concept to remove. Repeatable.", (), flag="--concept", metavar="NAME")]


class EditRequest(Removing, EditOptions, total=False):
    """All that an edit is asked."""
