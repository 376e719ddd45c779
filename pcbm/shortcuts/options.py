"""The options of shortcuts."""

from typing import Annotated, TypedDict

from pcbm.core.options import Option, Seed, Splits
from pcbm.editing.options import Target

_MOST = 50  # suspects in a request; each costs an edit


class ShortcutOptions(TypedDict, total=False):
    """The options of `shortcuts`."""

    dataset: Target
    split: Annotated[
        str | None, Option("Default: val, or else train in another dataset.", metavar="SPLIT", served=Splits)
    ]
    label: Annotated[str | None, Option("Only this class.", flag="--class", metavar="LABEL")]
    top: Annotated[int, Option("Suspects to list.", 10, metavar="N", least=1, limit=_MOST)]
    tries: Annotated[
        int | None,
        Option("Suspects to edit and score. Default: 5, or 1 for a large model.", metavar="N", least=0, limit=_MOST),
    ]
    examples: Annotated[int, Option("Items to show as each kind of evidence.", 5, metavar="N", least=0, limit=100)]
    use_labels: Annotated[bool, Option("Use the target's labels, where it has any.", True, flag="--labels")]
    seed: Seed
