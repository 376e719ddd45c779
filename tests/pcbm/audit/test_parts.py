"""The audit's arithmetic, against SciPy and against planted causes."""

import io

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageFilter
from scipy.stats import fisher_exact

from embedstore.concepts import vocabulary_entries
from embedstore.media import thumbnail
from pcbm.audit.cases import cases_of, choose_sample, pooled
from pcbm.audit.conditions import column_conditions, measure_conditions
from pcbm.audit.duplicates import find_duplicates, fingerprint
from pcbm.audit.evidence import excess
from pcbm.audit.labels import find_label_issues
from pcbm.audit.lexicon import SETTINGS
from pcbm.audit.measures import clip_measures, picture_measures
from pcbm.audit.search import condition_candidates
from pcbm.audit.selection import Outputs, select
from pcbm.core.tasks import Task
from pcbm.stats.cells import Region, balancing_weights, cells

TASK = Task("multiclass", ("a", "b", "c"))


def outputs_with(wrong, seed=0):
    classes = np.arange(len(wrong)) % 3
    logits = 5 * np.eye(3)[(classes + wrong) % 3] + np.random.default_rng(seed).random((len(wrong), 3))
    return Outputs(
        TASK, np.arange(len(wrong)).astype(str), np.eye(3, dtype=bool)[classes], logits, np.zeros_like(wrong)
    )


def cases_for(outputs, trained=False):
    return cases_of(outputs.task, outputs.truth, outputs.logits, np.full(len(outputs.ids), trained))


@pytest.mark.parametrize("seed", range(5))
def test_a_slice_is_tested_as_fisher_does(seed):
    generator = np.random.default_rng(seed)
    cases = cases_for(outputs_with(generator.random(300) < 0.2))[0]
    inside = generator.random(len(cases)) < 0.2 + 0.3 * cases.wrong
    table = [[np.sum((inside == side) & (cases.wrong == wrong)) for wrong in (True, False)] for side in (True, False)]
    assert excess(cases, inside) == pytest.approx(fisher_exact(table, alternative="greater").pvalue)


def test_a_sample_takes_every_mistake_and_keeps_the_error_rate():
    wrong = np.random.default_rng(0).random(3000) < 0.03
    all_cases = cases_for(outputs_with(wrong))
    chosen = choose_sample(all_cases, np.ones(3000, bool), 400, seed=0)
    assert chosen.sum() == 400 and chosen[wrong].all()
    sample = all_cases[1].sampled(chosen[all_cases[1].rows])
    assert sample.error_rate(np.ones(len(sample), bool)) == pytest.approx(wrong[1::3].mean())
    assert sample.weights.sum() == pytest.approx(1000)


def test_only_training_items_that_are_all_right_give_near_misses():
    outputs = outputs_with(np.zeros(600, bool))
    assert not pooled(cases_for(outputs)).hard.any()
    cases = cases_for(outputs, trained=True)[0]
    assert cases.hard.sum() == 8 and cases.margins[cases.hard].max() < cases.margins[~cases.hard].min()


def findings_of(wrong, measures, columns):
    outputs = outputs_with(wrong)
    by_class = cases_for(outputs)
    values = {("measure", name): one for name, one in measures.items()}
    values |= {("metadata", name): one for name, one in columns.items()}
    conditions = [*measure_conditions(measures), *column_conditions(columns)]
    candidates = condition_candidates([*by_class, pooled(by_class)], conditions, values, np.arange(len(wrong)))
    return [finding for finding, _ in select(*candidates, outputs, None)]


def test_a_cause_of_all_classes_is_reported_once_and_one_of_a_class_for_that_class():
    generator = np.random.default_rng(0)
    brightness, site = generator.random(3000), generator.choice(["north", "south", "east"], 3000)
    chances = 0.02 + 0.5 * (brightness < 0.15) + 0.5 * ((site == "east") & (np.arange(3000) % 3 == 1))
    wrong = generator.random(3000) < chances
    columns = {"site": site.tolist(), "row": list(range(3000))}
    found = {one.where: one for one in findings_of(wrong, {"brightness": brightness}, columns)}
    assert {where: one.label for where, one in found.items()} == {"when dark": None, "where site = east": "b"}
    east = (site == "east") & (np.arange(3000) % 3 == 1)
    assert (found["where site = east"].items, found["where site = east"].error_rate) == (east.sum(), wrong[east].mean())


def test_random_mistakes_confirm_nothing():
    alarms = 0
    for seed in range(20):
        generator = np.random.default_rng(seed)
        columns = {name: generator.integers(8, size=600).tolist() for name in "wxyz"}
        alarms += bool(findings_of(generator.random(600) < 0.2, {"sharpness": generator.random(600)}, columns))
    assert alarms <= 1


