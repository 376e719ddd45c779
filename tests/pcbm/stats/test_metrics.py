import numpy as np
import pytest
from scipy.stats import binomtest, bootstrap
from sklearn.metrics import accuracy_score, average_precision_score, recall_score, roc_auc_score

from pcbm.core.tasks import Task
from pcbm.stats import metrics
from pcbm.stats.paired import hits_change
from pcbm.training.controls import verdict

BINARY, THREE, LABELS = Task.of("ab"), Task.of("abc"), Task.of("abc", multilabel=True)


@pytest.mark.parametrize("seed", range(10))
def test_scores_match_scikit_learn_with_ties_and_weights(seed):
    generator = np.random.default_rng(seed)
    logits, weights = generator.normal(size=(60, 3)).round(seed % 2), generator.integers(0, 4, 60).astype(float)
    y, present = generator.integers(3, size=60), generator.random((60, 3)) < 0.3
    ours = [
        metrics.score(THREE, np.eye(3, dtype=bool)[y], logits, weights),
        metrics.score(BINARY, np.c_[y != 1, y == 1], logits[:, :1], weights),
        metrics.score(LABELS, present, logits, weights),
        *metrics.per_class(THREE, np.eye(3, dtype=bool)[y], logits).values(),
        *metrics.per_class(LABELS, present, logits).values(),
    ]
    assert ours == pytest.approx(
        [
            accuracy_score(y, logits.argmax(axis=1), sample_weight=weights),
            roc_auc_score(y == 1, logits[:, 0], sample_weight=weights),
            average_precision_score(present, logits, sample_weight=weights),
            *recall_score(y, logits.argmax(axis=1), average=None),
            *average_precision_score(present, logits, average=None),
        ]
    )


def test_a_label_without_items_is_left_out_of_the_mean():
    truth, logits = np.array([[1, 0, 0], [0, 1, 0]], bool), np.array([[1.0, 1, 0], [0, 0, 1]])
    assert metrics.score(LABELS, truth, logits) == 0.75
    assert np.isnan(metrics.per_class(LABELS, truth, logits)["c"])


@pytest.mark.parametrize("items", [0, 5])
def test_auroc_is_undefined_without_both_classes(items):
    truth, logits = np.tile([True, False], (items, 1)), np.zeros((items, 1))
    assert np.isnan(metrics.estimate(BINARY, truth, logits).high)
    assert verdict(metrics.difference(BINARY, truth, logits, logits)) is None


def test_accuracy_has_wilsons_interval():
    found = metrics.proportion(np.arange(100) < 90)
    assert (found.value, found.low, found.high) == pytest.approx((0.9, 0.8256, 0.9448), abs=1e-4)


def test_a_perfect_ranking_of_few_items_is_not_certain():
    y = np.arange(20) < 3
    found = metrics.estimate(BINARY, np.c_[~y, y], y[:, None] * 1.0)
    assert (found.value, found.low, found.high) == pytest.approx((1, 3 / (3 + 1.96**2), 1), abs=1e-4)


def test_the_interval_of_auroc_matches_scipys_bootstrap():
    y = np.arange(150) % 2 == 1
    scores = y + np.random.default_rng(0).normal(size=150)

    def auroc(y, scores):
        return np.mean(scores[y == 1][:, None] > scores[y == 0])

    reference = bootstrap((y, scores), auroc, paired=True, method="percentile", n_resamples=2000, random_state=0)
    found = metrics.estimate(BINARY, np.c_[~y, y], scores[:, None])
    assert (found.low, found.high) == pytest.approx(tuple(reference.confidence_interval), abs=0.015)


def test_pairing_shows_a_gain_that_two_overlapping_intervals_hide():
    truth = np.eye(3, dtype=bool)[np.arange(300) % 3]
    better, worse = (np.where(np.arange(300)[:, None] < right, truth, ~truth).astype(float) for right in (210, 200))
    assert metrics.estimate(THREE, truth, better).low < metrics.estimate(THREE, truth, worse).value
    pairs = [(better, worse), (better, better), (worse, better)]
    verdicts = [verdict(metrics.difference(THREE, truth, *pair)) for pair in pairs]
    assert [found.outcome for found in verdicts] == ["better", "no better", "worse"]
    assert ["no better than random" in found.text for found in verdicts] == [False, True, True]


@pytest.mark.parametrize("task", [BINARY, LABELS], ids=str)
def test_intervals_of_ranking_scores_cover_the_true_score(task):
    generator = np.random.default_rng(0)

    def drawn(items):
        present = generator.random((items, task.rows)) < 0.3
        truth = np.c_[~present, present] if task is BINARY else present
        return truth, 1.5 * present + generator.normal(size=present.shape)

    true = metrics.score(task, *drawn(100_000))
    found = [metrics.estimate(task, *drawn(150)) for _ in range(400)]
    assert 0.92 < np.mean([one.low <= true <= one.high for one in found]) < 0.98


def test_intervals_over_groups_cover_as_often_as_they_claim():
    generator, groups = np.random.default_rng(0), np.repeat(np.arange(20), 25)
    draws = [generator.random(500) < generator.beta(4, 1, 20)[groups] for _ in range(400)]

    def coverage(groups):
        return np.mean([one.low <= 0.8 <= one.high for one in (metrics.proportion(hits, groups) for hits in draws)])

    assert coverage(None) < 0.75 and 0.92 < coverage(groups) < 0.99


@pytest.mark.parametrize(("fixed", "broken"), [(0, 0), (3, 3), (0, 7), (12, 4)])
def test_the_p_value_of_a_change_is_mcnemars(fixed, broken):
    before = np.array([False] * fixed + [True] * (broken + 9))
    after = np.array([True] * fixed + [False] * broken + [True] * 9)
    expected = binomtest(fixed, fixed + broken).pvalue if broken else 1
    assert hits_change(before, after)[1] == pytest.approx(expected)
