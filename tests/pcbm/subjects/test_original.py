from dataclasses import replace

import numpy as np
import pytest

import pcbm
from embedstore import Store
from embedstore.core.records import Head
from embedstore.errors import InputError
from embedstore.feedback import EmbedstoreWarning
from pcbm.cli import app
from pcbm.core.tasks import Task
from pcbm.editing.workflow import edit
from pcbm.reporting.page import report_page
from pcbm.reporting.workflow import report
from pcbm.subjects.models import load_model
from pcbm.subjects.original import original_model
from pcbm.subjects.targets import training_rows
from pcbm.training.workflow import train
from tests.helpers import run, run_error, run_json
from tests.pcbm.planted import SPACE, as_source, planted, planted_bank, planted_store


def head(axes, classes=None, **options):
    return Head(np.eye(24, dtype="f4")[axes], np.full(len(axes), -5, "f4"), classes, **options)


def accuracy(head, kind="multiclass"):
    data = planted(kind, visible=8)
    task = Task.from_labels(data.labels)
    logits = original_model(head, task, data).logits(data.vectors)
    return (task.decide(logits) == task.encode(data.labels)).all(axis=1).mean()


@pytest.fixture
def give_head(monkeypatch):
    return lambda given: monkeypatch.setattr(Store, "head", lambda self, backbone=None, **which: given)


def test_outputs_are_matched_by_name_in_any_order_and_spelling():
    assert accuracy(head([3, 9, 0, 2, 1], ("Hen", "yak", "CAT", "eel", "dog"))) == 1
    assert accuracy(head([1, 0], ("dog", "cat")), "binary") == 1


@pytest.mark.parametrize("classes", [None, ("LABEL_0", "LABEL_1", "LABEL_2", "LABEL_3")])
def test_unnamed_outputs_count_only_in_the_sorted_order(classes):
    assert accuracy(head([0, 1, 2, 3], classes)) == 1
    with pytest.raises(InputError, match=r"not in the labels' sorted order.*`classes`"):
        accuracy(head([1, 0, 2, 3], classes))


@pytest.mark.parametrize(("axis", "classes"), [(0, ("cat",)), (1, ("dog",)), (0, None), (1, None)])
def test_a_single_logit_may_speak_for_either_class(axis, classes):
    assert accuracy(replace(head([axis], classes), bias=np.array([-9.0])), "binary") == 1


@pytest.mark.parametrize("more", [0, 20])
def test_train_scores_the_original_model_on_all_its_outputs(tmp_path, give_head, more):
    store, others = planted_store(tmp_path / "store"), [f"other {at}" for at in range(more)]
    give_head(head([1, 0, 2, 3, *range(4, 4 + more)], ("dog", "cat", "eel", "hen", *others)))
    test = store.embeddings(split="test")
    answers = np.array([*test.classes, *others])[test.vectors[:, : 4 + more].argmax(axis=1)]
    expected = np.mean(answers == np.array(test.labels)[:, 0])
    assert train(store, lam=1).scores["original"] == pytest.approx(expected)


def test_an_imagenet_head_on_other_labels_has_no_score_and_cannot_be_mimicked(tmp_path, give_head):
    store = planted_store(tmp_path / "store")
    give_head(head([0, 1, 2, 3], ("tabby", "pug", "eel", "hen"), imagenet=True))
    shown = run(app, "train", "--store", store.path, "--lam", 1).stdout
    assert "ImageNet's, which has no class 'cat', 'dog'" in shown and "Original model" not in shown
    assert "nothing to mimic" in run_error(app, "train", "--store", store.path, "--mimic")


@pytest.mark.parametrize("kind", ["binary", "multiclass", "multilabel"])
def test_a_mimic_describes_the_head_and_not_the_labels(tmp_path, give_head, kind):
    store = planted_store(tmp_path / "store", kind)
    classes = tuple(store.embeddings().classes)
    give_head(head([4, 5, 6, 7][: len(classes)], classes))  # a model that looks at noise alone
    result = run_json(app, "train", "--store", store.path, "--mimic", "--nec", 2, "--name", "m")
    model, test = load_model(store, "m"), store.embeddings(split="test")
    assert next(iter(model.weights_["dog"])) == "noise 1"

    logits = test.vectors[:, 4 : 4 + len(classes)] - 5
    theirs = logits > 0 if kind == "multilabel" else np.array(classes)[logits.argmax(axis=1)]
    agree = (model.predict(test) == theirs).reshape(len(test), -1).all(axis=1).mean()
    assert result["fidelity"] == pytest.approx(agree) and agree > 0.95
    assert result["scores"]["probe"] > 0.9 > result["scores"]["pcbm"]
    assert run_json(app, "evaluate", "m", "--store", store.path)["fidelity"] == result["fidelity"]
    assert not np.isin(training_rows(store, model).targets, [0, 1]).any()


@pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")
def test_a_loaded_mimic_is_edited_on_the_heads_outputs(tmp_path, give_head):
    store, contrary = planted_store(tmp_path), head([1, 2, 3, 0], ("cat", "dog", "eel", "hen"))
    give_head(contrary)
    fresh = pcbm.train(store, mimic=True, nec=2).estimator
    expected, training = fresh.edit("noise 0", method="refit").coef_, store.embeddings(split="train")
    assert expected[0, 1] > 0.5 > abs(expected[0, 0])  # a cat has a snout, as the head has it
    for options in ({}, {"training": training}):
        assert pcbm.load(store).edit("noise 0", method="refit", **options).coef_ == pytest.approx(expected, abs=0.02)
    with pytest.raises(InputError, match="`probabilities`"):
        fresh.edit("noise 0", training=training)


def test_a_mimic_needs_no_labels(tmp_path, give_head):
    store = Store(tmp_path / "store")
    store.ingest(as_source(replace(planted(split=""), labels=[()] * 240)), backbone=SPACE.name)
    give_head(head([0, 1, 2, 3], ("cat", "dog", "eel", "hen")))
    result = train(store, banks=[planted_bank()], mimic=True, nec=1)
    assert result.scores["pcbm"] == result.fidelity > 0.95
    assert len(training_rows(store, load_model(store))) == result.train_items


def test_an_automatic_test_split_may_hold_what_the_original_was_trained_on(tmp_path, give_head):
    store = Store(tmp_path / "store")
    store.ingest(as_source(planted(split="")), backbone=SPACE.name)
    give_head(head([0, 1, 2, 3]))
    with pytest.warns(EmbedstoreWarning, match="the original model was trained on"):
        train(store, banks=[planted_bank()], lam=1)


@pytest.mark.parametrize("kind", ["binary", "multiclass", "multilabel"])
@pytest.mark.filterwarnings("ignore:No concept is left")
def test_a_mimics_report_has_the_original_and_the_fidelity_after_an_edit(tmp_path, give_head, kind):
    store = planted_store(tmp_path / "store", kind)
    classes = tuple(store.embeddings().classes)
    give_head(head([0, 1, 2, 3][: len(classes)], classes))
    trained = train(store, mimic=True, nec=2, name="m")
    edit(store, "m", "snout", method="neutralize", name="edited")
    result, test = report(store, "edited", quick=True), store.embeddings(split="test")

    logits = test.vectors[:, : len(classes)] - 5
    theirs = logits > 0 if kind == "multilabel" else np.array(classes)[logits.argmax(axis=1)]
    agree = (result.model.predict(test) == theirs).reshape(len(test), -1).all(axis=1).mean()
    assert result.results["fidelity"] == pytest.approx(agree) and agree < trained.fidelity
    assert result.results["scores"]["original"] == trained.scores["original"]
    assert f"does on {agree:.1%} of test items" in report_page(result).decode()


def test_scores_without_labels_say_that_they_are_against_the_original(tmp_path, give_head):
    store = Store(tmp_path / "store")
    store.ingest(as_source(replace(planted(split="", visible=1), labels=[()] * 240)), backbone=SPACE.name)
    give_head(head([0, 1, 2, 3], ("cat", "dog", "eel", "hen")))
    train(store, banks=[planted_bank()], without=["beak"], mimic=True, nec=1)
    assert "against the original model's decisions" in run(app, "evaluate", "--store", store.path).stderr
    with pytest.warns(EmbedstoreWarning, match="no labels"):
        result = report(store, quick=True)
    assert result.mistakes and "against the original model" in report_page(result).decode()
    for one in result.mistakes:
        vector = store.embeddings(ids=[one.id]).vectors[0]
        assert one.missed == ("cat", "dog", "eel", "hen")[vector[:4].argmax()] != one.wrong


def test_a_sweep_can_mimic(tmp_path, give_head):
    store = planted_store(tmp_path / "store")
    give_head(head([4, 5, 6, 7], ("cat", "dog", "eel", "hen")))
    flags = ["--store", store.path, "--mimic", "--projection", "paper", "--no-standardize", "--lam", 1]
    (point,) = run_json(app, "sweep", *flags)["points"]
    assert point["score"]["mean"] == pytest.approx(run_json(app, "train", *flags)["scores"]["pcbm"], abs=0.011)
    assert point["score"]["mean"] < 0.5
