"""A table of any system's outputs: an id or path, then predicted labels, scores or both."""

from pcbm.subjects.predictions.reading import Predictions, read_predictions

__all__ = ["Predictions", "read_predictions"]
