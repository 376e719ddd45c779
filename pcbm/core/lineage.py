"""Where a model came from."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NotRequired

from typing_extensions import TypedDict  # which pydantic needs before Python 3.12

from embedstore.core import Embeddings
from pcbm.core.brief import brief


class TuningTarget(TypedDict):
    """The stored items that an edit trained on: one half of a split."""

    dataset: str
    split: str
    seed: int  # which drew the half
    digest: NotRequired[str]


class HistoryEntry(TypedDict):
    """One edit of a model."""

    method: str
    concepts: list[str]
    label: str | None  # None for every class
    target: NotRequired[TuningTarget]
    options: NotRequired[dict[str, Any]]


class Results(TypedDict, total=False):
    """A model's test scores beside its controls, as training measured them. `pcbm.Trained` describes the keys."""

    metric: str
    test_items: int
    scores: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    verdict: dict[str, Any] | None
    flipped: float | None
    fidelity: float | None
    fidelities: dict[str, dict[str, float]] | None
    random_nec: float
    no_original: str | None


@brief
@dataclass(frozen=True)
class Lineage:
    """The data, bank and settings of a training run. The data's fields are empty after a fit on bare arrays."""

    dataset: str = ""
    version: int = 0  # of the dataset's table
    digest: str = ""  # of the rows that training saw, whatever their order
    items: int = 0
    bank: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    mimic: bool = False  # the targets were the original head's probabilities
    left_out: tuple[str, ...] = ()  # concepts of the bank that training was not offered
    head: str = ""  # the key of the head that a mimic was fitted to; empty for the first head of its space


def digest_rows(data: Embeddings) -> str:
    """Changes with any row's content, labels or split, but not with its name or position."""
    rows = zip(data.hashes.tolist(), data.splits.tolist(), data.labels, strict=True)
    texts = ("\0".join((content, split, *sorted(labels))) for content, split, labels in rows)
    return merge_digests(hashlib.blake2b(text.encode(errors="replace"), digest_size=16).hexdigest() for text in texts)


def merge_digests(digests: Iterable[str]) -> str:
    """The digest of all the rows, from those of any partition of them."""
    return f"{sum(int(digest, 16) for digest in digests) % 2**128:032x}"
