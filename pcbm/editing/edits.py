"""The edits themselves, as `pcbm.editing` exports them. They are defined beside the model, which applies them too."""

from pcbm.model.edits import *  # noqa: F403 (a lazy stub can only name modules of its own package)
