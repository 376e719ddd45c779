"""The options of an audit."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pcbm.core.options import Columns, Dataset, Name, Option, Replace, Seed, Splits
from pcbm.subjects.options import SubjectOptions

if TYPE_CHECKING:
    from embedstore.concepts import Word


class AuditOptions(SubjectOptions, total=False):
    """What to audit, and how."""

    dataset: Dataset
    split: Annotated[
        str | None,
        Option(
            "train, val, test or all. Default: train and val, so that test can judge a repair.",
            metavar="SPLIT",
            served=Splits | None,
        ),
    ]
    by: Annotated[
        Columns,
        Option(
            "More slices to check, such as age:4. Metadata is always checked.",
            (),
            metavar="COLUMN",
            plain=list[str],
            limit=10,
        ),
    ]
    words: Annotated[
        "str | Path | Sequence[str | Word]",
        Option("More words to try, or a file with one a line.", (), metavar="FILE", plain=Path, served=False),
    ]
    describer: Annotated[
        str | None,
        Option(
            "The model that puts words to items. Default: one in the store, or CLIP ViT-B/32.",
            metavar="SPEC",
            served=False,
        ),
    ]
    sample: Annotated[
        int | None,
        Option(
            "The most items to describe. Default: a third, and up to 5,000 if a slice lacks a name.",
            metavar="N",
            served=False,
        ),
    ]
    name: Name
    replace: Replace
    seed: Seed
