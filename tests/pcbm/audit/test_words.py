"""Which words a slice is given, in a space where each word is an axis of its own."""

import numpy as np
import pytest

from embedstore import Space
from embedstore.concepts import label_words, vocabulary
from embedstore.core import BackboneSpec, ConceptBank
from pcbm.audit.cases import cases_of
from pcbm.audit.descriptions import Descriptions
from pcbm.audit.lexicon import Lexicon
from pcbm.audit.search import word_candidates
from pcbm.audit.selection import Outputs, select
from pcbm.core.tasks import Task

DIM, ITEMS = 256, 400
TASK = Task("binary", ("bus", "horse"))
HORSE, TRAINED = np.arange(ITEMS) % 2 == 1, np.arange(ITEMS) < ITEMS // 2
SEA = ("sea", "coast", "beach", "shore")


@pytest.fixture(scope="module")
def lexicon():
    """The first axis is faintly in every word for a person, the second in those for the sea, and the third in many."""
    names = vocabulary()
    vectors = np.random.default_rng(0).normal(size=(len(names), DIM))
    vectors[:, 0], vectors[:, 1] = 3 * np.isin(names, label_words("person")), 30 * np.isin(names, SEA)
    vectors[:, 2] = 30 * np.isin(names, label_words("vehicle"))
    space = Space(BackboneSpec("open_clip:ViT-B-32-quickgelu/planted"), DIM, "image", "planted", "none")
    bank = ConceptBank("words", tuple(names), vectors, np.zeros(len(names)), space)
    return Lexicon.of(bank, [], TASK.classes, vectors[[names.index(label) for label in TASK.classes]])


def pictures():
    vectors = np.random.default_rng(1).normal(size=(ITEMS, DIM))
    vectors[:, 2] += 15  # these words crowd out all others
    return vectors


def findings(lexicon, vectors, logits, trained=TRAINED):
    outputs = Outputs(TASK, np.arange(ITEMS).astype(str), np.column_stack([~HORSE, HORSE]), logits[:, None], trained)
    descriptions = Descriptions.of(lexicon, np.ones(ITEMS, bool), vectors.astype(np.float32))
    cases = cases_of(TASK, outputs.truth, outputs.logits, trained)
    found = select(*word_candidates(cases, descriptions, np.arange(ITEMS), 0), outputs, descriptions)
    return [finding for finding, _ in found]


def with_people():
    """Every training horse has a rider, and no other horse. Half of the unseen buses have people too."""
    vectors = pictures()
    vectors[:, 0] += 4 * np.where(HORSE, TRAINED, ~TRAINED & (np.arange(ITEMS) % 4 == 0))
    return vectors


def test_what_only_the_training_items_show_is_named_by_its_broad_word(lexicon):
    vectors = with_people()
    first = next(one for one in findings(lexicon, vectors, 2 * HORSE + vectors[:, 0] - 2.5) if one.label == "horse")
    assert (first.where, first.kind, first.confirmed) == ("without person", "relies", True)
    assert first.shift[0] < 0.2 < 0.6 < first.shift[1]


def test_a_reliance_that_has_cost_no_mistake_is_only_a_lead(lexicon):
    vectors = with_people()
    first = next(one for one in findings(lexicon, vectors, 40 * HORSE + vectors[:, 0] - 20) if one.label == "horse")
    assert first.sentence == "horse: relies on person, but is not yet clearly worse without person"
    assert not first.confirmed


def test_a_shift_is_not_blamed_for_the_mistakes_of_overfitting(lexicon):
    wrong = ~TRAINED & (np.random.default_rng(2).random(ITEMS) < 0.4)
    assert not any(one.confirmed for one in findings(lexicon, with_people(), np.where(wrong != HORSE, 1.0, -1.0)))


@pytest.mark.parametrize(("depth", "words"), [(5, SEA), (0, ())])
def test_words_that_vary_no_more_than_any_other_are_withheld(lexicon, depth, words):
    vectors = pictures()
    wrong = HORSE & (vectors[:, 1] > 0.5)
    vectors[:, 1] += 2 + depth * wrong
    logits = np.where(wrong != HORSE, 1.0, -1.0)
    first = findings(lexicon, vectors, logits, np.zeros(ITEMS, bool))[0]
    assert first.confirmed and set(first.fails_with) == set(words)
    assert ("no word describes" in first.sentence) == (not words)
    assert wrong[list(map(int, first.examples))].all()
