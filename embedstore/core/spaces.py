"""What makes two vectors comparable."""

import hashlib
import json
from dataclasses import asdict, dataclass
from typing import Any, Literal

from embedstore.errors import SpaceMismatchError

Modality = Literal["image", "audio"]
_PREPROCESSING = ("size", "resize", "mean", "std")


@dataclass(frozen=True)
class BackboneSpec:
    """All that it takes to load a backbone again."""

    name: str  # such as "timm:resnet18.a1_in1k"
    checkpoint: str | None = None
    layer: str | None = None  # None reads the head's input
    precision: str = "float32"
    # Preprocessing that the user gave, as `Preprocessing.as_text` spells it.
    size: str | None = None
    resize: str | None = None
    mean: str | None = None
    std: str | None = None

    @property
    def preprocessing(self) -> dict[str, Any]:
        """Those of the four settings that were given, as `Store.ingest` takes them."""
        return {name: value for name in _PREPROCESSING if (value := getattr(self, name))}

    @property
    def scheme(self) -> str:
        """The library that loads it; "module" for one given in Python, and "vectors" where nothing is known."""
        return self.name.partition(":")[0]

    def __str__(self) -> str:
        details = [f"checkpoint={self.checkpoint}"] if self.checkpoint else []
        details += [f"layer={self.layer}"] if self.layer else []
        details += [f"{name}={value}" for name, value in self.preprocessing.items()]
        details += [self.precision] if self.precision != "float32" else []
        return self.name + (f"[{','.join(details)}]" if details else "")


@dataclass(frozen=True)
class Space:
    """The vectors of one backbone, layer and preprocessing.

    Imported vectors have a *declared* space, whose `weights` and `preprocessing` stay None until the backbone loads.
    """

    spec: BackboneSpec
    dim: int
    modality: Modality = "image"
    weights: str | None = None  # a digest of the parameters
    preprocessing: str | None = None

    def __repr__(self) -> str:
        return f"Space({self.name!r}, dim={self.dim}, {'declared' if self.declared else self.fingerprint})"

    @property
    def name(self) -> str:
        return str(self.spec)

    @property
    def declared(self) -> bool:
        return self.weights is None

    @property
    def fingerprint(self) -> str:
        """Equal for equal weights wherever they were loaded from; a declared space has only its spec to go by."""
        origin = self.name if self.declared else [self.weights, self.preprocessing, self.modality]
        identity = [origin, self.spec.layer, self.spec.precision, self.dim]
        return hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:12]

    def matches(self, other: "Space") -> bool:
        if self.declared or other.declared:
            return (self.spec, self.dim) == (other.spec, other.dim)
        return self.fingerprint == other.fingerprint

    def require(self, other: "Space", mine: str, theirs: str) -> None:
        """Refuse to mix spaces. `mine` and `theirs` say what lies in each, such as "the bank 'parts'"."""
        if not self.matches(other):
            raise SpaceMismatchError(
                f"Cannot mix spaces: {mine} is in {self.name} ({self.dim} wide, {self.fingerprint}), but {theirs} is "
                f"in {other.name} ({other.dim} wide, {other.fingerprint}). Use the same backbone for both."
            )

    def to_dict(self) -> dict[str, Any]:
        """Preprocessing that was not given is left out, so that a reader which knows of none can take the rest."""
        spec = {name: value for name, value in asdict(self.spec).items() if value or name not in _PREPROCESSING}
        return asdict(self) | {"spec": spec}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Space":
        return cls(**{**fields, "spec": BackboneSpec(**fields["spec"])})
