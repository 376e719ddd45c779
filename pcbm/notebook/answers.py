"""Predictions in memory, matched to the items by name where they have one, and otherwise by position."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from embedstore.errors import InputError, listing
from embedstore.readers import Table, as_numpy, columns_in, is_frame, naming_columns, split_named, table_of
from pcbm.notebook.held import Held
from pcbm.subjects.predictions import Predictions, from_scores, read_predictions

Columns = dict[str, list[Any]]


def is_answers(value: Any) -> bool:
    if isinstance(value, Mapping):
        return bool(value) and all(split_named(str(split)) and is_answers(one) for split, one in value.items())
    return is_frame(value) or isinstance(value, list) or (hasattr(value, "shape") and not callable(value))


def answers_of(name: str, given: Any, held: Held, options: Mapping[str, Any], *, fed: bool = False) -> Predictions:
    """`fed` says that there is one answer for each of the held items, in their order."""
    if isinstance(given, Table):
        return _read(given, held, options)
    parts = (
        {split_named(str(split)): one for split, one in given.items()} if isinstance(given, Mapping) else {None: given}
    )
    if all(map(is_frame, parts.values())):
        return _read(
            table_of(_joined([_named(name, one, held, split) for split, one in parts.items()]), name), held, options
        )
    arrays = {split: _array(name, one) for split, one in parts.items()}
    if len({array.shape[1:] for array in arrays.values()}) > 1:
        raise InputError(f"The splits of {name} have different columns. Give them all in one form.")
    ids = (
        [item.id for item in held.items]
        if fed
        else [id for split, one in arrays.items() for id in _ids(held, split, len(one))]
    )
    values = np.concatenate(list(arrays.values()))[[id is not None for id in ids]]
    return _of_array(name, [id for id in ids if id is not None], values, held, options)


def _of_array(name: str, ids: list[str], values: np.ndarray, held: Held, options: Mapping[str, Any]) -> Predictions:
    values = values[:, 0] if values.shape[1:] == (1,) else values
    if values.ndim == 2:
        classes = held.outputs(values.shape[1]) or held.labels
        if len(classes) != values.shape[1]:
            raise InputError(
                f"{name} gives {values.shape[1]:,} scores for each item, but the classes are {listing(classes)}. "
                "Name every output, in order, with `classes`."
            )
        return from_scores(name, ids, values.astype(float), classes, held.items)
    if values.dtype.kind == "f" and (values % 1).any():  # the score of the second of two classes
        classes = held.outputs(2) or held.labels
        positive = options.get("positive_class") or (classes[1] if len(classes) == 2 and held.outputs(2) else None)
        return _read(table_of({"id": ids, "score": values.tolist()}, name), held, {"positive_class": positive})
    values = values.astype(int) if values.dtype.kind in "bf" else values
    return _read(table_of({"id": ids, "prediction": values.tolist()}, name), held, {})


def _read(table: Table, held: Held, options: Mapping[str, Any]) -> Predictions:
    column, positive = options.get("prediction_column"), options.get("positive_class")
    return read_predictions(
        table, held.items, column, classes=held.classes or held.outputs(None), positive_class=positive
    )


def _array(name: str, values: Any) -> np.ndarray:
    try:
        array = as_numpy([as_numpy(row) for row in values] if isinstance(values, list) else values)
    except ValueError as error:
        raise InputError(f"The rows of {name} differ in length. Join its batches into one array.") from error
    if array.ndim not in (1, 2):
        raise InputError(f"{name} has the shape {array.shape}. Give a row of scores, or a label, for each item.")
    return array


def _named(name: str, frame: Any, held: Held, split: str | None) -> Columns:
    """With each row's item, where the frame names none."""
    columns = columns_in(frame)
    if naming_columns(table := table_of(columns, name)):
        return columns
    ids = _ids(held, split, len(table.sample.lines))
    return {
        key: [cell for cell, id in zip(cells, ids, strict=True) if id] for key, cells in {"id": ids, **columns}.items()
    }


def _joined(parts: Sequence[Columns]) -> Columns:
    if len({frozenset(one) for one in parts}) > 1:
        raise InputError("The tables of predictions have different columns. Give every split the same ones.")
    return {name: [cell for one in parts for cell in one[name]] for name in parts[0]}


def _ids(held: Held, split: str | None, count: int) -> list[str | None]:
    """The item of each row, or None where that was left out."""
    parts = held.objects.parts
    if split is not None and split not in parts:
        raise InputError(f"There are predictions for {split!r}, but the data is no dict with that split.")
    chosen = list(parts) if split is None else [split]
    if any(parts[one].shuffled for one in chosen):
        raise InputError(
            "The DataLoader shuffles, so nothing says which prediction is whose. Make the predictions with "
            "shuffle=False, and give that loader."
        )
    if count != (size := sum(parts[one].size for one in chosen)):
        raise InputError(
            f"There are {count:,} predictions for {size:,} items. Give one for each item in order, a dict of them by "
            "split, or a DataFrame with a column of ids or paths."
        )
    ids = {place: id for id, place in held.places.items()}
    return [ids.get((one, row)) for one in chosen for row in parts[one].rows]
