import numpy as np
import pytest

from embedstore.core import BackboneSpec, ConceptBank, Space
from pcbm.training.repeats import without_repeats


def bank_of(names, vectors):
    return ConceptBank("words", names, vectors, np.zeros(len(names)), Space(BackboneSpec("hf:test/tiny"), 2), {})


@pytest.mark.parametrize(
    ("first", "second", "repeats"),
    [
        ("antlers", "branching antlers", True),
        ("humped back", "hump", True),
        ("shiny red skin", "glossy red peel", True),
        ("long feelers", "antennae", True),
        ("black fur", "brown fur", False),
        ("red", "striped", False),
        ("the", "wings", False),
    ],
)
def test_a_name_that_says_what_an_earlier_one_does_is_dropped(first, second, repeats):
    names = [first, second]
    assert without_repeats(names, bank_of(names, np.eye(2))) == (names[:1] if repeats else names)


def test_so_is_one_that_points_the_same_way():
    bank = bank_of(["ceramic", "pottery", "rim"], np.array([[2, 0], [1, 0.2], [1, 1]]))
    assert without_repeats(["pottery", "rim", "ceramic"], bank) == ["pottery", "rim"]
