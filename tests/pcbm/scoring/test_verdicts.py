"""No score or verdict misleads: about classes, about what the model saw, or about slices and groups."""

import csv
import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import pcbm
from embedstore import Head, Item, Source, Store
from embedstore.client import Client
from embedstore.core import Classifier
from embedstore.errors import InputError
from embedstore.server import create_app
from embedstore.server.running import in_background
from pcbm.cli import app
from pcbm.core.bottleneck import Linear
from pcbm.core.tasks import Task
from pcbm.scoring.check import Rules
from pcbm.subjects.heads import of_head, save_repaired
from pcbm.subjects.opening import open_subject
from pcbm.subjects.scored import scored_items
from pcbm.subjects.seen import Exposure
from tests.helpers import run, run_error

pytestmark = pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")
CLASSES = ("cat", "dog", "eel")


def made(count=300, splits=("train", "test"), metadata=lambda number: {}):
    vectors = np.random.default_rng(0).normal(size=(count, 12)).astype("f4")
    vectors[np.arange(count), np.arange(count) % 3] += 2
    return [
        Item(f"{at:04}", None, (CLASSES[at % 3],), splits[at % len(splits)], None, metadata(at), vector=vectors[at])
        for at in range(count)
    ]


def stored(folder, items):
    store = Store(folder / "store")
    store.ingest(Source("pets", None, items, "image", ready_vectors=True), backbone="vectors:pets")
    return store


def table(path, items, wrong=lambda item: False):
    with path.open("w", newline="") as file:
        rows = [(one.id, CLASSES[CLASSES.index(one.labels[0]) - bool(wrong(one))]) for one in items]
        csv.writer(file).writerows([("id", "prediction"), *rows])
    return str(path)


def head_of(store, names, splits=("train",)):
    head = Head(np.eye(12, dtype="f4")[: len(names)], np.zeros(len(names), "f4"), names)
    return of_head(
        "head",
        Classifier("pets", store.space(), head, store.space().spec),
        Exposure(store, "pets", store.space(), splits),
    )


def test_a_head_chooses_among_all_its_outputs(tmp_path):
    store, names = stored(tmp_path, made()), (*CLASSES, "ant", "bee", "bee", "yak")
    test = store.embeddings(split="test")
    truly = np.mean(np.array(names)[test.vectors[:, :7].argmax(axis=1)] == np.array(test.labels)[:, 0])
    whole, narrow = head_of(store, names), head_of(store, CLASSES)
    found = pcbm.evaluate(store, whole)
    assert found.score == pytest.approx(truly) and found.class_items["yak"] == 0
    compared = pcbm.compare(store, narrow, whole, concepts=False)
    assert compared.accuracy.after == pytest.approx(truly) and compared.accuracy.before > truly and compared.worse


def test_items_of_a_label_that_the_head_lacks_are_named(tmp_path):
    store = stored(tmp_path, made())
    found = pcbm.evaluate(store, head_of(store, CLASSES[:2]))
    assert (found.items, found.left_out.unknown_label) == (100, 50) and "'eel'" in found.caveats[0]


@pytest.mark.parametrize(
    ("splits", "said", "seen"),
    [
        (("train", "val", "test"), None, {"train"}),
        (("train", "val", "test"), ["train", "val"], {"train", "val"}),
        (("train", "val"), None, {"train", "test"}),  # the test split is drawn from the training items
        (("train",), None, {"train", "test"}),
        (("val",), None, set()),
        ((None,), None, None),
        ((None,), "none", set()),
        ((None,), "train", {"train", "test"}),
    ],
)
def test_what_an_outside_model_saw_is_said_or_unknown(tmp_path, splits, said, seen):
    items = made(splits=splits)
    store = stored(tmp_path, items)
    subject = open_subject(store, None, {"predictions": table(tmp_path / "p.csv", items), "trained_on": said})
    data, held_out = store.embeddings(), scored_items(store, subject).held_out
    if seen is None:
        assert subject.seen(data) is None and held_out is None
    else:
        assert np.array_equal(subject.seen(data), np.isin(data.splits, list(seen))) and held_out == ("test" not in seen)


def test_a_plain_folder_is_evaluated_but_gets_no_verdict(tmp_path):
    items = made(splits=(None,))
    store, answers = stored(tmp_path, items), table(tmp_path / "p.csv", items)
    (tmp_path / "rules.toml").write_text("min_score = 0.9")
    at = ["--store", store.path]
    check = ["check", tmp_path / "rules.toml", "--predictions", answers, *at]
    assert "--trained-on none" in run(app, "evaluate", "--predictions", answers, *at).stderr
    assert "--trained-on none" in run_error(app, *check)
    assert "--trained-on none" in run_error(app, "compare", answers, answers, *at)
    assert "was trained on the test split" in run_error(app, *check, "--trained-on", "all")
    assert run(app, *check, "--trained-on", "none").exit_code == 0


