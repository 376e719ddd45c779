"""Edits: each takes a fitted model and returns a new one that no longer relies on some concepts."""

from pcbm.model.edits.apply import apply_edit, cautions, edit_model, needs_training
from pcbm.model.edits.edit import Edit, edits_of
from pcbm.model.edits.methods import DEFAULT_METHOD, METHODS, RECORDS, REMOVALS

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
