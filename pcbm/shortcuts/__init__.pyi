from .ranking import Suspect, find_shortcuts, has_labels, rank

__all__ = ["Suspect", "find_shortcuts", "has_labels", "rank"]
