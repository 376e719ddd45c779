"""Hand a user's inputs to a model or function as their own loop would. Importing this loads no model library."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from itertools import groupby, islice
from typing import Any

import numpy as np

from embedstore.backbones.hub import summary
from embedstore.errors import BackboneError


def _shape(one: Any) -> Any:
    return [_shape(part) for part in one.values()] if isinstance(one, Mapping) else getattr(one, "shape", None)


def alike_batches(inputs: Sequence[Any], size: int) -> Iterator[list[Any]]:
    """In order. Nothing is padded to fit its neighbours, so no answer depends on its batch."""
    for _, alike in groupby(inputs, key=_shape):
        while batch := list(islice(alike, size)):
            yield batch


def collated(inputs: Sequence[Any]) -> Any:
    """Tensors and arrays stacked as what they are, and anything else as a list."""
    first, torch = inputs[0], sys.modules.get("torch")
    if isinstance(first, Mapping):
        return {name: collated([one[name] for one in inputs]) for name in first}
    if torch and isinstance(first, torch.Tensor):
        return torch.stack(list(inputs))
    return np.stack(inputs) if hasattr(first, "shape") else list(inputs)


def described(batch: Any) -> str:
    if isinstance(batch, Mapping):
        return f"a dict of {', '.join(batch)}"
    if isinstance(batch, list):
        return f"a list of {len(batch)} {type(batch[0]).__name__} objects"
    return f"a {type(batch).__name__} of {batch.dtype} in the shape {tuple(batch.shape)}"


def call_function(function: Callable[[Any], Any], inputs: Sequence[Any], batch_size: int) -> np.ndarray:
    """What a function answers for each input.

    Args:
        function: From a batch to scores, or to labels. It gets tensors and arrays stacked, and pictures as a list.
        inputs: One for each item.
        batch_size: The most in one call.

    Raises:
        BackboneError: The function fails, or does not answer once for each input.
    """
    torch, answers = sys.modules.get("torch"), []
    for some in alike_batches(inputs, batch_size):
        batch = collated(some)
        try:
            with torch.no_grad() if torch else nullcontext():
                said = function(batch)
        except Exception as error:
            raise BackboneError(
                f"The function fails on {described(batch)} ({summary(error)}). Give it a `transform`, or mend it."
            ) from error
        said = said["logits"] if isinstance(said, Mapping) and "logits" in said else said
        if torch and isinstance(said, torch.Tensor):
            said = said.detach().cpu()
            said = said.double() if said.is_floating_point() else said
        values = np.asarray(said, object if _is_ragged(said) else None)
        values = values[None] if len(some) == 1 and (not values.ndim or len(values) > 1) else values  # after `squeeze`
        if values.ndim not in (1, 2) or len(values) != len(some) or not _is_plain(values):
            raise BackboneError(
                f"For {len(some)} inputs the function returned a {type(said).__name__} of the shape {values.shape}. "
                "Make it return a row of scores, or a label, for each."
            )
        answers.append(values)
    return np.concatenate(answers)


def _is_ragged(said: Any) -> bool:
    return isinstance(said, list | tuple) and len({np.shape(row) for row in said}) > 1


def _is_plain(values: np.ndarray) -> bool:
    return values.dtype != object or all(isinstance(value, str | int | float) for value in values.flat)
