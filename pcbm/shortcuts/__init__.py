"""Which concepts look spurious, judged on items of the target domain."""

from pcbm.shortcuts.evidence import find_shortcuts, has_labels
from pcbm.shortcuts.ranking import Suspect, rank

__all__ = ["Suspect", "find_shortcuts", "has_labels", "rank"]
