"""What every solver returns."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Loss = Literal["softmax", "sigmoid"]


@dataclass(frozen=True)
class Fit:
    """A linear model whose logits are `features @ weights.T + bias`, in the units of the features as given."""

    weights: np.ndarray  # classes × features
    bias: np.ndarray
    penalty: float
    objective: float  # mean loss plus penalty; for the sigmoid loss, the sum of that over the labels
    converged: bool
    iterations: int
