"""Read a checkpoint safely, load all of it or none, and tell one set of weights from another."""

import hashlib
import pickle
import zipfile
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from embedstore import feedback
from embedstore.backbones.hub import summary
from embedstore.errors import BackboneError, listing

State = dict[str, Tensor]

_WRAPPERS = ("state_dict", "model_state_dict", "model", "net", "state_dict_ema", "model_ema")
_TRAINING_ONLY = {"num_batches_tracked", "position_ids", "masked_spec_embed", "AuxLogits", "aux1", "aux2"}
_DIGEST_SAMPLE = 1024


class _Ignored:
    """Stands in for whatever else a training script saved: its arguments, paths, NumPy scores."""

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


def read_checkpoint(path: str | Path) -> State:
    """The tensors of a safetensors or torch file. Nothing in the file is run."""
    path = Path(path)
    if not path.is_file():
        raise BackboneError(f"There is no checkpoint file {path}. Name a .safetensors, .pt or .pth file.")
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        foreign = torch.serialization.get_unsafe_globals_in_checkpoint(path) if zipfile.is_zipfile(path) else []
        with torch.serialization.safe_globals([(_Ignored, name) for name in {*foreign, "argparse.Namespace"}]):
            saved = torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise BackboneError(
            f"The checkpoint {path} is not plain tensors, and unpickling other objects could run code. "
            "Save the weights alone: torch.save(model.state_dict(), path)."
        ) from error
    except Exception as error:
        raise BackboneError(f"Cannot read the checkpoint {path} ({summary(error)}). Save it again.") from error
    if isinstance(saved, Mapping):
        saved = next((saved[key] for key in _WRAPPERS if isinstance(saved.get(key), Mapping)), saved)
        if state := {key: value for key, value in saved.items() if isinstance(value, Tensor)}:
            return state
    raise BackboneError(
        f"The checkpoint {path} holds no named weights. Save them alone: torch.save(model.state_dict(), path)."
    )


def without_prefix(state: State, model: nn.Module, origin: str | Path) -> State:
    """The model's part of what a wrapper, such as DataParallel or a Lightning module, saved under a prefix."""
    expected = model.state_dict().keys()
    if expected & state.keys():
        return state
    found = Counter(
        key[: dot + 1]
        for key in state
        for dot, letter in enumerate(key)
        if letter == "." and key[dot + 1 :] in expected
    )
    best = [prefix for prefix, count in found.items() if count == max(found.values())]
    if not best:
        return state
    if len(best) > 1:
        raise BackboneError(f"{origin} holds several such models, under {listing(best)}. Save the one that you want.")
    if others := [key for key in state if not key.startswith(best[0])]:
        feedback.warn(f"Only the weights under {best[0]!r} in {origin} are used, and not {listing(others, 3)}.")
    return {key.removeprefix(best[0]): value for key, value in state.items() if key.startswith(best[0])}


def load_state(model: nn.Module, state: State, origin: str | Path) -> None:
    """Replace every weight of `model`. Its last linear layer takes the checkpoint's number of classes."""
    state = without_prefix(state, model, origin)
    _match_class_count(model, state)
    own = model.state_dict()
    require_complete(own.keys() - state.keys(), origin)
    require_no_extra(state.keys() - own.keys(), origin)
    for key in sorted(own.keys() & state.keys()):
        if own[key].shape != state[key].shape:
            raise BackboneError(
                f"{origin} has {key!r} in the shape {tuple(state[key].shape)}, but the model needs "
                f"{tuple(own[key].shape)}. Check the architecture."
            )
    model.load_state_dict(state, strict=False)


def require_complete(missing: Iterable[str], origin: str | Path) -> None:
    if needed := _needed(missing):
        raise BackboneError(
            f"{origin} lacks weights that the model needs, which would stay random: {listing(needed, 3)}. "
            "Check that it was saved from this architecture."
        )


def require_no_extra(unused: Iterable[str], origin: str | Path) -> None:
    """A deeper network of the same family has every key of a shallower one, and would load without a word."""
    if extra := _needed(unused):
        raise BackboneError(f"{origin} has weights that the model lacks: {listing(extra, 3)}. Check the architecture.")


def digest(model: nn.Module) -> str:
    """Equal for equal weights, on any device and under any names.

    Each tensor gives a checksum of all its values and a sample of them in order, at the speed of reading memory.
    """
    state, parts = model.state_dict(), []
    for key in _needed(state):
        if isinstance(state[key], Tensor) and state[key].is_floating_point():
            bits = state[key].detach().cpu().float().contiguous().numpy().reshape(-1).view(np.uint32)
            sample = bits[:: len(bits) // _DIGEST_SAMPLE | 1]
            parts.append(hashlib.sha256(b"%d %d " % (len(bits), bits.sum(dtype=np.uint32)) + sample.tobytes()).digest())
    return hashlib.sha256(b"".join(sorted(parts))).hexdigest()[:16]


def _needed(keys: Iterable[str]) -> list[str]:
    return sorted(key for key in keys if _TRAINING_ONLY.isdisjoint(key.split(".")))


def _match_class_count(model: nn.Module, state: State) -> None:
    linears = [name for name, layer in model.named_modules() if isinstance(layer, nn.Linear)]
    if not linears or (saved := state.get(f"{linears[-1]}.weight")) is None:
        return
    head = model.get_submodule(linears[-1])
    if saved.ndim == 2 and saved.shape[1] == head.in_features and saved.shape[0] != head.out_features:
        model.set_submodule(linears[-1], nn.Linear(head.in_features, len(saved), bias=head.bias is not None))
