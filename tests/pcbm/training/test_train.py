import shutil
import subprocess
import sys
import warnings
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, average_precision_score, roc_auc_score

from embedstore.concepts import random_bank
from embedstore.feedback import EmbedstoreWarning
from pcbm import PCBM
from pcbm.cli import app
from pcbm.model.fitting import refit
from pcbm.subjects import data as reading
from pcbm.subjects.models import load_model
from pcbm.subjects.targets import Targets
from pcbm.training import large
from pcbm.training.workflow import train
from tests.helpers import run, run_error, run_json, write_colour_folder
from tests.pcbm.planted import KINDS, SPACE, as_source, planted, planted_bank, planted_store


@pytest.fixture
def vectors(tmp_path):
    return planted_store(tmp_path / "planted")


def reference_score(model, test):
    if model.task_.kind == "multilabel":
        return average_precision_score(np.transpose([*map(test.has_label, model.classes_)]), model.logits(test))
    if model.task_.kind == "binary":
        return roc_auc_score(test.has_label("dog"), model.decision_function(test))
    return accuracy_score(np.array(test.labels)[:, 0], model.predict(test))


@pytest.mark.parametrize(("kind", "metric"), list(zip(KINDS, ["auroc", "accuracy", "map"], strict=True)))
def test_train_and_evaluate_report_the_saved_models_test_scores(tmp_path, kind, metric):
    store = planted_store(tmp_path / "store", kind, visible=2, hidden=2)
    result = run_json(app, "train", "--from-store", store.path, "--nec", 2, "--hybrid")
    assert (result["metric"], result["nec"], result["random_nec"]) == (metric, 2, 2)
    assert set(result["scores"]) == {"pcbm", "hybrid", "probe", "random"} and "fidelity" not in result
    assert all(low <= result["scores"][key] <= high for key, (low, high) in result["intervals"].items())

    test, decisions = store.embeddings(split="test"), []
    for key, flags in (("pcbm", ["--concepts-only"]), ("hybrid", [])):
        model = load_model(store, result["model"], concepts_only=bool(flags))
        evaluated = run_json(app, "evaluate", result["model"], "--store", store.path, *flags)
        assert result["scores"][key] == evaluated["score"] == pytest.approx(reference_score(model, test))
        assert list(evaluated["per_class"]) == test.classes
        decisions.append(model.predict(test).reshape(len(test), -1))
    assert result["flipped"] == pytest.approx((decisions[0] != decisions[1]).any(axis=1).mean())


def test_the_verdict_tells_real_concepts_from_useless_ones(vectors):
    assert train(vectors, nec=1).verdict.outcome == "better"
    vectors.concepts.save(random_bank(SPACE, 12, seed=0))
    assert "no better than random" in run(app, "train", "--store", vectors.path, "--bank", "random", "--nec", 2).stdout


def test_banks_with_alike_names_never_share_projections(vectors):
    bank = planted_bank("bank.v1")
    vectors.concepts.save(bank)
    vectors.concepts.save(replace(bank, name="bank.v2", vectors=np.roll(bank.vectors, 12, axis=1)))
    first, second = (train(vectors, banks=[name], nec=1) for name in ("bank.v1", "bank.v2"))
    assert first.scores["pcbm"] > 0.9 and second.scores["pcbm"] < 0.4
    vectors.remove(bank="bank.v1")
    assert load_model(vectors, first.model).score(vectors.embeddings(split="test")) == first.scores["pcbm"]


def test_banks_merge_and_named_concepts_stay_out(vectors):
    vectors.concepts.save(random_bank(SPACE, 5, seed=0))
    arguments = ["--bank", "parts", "--bank", "random", "--without", "beak", "--without", "fins", "--lam", 1]
    model = load_model(vectors, run_json(app, "train", "--store", vectors.path, *arguments)["model"])
    assert len(model.bank) == 15 and "beak" not in model.bank and model.lineage_.left_out == ("beak", "fins")


def test_concepts_that_are_just_the_labels_get_a_warning(vectors):
    labels = replace(planted_bank().select(["whiskers", "snout", "fins", "beak"]), names=("cat", "dog", "eel", "hen"))
    with pytest.warns(EmbedstoreWarning, match="just the task's own labels"):
        train(vectors, banks=[labels], lam=1)
    with pytest.warns(EmbedstoreWarning, match="relies on .* 'cat'"):
        train(vectors, banks=[replace(planted_bank(), names=("cat", *planted_bank().names[1:]))], lam=1)


