"""A wrong order of class names stops the work, and no kind of weak model does."""

from contextlib import suppress

import numpy as np
import pytest

from embedstore.core import BackboneSpec, Head, Item, Space
from embedstore.core.records import unstored_embeddings
from embedstore.errors import InputError
from pcbm.subjects.class_order import check_class_order, require_right_order

NAMES = ["ant", "bee", "cat", "dog", "eel", "fox"]


def decisions(seed, accuracy, count, each=30):
    random, truth = np.random.default_rng(seed), np.arange(count * each) % count
    return truth, np.where(random.random(len(truth)) < accuracy, truth, random.integers(count, size=len(truth)))


@pytest.mark.parametrize("order", [[1, 0], [1, 2, 0], [0, 1, 2, 3, 5, 4], [5, 4, 3, 2, 1, 0]])
def test_classes_that_take_one_anothers_places_are_named(order):
    truth, decided = decisions(0, 0.8, len(order))
    first = next(row for row, output in enumerate(order) if row != output)
    with pytest.raises(InputError, match=f"'{NAMES[first]}' is called '{NAMES[order[first]]}'"):
        require_right_order(NAMES[: len(order)], truth, np.array(order)[decided])


def test_weak_constant_and_merging_models_pass():
    cases = [decisions(seed, seed % 4 / 5, 2 + seed % 5, each=3 + seed % 40) for seed in range(400)]
    truth = np.arange(600) % 3
    cases += [(truth, np.zeros_like(truth)), (truth, np.array([0, 2, 2])[truth])]
    passed = 0
    for truth, decided in cases:
        with suppress(InputError):
            require_right_order(NAMES[: truth.max() + 1], truth, decided)
            passed += 1
    assert passed == len(cases)


def test_named_outputs_are_matched_to_the_labels_before_their_order_is_judged():
    truth = np.arange(60) % 3
    items = [Item(str(at), labels=(NAMES[row].upper(),), vector=np.eye(4)[row]) for at, row in enumerate(truth)]
    data = unstored_embeddings(items, Space(BackboneSpec("vectors:test"), 4), "items")
    check_class_order(Head(np.eye(4), np.zeros(4), ("ant", "bee", "cat", "dog")), data)
    with pytest.raises(InputError, match="'bee' is called 'cat'"):
        check_class_order(Head(np.eye(4), np.zeros(4), ("ant", "cat", "bee", "dog")), data)
