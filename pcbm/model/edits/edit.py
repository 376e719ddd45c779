"""What an edit asks for: the entry of a model's history."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from embedstore.errors import InputError, not_found
from embedstore.spelling import option
from pcbm.core.lineage import HistoryEntry, TuningTarget
from pcbm.model.edits.method import Method, Scope, Step
from pcbm.model.edits.methods import DEFAULT_METHOD, RECORDS
from pcbm.model.fitted import FittedModel


@dataclass(frozen=True)
class Edit(Scope):
    """Concepts to remove from one class or all, and how.

    Args:
        concepts: their names.
        label: the class, or None for every class.
        method: a key of `METHODS`.
        target: the stored items that the edit trained on, if any.
        options: the method's own settings, as JSON values. The history keeps them.

    Raises:
        NotFoundError: there is no such method.
        InputError: the method needs a concept, and none is named.
    """

    method: str = DEFAULT_METHOD
    target: TuningTarget | None = None
    options: dict[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        if self.record.needs_concepts and not self.concepts:
            raise InputError(f"An edit needs a concept. Name one with {option('concepts', flag='--concept')}.")

    @classmethod
    def of(cls, concepts: str | Sequence[str], label: Any = None, method: str | None = None) -> "Edit":
        """From one name or several, and a label of any type."""
        names = [concepts] if isinstance(concepts, str) else map(str, concepts)
        return cls(tuple(dict.fromkeys(names)), None if label is None else str(label), method or DEFAULT_METHOD)

    @classmethod
    def from_entry(cls, entry: Mapping[str, Any]) -> "Edit":
        """The edit that an entry of `PCBM.history_` describes."""
        options = entry.get("options", {})
        return cls(tuple(entry["concepts"]), entry["label"], entry["method"], entry.get("target"), options)

    def entry(self) -> HistoryEntry:
        """The edit as `PCBM.history_` keeps it."""
        entry = HistoryEntry(method=self.method, concepts=list(self.concepts), label=self.label)
        if self.target is not None:
            entry["target"] = self.target
        if self.options:
            entry["options"] = self.options
        return entry

    @property
    def record(self) -> Method:
        """What the edit's method needs, does and warns of."""
        return method_named(self.method)

    @property
    def step(self) -> Step:
        """The edit in the form that its method takes."""
        return Step(self.concepts, self.label, method=self.record, options=self.options)


def method_named(name: str) -> Method:
    if name not in RECORDS:
        raise not_found("method", name, RECORDS)
    return RECORDS[name]


def edits_of(model: FittedModel) -> list[Edit]:
    """The edits that a model has had, oldest first."""
    return [Edit.from_entry(entry) for entry in model.history_]
