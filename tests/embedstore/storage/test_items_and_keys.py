"""The quick paths over item lists and keys, against plain Python."""

import hashlib
import json
import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from embedstore.core.queries import as_texts
from embedstore.core.records import Item
from embedstore.storage.content import KeySet
from embedstore.storage.items import ItemTable, digest, to_rows
from embedstore.storage.metadata import Metadata

LABELS = {"one each": [("b",), ("a",), ("b",)], "as many in all": [(), ("a", "b"), ("a",)], "none": [(), (), ()]}


def text_of(cell):
    if isinstance(cell, bool):
        return str(cell).lower().encode()
    cell = "\x1e".join(cell) if isinstance(cell, list) else cell
    return b"\x00" if cell is None else cell if isinstance(cell, bytes) else cell.encode()


@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
@pytest.mark.parametrize("has_media", [[True] * 3, [False] * 3, [True, False, True]])
def test_the_digest_and_the_labels_do_not_depend_on_how_uniform_the_rows_are(labels, has_media):
    items = [Item(f"é{row}", "/a" if has_media[row] else None, labels[row]) for row in range(3)]
    rows = to_rows(items, ["0" * 32] * 3, has_media, [["table/key"]] * 3)
    lines = [b"\x1f".join([*map(text_of, row.values()), b"\x1d"]) for row in rows.to_pylist()]
    assert digest(rows) == digest(pa.concat_tables([rows[:1], rows[1:]]))
    assert digest(rows) == hashlib.sha256(b"".join(lines)).hexdigest()[:32]
    assert ItemTable(rows).labels() == labels


@pytest.mark.parametrize("odd", [[], ["0" * 31 + "2", "0" * 31 + "1"], ["damaged"]])
def test_keys_are_found_whether_they_came_as_a_list_or_from_a_table(odd):
    keys, held = [*odd, *(hashlib.md5(bytes([number])).hexdigest() for number in range(100))], KeySet()
    held.add(pa.array(["skipped", *keys[:50]])[1:])
    held.add(keys[50:60])
    assert held.holds(keys).tolist() == held.holds(pa.array(keys)).tolist() == [row < 60 for row in range(len(keys))]


@pytest.mark.parametrize("added", [range(-700, 0), range(4000, 4700), [-1, 3, 5, 1201, 9999], range(1, 1400, 2)])
def test_added_rows_land_in_order(added):
    def rows(numbers):
        items = [Item(f"{number + 1000:05}", labels=(str(number % 7),)) for number in numbers]
        return to_rows(items, [item.id * 4 for item in items], [False] * len(items), [[]] * len(items))

    before = ItemTable(rows(range(0, 2000, 2)))
    assert len(before.label_counts) == 7
    grown, whole = before.with_added(rows(added)), ItemTable(rows(sorted([*range(0, 2000, 2), *added])))
    assert grown.rows.equals(whole.rows) and grown.labels() == whole.labels()


@pytest.mark.parametrize("seed", range(5))
def test_metadata_columns_agree_with_their_rows(seed, monkeypatch):
    monkeypatch.setattr("embedstore.storage.metadata.PARSED_ROWS", 7)
    generator, choices = random.Random(seed), [None, 1, 1.0, True, "1", "None", 0.25, "a", ["a", 1, "a"], [], {"b": 2}]
    rows = [{name: generator.choice(choices) for name in "xyz" if generator.random() < 0.6} for _ in range(40)]
    rows += [{"late": "a", "never": None}, {}]
    metadata = Metadata(pa.chunked_array([[json.dumps(row) if row else None for row in rows]], pa.large_string()))
    assert metadata.names == list(dict.fromkeys(name for row in rows for name in row))
    for name in metadata.names:
        values = [row.get(name) for row in rows]
        texts = [set() if value is None else set(as_texts(value)) for value in values]
        assert repr(metadata.values(name, np.arange(len(rows)))) == repr(values)
        assert metadata.counts(name, 100) == Counter(text for some in texts for text in some)
        for text in set().union(*texts):
            assert metadata.mask(name, [text]).tolist() == [text in some for some in texts]
