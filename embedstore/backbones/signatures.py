"""Whether a loaded model gives the vectors of a stored space. This needs no model library, so a server can decide it.

A space's fingerprint covers all the weights of the model that first made it. Another model shares the space if only its
head differs: with the first model's head in place of its own, it must have the same digest.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from embedstore.backbones.protocols import Backbone
from embedstore.backbones.specs import uses_quick_gelu
from embedstore.core.records import Head
from embedstore.core.spaces import Space

_DIGEST_SAMPLE = 1024
_PROBE_TOLERANCE = 2e-3  # relative error; processors differ by a hundredth of it, and activations by far more


@dataclass(frozen=True)
class Signature:
    """What a loaded model computes, as plain data."""

    space: Space
    body: tuple[str, ...]  # a digest of each tensor outside the head
    probe: tuple[float, ...]  # its float32 vector of a fixed input, which shows what weights cannot: the code
    quick_gelu: bool | None = None  # of an open_clip model, for the spaces of the first release, which have no probe

    def __repr__(self) -> str:
        return f"Signature({self.space.name!r})"

    def gives(self, space: Space, first_head: Head | None, probe: Sequence[float] | None) -> bool:
        """Whether the model gives the vectors of `space`, whose first model had this head and this probe."""
        ours = with_int8_method(self.space, int8_method(space)) if _is_earlier(space, self.space) else self.space
        if not self.same_settings(space) or space.preprocessing != ours.preprocessing:
            return False
        digests = {_without_variant(self.space)} | {combine([*self.body, *head]) for head in _digests_of(first_head)}
        if _without_variant(space) not in digests:
            return False
        if probe is not None:
            error = np.linalg.norm(np.subtract(self.probe, probe)) if len(probe) == len(self.probe) else np.inf
            return bool(error <= _PROBE_TOLERANCE * np.linalg.norm(probe))
        return self.quick_gelu is None or uses_quick_gelu(space.spec) in (None, self.quick_gelu)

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


def int8_method(space: Space) -> int:
    """How the space's model was converted to int8, or 0. See `int8.METHOD`."""
    return json.loads(space.preprocessing or "{}").get("int8_method", 0) if space.spec.precision == "int8" else 0


def with_int8_method(space: Space, method: int) -> Space:
    settings = json.loads(space.preprocessing or "{}") | {"int8_method": method}
    return replace(space, preprocessing=json.dumps(settings, sort_keys=True))


def as_for(backbone: Backbone, space: Space) -> Backbone:
    """The backbone as it has to run for a space of its model, which may date from an earlier int8 method."""
    convert = getattr(backbone, "converted_as", None)
    return convert(space) if convert and _is_earlier(space, backbone.space) else backbone


def _is_earlier(space: Space, other: Space) -> bool:
    return 0 < int8_method(space) < int8_method(other)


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
