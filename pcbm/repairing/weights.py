"""A repair's weights and offsets as a table, for the user's own training loop."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from embedstore.core import Embeddings
from embedstore.io import Sheet
from pcbm.core.tasks import Task
from pcbm.repairing.fitting import Recipe
from pcbm.repairing.layers import RECIPES, USUAL
from pcbm.repairing.problems import Target, problems_of


def guidance(
    task: Task, truth: np.ndarray, targets: Sequence[Target], recipe: Recipe, apart: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """A weight for each item, and items × classes of offsets to add to the logits in training."""
    everything, weights, offsets = np.ones(len(truth), bool), [], np.zeros(truth.shape, np.float32)
    for problem in problems_of(task, truth, targets, ~everything if apart is None else apart):
        own_weights, own_offsets = recipe.guidance(problem, everything)
        weights.append(own_weights)
        if problem.label is None:
            offsets[:, problem.outputs] = own_offsets
        else:
            offsets[:, problem.label] = own_offsets[:, 1] - own_offsets[:, 0]
    return np.mean(weights or [everything], axis=0), offsets


def weight_columns(task: Task, data: Embeddings, targets: Sequence[Target], method: str | None) -> dict[str, list[Any]]:
    """Those of the chosen remedy, or where that has none, of the usual one."""
    recipe = next((one for one in RECIPES if one.name == method), USUAL)
    weights, offsets = guidance(task, task.encode(data.labels), targets, recipe)
    columns = {"id": data.ids.tolist(), "split": data.splits.tolist(), "weight": weights.tolist()}
    return columns | {f"offset_{label}": one for label, one in zip(task.classes, offsets.T.tolist(), strict=True)}


def write_weights(path: Path, columns: Mapping[str, Sequence[Any]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Sheet(list(columns), zip(*columns.values(), strict=True)).save(path)
