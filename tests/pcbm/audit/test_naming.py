"""Which words a slice is given, in a space where a few words have an axis of their own."""

import zlib

import numpy as np
import pytest

from embedstore import Space
from embedstore.concepts import vocabulary
from embedstore.core import BackboneSpec, ConceptBank, unit
from pcbm.audit import naming
from pcbm.audit.attributes import Attribute
from pcbm.audit.cases import cases_of
from pcbm.audit.coverage import SURROUNDINGS, find_gaps
from pcbm.audit.evidence import Evidence
from pcbm.audit.finder import Items, find
from pcbm.audit.lexicon import Descriptions, Lexicon
from pcbm.audit.search import Cause
from pcbm.audit.sources.contrasts import contrast_attributes, natural_cut, shifts
from pcbm.audit.wording import Wording
from pcbm.core.tasks import Task

DIM, ITEMS = 256, 400
SPACE = Space(BackboneSpec("open_clip:ViT-B-32-quickgelu/planted"), DIM, "image", "planted", "none")
AXES = [
    ("sea", "lake", "the sea", "a lake", "a beach", "a harbour"),
    ("man", "woman", "a man", "a woman"),
    ("falafel", "chinese characters", "waiter"),
    ("a baby", "a child", "a toddler"),
    ("wolf",),
    ("bodywork",),
    ("line art",),
]
SEA, PERSON, GUESS, CHILD, WOLF, BODYWORK, LINE_ART = range(len(AXES))
CLASSES, HALF = np.arange(ITEMS) % 2, np.arange(ITEMS) % 4 < 2
INSIDE = np.arange(ITEMS) < 60


def embed(texts):
    vectors = np.array([np.random.default_rng(zlib.crc32(text.encode())).normal(size=DIM) for text in texts])
    vectors[:, : len(AXES)] = [[20 * (text in words) for words in AXES] for text in texts]
    return ConceptBank("words", tuple(texts), unit(vectors), np.zeros(len(texts)), SPACE)


@pytest.fixture(scope="module")
def lexicon():
    return Lexicon.of(embed(vocabulary()), embed, [], ["dog", "horse"])


def described(lexicon, *planted):
    vectors = np.random.default_rng(1).normal(size=(ITEMS, DIM)).astype(np.float32)
    for axis, rows, depth in planted:
        vectors[rows, axis] += depth
    return Descriptions(lexicon, np.ones(ITEMS, bool), vectors)


def name(descriptions):
    return naming.name(descriptions, CLASSES, np.where(INSIDE, 1, -1), np.ones(ITEMS, bool), HALF)


def test_a_word_that_the_slice_shows_and_the_rest_do_not_names_it(lexicon):
    assert set(name(described(lexicon, (SEA, INSIDE, 5)))) in ({"sea", "lake"}, {"water"})


@pytest.mark.parametrize(
    "planted",
    [
        [],
        [(SEA, INSIDE, 1)],  # too faint
        [(SEA, ..., 5)],  # the others show it too
        [(SEA, ~INSIDE, -5)],  # it fits the slice better, but not well
        [(SEA, INSIDE & HALF, 5)],  # true only of the items that chose it
        [(WOLF, INSIDE, 5)],  # another animal is only a look-alike
    ],
)
def test_no_name_is_better_than_a_wrong_one(lexicon, planted):
    assert name(described(lexicon, *planted)) == []


def test_people_are_described_only_by_what_is_visible(lexicon):
    assert name(described(lexicon, (GUESS, INSIDE, 6))) != []
    assert name(described(lexicon, (PERSON, ..., 5), (GUESS, INSIDE, 6))) == []
    assert name(described(lexicon, (PERSON, ..., 5), (GUESS, INSIDE, 6), (CHILD, INSIDE, 4))) == ["a child"]


def test_a_contrast_is_an_attribute_only_where_the_items_show_it(lexicon):
    def children(*planted):
        return [one for one in contrast_attributes(described(lexicon, *planted)) if one.words[0] == "a child"]

    (attribute,) = children((PERSON, ..., 5), (CHILD, INSIDE, 8))
    assert np.mean((attribute.depths >= 0) == INSIDE) > 0.98
    assert not children((CHILD, INSIDE, 8))  # these are not pictures of people


