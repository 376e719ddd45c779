"""The options of a repair."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, TypedDict

from pcbm.core.options import Columns, Name, Option, Replace, Seed
from pcbm.subjects.options import TrainedOnOption


class RepairOptions(TypedDict, total=False):
    """What to repair, and what to hand back."""

    findings: Annotated[
        Sequence[int],
        Option("A finding to repair. Default: those that help.", (), flag="--finding", metavar="N", limit=1000),
    ]
    by: Annotated[
        Columns, Option("Balance by this metadata column instead.", (), metavar="COLUMN", plain=list[str], limit=10)
    ]
    trained_on: TrainedOnOption
    deep: Annotated[
        bool,
        Option("Also train the layers below the last, from the files. Needs a folder to write.", False, served=False),
    ]
    out: Annotated[
        str | Path | None, Option("Also write the repaired checkpoint there.", metavar="DIR", plain=Path, served=False)
    ]
    weights: Annotated[
        str | Path | None,
        Option(
            "Write each training item's weight and offsets to this CSV file, for your own training.",
            metavar="FILE",
            plain=Path,
            served=False,
        ),
    ]
    name: Name
    replace: Replace
    seed: Seed
