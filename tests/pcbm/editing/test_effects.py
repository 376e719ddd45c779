from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, balanced_accuracy_score, recall_score, roc_auc_score

from embedstore.errors import InputError
from pcbm.core.tasks import Task
from pcbm.editing import preview
from pcbm.stats import metrics
from pcbm.stats.paired import ranking_changes, share_change, tally
from tests.pcbm.planted import KINDS
from tests.pcbm.shifted import snow_model, snowy


def previewed(kind, method="neutralize"):
    model, test = snow_model(kind), snowy(kind, "test")
    after = model.edit("snow", "cat", method)
    return model, after, test, preview(model, after, test, examples=None)


@pytest.mark.parametrize("method", ["neutralize", "project"])
def test_scores_groups_and_items_match_a_direct_count(method):
    model, after, test, result = previewed("multiclass", method)
    labels, old, new = np.array(test.labels).ravel(), model.predict(test), after.predict(test)
    snow = model.features(test)[:, model.bank.index("snow")]
    groups = [(labels == label) & ((snow > snow.mean()) == high) for label in model.classes_ for high in (True, False)]

    for side, predicted in (("before", old), ("after", new)):
        assert getattr(result.overall, side) == pytest.approx((predicted == labels).mean())
        assert getattr(result.balanced, side) == pytest.approx(balanced_accuracy_score(labels, predicted))
        recalls = [getattr(change, side) for change in result.per_class.values()]
        assert recalls == pytest.approx(recall_score(labels, predicted, average=None))
        assert getattr(result.worst_group, side) == pytest.approx(min((predicted == labels)[g].mean() for g in groups))
    assert (result.worst_groups[0].label, result.worst_groups[0].has_concept) == ("cat", False)
    assert {flip.id for flip in result.fixed_items} == set(test.ids[(old != labels) & (new == labels)])
    assert {flip.id for flip in result.broken_items} == set(test.ids[(old == labels) & (new != labels)])
    assert result.fixed == len(result.fixed_items) > result.broken > 0


@pytest.mark.parametrize("kind", KINDS)
def test_more_pictures_of_the_same_patients_narrow_no_interval(kind):
    model, after, test, once = previewed(kind)
    repeated = test.take(np.repeat(np.arange(len(test)), 9))
    grouped, apart = (
        preview(model, after, replace(repeated, groups=one)) for one in (repeated.groups, np.arange(3600))
    )

    def widths(result):
        largest = max(result.groups, key=lambda group: abs(group.accuracy.change)).accuracy
        changes = result.overall, result.balanced, result.per_class["cat"], result.worst_group, largest
        return np.array([one.high - one.low for one in changes if one])

    assert widths(grouped) == pytest.approx(widths(once), rel=0.15)
    assert widths(apart) == pytest.approx(widths(once) / 3, rel=0.15)


def test_a_rare_label_can_be_the_worst_group():
    model, test = snow_model("multilabel"), snowy("multilabel", "test")
    hen = test.has_label("hen")
    test = test.take(~hen | (hen.cumsum() <= 8))
    after = model.edit("beak", "hen", "neutralize")
    result = preview(model, after, test)
    worst = result.worst_groups[1]
    assert (worst.label, worst.has_label, worst.has_concept, worst.accuracy.items) == ("hen", True, None, 8)
    assert result.worst_group.after == after.predict(test)[test.has_label("hen"), 3].mean() < 0.5


def test_ranking_scores_match_scikit_learn_with_ties():
    generator = np.random.default_rng(0)
    truth = generator.random((300, 2)) < 0.3
    old, new = (np.round(truth * gap + generator.normal(size=truth.shape), 1) for gap in (0.5, 1.5))
    mean = ranking_changes(Task("multilabel", ("a", "b")), truth, old, new)[-1]
    assert (mean.before, mean.after) == pytest.approx([average_precision_score(truth, one) for one in (old, new)])
    truth[:, 0] = ~truth[:, 1]
    area = ranking_changes(Task("binary", ("a", "b")), truth, old[:, 1:], new[:, 1:])[-1]
    assert (area.before, area.after) == pytest.approx([roc_auc_score(truth[:, 1], one[:, 1]) for one in (old, new)])


@pytest.mark.parametrize("kind", KINDS)
def test_intervals_agree_with_a_paired_bootstrap(kind):
    model, after, test, result = previewed(kind)
    truth, old, new = model.task_.encode(test.labels), model.logits(test), after.logits(test)
    drawn = [
        metrics.score(model.task_, truth[rows], new[rows]) - metrics.score(model.task_, truth[rows], old[rows])
        for rows in np.random.default_rng(0).integers(len(test), size=(500, len(test)))
    ]
    assert result.overall.high - result.overall.low == pytest.approx(2 * 1.96 * np.std(drawn), rel=0.12)


def test_intervals_of_small_classes_cover_the_true_change():
    generator, covered = np.random.default_rng(0), 0
    for _ in range(500):
        cells = generator.choice(4, 60, p=[0.1, 0.15, 0.05, 0.7])
        change = share_change(tally(cells >= 2, cells % 2 == 1, np.arange(60) % 3, 3))
        covered += change.low <= 0.1 <= change.high
    assert 0.92 < covered / 500 < 0.99


def test_items_without_a_known_label_do_not_count():
    model, after, test, _ = previewed("multiclass")
    partly = replace(test, labels=[*test.labels[:100], *[("yak",), ()] * 150])
    assert preview(model, after, partly).overall == preview(model, after, test.take(np.arange(100))).overall
    with pytest.raises(InputError, match="one of the model's labels"):
        preview(model, after, replace(test, labels=[()] * len(test)))


def test_an_interval_stays_within_what_a_score_can_change():
    wrong, right, group = np.zeros(8, bool), np.ones(8, bool), np.zeros(8, int)
    assert share_change(tally(wrong, right, group, 1)).high == 1
    assert share_change(tally(right, wrong, group, 1)).low == -1
