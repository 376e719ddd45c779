"""A record of the items that a model has learnt from, which knows them again in any dataset and under any name."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from embedstore.core import Embeddings

Record = Mapping[str, "Seen"]  # by what the items were used for: "train", "val" or "tuning"


@dataclass(frozen=True, eq=False, repr=False)
class Seen:
    """24 bytes for each item, from which the item cannot be rebuilt."""

    keys: np.ndarray  # of the content hashes
    sketches: np.ndarray  # of the vectors, which stay the same where a file is imported as a vector

    @classmethod
    def of(cls, data: Embeddings) -> "Seen":
        from embedstore.concepts import sketches_of

        return cls(content_keys(data.hashes.tolist()), sketches_of(data.vectors))

    def __repr__(self) -> str:
        return f"Seen({len(self.keys):,} items)"


def training_record(data: Embeddings) -> Record:
    """Of items that a fit is given: its `val` split chooses the settings, and the rest fit the weights.

    A fit leaves test items out, unless it has no others.
    """
    seen, held, test = Seen.of(data), data.splits == "val", data.splits == "test"
    fitted = test if test.all() else ~held & ~test
    return {use: Seen(seen.keys[rows], seen.sketches[rows]) for use, rows in (("train", fitted), ("val", held))}


def joined(records: Iterable[Record]) -> Record:
    parts: dict[str, list[Seen]] = {}
    for record in records:
        for use, seen in record.items():
            parts.setdefault(use, []).append(seen)
    return {
        use: Seen(np.concatenate([one.keys for one in found]), np.concatenate([one.sketches for one in found]))
        for use, found in parts.items()
    }


def record_arrays(record: Record) -> dict[str, np.ndarray]:
    """A record among the arrays of a saved model."""
    return {f"seen.{use}.{name}": values for use, seen in record.items() for name, values in vars(seen).items()}


def record_in(arrays: Mapping[str, np.ndarray]) -> Record:
    uses = {key.split(".")[1] for key in arrays if key.startswith("seen.")}
    return {use: Seen(arrays[f"seen.{use}.keys"], arrays[f"seen.{use}.sketches"]) for use in uses}


def content_keys(hashes: Iterable[object]) -> np.ndarray:
    """64 bits for each content hash. Saved models hold these, so never change how they are made."""
    digests = (hashlib.blake2b(str(one).encode(errors="replace"), digest_size=8).digest() for one in hashes)
    return np.frombuffer(b"".join(digests), "<i8")