def test_the_natural_cut_leaves_the_least_variance():
    scores = np.sort(np.random.default_rng(0).gamma(2, size=200))
    left = [scores[:at].var() * at + scores[at:].var() * (200 - at) for at in range(1, 200)]
    assert np.sum(scores < natural_cut(scores)) == 1 + np.argmin(left)


@pytest.mark.parametrize(("counterexamples", "gaps"), [(0, ["horse"]), (10, [])])
def test_a_class_that_always_has_a_setting_is_a_gap(lexicon, counterexamples, gaps):
    truth = np.eye(2, dtype=bool)[CLASSES]
    (cases,) = cases_of(Task("binary", ("dog", "horse")), truth, CLASSES[:, None] - 0.5, ~HALF, np.arange(ITEMS))
    descriptions = described(lexicon, (SEA, (CLASSES == 1) & (np.arange(ITEMS) >= 2 * counterexamples), 8))
    assert [gap.label for gap in find_gaps(cases, descriptions, HALF)] == gaps


def test_the_surroundings_are_topics(lexicon):
    assert set(SURROUNDINGS) <= set(lexicon.topics)


def test_a_word_for_half_of_a_slice_does_not_name_it(lexicon):
    assert name(described(lexicon, (SEA, INSIDE, 8)))
    assert not name(described(lexicon, (SEA, np.arange(ITEMS) < 36, 8), (SEA, ~INSIDE, -4)))


@pytest.mark.parametrize(("in_val_too", "expected"), [(False, [("water", [0, -1])]), (True, [])])
def test_a_shift_is_a_setting_that_only_one_class_s_training_items_have(lexicon, in_val_too, expected):
    truth = np.eye(2, dtype=bool)[CLASSES]
    (cases,) = cases_of(Task("binary", ("dog", "horse")), truth, CLASSES[:, None] - 0.5, HALF, np.arange(ITEMS))
    descriptions = described(lexicon, (SEA, (CLASSES == 1) & (HALF | in_val_too), 2))  # too faint for a slice
    assert [(one.words[0], sides.tolist()) for one, sides in shifts(cases, descriptions)] == expected


@pytest.mark.parametrize(("noise", "expected"), [(0.1, ["line art"]), (0.9, [])])
def test_a_slightly_smaller_lead_names_a_slice_only_if_it_parts_the_sides_fully(lexicon, noise, expected):
    word, vectors = lexicon.directions[lexicon.names.index("line art"), :-1], described(lexicon).vectors
    along = np.outer(vectors @ word, word)
    vectors += (noise - 1) * along + 1.88 * np.outer(INSIDE, word)
    assert name(Descriptions(lexicon, np.ones(ITEMS, bool), vectors)) == expected


@pytest.mark.parametrize(("axis", "needs"), [(LINE_ART, ["line art"]), (BODYWORK, [])])
def test_the_lack_of_a_part_names_no_slice(lexicon, axis, needs):
    descriptions, everything, rows = described(lexicon, (axis, ~INSIDE, 8)), np.ones(ITEMS, bool), np.arange(ITEMS)
    logits = np.where(INSIDE, -1, 1)[:, None] * (CLASSES[:, None] - 0.5)
    cases = cases_of(Task("binary", ("dog", "horse")), np.eye(2, dtype=bool)[CLASSES], logits, ~everything, rows)
    view = everything, descriptions.vectors
    first = find(cases, Items(rows, descriptions.vectors, everything, HALF, {}, {}, descriptions, view))[0][0].finding
    assert first.confirmed and first.needs == needs


def test_a_word_must_fit_the_items_that_no_earlier_finding_explains(lexicon):
    rows, everything = np.arange(ITEMS), np.ones(ITEMS, bool)
    logits, earlier = np.where(INSIDE, -1, 1)[:, None] * (CLASSES[:, None] - 0.5), rows < 48
    (cases,) = cases_of(Task("binary", ("dog", "horse")), np.eye(2, dtype=bool)[CLASSES], logits, ~everything, rows)
    depths, descriptions = (
        np.where(INSIDE, 5.0, -5.0),
        described(lexicon, (LINE_ART, earlier, 8), (LINE_ART, INSIDE, 1)),
    )
    cause = Cause(Evidence(Attribute("mode", depths), np.ones(2, int), 1, 0, 1, 1), True, [], None, earlier)
    words = [
        Wording(cases, rows, descriptions, HALF, one).finding(cause, depths)[0].fails_with
        for one in (~everything, earlier)
    ]
    assert words == [["line art"], []]
