"""The one test, and what the search makes of planted causes. No words are involved."""

import numpy as np
import pytest
from scipy.stats import fisher_exact

from pcbm.audit.attributes import Attribute
from pcbm.audit.cases import cases_of, choose_sample, half_of
from pcbm.audit.evidence import weigh
from pcbm.audit.finder import Items, find
from pcbm.audit.sources.clusters import recurring_clusters
from pcbm.core.tasks import Task


def cases_with(wrong, count=3, *, seen=False, groups=None):
    """Item n is of class n % count, and a mistake goes to the next class."""
    classes, task = np.arange(len(wrong)) % count, Task("multiclass", tuple("abcdef"[:count]))
    logits = 5 * np.eye(count)[(classes + wrong) % count] + np.random.default_rng(0).random((len(wrong), count))
    groups = np.arange(len(wrong)) if groups is None else groups
    return cases_of(task, np.eye(count, dtype=bool)[classes], logits, np.broadcast_to(seen, len(wrong)), groups)[0]


def pictures(cases, *attributes, seed=0):
    """Vectors with a direction for each class and for each attribute."""
    vectors = np.random.default_rng(seed).normal(size=(len(cases), 40)) + 6 * np.eye(40)[cases.classes]
    vectors[:, 10 : 10 + len(attributes)] += 7 * np.array(attributes).reshape(-1, len(cases)).T
    return (vectors + 3).astype(np.float32)


def search(cases, vectors=None, *, columns=None, measures=None, sample=None):
    vectors, everything = pictures(cases) if vectors is None else vectors, np.ones(len(cases), bool)
    known = choose_sample([cases], everything, sample or len(cases), 0)
    ids, half = np.arange(len(cases)), half_of(cases, 0)
    items = Items(ids, vectors, everything, half, columns or {}, measures or {}, None, (known, vectors[known]))
    return [one for one in find([cases], items)[0] if one.finding.confirmed]


@pytest.mark.parametrize("seed", range(5))
def test_the_p_value_is_near_fishers_and_never_below_it(seed):
    generator = np.random.default_rng(seed)
    cases = cases_with(generator.random(900) < 0.1)
    inside = generator.random(900) < 0.2 + 0.4 * cases.wrong
    (evidence,) = weigh(cases, [Attribute("mode", np.where(inside, 1.0, -1.0))], cases.classes == 0)
    inside, wrong = inside[::3], cases.wrong[::3]
    table = [[np.sum((inside == side) & (wrong == bad)) for bad in (True, False)] for side in (True, False)]
    fisher = fisher_exact(table, alternative="greater").pvalue
    assert fisher <= evidence.p_value <= fisher**0.8


def test_a_sample_takes_every_mistake_and_keeps_the_error_rate():
    cases = cases_with(np.random.default_rng(0).random(3000) < 0.03)
    chosen = choose_sample([cases], np.ones(3000, bool), 400, seed=0)
    assert chosen.sum() == 400 and chosen[cases.wrong].all()
    weights = cases.weights(chosen)[1::3]
    assert (weights.sum(), weights @ cases.wrong[1::3]) == pytest.approx((1000, cases.wrong[1::3].sum()))


def test_near_misses_count_only_on_items_known_to_be_trained_on():
    assert not cases_with(np.zeros(600, bool)).hard.any()
    assert not cases_with(np.zeros(600, bool), seen=np.arange(600) < 300).hard.any()  # it is as good on the others
    cases = cases_with(np.zeros(600, bool), seen=True).take(np.arange(600) % 3 == 0)
    assert cases.hard.sum() == 10 and cases.margins[cases.hard].max() < cases.margins[~cases.hard].min()


def test_a_cause_of_all_classes_is_reported_once_and_one_of_a_class_for_that_class():
    generator = np.random.default_rng(0)
    brightness, site = generator.random(3000), generator.choice(["north", "south", "east"], 3000)
    east = (site == "east") & (np.arange(3000) % 3 == 1)
    wrong = generator.random(3000) < 0.02 + 0.5 * (brightness < 0.15) + 0.5 * east
    columns = {"site": site.tolist(), "row": list(range(3000))}
    found = {
        one.finding.where: one.finding
        for one in search(cases_with(wrong), columns=columns, measures={"brightness": brightness})
    }
    assert {where: one.label for where, one in found.items()} == {
        "when darker than most": None,
        "where site = east": "b",
    }
    assert (found["where site = east"].items, found["where site = east"].error_rate) == (east.sum(), wrong[east].mean())


def test_one_cause_is_one_finding_and_its_column_speaks_for_it():
    generator = np.random.default_rng(0)
    site = generator.integers(500, size=6000) * (generator.random(6000) > 0.1)
    cases = cases_with(generator.random(6000) < np.where(site == 0, 0.5, 0.03), 6)
    columns = {"site": [f"s{one}" for one in site], "scanner": np.where(site == 0, "old", "new").tolist()}
    (found,) = search(cases, pictures(cases, site == 0), columns=columns)
    assert {found.finding.where[6:], *found.finding.agrees_with} == {"site = s0", "scanner = old"}


@pytest.mark.parametrize("sample", [None, 600])
def test_an_attribute_that_goes_with_the_label_is_one_finding_with_two_sides(sample):
    generator = np.random.default_rng(0)
    against = generator.random(3000) < 0.04
    cases = cases_with(generator.random(3000) < np.where(against, 0.6, 0.02), 2)
    attribute = (cases.classes == 0) != against
    (found,) = search(cases, pictures(cases, attribute), sample=sample)
    assert sorted(side.label for side in found.finding.sides) == ["a", "b"] and found.finding.kind == "relies"
    assert all(against[side.examples].all() and not against[side.passing].any() for side in found.finding.sides)
    assert abs(np.corrcoef(found.depths >= 0, attribute)[0, 1]) > 0.98  # also of the items that were not described


