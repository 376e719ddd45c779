"""The options of report."""

from typing import Annotated, TypedDict

from pcbm.concepts.options import Attributes, ConceptLabels
from pcbm.core.options import By, Option


class ReportOptions(TypedDict, total=False):
    """The options of `report`."""

    dataset: Annotated[str | None, Option("Default: the model's own dataset.", metavar="NAME")]
    by: By
    mapping: ConceptLabels
    attributes: Attributes
    concepts: Annotated[int, Option("Cards for the N concepts with the largest weights.", 120, metavar="N", least=0)]
    pictures: Annotated[bool, Option("Show the items' pictures and clips.", True)]
    quick: Annotated[
        bool | None,
        Option("Leave out whatever fits the model again. Default: only for a large model.", flag="--quick/--full"),
    ]
