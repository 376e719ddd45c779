import random

import pytest

from embedstore.core.records import Item
from embedstore.errors import InputError, NotFoundError
from embedstore.readers import match_items, read_table
from tests.embedstore.readers.builders import write

ITEMS = ["cat/1.jpg", "dog/1.jpg", "old/dog/1.jpg", "dog/é.png", "000005", Item("17", "birds/tern.jpg")]


@pytest.fixture
def table(tmp_path):
    return lambda *lines: read_table(write(tmp_path / "rows.csv", "\n".join(lines)), header_line=1)


@pytest.mark.parametrize(
    ("cell", "identifier"),
    [
        ("dog/1.jpg", "dog/1.jpg"),
        (".\\cat\\1.jpg", "cat/1.jpg"),
        ("C:\\Users\\ann\\Cat\\1.JPG", "cat/1.jpg"),
        ("/data/old/dog/1.jpg", "old/dog/1.jpg"),
        ("/data/dog/1.jpg", "dog/1.jpg"),
        ("e\u0301.png", "dog/é.png"),
        ("cat/1", "cat/1.jpg"),
        ("JPEGImages/000005.jpg", "000005"),
        ("17", "17"),
        ("tern.jpg", "17"),
    ],
)
def test_each_way_to_name_an_item(table, cell, identifier):
    assert match_items(table("guess,image", f"a,{cell}"), ITEMS) == ("image", [identifier])


@pytest.mark.parametrize("cell", ["fox/1.jpg", "cat/1.png", "at/1.jpg", "5", ""])
def test_a_near_miss_is_unknown(table, cell):
    rows = table("id,guess", "17,a", f"{cell},b")
    with pytest.raises(NotFoundError, match=r"line 3 has .* 1 of 2 rows"):
        match_items(rows, ITEMS)
    assert match_items(rows, ITEMS, allow_unknown=True).ids == ["17", None]


def test_ambiguous_repeated_and_wholly_unknown_rows(table):
    with pytest.raises(InputError, match=r"line 2 has '1.jpg', which fits several items: 'cat/1.jpg'"):
        match_items(table("id", "1.jpg"), ITEMS)
    with pytest.raises(InputError, match="'17' twice, on lines 2 and 3"):
        match_items(table("id", "17", "tern.jpg"), ITEMS)
    with pytest.raises(NotFoundError, match=r"look like 'cat/1.jpg'"):
        match_items(table("id", "nothing"), ITEMS, allow_unknown=True)


def test_the_column_is_the_one_that_matches_and_a_conflict_is_asked_about(table):
    assert match_items(table("id,path", "0,cat/1.jpg"), ITEMS).column == "path"
    rows = table("id,path", "17,cat/1.jpg")
    with pytest.raises(InputError, match="name different items"):
        match_items(rows, ITEMS)
    assert match_items(rows, ITEMS, column="Path").ids == ["cat/1.jpg"]


def test_shuffled_rows_from_another_machine_find_their_items(table):
    ids = [f"{split}/{label}/{number}.png" for split in ("train", "test") for label in "ab" for number in range(20)]
    shuffled = random.Random(0).sample(ids, len(ids))
    assert match_items(table("file", *(f"D:/x/{name}".replace("/", "\\") for name in shuffled)), ids).ids == shuffled
