"""The options of collecting."""

from typing import Annotated, TypedDict

from pcbm.core.options import Option


class CollectOptions(TypedDict, total=False):
    """Which items to look for, and how many."""

    k: Annotated[int, Option("How many items to list.", 100, flag="-k", metavar="N", least=1, limit=1000)]
    finding: Annotated[int | None, Option("Only look for items of this finding's slice.", metavar="N", least=1)]
    sample: Annotated[
        int,
        Option("The most items of the pool to describe and rank closely.", 5000, metavar="N", least=1, served=False),
    ]
