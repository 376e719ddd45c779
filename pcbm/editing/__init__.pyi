from .edits import (
    DEFAULT_METHOD,
    METHODS,
    RECORDS,
    REMOVALS,
    Edit,
    apply_edit,
    cautions,
    edit_model,
    edits_of,
    needs_training,
)
from .effects import Preview, preview

__all__ = [
    "DEFAULT_METHOD",
    "METHODS",
    "RECORDS",
    "REMOVALS",
    "Edit",
    "Preview",
    "apply_edit",
    "cautions",
    "edit_model",
    "edits_of",
    "needs_training",
    "preview",
]
