from .evidence import find_shortcuts, has_labels
from .ranking import Suspect, rank

__all__ = ["Suspect", "find_shortcuts", "has_labels", "rank"]
