"""From a table's labels and scores to logits that decide exactly as the table does."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from embedstore.core import Item
from embedstore.errors import InputError, counted, listing, quoted
from embedstore.feedback import note, warn
from embedstore.readers import Table, match_items, naming_columns, read_table
from embedstore.spelling import option
from pcbm.core.tasks import Task
from pcbm.subjects.predictions.cells import listed_numbers, number, plain, read_columns, require_numbers
from pcbm.subjects.predictions.layout import DECISIONS, Layout, find_layout

_LEAD = 1e-3  # in logits: by how much a decision that the scores would not make goes ahead


@dataclass(frozen=True, eq=False)
class Predictions:
    task: Task
    rows: dict[str, int]  # by item id
    logits: np.ndarray  # the table's rows × the task's rows
    graded: bool  # false where the table has only labels, so that the logits are just plus and minus one
    columns: Sequence[str] = ()  # those of the table that hold its answers


def read_predictions(
    path: str | Path | Table,
    items: Sequence[Item],
    column: str | None = None,
    *,
    classes: Sequence[str] | None = None,
    positive_class: str | None = None,
) -> Predictions:
    """Read a table of predictions for these items, and say in one line how it was read.

    Args:
        path: the table, or its file.
        items: all those of the dataset.
        column: the column of predictions, where that is not clear.
        classes: the model's outputs in order, for indexes and for scores that have no names.
        positive_class: the class whose score it is, where there is one column of scores.
    """
    table = path if isinstance(path, Table) else read_table(Path(path), expect=["id", "path", *DECISIONS])
    outputs, multilabel = _outputs(classes, items)
    Task.of(outputs, multilabel=True)  # which refuses items without labels
    naming = [name for name in naming_columns(table) if name not in (column, *outputs)] or [table.columns[0]]
    layout = find_layout(
        table,
        naming,
        outputs,
        multilabel=multilabel,
        given_classes=bool(classes),
        column=column,
        positive_class=positive_class,
    )
    texts = list(dict.fromkeys(filter(None, [*naming, layout.decisions, layout.packed, *layout.ranked])))
    numbers = [*layout.scores.values(), *layout.ranked.values()]
    held, scores = read_columns(table, texts, numbers)
    matches = match_items(held, items, allow_unknown=True)
    known = [row for row, id in enumerate(matches.ids) if id is not None]
    if len(known) < len(matches.ids):
        warn(f"{table.path.name} has {counted(len(matches.ids) - len(known), 'row')} for no item of the dataset.")
        scores = scores[known]
    lines = [held.sample.lines[row] for row in known]
    cells = {name: [found[row] for row in known] for name in texts for found in [held.sample.text(name)]}
    require_numbers(table, scores, lines, numbers)

    names = list(layout.scores)
    said = {
        name: _labels(table, name, cells[name], outputs, multilabel=multilabel, indexed=bool(classes))
        for name in dict.fromkeys(filter(None, [layout.decisions, *layout.ranked]))
    }
    if layout.packed:
        names, scores = outputs, _unpacked(table, layout.packed, lines, cells[layout.packed], len(outputs))
    answered = {label for column_labels in said.values() for one in set(column_labels) for label in one}
    task = _task(layout, names, outputs, answered, multilabel)
    if layout.ranked:
        names, scores = list(task.classes), _spread(task, list(said.values()), scores)
    logits, kind = _logits(table.path.name, task, names, scores) if names else (None, "")
    reading = f"{layout.description}{kind}"
    if layout.decisions and not (layout.ranked and multilabel):
        decided = task.encode(said[layout.decisions])
        covered = len(names) in (task.rows, len(task.classes))
        logits = _deciding(task, logits, decided) if logits is not None and covered else None
        if logits is None:
            reading = (
                f"{Layout(layout.decisions).description}. It has no scores that fit them, so near misses do not show"
            )
    note(f"Read {counted(len(known), 'row')} of {table.path.name}: items from {quoted(matches.column)}, {reading}.")
    rows = {str(matches.ids[row]): position for position, row in enumerate(known)}
    used = [name for name in (*texts, *numbers) if name not in naming]
    return Predictions(task, rows, 2 * task.by_row(decided) - 1 if logits is None else logits, logits is not None, used)


def from_scores(
    name: str, ids: Sequence[str], scores: np.ndarray, classes: Sequence[str], items: Sequence[Item]
) -> Predictions:
    """Probabilities or logits, with a row for each id and a column for each class."""
    if not np.isfinite(scores).all():
        first = ids[int(np.isfinite(scores).all(axis=1).argmin())]
        raise InputError(
            f"The scores of {name} for {quoted(first)} are NaN or infinite. Give a number for every class."
        )
    outputs, multilabel = _outputs(classes, items)
    task = Task.of(sorted(outputs), multilabel)
    return Predictions(task, {id: row for row, id in enumerate(ids)}, _logits(name, task, outputs, scores)[0], True)


def _outputs(classes: Sequence[str] | None, items: Sequence[Item]) -> tuple[list[str], bool]:
    """The classes as the items' labels spell them, or else those labels. And whether an item has several."""
    distinct = {item.labels for item in items}
    labels = sorted({label for one in distinct for label in one})
    spelt = {plain(label): label for label in labels}
    outputs = [name if name in labels else spelt.get(plain(name), name) for name in classes or labels]
    return outputs, any(len(one) > 1 for one in distinct)


def _task(layout: Layout, scored: Sequence[str], outputs: Sequence[str], answered: set[str], multilabel: bool) -> Task:
    """Every class that the table can answer with. One score speaks for a class against the only other."""
    classes = {*scored, *answered, *(outputs if layout.decisions or (len(scored) == 1 and not multilabel) else ())}
    if len(classes) == 1 and not multilabel:
        classes.add(f"not {min(classes)}")
    return Task.of(sorted(classes), multilabel)


