"""The slices that scores are broken down by: those asked for, every metadata column, and those that were repaired."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

from embedstore.core import Embeddings, Item
from embedstore.errors import InputError, NotFoundError
from embedstore.feedback import warn
from pcbm.core.tasks import Task
from pcbm.stats.slices import Slices
from pcbm.subjects.columns import FEW_ITEMS, FEW_VALUES, column_values, group_column, slices_by
from pcbm.subjects.subject import Subject

if TYPE_CHECKING:
    from embedstore import StoreLike


class Slicer:
    """Cuts the same items in several ways. Each way gives one `Slices`, whose members are tested together."""

    def __init__(self, store: "StoreLike", data: Embeddings, task: Task) -> None:
        self._store, self._data, self._task, self._truth = store, data, task, task.encode(data.labels)

    def whole(self) -> Slices:
        return Slices.totals(self._task, self._truth, ["all"] * len(self._truth))

    def classes(self) -> Slices:
        return Slices.by_value(self._task, self._truth, ["all"] * len(self._truth), absent=True)

    def asked(self, columns: Sequence[str], audit: str | None) -> Slices:
        """Each label × value of these columns, and the slices of an audit."""
        data = self._data
        slices = slices_by(self._store, data.dataset, data.ids, self._task, self._truth, columns)
        return slices if audit is None else slices + self._of_audit(audit)

    def totals(self, columns: Sequence[str]) -> Slices:
        """Each value's items of all classes."""
        parts = (self._totals(column, column_values(self._items, column)) for column in columns)
        return sum(parts, Slices(self._task, []))

    def unasked(self, asked: Sequence[str]) -> Iterator[Slices]:
        """For each other metadata column, its values by class and in total. Many numbers are also cut into quarters."""
        group = group_column(self._store, self._data.dataset)
        names = [
            *dict.fromkeys(chain.from_iterable(item.metadata for item in self._items)),
            *([group] if group else []),
        ]
        for column in dict.fromkeys(name for name in names if name not in asked):
            with suppress(NotFoundError):  # none of these items has a group
                values = column_values(self._items, column)
                yield self._common(column, values)
                if len(set(values)) > FEW_VALUES and column != group:
                    with suppress(InputError):  # they are not numbers
                        yield self._common(column, column_values(self._items, f"{column}:4"))

    def repaired(self, subjects: Sequence[Subject], columns: Sequence[str], audit: str | None) -> Slices:
        """The slices that these subjects were repaired for, besides those of the given columns and audit."""
        origins = [origin for subject in subjects for origin in _repairs(self._store, subject)]
        audits = [origin["audit"] for origin in origins if origin.get("audit") and origin.get("findings", True)]
        more = [column for origin in origins for column in origin.get("by") or ()]
        slices, several = Slices(self._task, []), len({*audits, audit} - {None}) > 1
        for kind, names, given in (("audit", audits, [audit]), ("column", more, columns)):
            for name in dict.fromkeys(name for name in names if name not in given):
                try:
                    if kind == "column":
                        slices += self._by_class(name, column_values(self._items, name))
                        continue
                    numbers = [at for one in origins if one.get("audit") == name for at in one.get("findings", ())]
                    found = self._of_audit(name, numbers)
                    slices += found.noting(name) if several else found  # two audits may word their slices alike
                except (InputError, NotFoundError) as error:
                    warn(f"The slices that were repaired by the {kind} {name!r} cannot be checked here. {error}")
        return slices

    @cached_property
    def _items(self) -> list[Item]:
        return self._store.items(self._data.dataset, ids=self._data.ids.tolist())

    def _of_audit(self, name: str, also: Sequence[int] = ()) -> Slices:
        from pcbm.audit.saved import audit_slices  # slow to import

        return audit_slices(self._store, name, self._data, self._task, self._truth, also)

    def _by_class(self, column: str, values: Sequence[str]) -> Slices:
        return Slices.by_value(self._task, self._truth, [f"{column}={one}" for one in values], absent=True)

    def _common(self, column: str, values: Sequence[str]) -> Slices:
        """Rare values are pooled, so that a column of names or notes makes no slices."""
        counts = Counter(values)
        values = [one if counts[one] >= FEW_ITEMS else "(others)" for one in values]
        if len(set(values)) < 2:
            return Slices(self._task, [])
        return (self._totals(column, values) + self._by_class(column, values)).of_at_least(FEW_ITEMS)

    def _totals(self, column: str, values: Sequence[str]) -> Slices:
        return Slices.totals(self._task, self._truth, [f"{column}={one}" for one in values])


def _repairs(store: "StoreLike", subject: Subject) -> list[Mapping[str, Any]]:
    """A checkpoint or a table has no history, and may be any repair's export or successor, so all of those count."""
    history = list(subject.history)
    if not history and subject.model is None:
        models = store.artifacts.describe("model")
        history = [
            entry for saved in models if saved.meta["dataset"] == subject.dataset for entry in saved.meta["history"]
        ]
    return [entry.get("options", entry) for entry in history]