@pytest.fixture(scope="module")
def photos(data):
    return [Image.open(path).convert("RGB") for path in sorted((data / "voc2007/images").iterdir())[:60]]


def small(picture):
    return Image.open(io.BytesIO(thumbnail(picture)))


def test_measures_tell_spoilt_photos(photos):
    spoilers = {
        "brightness": lambda picture: ImageEnhance.Brightness(picture).enhance(0.15),
        "sharpness": lambda picture: picture.filter(ImageFilter.GaussianBlur(3)),
        "size": lambda picture: picture.resize((64, 48)),
    }
    plain = [picture_measures(small(picture)) for picture in photos[:30]]
    for name, spoil in spoilers.items():
        spoilt = [picture_measures(small(spoil(picture)))[name] for picture in photos[30:]]
        assert np.quantile(spoilt, 0.9) < np.quantile([one[name] for one in plain], 0.1), name
    assert all(picture_measures(small(picture.convert("L").convert("RGB")))["greyscale"] for picture in photos[:10])
    assert sum(one["greyscale"] for one in plain) == sum(
        np.ptp(np.asarray(one, int), axis=2).mean() < 3 for one in photos[:30]
    )


def test_a_clip_has_its_loudness_length_and_pitch():
    tone = 0.1 * np.sin(np.arange(24_000) / 5)
    expected = {"loudness": -23.01, "length": 1.5, "pitch": 16_000 / 5 / (2 * np.pi), "tone": 1}
    assert clip_measures(tone, 16_000) == pytest.approx(expected, rel=0.001)


def test_a_steady_tone_is_told_from_noise_and_from_a_beep():
    seconds, noise = np.arange(48_000) / 16_000, np.random.default_rng(0).normal(0, 0.05, 48_000)
    hum = 0.02 * np.sin(2 * np.pi * 100 * seconds)
    clips = noise, noise + hum, noise + 10 * hum * (seconds < 1), np.zeros(48_000)
    assert [clip_measures(clip, 16_000)["tone"] for clip in clips] == [0, 1, 0, 0]


def test_a_measure_of_yes_or_no_is_tried_both_ways_however_common():
    conditions = measure_conditions({"greyscale": np.array([0.0, 1.0] * 50)})
    assert [condition.phrase for condition in conditions] == ["in colour", "greyscale"]


def test_recompressed_and_resized_copies_are_duplicates(photos):
    copies = []
    for picture in photos[:10]:
        buffer = io.BytesIO()
        picture.resize((picture.width // 2, picture.height // 2)).save(buffer, "JPEG", quality=30)
        copies.append(Image.open(buffer))
    prints = np.array([fingerprint(small(picture)) for picture in (*photos, *copies)])
    splits, unrelated = np.array(["train"] * 40 + ["test"] * 30), np.random.default_rng(0).normal(size=(70, 32))
    assert find_duplicates(splits, unrelated, prints) == [(row, 60 + row) for row in range(10)]


@pytest.mark.parametrize("kind", ["binary", "multiclass", "multilabel"])
def test_flipped_labels_lead_the_label_issues(kind):
    generator, count = np.random.default_rng(0), 2 if kind == "binary" else 3
    task = Task(kind, ("a", "b", "c")[:count])
    truth = (
        generator.random((600, 3)) < 0.4 if kind == "multilabel" else np.eye(count, dtype=bool)[np.arange(600) % count]
    )
    vectors = (truth @ generator.normal(size=(count, 24)) + generator.normal(0, 0.4, (600, 24)) + 1).astype("f4")
    given = truth.copy()
    given[:20] = truth[:20] ^ [True, False, False] if kind == "multilabel" else np.roll(truth[:20], 1, axis=1)
    issues = find_label_issues(task, np.arange(600), given, np.arange(600), [vectors])
    assert sorted(int(issue.id) for issue in issues[:20]) == list(range(20))
    if kind != "multilabel":
        assert all(truth[int(issue.id), task.index(issue.suggested)] for issue in issues[:20])


def test_balancing_gives_each_slice_of_a_class_the_same_weight():
    truth, inside = np.eye(3, dtype=bool)[np.arange(300) % 3], np.arange(300) < 30
    weights = balancing_weights(cells(TASK, truth, [Region("a", "early", inside)]), np.ones(300, bool))
    assert weights[truth[:, 0] & inside].sum() == pytest.approx(weights[truth[:, 0] & ~inside].sum())
    np.testing.assert_allclose(weights @ truth, 100, rtol=1e-5)


def test_the_settings_are_topics_of_the_vocabulary():
    assert set(SETTINGS) <= {word.topic for word in vocabulary_entries("image")}
