"""Plain measures, duplicates and label issues, against planted causes."""

import io

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageFilter

from embedstore.media import thumbnail
from pcbm.audit.duplicates import find_duplicates, fingerprint
from pcbm.audit.labels import find_label_issues, with_conflicts
from pcbm.audit.sources.conditions import measure_attributes
from pcbm.audit.sources.measures import clip_measures, picture_measures
from pcbm.core.tasks import Task
from pcbm.stats.cells import Region, balancing_weights, cells

TASK = Task("multiclass", ("a", "b", "c"))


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
    (attribute,) = measure_attributes({"greyscale": np.array([0.0, 1.0] * 50)})
    assert [condition.phrase for condition in attribute.rules] == ["greyscale", "in colour"]


def test_recompressed_and_resized_copies_are_duplicates(photos):
    copies = []
    for picture in photos[:10]:
        buffer = io.BytesIO()
        picture.resize((picture.width // 2, picture.height // 2)).save(buffer, "JPEG", quality=30)
        copies.append(Image.open(buffer))
    prints = np.array([fingerprint(small(picture)) for picture in (*photos, *copies)])
    splits, unrelated = np.array(["train"] * 40 + ["test"] * 30), np.random.default_rng(0).normal(size=(70, 32))
    assert find_duplicates(splits, unrelated, prints) == [(row, 60 + row) for row in range(10)]


def test_a_copy_is_found_in_any_run_of_the_earlier_items(monkeypatch):
    monkeypatch.setattr("pcbm.audit.duplicates._AT_ONCE", 16)
    vectors = np.random.default_rng(0).standard_normal((70, 200), np.float32)
    vectors[-3:] = vectors[[2, 20, 49]] + vectors[-3:] / 50
    assert find_duplicates(np.repeat(["train", "val"], [50, 20]), vectors, None) == [(2, 67), (20, 68), (49, 69)]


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
    issues = find_label_issues(task, np.arange(600), given, np.arange(600), vectors)
    assert sorted(int(issue.id) for issue in issues[:20]) == list(range(20))
    if kind != "multilabel":
        assert all(truth[int(issue.id), task.index(issue.suggested)] for issue in issues[:20])


def overlapping_classes(seed):
    generator, classes = np.random.default_rng(seed), np.arange(2000) % 4
    return classes, (3 * np.eye(4, 24)[classes] + generator.normal(size=(2000, 24)) + 1).astype("f4")


def likely_wrong(given, vectors, groups=None, other_view=None):
    rows, task = np.arange(len(given)), Task("multiclass", tuple("abcd"))
    groups = rows if groups is None else groups
    issues = find_label_issues(task, rows, np.eye(4, dtype=bool)[given], groups, vectors, 0, other_view)
    assert len({one.id for one in issues}) == len(issues)
    return np.isin(rows, [int(one.id) for one in issues if one.doubt >= 0.5])


@pytest.mark.parametrize("seed", range(2))
def test_a_confusion_that_repeats_is_listed_and_clean_labels_are_not(seed):
    classes, vectors = overlapping_classes(seed)
    mixed_up = (classes == 0) & (np.arange(2000) < 400)
    listed = likely_wrong(np.where(mixed_up, 1, classes), vectors)
    assert listed[mixed_up].mean() > 0.7 and mixed_up[listed].mean() > 0.7
    assert likely_wrong(classes, vectors).mean() < 0.01


def test_the_items_of_a_group_do_not_vouch_for_one_another():
    classes, vectors = overlapping_classes(0)
    groups, wrong = np.arange(2000) // 5, np.arange(2000) < 100
    listed = likely_wrong((classes[groups] + wrong) % 4, vectors[groups] + vectors[::-1] / 20, groups)
    assert listed[wrong].mean() > 0.6


def test_a_label_that_the_model_has_learnt_is_found_by_another_models_vectors():
    (classes, vectors), wrong = overlapping_classes(0), np.arange(2000) % 19 == 0
    given, described = (classes + wrong) % 4, np.arange(2000) < 600
    learnt = vectors + 9 * np.eye(4, 24, dtype="f4")[given]
    assert not likely_wrong(given, learnt).any()
    listed = likely_wrong(given, learnt, other_view=(described, vectors[described]))
    assert listed[wrong & described].mean() > 0.6 and wrong[listed].mean() > 0.7


def test_balancing_gives_each_slice_of_a_class_the_same_weight():
    truth, inside = np.eye(3, dtype=bool)[np.arange(300) % 3], np.arange(300) < 30
    weights = balancing_weights(cells(TASK, truth, [Region("a", "early", inside)]), np.ones(300, bool))
    assert weights[truth[:, 0] & inside].sum() == pytest.approx(weights[truth[:, 0] & ~inside].sum())
    np.testing.assert_allclose(weights @ truth, 100, rtol=1e-5)


def test_identical_files_with_different_labels_are_label_issues():
    labels = [("cat",), ("dog",), ("cat",), ("cat",), ("owl",)]
    issues = with_conflicts([], np.array(list("abcde")), np.array(["x", "x", "y", "y", "z"]), labels)
    assert [(one.id, one.label, one.suggested) for one in issues] == [("a", "cat", "dog"), ("b", "dog", "cat")]
