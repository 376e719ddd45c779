"""The torch side of `Tuner`: activations on disk, and gradient descent on the layers above them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, islice
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from embedstore import feedback
from embedstore.backbones.devices import exact_float32, taking_turns
from embedstore.backbones.halves import split
from embedstore.backbones.layers import Encoder
from embedstore.backbones.network import Frontend
from embedstore.backbones.runners import stack
from embedstore.backbones.speedups import twin
from embedstore.core.records import Head
from embedstore.errors import BackboneError

_BATCH = 32
_LEARNING_RATE = 1e-3  # of Adam, at its peak


@dataclass(frozen=True)
class _Piece:
    """A picture, or one window of a clip."""

    start: int  # of its activations in the file
    share: float  # of its item's vector
    input_shape: tuple[int, ...]


class Trainer:
    def __init__(self, encoder: Encoder, frontend: Frontend, device: torch.device, *, whole: bool) -> None:
        self._frontend, self._device = frontend, device
        self._halves = None if whole else split(encoder, frontend, device)
        self._upper = self._halves.upper if self._halves else twin(encoder)
        self._file = TemporaryFile()  # noqa: SIM115 - `close` closes it
        self._items: list[list[_Piece]] = []

    def close(self) -> None:
        self._file.close()

    def keep(self, prepared: Iterable[Any]) -> None:
        """Run the items through the layers that stay as they are."""
        pieces = ((row, *piece) for row, item in enumerate(prepared) for piece in self._frontend.pieces(item))
        for _, alike in groupby(pieces, key=lambda piece: piece[1].shape):
            while batch := list(islice(alike, _BATCH // 4)):
                rows, arrays, shares = zip(*batch, strict=True)
                inputs = self._frontend.to_input(stack(arrays))
                with taking_turns(self._device), torch.no_grad(), exact_float32(self._device):
                    kept = self._halves.lower(inputs.to(self._device)).cpu().numpy() if self._halves else arrays
                for row, values, share in zip(rows, kept, shares, strict=True):
                    self._items += [[]] if row == len(self._items) else []
                    self._items[row].append(_Piece(self._file.tell(), share, tuple(inputs.shape[1:])))
                    np.save(self._file, values)

    def fit(
        self,
        rows: np.ndarray,
        targets: np.ndarray,
        offsets: np.ndarray,
        order: np.ndarray,
        head: Head,
        *,
        with_bias: bool,
    ) -> tuple[Head, dict[str, np.ndarray]]:
        """See `Tuner.fit`. `order` lists positions in `rows`, for all the epochs."""
        layers = {name: nn.Parameter(values.clone()) for name, values in self._upper.named_parameters()}
        weights, bias = nn.Parameter(self._tensor(head.weights)), nn.Parameter(self._tensor(head.bias), with_bias)
        optimiser = torch.optim.Adam([*layers.values(), weights, bias], _LEARNING_RATE)
        batches = np.array_split(order, math.ceil(len(order) / _BATCH))
        for step, batch in enumerate(feedback.track(batches, "Training")):
            done = (step + 0.5) / len(batches)
            optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(done / 0.1, (1 - done) / 0.9)  # up, then down
            with taking_turns(self._device), torch.enable_grad():
                logits = self._embed(rows[batch], layers) @ weights.T + bias + self._tensor(offsets[batch])
                if targets.ndim == 2:
                    loss = nn.functional.binary_cross_entropy_with_logits(logits, self._tensor(targets[batch]))
                else:
                    loss = nn.functional.cross_entropy(logits, self._tensor(targets[batch]).long())
                if not loss.isfinite():
                    raise BackboneError("The training diverged. Check that the offsets and the head are finite.")
                optimiser.zero_grad()
                loss.backward()
                optimiser.step()
        # The model's own head runs too, but no gradient reaches it.
        trained = {name.removeprefix("model."): _array(new) for name, new in layers.items() if new.grad is not None}
        if not trained:
            raise BackboneError("No gradient reaches the model's layers. Remove any no_grad or detach from it.")
        return replace(head, weights=_array(weights), bias=_array(bias)), trained

    def vectors(self, rows: np.ndarray, layers: Mapping[str, np.ndarray]) -> np.ndarray:
        new = {f"model.{name}": self._tensor(values) for name, values in layers.items()}
        batches = feedback.track(np.array_split(rows, math.ceil(len(rows) / _BATCH)), "Scoring")
        with taking_turns(self._device), torch.no_grad(), exact_float32(self._device):
            return np.concatenate([_array(self._embed(batch, new)) for batch in batches])

    def _embed(self, rows: np.ndarray, layers: Mapping[str, Tensor]) -> Tensor:
        parts = []
        for shape, alike in self._by_shape(rows):
            positions, pieces = zip(*alike, strict=True)
            kept = stack([self._read(piece) for piece in pieces]).to(self._device)
            # The upper half may ask for the input's sizes, but never for its values.
            inputs = (kept, kept.new_zeros(()).expand(len(kept), *shape)) if self._halves else None
            vectors = torch.func.functional_call(self._upper, dict(layers), inputs or self._frontend.to_input(kept))
            shares = np.zeros((len(rows), len(pieces)))
            shares[positions, range(len(pieces))] = [piece.share for piece in pieces]
            parts.append(self._tensor(shares) @ vectors)
        return torch.stack(parts).sum(0)

    def _by_shape(self, rows: np.ndarray) -> Iterator[tuple[tuple[int, ...], Sequence[tuple[int, _Piece]]]]:
        groups = defaultdict(list)
        for position, row in enumerate(rows):
            for piece in self._items[row]:
                groups[piece.input_shape].append((position, piece))
        yield from groups.items()

    def _read(self, piece: _Piece) -> np.ndarray:
        self._file.seek(piece.start)
        return np.load(self._file)

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self._device)


def _array(values: Tensor) -> np.ndarray:
    return values.detach().cpu().contiguous().numpy()
