"""Who has which attribute: from a user's table or from the items' own metadata, as pools for CAVs."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from embedstore.concepts.cav.pools import Pool, mask
from embedstore.concepts.words import name_key
from embedstore.core.records import Embeddings, Item
from embedstore.errors import InputError, counted, listing
from embedstore.feedback import note, warn
from embedstore.spelling import option

__all__ = ["Marks", "by_majority", "koh_minimum", "metadata_pools", "table_pools"]

# For each class or item, whether it has each attribute; None is unknown. So is what is not mentioned, unless the
# attribute is never marked absent: a table that lists only what is present means that the rest is absent.
Marks = Mapping[str, Mapping[str, bool | None]]


def table_pools(data: Embeddings, marks: Marks) -> dict[str, Pool]:
    """A pool for each attribute. The table's keys are classes or item ids, whichever the dataset knows."""
    attributes = list(dict.fromkeys(attribute for row in marks.values() for attribute in row))
    rows = _rows_of(data, list(marks))
    if not rows and _rows_of(data, attributes):  # written the other way round: each attribute, then who has it
        marks = {key: {name: row[key] for name, row in marks.items() if key in row} for key in attributes}
        return table_pools(data, marks)
    if not rows:
        raise InputError(
            f"The table has rows for {listing(marks, 3)}, which are neither classes ({listing(data.classes, 3)}) nor "
            f"ids ({listing(data.ids, 2)}) of {data.dataset!r}. Put one of those in its first column."
        )
    if unknown := [key for key in marks if key not in rows]:
        warn(f"The dataset {data.dataset!r} has nothing called {listing(unknown, 5)}. Those rows were ignored.")
    if missed := len(data) - len({row for found in rows.values() for row in found}):
        note(f"The table says nothing of {counted(missed)}, which no side of a CAV then takes.")
    pools = {}
    for attribute in attributes:
        unmarked = None if any(row.get(attribute) is False for row in marks.values()) else False
        states = {key: marks[key].get(attribute, unmarked) for key in rows}
        present, absent, unsure = (
            mask(len(data), [row for key in rows if states[key] is state for row in rows[key]])
            for state in (True, False, None)
        )
        pools[attribute] = Pool(present, absent & ~present & ~unsure)  # an item may have several labels
    return pools


def _rows_of(data: Embeddings, keys: Sequence[str]) -> dict[str, list[int]]:
    """The rows that each key names, as a class or else as an id."""
    by_label = defaultdict(list)
    for row, labels in enumerate(data.labels):
        for label in labels:
            by_label[label].append(row)
    by_id = {id: [row] for row, id in enumerate(data.ids.tolist())}
    as_ids = {key: by_id[key] for key in keys if key in by_id}
    if len(as_ids) > len(by_label):
        return as_ids
    loosely = {name_key(label): rows for label, rows in by_label.items()}
    as_labels = {key: rows for key in keys if (rows := by_label.get(key) or loosely.get(name_key(key)))}
    return max(as_labels, as_ids, key=len)


def metadata_pools(data: Embeddings, items: Sequence[Item]) -> dict[str, Pool]:
    """From each item's "attributes" and "absent". An item without "absent" lacks all that it does not list."""
    metadata = {item.id: item.metadata for item in items}
    present: dict[str, list[int]] = defaultdict(list)
    absent: dict[str, list[int]] = defaultdict(list)
    complete = []
    for row, id in enumerate(data.ids.tolist()):
        facts = metadata.get(id, {})
        for key, rows in (("attributes", present), ("absent", absent)):
            for attribute in _names(facts.get(key)):
                rows[attribute].append(row)
        if "attributes" in facts and "absent" not in facts:
            complete.append(row)
    if not present:
        raise InputError(
            f"The items of {data.dataset!r} carry no attributes. Give {option('table', flag='--attributes')}."
        )
    masks = {attribute: mask(len(data), present[attribute]) for attribute in sorted(present)}
    return {name: Pool(has, mask(len(data), complete + absent[name]) & ~has) for name, has in masks.items()}


def _names(value: object) -> list[str]:
    """A manifest's column holds text joined by "|"; readers give lists."""
    parts = value if isinstance(value, list | tuple) else str(value or "").split("|")
    return [name for part in parts if (name := str(part).strip())]


def koh_minimum(classes: int) -> int:
    """Koh et al. ask for 10 of CUB's 200 classes. An attribute of a single class would only be its label."""
    return max(2, round(classes * 10 / 200))


def by_majority(data: Embeddings, pools: Mapping[str, Pool], min_classes: int) -> dict[str, Pool]:
    """Give each class what most of its items have, and keep what enough classes have and enough lack."""
    if data.multilabel or not data.classes:
        raise InputError(f"A vote by class needs exactly one label for each item. Leave out {option('min_classes')}.")
    members = np.array([data.has_label(label) for label in data.classes])
    voted = {}
    for attribute, pool in pools.items():
        lead = members[:, pool.positive].sum(axis=1) - members[:, pool.negative].sum(axis=1)
        if min((lead > 0).sum(), (lead < 0).sum()) >= min_classes:
            voted[attribute] = Pool(members[lead > 0].any(axis=0), members[lead < 0].any(axis=0))
    rule = f"holds by majority in {min_classes} or more classes, and fails in as many"
    if not voted:
        raise InputError(f"No attribute {rule}. Lower {option('min_classes')}.")
    note(f"Kept {len(voted)} of {len(pools)} attributes: each {rule}.")
    return voted
