"""evaluate, explain, predict and export, through the command line."""

import json
import runpy
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

from embedstore import Store
from pcbm import PCBM
from pcbm.cli import app
from pcbm.editing import METHODS
from pcbm.repairing.checkpoint import as_one_layer
from pcbm.subjects.models import load_model, save_model
from pcbm.training.export import export_model
from tests.helpers import run, run_error, run_json, write_colour_folder, write_colour_image
from tests.pcbm.planted import KINDS, SPACE, as_source, planted, planted_bank, planted_store

OWN_MODEL = """
import numpy as np, torch
def build():
    torch.manual_seed(0)
    layers = torch.nn.Flatten(), torch.nn.Linear(48, 16), torch.nn.Tanh(), torch.nn.Linear(16, 3)
    return torch.nn.Sequential(*layers), preprocess
def preprocess(image):
    return torch.tensor(np.asarray(image.resize((4, 4)), np.float32) / 255).permute(2, 0, 1)
"""


@pytest.fixture
def pcbm(store):
    """Runs a command on the model `m` of the photos."""
    bank = store.concepts.from_text(["crimson", "lime", "navy", "gold"], name="shades")
    save_model(store, PCBM(bank, nec=2, hybrid=True).fit(store.embeddings(split="train")), "m")
    return lambda runner, command, *arguments: runner(app, command, "m", *arguments, "--store", store.path)


def test_explain_gives_the_weights_by_class(pcbm, store):
    weights = load_model(store).weights_
    assert pcbm(run_json, "explain")["weights"] == weights
    assert pcbm(run_json, "explain", "--class", "red")["weights"] == {"red": weights["red"]}
    assert next(iter(weights["red"])) in pcbm(run, "explain", "--top", 1, "--class", "red").stdout
    assert "Did you mean 'green'" in pcbm(run_error, "explain", "--class", "gren")


def test_explain_a_stored_item_loads_no_backbone_and_agrees_with_its_file(pcbm, photos, tiny):
    loads = tiny.loads
    stored = pcbm(run_json, "explain", "blue/003.png")
    assert stored["label"] == "blue" and tiny.loads == loads
    assert stored["logit"] == pytest.approx(sum(stored["contributions"].values()) + stored["bias"] + stored["residual"])
    assert pcbm(run_json, "explain", photos / "blue" / "003.png")["contributions"] == stored["contributions"]
    other = pcbm(run_json, "explain", "blue/003.png", "--class", "red", "--concepts-only")
    assert (other["label"], other["predicted"], other["residual"]) == ("red", ["blue"], 0)
    assert f"{stored['logit']:.3f}" in pcbm(run, "explain", "blue/003.png", "--top", 1).stdout


def test_explain_refuses_what_is_not_one_readable_item(pcbm, photos, tmp_path):
    (tmp_path / "broken.png").write_text("no image")
    assert "blue/3.png" in pcbm(run_error, "explain", "blue/3.png")
    assert "pcbm predict" in pcbm(run_error, "explain", photos)
    assert "broken.png" in pcbm(run_error, "explain", tmp_path / "broken.png")


def test_predict_labels_new_files_and_skips_broken_ones(pcbm, store, tmp_path):
    for name, colour in (("a", "green"), ("c", "red")):
        write_colour_image(tmp_path / "new" / f"{name}.png", colour, seed=99)
    (tmp_path / "new" / "b.png").write_text("no image")
    result = pcbm(run_json, "predict", tmp_path / "new")
    assert [(found["id"], found["labels"]) for found in result["predictions"]] == [
        ("a.png", ["green"]),
        ("c.png", ["red"]),
    ]
    assert sum(result["predictions"][0]["probabilities"].values()) == pytest.approx(1)
    assert [failure["id"] for failure in result["failed"]] == ["b.png"] and store.count() == 60
    assert "green (" in pcbm(run, "predict", tmp_path / "new" / "a.png").stdout
    assert "b.png" in pcbm(run_error, "predict", tmp_path / "new" / "b.png")


