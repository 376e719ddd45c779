"""Edits: each takes a fitted model and returns a new one that no longer relies on some concepts."""

from pcbm.editing.apply import apply_edit, edit_model, needs_training
from pcbm.editing.cautions import cautions
from pcbm.editing.edit import Edit, edits_of
from pcbm.editing.methods import DEFAULT_METHOD, METHODS, RECORDS, REMOVALS
from pcbm.editing.preview import Preview, preview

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
