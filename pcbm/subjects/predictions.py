"""A table of any system's outputs: an id or path, then a predicted label or a score for each class."""

import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from embedstore.core import Item
from embedstore.errors import InputError, counted, listing, quoted
from embedstore.feedback import note, warn
from embedstore.readers import Table, match_items, read_table
from embedstore.spelling import option
from pcbm.core.tasks import Task

_LABEL_COLUMNS = ("prediction", "predictions", "predicted", "predicted label", "predicted class", "pred", "y pred")
_SCORE_PREFIXES = ("", "p ", "prob ", "proba ", "probability ", "score ", "logit ")
_LEAST = 1e-7  # a probability of zero has no logit


@dataclass(frozen=True, eq=False)
class Predictions:
    task: Task
    rows: dict[str, int]  # by item id
    logits: np.ndarray  # the table's rows × the task's rows
    graded: bool  # false where the table has only labels, so that the logits are just plus and minus one


def read_predictions(path: str | Path, items: Sequence[Item], column: str | None = None) -> Predictions:
    """Read a table of predictions for these items. `column` names the one of predicted labels."""
    table = read_table(Path(path), expect=["id", "path", *_LABEL_COLUMNS])
    matches, task = match_items(table, items, allow_unknown=True), Task.from_labels(item.labels for item in items)
    known = [(row, id) for row, id in zip(table, matches.ids, strict=True) if id is not None]
    if len(known) < len(matches.ids):
        warn(f"{table.path.name} has {counted(len(matches.ids) - len(known), 'row')} for no item of the dataset.")
    rows = {id: position for position, (_, id) in enumerate(known)}
    scored = {label: _score_column(table, label, matches.column) for label in task.classes}
    given = [name for name in scored.values() if name]
    if column is None and (len(given) == len(scored) or (given and task.kind == "binary")):
        if len(set(given)) < len(given):
            alike = [label for label, name in scored.items() if name and given.count(name) > 1]
            raise InputError(
                f"{table.path.name} does not show which scores are for {listing(alike)}. Head each column with exactly "
                "its class's name."
            )
        scores = [[_number(table, row.line, name, row.cells[name]) for name in given] for row, _ in known]
        return Predictions(task, rows, _logits(task, np.array(scores), list(scored.values())), graded=True)
    column = table.require(column) if column else _label_column(table, matches.column, scored)
    return _from_labels(table, task, rows, [row.cells[column] for row, _ in known], column)


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _score_column(table: Table, label: str, naming: str) -> str | None:
    """A column that spells the label exactly goes first, since "p_1" and "p_-1" differ only in punctuation."""
    names = [*(prefix + label for prefix in _SCORE_PREFIXES), f"{label} probability", f"{label} score"]
    exact = [spelt for name in names for spelt in (name, name.replace(" ", "_")) if spelt in table.columns]
    found = table.find(*exact, *names)
    return None if found == naming else found


def _label_column(table: Table, naming: str, scored: dict[str, str | None]) -> str:
    others = [name for name in table.columns if name != naming]
    found = table.find(*_LABEL_COLUMNS)
    if found or (len(others) == 1 and not any(scored.values())):
        return found or others[0]
    missing = listing([label for label, name in scored.items() if name is None], 4)
    raise InputError(
        f"{table.path.name} has no column of scores for {missing}, and none that is clearly of predicted labels. Name "
        f"each column of scores after its class, or choose among {listing(others)} with {option('prediction_column')}."
    )


def _number(table: Table, line: int, column: str, cell: str) -> float:
    with suppress(ValueError):
        number = float(_plain(cell).replace("−", "-").replace(",", "."))  # a score has no thousands, only decimals
        if np.isfinite(number):
            return number
    raise InputError(
        f"{table.path.name}, {table.unit} {line}: the score under {quoted(column)} is {quoted(cell)}. "
        "Give a number for every class, or remove the row."
    )


def _logits(task: Task, scores: np.ndarray, columns: Sequence[str | None]) -> np.ndarray:
    one_each = task.kind == "multilabel" or scores.shape[1] == 1
    if scores.min() >= 0 and scores.max() <= 1:
        scores = np.log(scores.clip(_LEAST)) - (np.log((1 - scores).clip(_LEAST)) if one_each else 0)
    elif scores.min() >= 0 and one_each:
        raise InputError("The scores go above 1 and never below 0. Give probabilities from 0 to 1, or logits.")
    else:
        note("Some scores lie outside 0 to 1, so they are read as logits.")
    if task.kind != "binary":
        return scores.astype(np.float32)
    lead = np.diff(scores, axis=1) if scores.shape[1] == 2 else scores if columns[1] else -scores
    return lead.astype(np.float32)


def _from_labels(table: Table, task: Task, rows: dict[str, int], cells: list[str], column: str) -> Predictions:
    spelt = {_plain(label): label for label in task.classes}
    parts = [cell.split("|") if task.kind == "multilabel" else [cell] for cell in cells]
    names = [[unicodedata.normalize("NFC", part.strip()) for part in row if part.strip()] for row in parts]
    labels = [tuple(name if name in task.classes else spelt.get(_plain(name), name) for name in row) for row in names]
    if task.kind != "multilabel" and not all(labels):
        raise InputError(f"{table.path.name} has empty cells under {quoted(column)}. Fill them in, or remove the rows.")
    strangers = sorted({name for row in labels for name in row} - set(task.classes))
    if strangers and (task.kind == "multilabel" or 2 * sum(row[0] in strangers for row in labels) > len(labels)):
        raise InputError(
            f"{table.path.name} predicts {listing(strangers, 4)} under {quoted(column)}, but the dataset's labels are "
            f"{listing(task.classes, 4)}. Write the predictions with those names, joining several with '|'."
        )
    if strangers:
        warn(f"No item has the predicted labels {listing(strangers, 4)}. They count as mistakes.")
        task = Task.of([*task.classes, *strangers])
    return Predictions(task, rows, 2 * task.by_row(task.encode(labels)) - 1, graded=False)
