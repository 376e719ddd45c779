import shutil

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score, roc_auc_score
from sklearn.svm import SVC

from embedstore.concepts import fit_cav
from embedstore.concepts.cav.bank import Pool, cav_bank, label_pools
from embedstore.concepts.cav.fit import C_GRID
from embedstore.errors import InputError, NotFoundError
from embedstore.feedback import EmbedstoreWarning
from tests.embedstore.concepts.support import embeddings, listening
from tests.helpers import write_colour_folder

pytestmark = pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")


def sides(seed, positives=40, negatives=40, dim=16):
    random = np.random.default_rng(seed)
    return random.normal(3.3, 1, (positives, dim)), random.normal(3, 1, (negatives, dim))


def labelled(positives, negatives):
    return np.concatenate([positives, negatives]), np.arange(len(positives) + len(negatives)) < len(positives)


def one_concept(vectors, present, examples=50, seed=0, **columns):
    pools = {"it": Pool(present, ~present)}
    return cav_bank(embeddings(vectors, **columns), pools, name="b", source="test", examples=examples, seed=seed)


@pytest.mark.parametrize("seed", range(4))
def test_svm_is_scikit_learns_at_the_best_c(seed):
    train, held = sides(seed, 20 + 10 * seed), sides(seed + 100)
    svms = {c: SVC(C=c, kernel="linear", class_weight="balanced").fit(*labelled(*train)) for c in C_GRID}
    x, y = labelled(*held)
    aurocs = {c: roc_auc_score(y, svm.decision_function(x)) for c, svm in svms.items()}
    cav = fit_cav(*train, held_out=held)
    assert aurocs[cav.c] == pytest.approx(max(aurocs.values()), abs=0.003)
    scores = x @ cav.vector + cav.intercept
    svm = svms[cav.c]
    np.testing.assert_allclose(x @ cav.vector, x @ svm.coef_[0], atol=0.03)

    def hinge(intercept):  # a range of intercepts can be optimal, so they are compared by their loss
        return sum(
            np.maximum(1 - sign * (rows @ cav.vector + intercept), 0).mean()
            for sign, rows in zip((1, -1), train, strict=True)
        )

    assert hinge(cav.intercept) == pytest.approx(hinge(svm.intercept_[0]), abs=1e-3)
    assert cav.auroc == pytest.approx(roc_auc_score(y, scores))
    assert cav.accuracy == pytest.approx(balanced_accuracy_score(y, scores > 0))


@pytest.mark.parametrize("positives", [20, 23, 30, 50])
def test_a_strongly_regularised_svm_still_passes_between_unequal_sides(positives):
    (high, low), (more_high, more_low) = sides(0, positives, 50), sides(1)
    assert fit_cav(high + 1, low, c=1e-4, held_out=(more_high + 1, more_low)).accuracy > 0.9


def test_mean_difference_is_zero_halfway_and_counts_ties_as_half():
    held_out = np.array([[3.0, 0], [1, 0]]), np.array([[1.0, 0], [0, 0]])
    cav = fit_cav(np.array([[4.0, 1], [2, 1]]), np.array([[1.0, 1]]), method="mean", held_out=held_out)
    assert (cav.vector.tolist(), cav.intercept) == ([2, 0], -4)
    assert cav.auroc == roc_auc_score([1, 1, 0, 0], [3, 1, 1, 0])


def test_fit_cav_refuses_an_empty_side_and_an_unknown_method():
    with pytest.raises(InputError, match="3 and 0"):
        fit_cav(np.ones((3, 2)), np.ones((0, 2)))
    with pytest.raises(NotFoundError, match="'svm'"):
        fit_cav(*sides(0), method="svn")


def test_a_full_pool_gives_fifty_a_side_and_as_many_held_out():
    x, y = labelled(*sides(0, 300, 300))
    bank = one_concept(x, y)
    facts = bank.details["it"]
    assert [len(set(facts[key])) for key in ("positives", "negatives", "fitted_on")] == [50, 50, 200]
    rows = {key: [int(id[1:]) for id in facts[key]] for key in ("positives", "negatives", "fitted_on")}
    assert y[rows["positives"]].all() and not y[rows["negatives"]].any()
    held = np.setdiff1d(rows["fitted_on"], rows["positives"] + rows["negatives"])
    assert facts["auroc"] == pytest.approx(roc_auc_score(y[held], bank.project(x[held])[:, 0]))
    assert facts["positives"] != one_concept(x, y, seed=1).details["it"]["positives"]


@pytest.mark.parametrize("repeat", ["never", "copies", "groups"])
def test_a_short_pool_of_noise_scores_at_chance(repeat):
    """The original code samples with replacement and then splits, so that even noise validates perfectly."""
    scores = []
    for seed in range(12):
        source = np.repeat(np.arange(24), 1 if repeat == "never" else 6)
        columns = {"never": {}, "copies": {"hashes": source.astype(str)}, "groups": {"groups": source}}[repeat]
        noise = np.random.default_rng(seed).normal(size=(24, 64))
        scores.append(one_concept(noise[source], source < 12, seed=seed, **columns).details["it"]["auroc"])
    assert 0.35 < np.mean(scores) < 0.7


