"""The edits themselves, as `pcbm.editing` exports them. They are defined beside the model, which applies them too."""

from pcbm.model.edits import (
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

__all__ = [
    "DEFAULT_METHOD",
    "METHODS",
    "RECORDS",
    "REMOVALS",
    "Edit",
    "apply_edit",
    "cautions",
    "edit_model",
    "edits_of",
    "needs_training",
]
