"""Load all of a set of weights or none, and tell one set from another."""

from collections import Counter
from collections.abc import Iterable

from torch import Tensor, nn

from embedstore import feedback
from embedstore.backbones.checkpoints import State
from embedstore.backbones.signatures import combine, digest_tensor
from embedstore.errors import BackboneError, listing

_TRAINING_ONLY = {"num_batches_tracked", "position_ids", "masked_spec_embed", "AuxLogits", "aux1", "aux2"}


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
    if others := [key for key in state if not key.startswith(best[0])]:
        feedback.warn(f"Only the weights under {best[0]!r} in {origin} are used, and not {listing(others, 3)}.")
    return {key.removeprefix(best[0]): value for key, value in state.items() if key.startswith(best[0])}


def load_state(model: nn.Module, state: State, origin: object) -> None:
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


def _match_class_count(model: nn.Module, state: State) -> None:
    linears = [name for name, layer in model.named_modules() if isinstance(layer, nn.Linear)]
    if not linears or (saved := state.get(f"{linears[-1]}.weight")) is None:
        return
    head = model.get_submodule(linears[-1])
    if saved.ndim == 2 and saved.shape[1] == head.in_features and saved.shape[0] != head.out_features:
        model.set_submodule(linears[-1], nn.Linear(head.in_features, len(saved), bias=head.bias is not None))
