"""The arguments of a store's calls: what to search for, among which items, and which labels to give."""

import json
import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from embedstore.core.spaces import Space
from embedstore.errors import InputError
from embedstore.spelling import option

Which = str | Space | None  # a backbone's spec or its space; None where only one fits
Example = str | Path | bytes | np.ndarray  # a stored id or a file; a file; a file's content; a vector
Where = Mapping[str, Any]  # for each metadata column, a value or a list of values
NewLabels = Mapping[str, str | Sequence[str]]  # for each item's id, its label or its labels
_WITHOUT_WEIGHT = -0.5


_NO_LABEL = re.compile("[\0\x1d-\x1f\ud800-\udfff]")  # the separators of stored rows, and what is not Unicode


@dataclass(frozen=True)
class Scope:
    """The items that a call is about. None leaves a choice open, or a filter off."""

    dataset: str | None = None
    backbone: Which = None
    split: str | None = None
    label: str | None = None
    where: Where | None = None
    ids: Sequence[str] | None = None


class StoredId(str):
    """An example that can only be an item, and is never taken for the name of a file."""


@dataclass(frozen=True, eq=False, repr=False)
class Term:
    """One part of a weighted search: `Term("snow", 0.5)`, or `Term(like="cat/001.jpg", weight=-1)`."""

    text: str | None = None
    weight: float = 1.0
    like: Example | None = None

    def __post_init__(self) -> None:
        if (self.text is None) == (self.like is None):
            raise InputError("A term of a search is either a text or an example. Give exactly one of them.")
        if self.text is not None and not self.text.strip():
            raise InputError("A text to search for is empty. Give a word or phrase.")
        if not math.isfinite(self.weight):
            raise InputError(f"The weight of a term must be a finite number, not {self.weight}.")

    def __repr__(self) -> str:
        return f"<Term {self}>"

    def __str__(self) -> str:
        example = f"like {self.like}" if isinstance(self.like, str | Path) else "an example"
        return f"{self.weight:+g} × {self.text or example}"


@dataclass(frozen=True)
class Search:
    """What a search is for: an optional concept, plus weighted terms, less the unwanted ones."""

    concept: str | None
    bank: str | None
    terms: list[Term]
    unwanted: list[Term]

    @classmethod
    def of(
        cls,
        text: str | None,
        concept: str | None,
        like: Example | None,
        terms: Sequence[Term],
        without: str | Sequence[str],
        bank: str | None,
    ) -> "Search":
        subjects = sum(part is not None for part in (text, concept, like))
        if subjects or not terms:
            require_one_subject(text, concept, like)
        elif not any(term.weight for term in terms):
            raise InputError("Every term has a weight of 0, so there is nothing to search for. Give one a weight.")
        first = [] if text is None and like is None else [Term(text, like=like)]
        unwanted = [Term(one, _WITHOUT_WEIGHT) for one in ([without] if isinstance(without, str) else without)]
        return cls(concept, bank, [*first, *terms], unwanted)


def require_one_subject(text: str | None, concept: str | None, like: object) -> None:
    if sum(part is not None for part in (text, concept, like)) != 1:
        raise InputError(f"Give exactly one of a text, {option('concept')} and {option('like')}.")
    if text is not None and not text.strip():
        raise InputError("The text is empty. Give a word or phrase.")


def label_lists(labels: NewLabels) -> dict[str, tuple[str, ...]]:
    """As the store keeps labels: composed as ingest does, sorted, and each once."""
    lists = {str(id): list(given) if isinstance(given, list | tuple | set) else [given] for id, given in labels.items()}
    for id, given in lists.items():
        if not all(isinstance(label, str) and label.strip() and not _NO_LABEL.search(label) for label in given):
            raise InputError(
                f"A label of {id!r} is empty or is not plain text. To leave it without any, give no label."
            )
    return {
        id: tuple(sorted({unicodedata.normalize("NFC", str(label)) for label in given})) for id, given in lists.items()
    }


def as_text(value: Any) -> str:
    """A metadata value as filters compare it, so that a 1 in the data equals a "1" that the user typed."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int or (type(value) is float and math.isfinite(value)):
        return repr(value)  # as JSON spells it, in a third of the time
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def as_texts(value: Any) -> list[str]:
    """The values of a list, or the one value."""
    several = isinstance(value, list | tuple | set | np.ndarray)
    return [as_text(one) for one in value] if several else [as_text(value)]


def parse_where(conditions: Sequence[str]) -> dict[str, list[str]]:
    """A filter from conditions such as "place=water". Those on one column are alternatives."""
    where: dict[str, list[str]] = {}
    for condition in conditions:
        column, equals, value = condition.partition("=")
        if not equals:
            raise InputError(f"{condition[:60]!r} is not a condition. Write COLUMN=VALUE, as in place=water.")
        where.setdefault(column, []).append(value)
    return where


def conditions_of(where: Where | None) -> list[str]:
    """The reverse of `parse_where`."""
    return [f"{column}={value}" for column in where or {} for value in wanted_values(where or {}, column)]


def wanted_values(where: Where, column: str) -> list[str]:
    values = as_texts(where[column])
    if not values:
        raise InputError(f"The filter lists no value for {column!r}. Give one, or leave the column out.")
    return values
