"""Whether a loaded model gives the vectors of a stored space. This needs no model library, so a server can decide it.

A space's fingerprint covers all the weights of the model that first made it. Another model shares the space if only its
head differs: with the first model's head in place of its own, it must have the same digest.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from embedstore.backbones.protocols import Backbone
from embedstore.backbones.specs import uses_quick_gelu
from embedstore.core.preprocessing import recorded_steps
from embedstore.core.records import Head
from embedstore.core.spaces import Space
from embedstore.errors import BackboneError

INT8_METHOD = 2  # part of a space's identity: raise it with any change to `int8` that moves the vectors
_DIGEST_SAMPLE = 1024
_PROBE_TOLERANCE = 2e-3  # relative error; processors differ by a hundredth of it, and activations by far more


@dataclass(frozen=True)
class Signature:
    """What a loaded model computes, as plain data."""

    space: Space
    body: tuple[str, ...]  # a digest of each tensor outside the head
    probe: tuple[float, ...]  # its float32 vector of a fixed input, which shows what weights cannot: the code
    quick_gelu: bool | None = None  # of an open_clip model, for spaces of format 1, which have no probe

    def __repr__(self) -> str:
        return f"Signature({self.space.name!r})"

    def gives(self, space: Space, first_head: Head | None, probe: Sequence[float] | None) -> bool:
        """Whether the model gives the vectors of `space`, whose first model had this head and this probe."""
        if _steps(space) != _steps(self.space) or not self.same_weights(space, first_head):
            return False
        if probe is not None:
            error = np.linalg.norm(np.subtract(self.probe, probe)) if len(probe) == len(self.probe) else np.inf
            return bool(error <= _PROBE_TOLERANCE * np.linalg.norm(probe))
        return self.quick_gelu is None or uses_quick_gelu(space.spec) in (None, self.quick_gelu)

    def same_weights(self, space: Space, first_head: Head | None) -> bool:
        """Whether the space's model is this one, but for its head and its preprocessing."""
        if not self.same_settings(space):
            return False
        digests = {_without_variant(self.space)} | {combine([*self.body, *head]) for head in _digests_of(first_head)}
        return _without_variant(space) in digests

    def same_settings(self, space: Space) -> bool:
        """Whether all agrees that can be known of a space without its weights."""
        ours, theirs = ((one.dim, one.modality, one.spec.layer, one.spec.precision) for one in (self.space, space))
        return ours == theirs

    def behaviour(self) -> str:
        """A short name for the probe. Processors may round it differently, so it can only tell models apart."""
        probe = np.array(self.probe)
        coarse = np.rint(100 * probe / max(np.abs(probe).max(), 1e-30)).astype(np.int8)
        return hashlib.sha256(coarse.tobytes() + f"{np.linalg.norm(probe):.3g}".encode()).hexdigest()[:6]

    def set_apart(self) -> Space:
        """The space for a model whose weights a stored space has too, but which computes something else with them."""
        return replace(self.space, weights=with_variant(_without_variant(self.space), self.behaviour()))


def signature_of(backbone: Backbone) -> Signature:
    """A backbone that is not a torch model is known by its space alone."""
    return getattr(backbone, "signature", None) or Signature(backbone.space, (), ())


def require_current(space: Space) -> None:
    """Refuse to embed beside vectors whose conversion to int8 no longer exists."""
    if recorded_steps(space.preprocessing).get("int8_method", INT8_METHOD) < INT8_METHOD:
        raise BackboneError(
            f"The vectors of {space.name} come from an earlier conversion to int8. They can be read and searched, but "
            "no file can be embedded beside them. Ingest the files into a new store."
        )


def digest_tensor(values: np.ndarray) -> str:
    """A checksum of all the values and a sample of them in order, at the speed of reading memory."""
    bits = np.ascontiguousarray(values, np.float32).reshape(-1).view(np.uint32)
    sample = bits[:: len(bits) // _DIGEST_SAMPLE | 1]
    return hashlib.sha256(b"%d %d " % (len(bits), bits.sum(dtype=np.uint32)) + sample.tobytes()).hexdigest()


def combine(digests: Iterable[str]) -> str:
    """The digest of a model from those of its tensors, in any order."""
    return hashlib.sha256(b"".join(map(bytes.fromhex, sorted(digests)))).hexdigest()[:16]


def with_variant(digest: str, variant: str) -> str:
    return f"{digest}+{variant}" if variant else digest


def _steps(space: Space) -> dict[str, object]:
    """A model still finds the vectors of its earlier conversion to int8, although it cannot add to them."""
    return recorded_steps(space.preprocessing) | {"int8_method": None}


def _without_variant(space: Space) -> str:
    return (space.weights or "").partition("+")[0]


def _digests_of(head: Head | None) -> Iterator[list[str]]:
    """The digests of each layer that this head may have been read from."""
    yield []  # the first model may have had no head
    if head is None:
        return
    layers = [(head.weights, head.bias)]
    if len(head.bias) == 2:  # a single logit is stored as its two halves
        layers.append((2 * head.weights[1], 2 * head.bias[1:]))
    for weights, bias in layers:
        yield [digest_tensor(weights), digest_tensor(bias)]
        yield [digest_tensor(weights)]  # a layer without a bias