def test_a_model_says_when_its_training_items_have_changed(vectors):
    name = train(vectors, lam=1).model
    vectors.ingest(as_source(planted(items=8, seed=2, split="test")), backbone=SPACE.name)
    with warnings.catch_warnings(action="error", category=EmbedstoreWarning):
        assert load_model(vectors, name).lineage_.version < vectors.version()
    vectors.ingest(as_source(replace(planted(items=1), labels=[("dog",)])), backbone=SPACE.name)
    assert "have changed since" in run(app, "explain", name, "--store", vectors.path).stderr


def test_a_store_with_no_bank_gets_the_vocabulary(store):
    result = run(app, "train", "--store", store.path, "--nec", 2)
    assert result.exit_code == 0 and "Building 'vocabulary'" in result.stderr
    assert store.concepts.names() == ["vocabulary"] and len(store.concepts.get()) > 200


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--dataset", "reds"], "all of one class, 'red'"),
        (["--dataset", "photos", "--nec", 2, "--lam", 1], "only one"),
        (["--dataset", "photos", "--mimic"], "nothing to mimic"),
        (["--dataset", "photos", "--without", "wodden"], "Did you mean"),
        (["--dataset", "photos", "--bank", "parts"], "no bank 'parts'"),
        (["--dataset", "photos", "--name", " "], "cannot name a model"),
        ([], "'photos', 'reds'"),
    ],
)
def test_bad_input_leaves_the_store_as_it_was(store, tiny, tmp_path, arguments, message):
    store.ingest(write_colour_folder(tmp_path / "reds", ["red"], each=5))
    before = sorted((tmp_path / "store").rglob("*"))
    assert message in run_error(app, "train", "--store", store.path, *arguments)
    assert sorted((tmp_path / "store").rglob("*")) == before and not tiny.texts_embedded


def test_a_taken_name_needs_replace(vectors):
    arguments = ["train", "--store", vectors.path, "--lam", 1]
    first, second = (run_json(app, *arguments)["model"] for _ in range(2))
    assert first != second and "--replace" in run_error(app, *arguments, "--name", first)
    assert run_json(app, *arguments, "--name", first, "--replace")["model"] == first


