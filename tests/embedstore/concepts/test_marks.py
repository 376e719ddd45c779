"""Concepts made or corrected by marking items, and finding them again."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from embedstore import ConceptBank, Store
from embedstore.concepts import Recognizer
from embedstore.errors import InputError, NotFoundError
from tests.embedstore.concepts.support import ingest_vectors, listening

pytestmark = pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")
ANIMAL = np.arange(400) % 3 != 0  # most items, so that most random "negatives" are positives
TRAIN = np.arange(400) % 5 != 4
YES, NO = ([f"i{row:04}" for row in np.flatnonzero(side & TRAIN)] for side in (ANIMAL, ~ANIMAL))
VECTORS = np.random.default_rng(0).normal(2, 1, (400, 12)) + np.outer(ANIMAL, 3 * np.eye(12)[0])


@pytest.fixture
def marked(tmp_path):
    store = Store(tmp_path / "store")
    ingest_vectors(store, "items", VECTORS, backbone="vectors:test")
    return store


def rough(store, name="animal", bank="rough"):
    """A direction that is mostly wrong."""
    return ConceptBank(bank, (name,), [[0.3, 1] + [0] * 10], [0.5], store.space(), {"kind": "text"})


def auroc(bank):
    return roc_auc_score(ANIMAL[~TRAIN], bank.project(VECTORS[~TRAIN])[:, 0])


def test_unmarked_items_never_score_a_concept(marked):
    with listening() as heard:
        facts = marked.concepts.from_items({"animal": (YES[:20], [])}).details["animal"]
    assert (facts["auroc"], facts["held_out"], facts["assumed_negatives"]) == (None, 0, True)
    assert "has no score" in heard.notes and "AUROC" not in heard.warnings
    facts = marked.concepts.from_items({"animal": (YES[:20], NO[:20])}).details["animal"]
    assert facts["auroc"] > 0.9 and facts["held_out"] == 20 and facts["negatives"] == NO[:20]


@pytest.mark.parametrize("negatives", [[], NO[:9]])
def test_a_marked_concept_does_not_depend_on_its_name(marked, negatives):
    first, second = (marked.concepts.from_items({name: (YES[:9], negatives)}, save=False) for name in ("a", "b"))
    np.testing.assert_array_equal(first.vectors, second.vectors)
    assert first.details["a"] == second.details["b"]


def test_a_correction_is_the_word_plus_the_marks_mean_difference(marked):
    start = rough(marked)
    bank = marked.concepts.correct("animal", YES[:12], NO[:12], bank=start, rename="beast")
    marks = marked.embeddings(ids=YES[:12]).vectors.mean(axis=0) - marked.embeddings(ids=NO[:12]).vectors.mean(axis=0)
    word, marks = (vector / (VECTORS[TRAIN] @ vector).std() for vector in (start.vectors[0], marks))
    expected = word + marks / 2
    np.testing.assert_allclose(bank.vectors[0], expected / np.linalg.norm(expected), atol=1e-5)
    assert bank.project(VECTORS[TRAIN]).mean() == pytest.approx(start.project(VECTORS[TRAIN]).mean(), abs=1e-4)
    assert auroc(bank) > auroc(start) + 0.1 and bank.details["beast"]["auroc"] == pytest.approx(auroc(bank), abs=0.2)


def test_one_mark_of_either_kind_moves_its_item_and_keeps_the_word(marked):
    start = rough(marked)
    for sides, sign in ((([YES[0]], []), 1), (([], [NO[0]]), -1)):
        bank = marked.concepts.correct("animal", *sides, bank=start, save=False)
        item = marked.embeddings(ids=[*sides[0], *sides[1]])
        assert sign * (bank.project(item) - start.project(item)).item() > 0
        assert bank.vectors[0] @ start.affine()[0][0] > 0.99 and bank.details["animal"]["auroc"] is None


def test_a_second_correction_remembers_the_items_of_the_first(marked):
    first = marked.concepts.correct("animal", YES[:2], bank=rough(marked))
    second = marked.concepts.correct("animal", negatives=NO[:1], bank=first.name)
    data = marked.embeddings()
    assert set(data.ids[Recognizer(data).fitted(second)]) == {*YES[:2], NO[0]}


def test_bad_marks_save_nothing(marked):
    cases = {"at least one": ([], []), "outside the test": (["i0004"], []), "both for and against": (YES[:1], YES[:1])}
    for message, sides in cases.items():
        with pytest.raises(InputError, match=message):
            marked.concepts.correct("animal", *sides, bank=rough(marked))
    with pytest.raises(NotFoundError, match="nowhere"):
        marked.concepts.correct("animal", ["nowhere"], bank=rough(marked))
    assert marked.concepts.names() == []


def test_concepts_are_found_across_banks_with_the_best_match_first(marked):
    for bank, name in enumerate(["bulldog", "hotdogs", "dog bowl", "Dogs", "cat"]):
        marked.concepts.save(rough(marked, name, f"bank{bank}"))
    assert [one.name for one in marked.concepts.find("dog")] == ["Dogs", "dog bowl", "bulldog", "hotdogs"]
    assert len(marked.concepts.find()) == 5 and marked.concepts.find("zebra") == []
    (cat,) = marked.concepts.find("feline")
    assert (cat.name, cat.bank, cat.kind, cat.backbone) == ("cat", "bank4", "text", "vectors:test")


def test_a_notebook_shows_a_bank_as_a_short_table_of_text(marked):
    assert "<td>&lt;i&gt;</td>" in rough(marked, "<i>")._repr_html_()
    page = marked.concepts.random(500)._repr_html_()
    assert page.count("<td>") == 30 and "30 of 500" in page