def test_a_repaired_head_knows_its_items_in_any_dataset_and_its_slices_are_guarded(tmp_path):
    items = made(600, ("train", "val", "test", "test"), lambda at: {"site": "far" if at % 40 < 4 else "near"})
    store = stored(tmp_path, items)
    subject = head_of(store, CLASSES)
    layer = Linear(subject.source.weights, subject.source.bias)
    save_repaired(subject, layer, store.embeddings(split="val"), "fixed", {"by": ["site"], "findings": []})
    store.derive("mixed", "pets", [replace(one, split="test") for one in store.items("pets")])
    found = pcbm.evaluate(store, "fixed", dataset="mixed")
    assert (found.items, found.left_out.copies) == (300, 300)

    failing = table(tmp_path / "p.csv", items, lambda one: one.metadata["site"] == "far")
    (verdict,) = pcbm.check(store, Rules(min_worst_slice=0.8, dataset="pets"), predictions=failing).rules
    assert (verdict.ok, verdict.value) == (False, 0) and "site=far" in verdict.detail


def test_saved_copies_and_deleted_files_stay_out_of_a_test_score(tmp_path):
    generator, items = np.random.default_rng(0), made(30)
    for item in items:
        picture = Image.fromarray(generator.integers(256, size=(6, 6, 3), dtype="u1")).resize((96, 96))
        picture.save(tmp_path / f"{item.id}.png")
    Image.open(tmp_path / "0000.png").resize((64, 64)).save(jpeg := io.BytesIO(), "JPEG", quality=85)
    Image.open(jpeg).save(tmp_path / "0003.png")
    for twin, at in ((0, 3), (2, 5)):  # 5 lies as close to a training item, but shows something else
        items[at] = replace(items[at], vector=items[twin].vector + np.float32(0.05))
    store = stored(tmp_path, [replace(one, source=str(tmp_path / f"{one.id}.png")) for one in items])
    (tmp_path / "0007.png").unlink()
    with in_background(create_app(store)) as url, Client(url) as client:
        for opened in (store, client):
            scored = scored_items(opened, head_of(opened, CLASSES))
            assert {one.id for one in items[1::2]} - set(scored.data.ids) == {"0003", "0007"}
            assert (scored.left_out.copies, scored.left_out.deleted) == (1, 1)
    for file in tmp_path.glob("*.png"):  # as when the folder has moved
        file.unlink()
    assert scored_items(store, head_of(store, CLASSES)).left_out.deleted == 0


def test_a_table_with_unanswered_items_fails(tmp_path):
    items = made()
    result = pcbm.check(stored(tmp_path, items), Rules(min_score=0.5), predictions=table(tmp_path / "p.csv", items[4:]))
    assert [(one.rule, one.ok) for one in result.rules] == [("answered", False), ("min_score", True)]


def test_one_of_five_items_fails_no_rule_but_two_do(tmp_path):
    items = made(metadata=lambda at: {"site": "rare" if at < 30 and at % 3 == 0 else "usual"})
    store, old = stored(tmp_path, items), table(tmp_path / "old.csv", items)

    def verdicts(*wrong, **more):
        rules = Rules(by="site", min_worst_slice=0.9, baseline=old, max_drop=0.05, **more)
        new = table(tmp_path / "new.csv", items, lambda one: one.id in wrong)
        return [one.ok for one in pcbm.check(store, rules, predictions=new).rules]

    assert verdicts("0003") == [True, True]
    assert verdicts("0003", "0009") == verdicts("0003", min_items=5) == [False, False]


def test_compare_finds_a_fall_in_any_column_though_the_whole_gains(tmp_path):
    items = made(1200, metadata=lambda at: {"site": "abcde"[at % 5], "age": at * 7 % 97, "note": f"no. {at}"})
    store = stored(tmp_path, items)
    old = table(tmp_path / "old.csv", items, lambda one: one.metadata["site"] != "a" and int(one.id) % 14 == 1)
    new = table(tmp_path / "new.csv", items, lambda one: one.metadata["site"] == "a" and int(one.id) % 16 == 5)
    found = pcbm.compare(store, old, new, concepts=False)
    assert found.accuracy.change > 0 and [one.name for one in found.worse] == ["(every class), site=a"]
    assert found.worse[0].change == pytest.approx(-0.125)
    assert not any("note" in one.value for one in found.slices) and any("age=0 to" in one.value for one in found.slices)
    with pytest.raises(InputError, match="same classes"):
        pcbm.compare(store, old, replace(head_of(store, CLASSES), task=Task.of(CLASSES, True)))


def test_groups_get_totals_wider_intervals_and_a_word_when_they_cross_the_split(tmp_path):
    items = made(600, metadata=lambda at: {"speaker": f"s{at // 60}"})
    answers = table(tmp_path / "p.csv", items, lambda one: one.metadata["speaker"] == "s3")
    alone = pcbm.evaluate(stored(tmp_path / "alone", items), predictions=answers)
    store = stored(tmp_path, [replace(one, group=one.metadata["speaker"]) for one in items])
    found = pcbm.evaluate(store, predictions=answers)
    assert [(one.value, one.score) for one in found.totals[:2]] == [("speaker=s3", 0), ("speaker=s0", 1)]
    assert found.score == alone.score == 0.9 and found.interval[0] < 0.65 and alone.interval[0] > 0.85
    assert "10 of the 10 values of 'speaker' in test also have items in train" in found.caveats[0]
