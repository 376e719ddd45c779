"""Editing a model so that it no longer relies on some concepts, and previewing what that changes."""

from pcbm.editing.preview import Preview, preview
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
    "Preview",
    "apply_edit",
    "cautions",
    "edit_model",
    "edits_of",
    "needs_training",
    "preview",
]