@pytest.mark.parametrize(("positives", "scored"), [(1, False), (3, False), (4, True), (30, True)])
def test_a_short_pool_is_used_whole_and_says_so(positives, scored):
    with pytest.warns(EmbedstoreWarning, match=f"as few as {positives}"):
        facts = one_concept(*labelled(*sides(0, positives, 200))).details["it"]
    assert (len(set(facts["positives"])), len(facts["negatives"])) == (positives, 50)
    assert (facts["auroc"] is not None) == scored


def test_a_concept_keeps_its_vector_whatever_else_is_in_the_bank():
    data = embeddings(np.random.default_rng(0).normal(size=(400, 8)), [("cab"[row % 3],) for row in range(400)])
    pools = label_pools(data)
    whole, alone = (cav_bank(data, some, name="b", source="test") for some in (pools, {"c": pools["c"]}))
    assert whole.names == ("a", "b", "c")
    np.testing.assert_array_equal(whole.vectors[2], alone.vectors[0])


def test_unlabelled_items_are_negatives_only_in_multilabel_data():
    single = label_pools(embeddings(np.eye(3), [("a",), ("b",), ()]))
    several = label_pools(embeddings(np.eye(3), [("a", "b"), ("b",), ()]))
    assert (single["a"].negative.tolist(), several["a"].negative.tolist()) == ([0, 1, 0], [0, 1, 1])


def test_a_concept_without_negatives_is_named_and_the_rest_are_kept():
    data = embeddings(np.eye(4), [("all", "some")] * 2 + [("all",)] * 2)
    with listening() as heard:
        assert cav_bank(data, label_pools(data), name="b", source="test").names == ("some",)
    assert "Left out 'all'" in heard.warnings
    with pytest.raises(InputError, match="No concept has positives and negatives"):
        one_concept(np.ones((8, 3)), np.arange(8) < 4)


def top_labels(store, concept, bank):
    return {label for hit in store.search(concept=concept, bank=bank.name, k=10) for label in hit.labels}


def test_broden_folders(store, tiny, tmp_path):
    for side, colours in (("positives", ["darkred"]), ("negatives", ["navy", "darkgreen"])):
        write_colour_folder(tmp_path / "broden" / "warm" / side, colours, 6)
    bank = store.concepts.from_examples(tmp_path / "broden")
    assert bank.names == ("warm",) and top_labels(store, "warm", bank) == {"red"}
    assert store.resolve()[0] == "photos"

    embedded = tiny.embedded
    (tmp_path / "broden/warm/positives/darkred/000.png").unlink()
    assert len(store.concepts.from_examples(tmp_path / "broden").details["warm"]["positives"]) == 5
    assert tiny.embedded == embedded


def test_examples_copied_from_the_dataset_leave_it_and_its_test_items_alone(store, photos, tmp_path):
    copy = shutil.copytree(photos, tmp_path / "elsewhere" / "photos")
    before = store.items("photos")
    with listening() as heard:
        bank = store.concepts.from_examples(copy)
    assert store.items("photos") == before
    assert set(bank.details["red"]["fitted_on"]) == set(store.embeddings(split="train").hashes)
    assert "Test items never shape" in heard.warnings and "serve as the negatives" in heard.notes


def test_a_few_marked_items(store):
    red, blue = ([item.id for item in store.items(label=label, split="train")] for label in ("red", "blue"))
    tested = store.items(label="red", split="test")[0].id
    with listening() as heard:
        bank = store.concepts.from_items({"warm": ([*red[:2], tested], blue[:1]), "cold": (blue[:2], [])})
    assert (bank.details["warm"]["positives"], bank.details["warm"]["negatives"]) == (red[:2], blue[:1])
    assert tested in heard.warnings
    assert (top_labels(store, "warm", bank), top_labels(store, "cold", bank)) == ({"red"}, {"blue"})
    with pytest.raises(InputError, match="both for and against"):
        store.concepts.from_items({"warm": (red[:2], red[1:3])})
    for negatives in (blue, []):
        with pytest.raises(NotFoundError, match="nowhere"):
            store.concepts.from_items({"warm": (["nowhere.png"], negatives)})


def test_the_same_example_on_both_sides_is_reported_and_left_out(store, tmp_path):
    for side, colour in (("positives", "darkred"), ("negatives", "navy")):
        write_colour_folder(tmp_path / "broden" / "warm" / side, [colour], 6)
    shutil.copy(tmp_path / "broden/warm/positives/darkred/000.png", tmp_path / "broden/warm/negatives/copy.png")
    with listening() as heard:
        facts = store.concepts.from_examples(tmp_path / "broden").details["warm"]
    assert "'warm' has 1 example among both" in heard.warnings and "negatives/copy.png" in heard.warnings
    assert (len(facts["positives"]), len(facts["negatives"])) == (5, 6)
