"""A table of any system's outputs: an id or path, then predicted labels, scores or both."""

from pcbm.subjects.predictions.reading import Predictions, from_scores, read_predictions

__all__ = ["Predictions", "from_scores", "read_predictions"]