def test_training_needs_neither_torch_nor_the_images_and_repeats_in_another_process(store, photos):
    store.concepts.from_text(["crimson", "lime", "navy", "gold"], name="shades")
    shutil.rmtree(photos)
    script = (
        "import sys; from pcbm.cli import app\n"
        "assert not {'sklearn', 'lancedb', 'numba'} & set(sys.modules)\n"
        f"app(['train', '--store', {store.path!r}, '--hybrid', '--name', 'there'], standalone_mode=False)\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    here = train(store, hybrid=True)
    assert here.scores["pcbm"] > 0.9
    np.testing.assert_array_equal(load_model(store, "there").coef_, here.estimator.coef_)


@pytest.mark.parametrize("settings", [{"nec": 1, "positive": True}, {"lam_raw": 0.02, "hybrid": True}])
def test_past_the_memory_limit_a_sample_selects_and_all_items_weigh(tmp_path, monkeypatch, settings):
    store = planted_store(tmp_path / "store", items=3000, visible=2)
    for constant, value in {"_FEWEST_HELD": 600, "HELD_VALUES": 0, "_BATCH": 256}.items():
        monkeypatch.setattr(reading, constant, value)
    assert len(reading.training_sample(store, "planted", SPACE).data) == 600
    sampled = train(store, **settings).estimator
    whole = PCBM(planted_bank(), **settings).fit(store.embeddings(split="train"))
    assert sampled.lineage_ == whole.lineage_
    np.testing.assert_allclose(sampled.bottleneck_.mean[:4], whole.bottleneck_.mean[:4], atol=1e-4)
    np.testing.assert_allclose(sampled.coef_, refit(sampled.bottleneck_, whole.rows()).raw_weights, atol=0.01)


@pytest.mark.parametrize("sparsity", [["--nec", 1], ["--lam-raw", 0.02]])
def test_items_that_memory_cannot_hold_are_fitted_in_parts(tmp_path, monkeypatch, sparsity):
    store = planted_store(tmp_path / "store", items=6000, visible=2)
    for constant, value in {"_FEWEST_HELD": 600, "HELD_VALUES": 0, "_BATCH": 256}.items():
        monkeypatch.setattr(reading, constant, value)
    arguments = ["train", "--store", store.path, "--no-controls", *sparsity, "--name"]
    assert "mean of" not in run(app, *arguments, "whole").stderr
    monkeypatch.setattr(large, "HELD_FEATURES", 60_000)
    assert "fits, which share all 6,000 items" in run(app, *arguments, "parts").stderr
    monkeypatch.setattr(large, "_MOST_PARTS", 1)
    assert "% of the items" in run(app, *arguments, "first").stderr
    whole, parts, first = (load_model(store, name) for name in ("whole", "parts", "first"))
    np.testing.assert_array_equal(parts.coef_ != 0, first.coef_ != 0)
    test = store.embeddings(split="test")
    errors = [np.abs(model.predict_proba(test) - whole.predict_proba(test)).mean() for model in (parts, first)]
    assert errors[0] < errors[1] / 2


def test_every_part_learns_a_rare_class(monkeypatch):
    data = planted(items=3000, visible=4)
    labels = [("rare",) if row == 7 else names for row, names in enumerate(data.labels)]
    data = replace(data, labels=labels)
    model, targets = PCBM(planted_bank(), nec=1).fit(data), Targets.of(data, None, mimic=False)
    monkeypatch.setattr(large, "HELD_FEATURES", 25_000)
    averaged = large.refit_on_all(model, lambda: [data], len(data), targets)
    np.testing.assert_allclose(averaged.predict_proba(data).mean(0), model.predict_proba(data).mean(0), rtol=0.3)


def test_concepts_that_are_labels_can_be_left_out_at_once(tmp_path):
    store, bank = planted_store(tmp_path / "store"), planted_bank("named")
    store.concepts.save(replace(bank, names=("Cats", "dog", *bank.names[2:])))
    arguments = ["train", "--store", store.path, "--bank", "named", "--lam", 1]
    assert "--without-labels" in run(app, *arguments).stderr
    model = load_model(store, run_json(app, *arguments, "--without-labels")["model"])
    assert model.lineage_.left_out == ("Cats", "dog") and model.bank.names == bank.names[2:]


def test_cavs_that_were_fitted_on_copies_of_test_items_are_flagged(tmp_path):
    store = planted_store(tmp_path / "store")
    store.derive("copies", "planted", [replace(item, split="train") for item in store.items(split="test")])
    for dataset in ("copies", "planted"):
        store.concepts.from_labels(dataset, name=dataset)
    fitted = {content for facts in store.concepts.get("copies").details.values() for content in facts["fitted_on"]}
    assert len(fitted) == 200
    caveat = "CAVs were fitted on all the 200 items"
    arguments = ["train", "--store", store.path, "--dataset", "planted", "--lam", 1]
    assert "CAVs were fitted on" not in run(app, *arguments, "--bank", "planted").stderr
    assert caveat in run(app, *arguments, "--bank", "copies", "--name", "m").stderr
    assert caveat in run_json(app, "evaluate", "m", "--store", store.path)["caveats"][0]


@pytest.mark.parametrize(
    ("flags", "positive"),
    [(["--nec", 4], True), (["--nec", 4, "--unconstrained"], False), (["--lam", 0.01], False)],
)
def test_weights_are_positive_unless_a_penalty_is_given(tmp_path, flags, positive):
    store = planted_store(tmp_path / "store", visible=1.5)
    result = run_json(app, "train", "--store", store.path, "--no-controls", *flags)
    assert set(result["scores"]) == {"pcbm"} and "verdict" not in result
    assert result["positive"] == (load_model(store).coef_ >= 0).all() == positive


def test_the_model_is_saved_before_its_controls(vectors, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("pcbm.training.workflow.fit_probe", interrupt)
    with pytest.raises(KeyboardInterrupt):
        train(vectors, nec=1, name="kept")
    assert load_model(vectors, "kept").score(vectors.embeddings(split="test")) > 0.9


def test_the_output_tells_train_from_val_items_and_lists_a_binary_weight_once(tmp_path):
    store = planted_store(tmp_path / "store", "binary")
    store.ingest(as_source(planted("binary", items=60, seed=3, split="val")), backbone=SPACE.name)
    output = " ".join(run(app, "train", "--store", store.path, "--nec", 2, "--unconstrained").stdout.split())
    assert "the 240 train items" in output and "60 val items" in output
    assert output.count("whiskers") == output.count("snout") == 1
