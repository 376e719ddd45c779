"""Load all of a set of weights or none, and tell one set from another."""

import re
from collections import Counter
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from embedstore import feedback
from embedstore.backbones.checkpoints import State
from embedstore.backbones.signatures import combine, digest_tensor
from embedstore.errors import BackboneError, listing

_TRAINING_ONLY = {"num_batches_tracked", "position_ids", "masked_spec_embed", "AuxLogits", "aux1", "aux2"}
_FOR_TRAINING = re.compile(r"(^|[._])(loss|criterion|metrics?|acc|accuracy|ema|teacher|(class|pos)_weights?)([._]|$)")
_OWN_CODE = "Only its code says how they are used, so build it in a py: backbone."


def without_prefix(state: State, model: nn.Module, origin: object) -> State:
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
    return under(best[0], state, origin)


def under(prefix: str, state: State, origin: object) -> State:
    """The weights with this prefix. Any others must serve training alone, or they would be part of the model."""
    others = [key for key in state if not key.startswith(prefix) and key != "n_averaged"]
    if own := [key for key in others if not _FOR_TRAINING.search(key)]:
        raise BackboneError(
            f"{origin} is of a module that wraps the model under {prefix!r}, and has weights of its own: "
            f"{listing(own, 3)}. {_OWN_CODE}"
        )
    if others:
        feedback.warn(f"Only the weights under {prefix!r} in {origin} are used, and not {listing(others, 3)}.")
    return {key.removeprefix(prefix): value for key, value in state.items() if key.startswith(prefix)}


def load_state(model: nn.Module, state: State, origin: object, *, any_head: bool = False) -> None:
    """Replace every weight of `model`. Its last linear layer takes the checkpoint's number of classes.

    With `any_head`, the checkpoint may have one linear layer, alone or after dropout, in place of the whole head.
    """
    state = without_prefix(state, model, origin)
    if any_head:
        _match_head(model, state, origin)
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


def require_complete(missing: Iterable[str], origin: object) -> None:
    if needed := _needed(missing):
        raise BackboneError(
            f"{origin} lacks weights that the model needs, which would stay random: {listing(needed, 3)}. "
            "Check that it was saved from this architecture."
        )


def require_no_extra(unused: Iterable[str], origin: object) -> None:
    """A deeper network of the same family has every key of a shallower one, and would load without a word."""
    if extra := _needed(unused):
        raise BackboneError(f"{origin} has weights that the model lacks: {listing(extra, 3)}. Check the architecture.")


def require_finite(model: nn.Module, origin: object) -> None:
    """Buffers may hold infinite masks, but nothing may be NaN."""
    broken = [name for name, values in model.named_parameters() if not values.sum().isfinite()]
    if broken := broken + [name for name, values in model.named_buffers() if values.isnan().any()]:
        raise BackboneError(
            f"{origin} has weights that are NaN or infinite: {listing(broken, 3)}. Its training probably diverged. "
            "Use an earlier checkpoint."
        )


def tensor_digests(model: nn.Module) -> dict[str, str]:
    """A digest of each tensor that matters at inference, by its name."""
    state = model.state_dict()
    learned = (key for key in _needed(state) if isinstance(state[key], Tensor) and state[key].is_floating_point())
    return {key: digest_tensor(state[key].detach().cpu().float().numpy()) for key in learned}


def digest(model: nn.Module) -> str:
    """Equal for equal weights, on any device and under any names."""
    return combine(tensor_digests(model).values())


def _needed(keys: Iterable[str]) -> list[str]:
    return sorted(key for key in keys if _TRAINING_ONLY.isdisjoint(key.split(".")))


def _last_layer(model: nn.Module) -> str | None:
    names = [name for name, layer in model.named_modules() if isinstance(layer, nn.Linear | nn.Conv2d)]
    return names[-1] if names else None


def _match_head(model: nn.Module, state: State, origin: object) -> None:
    last = _last_layer(model)
    if last is None:
        return
    parent = last.rpartition(".")[0]
    head = parent if isinstance(model.get_submodule(parent), nn.Sequential) else last
    saved = {key.removeprefix(f"{head}."): values for key, values in state.items() if key.startswith(f"{head}.")}
    if not saved or _needed(saved) == _needed(model.get_submodule(head).state_dict()):
        return
    place = min(saved).rpartition(".")[0]  # within a `Sequential`, or "" for a bare layer
    parts = {key.removeprefix(f"{place}."): values for key, values in saved.items()}
    linear = parts.keys() <= {"weight", "bias"} and "weight" in parts and parts["weight"].ndim == 2
    if not linear or not (place or "0").isdecimal():
        raise BackboneError(f"The head {head!r} in {origin} has layers of its own: {listing(saved, 4)}. {_OWN_CODE}")
    layer = nn.Linear(*parts["weight"].shape[::-1], bias="bias" in parts)
    model.set_submodule(head, nn.Sequential(*[nn.Identity() for _ in range(int(place))], layer) if place else layer)


def _match_class_count(model: nn.Module, state: State) -> None:
    last = _last_layer(model)
    if last is None or (saved := state.get(f"{last}.weight")) is None:
        return
    head = model.get_submodule(last)
    if saved.shape[1:] == head.weight.shape[1:] and len(saved) != len(head.weight):
        head.weight = nn.Parameter(torch.empty(saved.shape))
        head.bias = None if head.bias is None else nn.Parameter(torch.empty(len(saved)))