def test_predict_takes_bare_vectors_and_a_table_without_labels(pcbm, store, photos, tmp_path):
    test = store.embeddings(split="test")
    np.save(tmp_path / "bare.npy", test.vectors)
    (photos / "list.csv").write_text("path,site,camera\n" + "".join(f"{id},a,b\n" for id in test.ids))
    for source in (tmp_path / "bare.npy", photos / "list.csv"):
        found = pcbm(run_json, "predict", source)["predictions"]
        assert [one["labels"][0] for one in found] == load_model(store).predict(test).tolist()


def test_evaluate_leaves_out_and_names_an_unknown_class(pcbm, store, tmp_path):
    store.ingest(write_colour_folder(tmp_path / "other", ["red", "yellow"], each=10, seed=1))
    arguments = ["evaluate", "--dataset", "other", "--split", "all"]
    result = pcbm(run_json, *arguments)
    assert result["score"] == 1 and result["left_out"]["unknown_label"] == result["items"]
    assert result["per_class"] == {"blue": None, "green": None, "red": 1}
    assert result["items"] == 10 and not result["confusions"]
    assert "'yellow'" in pcbm(run, *arguments).stderr and "'yellow'" in result["caveats"][0]
    assert "--split all adds its 16" in pcbm(run, *arguments[:3]).stderr


def test_evaluate_says_what_is_wrong_with_the_items(pcbm, store):
    assert "too high" in pcbm(run, "evaluate", "--split", "train").stderr
    assert "no items" in pcbm(run_error, "evaluate", "--split", "val")
    assert "Did you mean 'test'" in pcbm(run_error, "evaluate", "--split", "tests")
    store.derive("bare", "photos", [replace(item, labels=()) for item in store.items()])
    assert "pcbm predict" in pcbm(run_error, "evaluate", "--dataset", "bare")
    store.ingest(as_source(planted()), backbone=SPACE.name)
    assert "Cannot mix spaces" in pcbm(run_error, "evaluate", "--dataset", "planted")


def test_the_only_model_need_not_be_named(pcbm, store, tmp_path):
    for words in (["evaluate"], ["explain"], ["report", "--quick", "--out", tmp_path / "m.html"]):
        assert run_json(app, *words, "--store", store.path)["model"] == "m"
    save_model(store, load_model(store), "other")
    assert "'m', 'other'" in run_error(app, "evaluate", "--store", store.path)


def test_a_test_score_leaves_out_training_content_in_another_dataset(pcbm, store):
    seen, unseen = store.items(split="train")[::8], store.items(split="test")
    store.derive("mixed", "photos", [replace(item, split="test") for item in (*seen, *unseen)])
    store.derive("fresh", "photos", unseen)
    (caveat,) = pcbm(run_json, "evaluate", "--dataset", "mixed")["caveats"]
    assert f"or their copies: {len(seen)}," in caveat
    assert pcbm(run_json, "evaluate", "--dataset", "fresh")["caveats"] == pcbm(run_json, "evaluate")["caveats"] == []


def test_a_test_score_leaves_out_what_fine_tuning_saw(pcbm, store, tmp_path):
    pcbm(run_json, "edit", "--method", "fine-tune", "--name", "tuned")
    (caveat,) = run_json(app, "evaluate", "tuned", "--store", store.path)["caveats"]
    assert "or their copies: 6," in caveat
    run_json(app, "report", "tuned", "--quick", "--out", tmp_path / "tuned.html", "--store", store.path)
    assert caveat in (tmp_path / "tuned.html").read_text("utf-8")


@pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")
@pytest.mark.parametrize("kind", KINDS)
def test_an_export_follows_every_edit(tmp_path, kind):
    model, test = PCBM(planted_bank(), nec=3, hybrid=True).fit(planted(kind, hidden=1)), planted(kind, seed=1)
    for method in METHODS:
        options = {"target": planted(kind, seed=2)} if method == "fine-tune" else {}
        edited = model.edit("snout", label="dog", method=method, **options)
        export_model(None, edited, tmp_path / method)
        exported = runpy.run_path(str(tmp_path / method / "predict.py"))["Model"]().probabilities(test.vectors)
        np.testing.assert_allclose(exported, edited.predict_proba(test), atol=1e-4)
        assert np.abs(exported - model.predict_proba(test)).max() > 0.01
        folded = as_one_layer(edited).logits(test.vectors)
        np.testing.assert_allclose(np.diff(folded) if kind == "binary" else folded, edited.logits(test), atol=1e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_an_export_predicts_with_numpy_alone(tmp_path, kind):
    store, out = planted_store(tmp_path / "store", kind, hidden=1), tmp_path / "out"
    model, test = PCBM(planted_bank(), nec=2, hybrid=True).fit(planted(kind, hidden=1)), planted(kind, seed=1)
    run_json(app, "export", save_model(store, model), out, "--store", store.path)

    exported = runpy.run_path(str(out / "predict.py"))["Model"]()
    np.testing.assert_allclose(exported.probabilities(test.vectors), model.predict_proba(test), atol=1e-5)
    np.testing.assert_equal(exported.arrays, safetensors.numpy.load_file(out / "model.safetensors"))

    np.save(tmp_path / "x.npy", test.vectors)
    np.savez(tmp_path / "x.npz", id=test.ids, vectors=test.vectors)
    given = tmp_path / ("x.npz" if kind == "binary" else "x.npy")
    blocked = "import sys, runpy; sys.modules.update(dict.fromkeys(['pcbm', 'embedstore', 'safetensors', 'sklearn']))"
    script = f"{blocked}; runpy.run_path(sys.argv.pop(1), run_name='__main__')"
    lines = subprocess.check_output([sys.executable, "-c", script, out / "predict.py", given]).splitlines()
    assert [tuple(json.loads(line)) for line in lines] == model.task_.decode(model.task_.decide(model.logits(test)))

    folded = as_one_layer(model).logits(test.vectors)
    np.testing.assert_allclose(np.diff(folded) if kind == "binary" else folded, model.logits(test), atol=1e-3)


def test_an_export_overwrites_only_when_asked_and_only_when_it_succeeds(pcbm, tmp_path):
    out = tmp_path / "out"
    pcbm(run_json, "export", out)
    before = {path: path.read_bytes() for path in out.iterdir()}
    assert "--replace" in pcbm(run_error, "export", out)
    assert "not a torch model" in pcbm(run_error, "export", out, "--replace", "--torch", "--concepts-only")
    assert {path: path.read_bytes() for path in out.iterdir()} == before
    pcbm(run_json, "export", out, "--replace", "--concepts-only")
    assert "residual_weights" not in safetensors.numpy.load_file(out / "model.safetensors")


def test_the_torch_export_is_backbone_and_model_in_one(photos, tmp_path):
    import torch
    from PIL import Image

    (tmp_path / "own.py").write_text(OWN_MODEL)
    store = Store(tmp_path / "store", allow_code=True)
    store.ingest(photos, backbone=f"py:{tmp_path / 'own.py'}:build")
    model, test = PCBM(store.concepts.random(8), lam=0.1).fit(store.embeddings()), store.embeddings(split="test")
    arguments = ["export", save_model(store, model), tmp_path / "out", "--torch", "--store", store.path]
    assert "--allow-code" in run_error(app, *arguments)
    run_json(app, *arguments, "--allow-code")

    preprocess = runpy.run_path(str(tmp_path / "own.py"))["preprocess"]
    batch = torch.stack([preprocess(Image.open(photos / id)) for id in test.ids])
    logits = torch.export.load(tmp_path / "out" / "model.pt2").module()(batch)
    np.testing.assert_allclose(logits.detach().numpy(), model.logits(test), atol=1e-3)