def test_two_rare_groups_at_once_are_two_findings():
    generator = np.random.default_rng(0)
    first, second = generator.random((2, 3000)) < 0.04
    cases = cases_with(generator.random(3000) < np.where(first | second, 0.5, 0.02))
    found = search(cases, pictures(cases, first, second))
    assert sorted((first[one.finding.examples].all(), second[one.finding.examples].all()) for one in found) == [
        (0, 1),
        (1, 0),
    ]


def test_a_column_of_numbers_gives_a_bound():
    generator = np.random.default_rng(0)
    age = generator.integers(18, 90, 3000)
    (found,) = search(
        cases_with(generator.random(3000) < np.where(age >= 80, 0.4, 0.03)), columns={"age": list(map(str, age))}
    )
    assert found.finding.where == "where age ≥ 80"


def test_a_model_that_always_says_one_class_fails_on_the_others_as_a_whole():
    found = search(cases_with(np.arange(300) % 2 == 1, 2))
    assert [one.finding.sentence for one in found] == ["b: 100% wrong as a whole, against 0% for other classes"]


def test_a_speaker_is_a_slice_though_the_items_are_grouped_by_it():
    generator = np.random.default_rng(0)
    speaker = generator.integers(6, size=900)
    cases = cases_with(generator.random(900) < np.where(speaker == 2, 0.37, 0.02), groups=speaker)
    assert [one.finding.where for one in search(cases, columns={"speaker": speaker.tolist()})] == ["where speaker = 2"]


@pytest.mark.parametrize("size", [1, 10])
def test_random_mistakes_confirm_nothing_even_where_groups_fail_together(size):
    alarms = 0
    for seed in range(20):
        generator, groups = np.random.default_rng(seed), np.arange(600) // size
        columns = {name: generator.integers(8, size=600)[groups].tolist() for name in "wxyz"}
        cases = cases_with(generator.random(600)[groups] < 0.2, groups=groups)
        vectors = pictures(cases, *(generator.random((3, 600))[:, groups] < 0.2), seed=seed)
        alarms += bool(search(cases, vectors, columns=columns, measures={"sharpness": generator.random(600)}))
    assert alarms <= 1


def test_overfitting_is_not_blamed_on_what_the_unseen_items_show():
    seen = np.arange(1200) < 600
    cases = cases_with(~seen & (np.random.default_rng(0).random(1200) < 0.3), seen=seen)
    assert not search(cases, pictures(cases, seen), columns={"batch": seen.tolist()})


@pytest.mark.parametrize("seed", range(3))
def test_a_shortcut_that_few_items_go_against_is_found_whole_among_larger_differences(seed):
    generator = np.random.default_rng(seed)
    against, varieties = generator.random(1500) < 0.02, generator.random((10, 1500)) < 0.4
    cases = cases_with(generator.random(1500) < np.where(against, 0.3, 0.01), 2)
    attribute = (cases.classes == 0) != against
    found = search(cases, pictures(cases, attribute, *varieties, seed=seed))[0]
    assert abs(np.corrcoef(cases.centred(found.depths.clip(-1, 1)), cases.centred(1.0 * attribute))[0, 1]) > 0.95


def test_a_second_shortcut_that_costs_no_mistake_is_a_lead():
    generator, classes, rows = np.random.default_rng(0), np.arange(3000) % 2, np.arange(3000)
    first, second = generator.random((2, 3000)) < 0.05
    margins = generator.normal(4, 0.7, 3000) - 5 * first - 1.5 * (second & ~first)
    logits = (margins * (2 * classes - 1))[:, None]
    (cases,) = cases_of(Task("binary", ("a", "b")), np.eye(2, dtype=bool)[classes], logits, rows < 0, rows)
    vectors = pictures(cases, (classes == 0) != first, (classes == 0) != second)
    items = Items(rows, vectors, rows >= 0, half_of(cases, 0), {}, {}, None, (rows >= 0, vectors))
    one, other = (found.finding for found in find([cases], items)[0][:2])
    assert one.confirmed and first[one.examples].all()
    assert (other.confirmed, other.kind) == (False, "relies") and second[other.examples].all()


def test_a_sample_stands_for_all_the_items_in_a_class_mean():
    cases = cases_with(np.random.default_rng(0).random(6000) < 0.04)
    sample = cases.sample(choose_sample([cases], np.ones(6000, bool), 900, seed=0))
    np.testing.assert_allclose(sample.by_class @ sample.wrong / sample.sizes, cases.wrong.reshape(-1, 3).mean(0), 1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_a_small_cluster_recurs_and_cuts_through_a_cloud_seldom_do(seed):
    generator, ones = np.random.default_rng(seed), np.ones(1500, np.float32)
    cloud, groups = generator.normal(size=(1500, 20)), generator.choice(6, 1500, p=[0.04, *[0.192] * 5])
    assert recurring_clusters(cloud.astype("f4"), ones).shape[1] <= 3  # of the 140 that the mixtures have
    points = cloud + 6 * np.eye(20)[groups]
    inside = recurring_clusters((points - points.mean(axis=0)).astype("f4"), ones) > 0.5
    assert max(np.corrcoef(one, groups == 0)[0, 1] for one in inside.T) > 0.95