def _labels(
    table: Table, column: str, cells: list[str], classes: Sequence[str], *, multilabel: bool, indexed: bool
) -> list[tuple[str, ...]]:
    """Each cell's labels. With `indexed`, a whole number may be a position among the `classes`."""
    known, spelt = set(classes), {plain(label).rstrip("."): label for label in classes}
    parts = {
        cell: [part.strip() for part in (cell.split("|") if multilabel else [cell]) if part.strip()]
        for cell in set(cells)
    }
    words = {word for found in parts.values() for word in found}
    whole = {word: int(number(word)) for word in words if number(word).is_integer()}
    if indexed and len(whole) == len(words) and ("ind" in plain(column) or not words <= known):
        if outside := [word for word, at in whole.items() if not 0 <= at < len(classes)]:
            raise InputError(
                f"{table.path.name} predicts {listing(sorted(outside), 4)} under {quoted(column)}, but "
                f"{option('classes')} names {len(classes):,} classes. Indexes start from 0."
            )
        names = {word: classes[at] for word, at in whole.items()}
    else:
        spelt |= {word: str(at) for word, at in whole.items() if str(at) in known}  # 1.0 for 1
        names = {
            word: word if word in known else spelt.get(plain(word).rstrip("."), unicodedata.normalize("NFC", word))
            for word in words
        }
    of_cell = {cell: tuple(names[word] for word in found) for cell, found in parts.items()}
    labels = [of_cell[cell] for cell in cells]
    if not multilabel and not all(labels):
        raise InputError(f"{table.path.name} has empty cells under {quoted(column)}. Fill them in, or remove the rows.")
    strangers = set(names.values()) - known
    if strangers and (multilabel or 2 * sum(one[0] in strangers for one in labels) > len(labels)):
        indexes = f" If they are indexes, name the classes in order with {option('classes')}." if whole else ""
        raise InputError(
            f"{table.path.name} predicts {listing(sorted(strangers), 4)} under {quoted(column)}, but the dataset's "
            f"labels are {listing(classes, 4)}. Write the predictions with those names, joining several with '|'."
            + indexes
        )
    if strangers:
        warn(f"No item has the predicted labels {listing(sorted(strangers), 4)}. They count as mistakes.")
    return labels


def _unpacked(table: Table, column: str, lines: Sequence[int], cells: Sequence[str], count: int) -> np.ndarray:
    rows = list(map(listed_numbers, cells))
    for line, cell, row in zip(lines, cells, rows, strict=True):
        if len(row) != count or not np.isfinite(row).all():
            raise InputError(
                f"{table.where(line)} has {quoted(cell)} under {quoted(column)}, which is not {count:,} numbers. "
                f"Give one for each name in {option('classes')}."
            )
    return np.array(rows)


def _spread(task: Task, ranks: Sequence[Sequence[tuple[str, ...]]], scores: np.ndarray) -> np.ndarray:
    """Every class's score, from those of the top few. The others share what is left, and stay below the last."""
    if scores.min() >= 0 and scores.max() <= 1:
        rest = (1 - scores.sum(axis=1)).clip(0) / max(len(task.classes) - len(ranks), 1)
        rest = rest if len(task.classes) == 2 else np.minimum(rest, scores[:, -1] / 2)
    else:
        rest = np.minimum(scores[:, -1], 0) - 1
    spread = np.repeat(rest[:, None], len(task.classes), axis=1)
    for labels, column in zip(ranks, scores.T, strict=True):
        spread = np.where(task.encode(labels), column[:, None], spread)
    return spread


def _logits(source: str, task: Task, names: Sequence[str], scores: np.ndarray) -> tuple[np.ndarray, str]:
    one_each, least = task.kind == "multilabel" or len(names) == 1, scores.min()
    if least >= 0 and scores.max() <= 1:
        scores, kind = _log(scores) - _log(1 - scores) if one_each else _log(scores), ", as probabilities"
    elif least >= 0 and one_each:
        raise InputError(
            f"The scores of {source} go above 1 and never below 0. Give probabilities from 0 to 1, or logits."
        )
    else:
        kind = ", as logits"
    if list(names) != sorted(names):
        scores = scores[:, sorted(range(len(names)), key=names.__getitem__)]
    if task.kind == "binary":
        scores = np.diff(scores, axis=1) if len(names) == 2 else scores if names[0] == task.classes[1] else -scores
    return scores.astype(np.float32), kind


def _log(shares: np.ndarray) -> np.ndarray:
    """A zero has no logarithm, so it goes just below the smallest other value, which keeps the order."""
    if not shares.all():
        shares = np.where(shares > 0, shares, max(shares.min(initial=1e-6, where=shares > 0) / 2, 1e-323))
    return np.log(shares)


def _deciding(task: Task, logits: np.ndarray, decided: np.ndarray) -> np.ndarray | None:
    """The logits, moved so that they decide as the table says. None if that would change how they rank the items."""
    if task.kind == "multiclass":
        overruled = (task.decide(logits) != decided).any(axis=1, keepdims=True)
        return np.where(decided & overruled, logits.max(axis=1, keepdims=True) + _LEAD, logits)
    positive = task.by_row(decided) > 0
    lowest = logits.min(axis=0, initial=np.inf, where=positive)
    highest = logits.max(axis=0, initial=-np.inf, where=~positive)
    if (lowest < highest).any():
        return None
    lead = np.minimum(_LEAD, (lowest - highest) / 2)
    moved = logits - np.clip(0, highest + lead, lowest - lead)
    return np.where(positive, moved.clip(1e-9), moved.clip(None, -1e-9)).astype(np.float32)  # a cut within a tie
