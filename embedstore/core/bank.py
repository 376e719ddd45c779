"""A concept bank: named directions in one space."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from html import escape
from typing import Any, Literal, TypedDict, cast

import numpy as np

from embedstore.core.records import Artifact, Embeddings
from embedstore.core.spaces import Space
from embedstore.errors import InputError, listing, not_found

Projection = Literal["distance", "paper"]
_SHOWN_IN_NOTEBOOK = 30
_NOTEBOOK_COLUMNS = {"bank": "Bank", "phrase": "Embedded as", "auroc": "Held-out AUROC"}


class ConceptDetails(TypedDict, total=False):
    """What a bank knows of one concept. Each key is there only where it applies.

    A concept from ConceptNet also has `class`, `relation` and `links`, and one from an ontology `id` and `parents`.
    """

    explains: dict[str, str]  # the only classes that it may explain, each with its role there, such as "setting"
    # From words. All but the phrase are kept only for words that are not built in.
    phrase: str
    topic: str
    synonyms: list[str]
    broader: list[str]
    role: str
    # From examples. The scores are on `held_out` examples, and None where there were too few.
    auroc: float | None
    accuracy: float | None
    held_out: int
    c: float | None
    positives: list[str]
    negatives: list[str]
    assumed_negatives: bool  # the negatives were drawn at random, and not marked
    fitted_on: list[str]  # content hashes
    sketches: str  # see `Recognizer`
    # Corrected by marks.
    corrected_from: str
    marked_positives: list[str]
    marked_negatives: list[str]
    # In a merged bank: where it came from, and its name there.
    bank: str
    kind: str
    concept: str


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each vector at length 1. A zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


@dataclass(frozen=True, eq=False)
class ConceptBank:
    """Named directions in one backbone's space. A bank never changes, and its concepts are addressed by name.

    Attributes:
        name: The bank's name in a store.
        names: The concepts, in the order of the rows.
        vectors: One direction for each concept.
        intercepts: One offset for each concept.
        space: The only space whose vectors the bank accepts.
        origin: How the bank was built, as JSON. It has at least `kind`.
        details: Each concept's `ConceptDetails`, as JSON.
    """

    name: str
    names: tuple[str, ...]
    vectors: np.ndarray  # concepts × dim
    intercepts: np.ndarray
    space: Space
    origin: Mapping[str, Any] = field(default_factory=dict)
    details: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", tuple(self.names))
        for attribute in ("vectors", "intercepts"):
            frozen = np.array(getattr(self, attribute), dtype=np.float32, order="C")
            frozen.flags.writeable = False
            object.__setattr__(self, attribute, frozen)
        self._check()

    def _check(self) -> None:
        if not self.names:
            raise InputError("A bank needs at least one concept.")
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InputError(f"The concepts {listing(repeated)} appear more than once. Give each its own name.")
        if self.vectors.shape != (len(self), self.space.dim) or self.intercepts.shape != (len(self),):
            raise InputError(
                f"{len(self)} concepts in {self.space.name} need vectors of shape {(len(self), self.space.dim)} and "
                f"{len(self)} intercepts, but got {self.vectors.shape} and {self.intercepts.shape}."
            )
        usable = np.isfinite(self.vectors).all(axis=1) & self.vectors.any(axis=1) & np.isfinite(self.intercepts)
        if not usable.all():
            unusable = listing(np.array(self.names)[~usable])
            raise InputError(f"The vectors of {unusable} are zero or not finite. Leave those concepts out.")

    def __len__(self) -> int:
        return len(self.names)

    def __contains__(self, concept: object) -> bool:
        return concept in self._positions

    def __repr__(self) -> str:
        return f"ConceptBank({self.name!r}, {len(self)} concepts in {self.space.name})"

    def _repr_html_(self) -> str:
        shown = self.names[:_SHOWN_IN_NOTEBOOK]
        details = [self.details.get(name, {}) for name in shown]
        keys = [key for key in _NOTEBOOK_COLUMNS if any(facts.get(key) is not None for facts in details)]
        header = "".join(f"<th>{title}</th>" for title in ["Concept", *map(_NOTEBOOK_COLUMNS.get, keys)])
        rows = ([name, *map(facts.get, keys)] for name, facts in zip(shown, details, strict=True))
        body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows)
        more = f"<p>The first {len(shown)} of {len(self):,} concepts.</p>" if len(self) > len(shown) else ""
        return f"<table><caption>{escape(repr(self))}</caption><tr>{header}</tr>{body}</table>{more}"

    def __deepcopy__(self, memo: dict[int, Any]) -> "ConceptBank":
        return self  # a copy's arrays would be writable

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def details_of(self, concept: str) -> ConceptDetails:
        """Where a concept came from and how well it scored. Empty where nothing is recorded."""
        return cast("ConceptDetails", self.details.get(concept, {}))

    def index(self, concept: str) -> int:
        """The concept's row. Raises `NotFoundError`, with near names, for an unknown one."""
        if concept not in self:
            raise not_found("concept", concept, self.names)
        return self._positions[concept]

    def affine(self, projection: Projection = "distance") -> tuple[np.ndarray, np.ndarray]:
        """The matrix and offsets for which the concept features are `vectors @ matrix.T + offsets`."""
        norms = np.linalg.norm(self.vectors, axis=1)
        if projection == "distance":
            return self.vectors / norms[:, None], self.intercepts / norms
        if projection == "paper":
            return self.vectors / norms[:, None] ** 2, np.zeros_like(norms)
        raise not_found("projection", projection, ["distance", "paper"])

    def project(self, data: Embeddings | np.ndarray, projection: Projection = "distance") -> np.ndarray:
        """Concept features: the signed distance `(<f, c> + b) / |c|`, or the paper's `<f, c> / |c|²`.

        Args:
            data: Embeddings, or bare vectors with one item in each row.
            projection: "distance" or "paper".

        Returns:
            An array of items × concepts.

        Raises:
            InputError: The vectors are from another space, or of another width.
        """
        if isinstance(data, Embeddings):
            self.space.require(data.space, f"the bank {self.name!r}", f"the dataset {data.dataset!r}")
            data = data.vectors
        if data.shape[-1] != self.space.dim:
            raise InputError(f"The bank {self.name!r} needs vectors {self.space.dim} wide, not {data.shape[-1]}.")
        matrix, offsets = self.affine(projection)
        features = data @ matrix.T
        features += offsets
        return features

    def select(self, concepts: Iterable[str]) -> "ConceptBank":
        """A bank of these concepts alone, in this order."""
        names = tuple(concepts)
        rows = [self.index(name) for name in names]
        details = {name: self.details[name] for name in names if name in self.details}
        return replace(self, names=names, vectors=self.vectors[rows], intercepts=self.intercepts[rows], details=details)

    @classmethod
    def merge(cls, banks: Sequence["ConceptBank"], name: str | None = None) -> "ConceptBank":
        """One bank of all the concepts. Different vectors of one name become `concept (bank)` after the first."""
        first = banks[0]
        if len(banks) == 1:
            return replace(first, name=name or first.name)
        kept: dict[str, tuple[np.ndarray, float]] = {}
        details = {}
        for bank in banks:
            first.space.require(bank.space, f"the bank {first.name!r}", f"the bank {bank.name!r}")
            for concept, vector, intercept in zip(bank.names, bank.vectors, bank.intercepts, strict=True):
                unique = concept
                while unique in kept and not np.allclose(kept[unique][0], vector, atol=1e-6):
                    unique = f"{unique} ({bank.name})"
                if unique not in kept:
                    kept[unique] = vector, intercept
                    provenance = {"bank": bank.name, "kind": bank.origin.get("kind"), "concept": concept}
                    details[unique] = {**provenance, **bank.details.get(concept, {})}
        vectors, intercepts = map(np.array, zip(*kept.values(), strict=True))
        origin = {"kind": "merged", "banks": [bank.name for bank in banks]}
        name = name or "+".join(bank.name for bank in banks)
        return cls(name, tuple(kept), vectors, intercepts, first.space, origin, details)

    def to_artifact(self) -> Artifact:
        details = {name: dict(facts) for name, facts in self.details.items()}
        meta = {"names": list(self.names), "origin": dict(self.origin), "details": details}
        return Artifact(self.name, self.space, meta, {"vectors": self.vectors, "intercepts": self.intercepts})

    @classmethod
    def from_artifact(cls, saved: Artifact) -> "ConceptBank":
        meta, vectors, intercepts = saved.meta, saved.arrays["vectors"], saved.arrays["intercepts"]
        return cls(saved.name, meta["names"], vectors, intercepts, saved.space, meta["origin"], meta["details"])


def _cell(value: object) -> str:
    text = "" if value is None else f"{value:.3f}" if isinstance(value, float) else str(value)
    return f"<td>{escape(text)}</td>"
