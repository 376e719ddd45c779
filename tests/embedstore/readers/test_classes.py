"""Every usual way to save class names gives the same order."""

import pytest

from embedstore.errors import InputError
from embedstore.readers import read_classes


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("c.txt", "ship\nsea lion\nno\n"),
        ("c.txt", "0 ship\n1 sea lion\n2 no\n"),
        ("c.txt", "3. no\n1. ship\n2. sea lion\n"),
        ("c.txt", "0: ship\n1: sea lion\n2: no\n"),
        ("c.json", '["ship", "sea lion", "no"]'),
        ("c.json", '{"no": 2, "sea lion": 1, "ship": 0}'),
        ("c.json", '{"2": "no", "0": "ship", "1": "sea lion"}'),
        ("c.json", '{"0": ["n01", "ship"], "1": ["n02", "sea lion"], "2": ["n03", "no"]}'),
        ("config.json", '{"model_type": "vit", "id2label": {"0": "ship", "1": "sea lion", "2": "no"}}'),
        ("c.yaml", "nc: 3\nnames:\n  0: ship\n  1: sea lion\n  2: no\n"),
        ("c.yaml", "names: [ship, sea lion, no]\n"),
        ("c.yml", "no: 2\nship: 0\nsea lion: 1\n"),
    ],
)
def test_names_come_in_the_order_of_their_numbers(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert read_classes(tmp_path / name) == ["ship", "sea lion", "no"]


@pytest.mark.parametrize("names", [["001.Albatross", "002.Auklet"], ["5 euro", "10 euro"], ["1", "0"]])
def test_numbers_that_belong_to_the_names_stay(tmp_path, names):
    (tmp_path / "c.txt").write_text("\n".join(names))
    assert read_classes(tmp_path / "c.txt") == names


@pytest.mark.parametrize("text", ['{"cat": 0, "dog": 2}', '{"cat": 0, "dog": 0}', "[]", "3"])
def test_a_gap_or_a_repeat_is_refused(tmp_path, text):
    (tmp_path / "c.json").write_text(text)
    with pytest.raises(InputError, match="does not name each output once"):
        read_classes(tmp_path / "c.json")
