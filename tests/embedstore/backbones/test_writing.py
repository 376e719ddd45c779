"""A checkpoint with a new last layer loads in its own library, and differs in nothing else."""

import argparse
import zipfile
from unittest.mock import Mock

import numpy as np
import pytest
import timm
import torch
import transformers
from numpy.testing import assert_allclose
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from embedstore import Head
from embedstore.backbones import load_backbone, write_checkpoint, write_model
from embedstore.errors import BackboneError, InputError
from embedstore.feedback import EmbedstoreWarning
from tests.embedstore.backbones.models import USER_FILE, embed, loaded, picture, saved

pytestmark = pytest.mark.slow


def new_head(kind, outputs=3, **options):
    random = np.random.default_rng(1)
    weights = random.normal(size=(outputs, loaded(kind).space.dim)).astype(np.float32)
    return Head(weights, random.normal(size=outputs).astype(np.float32), **options)


def expected_logits(kind, head):
    return head.logits(embed(loaded(kind), [picture(0)]))


def users_model(state, source=USER_FILE):
    names = {}
    exec(source, names)
    model, preprocess = names["build"]()
    model.load_state_dict(state)
    return model.eval()(preprocess(picture(0))[None]).detach()


def test_timm_loads_the_new_head_from_the_same_container(tmp_path):
    old, head = saved("timm checkpoint"), new_head("timm checkpoint")
    path = write_checkpoint(old.name, old.checkpoint, head, tmp_path / "new.pt")
    model = timm.create_model("test_resnet", num_classes=3, checkpoint_path=path).eval()
    logits = model(old.preprocess(picture(0))[None]).detach()
    assert_allclose(logits, expected_logits("timm checkpoint", head), rtol=1e-3, atol=1e-3)
    before, after = torch.load(old.checkpoint), torch.load(path)
    assert after["epoch"] == 3 and list(after["state_dict"]) == list(before["state_dict"])
    changed = [key for key, value in after["state_dict"].items() if not torch.equal(value, before["state_dict"][key])]
    assert changed == ["module.fc.weight", "module.fc.bias"]


def test_transformers_loads_the_new_head_in_its_own_order_of_classes(tmp_path):
    kind = "hf image classifier"
    old, head = saved(kind), new_head(kind, classes=("owl", "cat", "dog"))
    old.model.config.save_pretrained(tmp_path)
    write_checkpoint(old.name, None, head, tmp_path / "model.safetensors")
    logits = type(old.model).from_pretrained(tmp_path)(**old.preprocess(picture(0), return_tensors="pt")).logits
    assert_allclose(logits.detach(), expected_logits(kind, head)[:, [1, 2, 0]], rtol=1e-3, atol=1e-3)


def test_safetensors_keeps_its_number_format_and_metadata(tmp_path):
    state = {key: value.half() for key, value in saved("py").model.state_dict().items()}
    save_file(state, tmp_path / "old.safetensors", {"run": "7"})
    path = write_checkpoint(saved("py").name, tmp_path / "old.safetensors", new_head("py"), tmp_path / "n.safetensors")
    assert {value.dtype for value in load_file(path).values()} == {torch.float16}
    assert safe_open(path, "pt").metadata() == {"run": "7"}
    assert_allclose(users_model(load_file(path)), expected_logits("py", new_head("py")), atol=1e-2)


def test_objects_that_are_not_safe_to_load_are_kept_byte_for_byte(tmp_path):
    state = {f"net.{key}": value for key, value in saved("py").model.state_dict().items()}
    twin = state["net.5.bias"].clone()  # equal bytes in another record
    extras = {"twin": twin, "best": np.float64(0.9), "args": argparse.Namespace(out=tmp_path)}
    torch.save(extras | {"state_dict": state}, tmp_path / "old.ckpt")
    path = write_checkpoint(saved("py").name, tmp_path / "old.ckpt", new_head("py"), tmp_path / "new.pt")
    after = torch.load(path, weights_only=False)  # this test's own file
    assert (after["best"], after["args"].out) == (0.9, tmp_path) and torch.equal(after["twin"], twin)
    state = {key.removeprefix("net."): value for key, value in after["state_dict"].items()}
    assert_allclose(users_model(state), expected_logits("py", new_head("py")), atol=1e-4)
    assert zipfile.ZipFile(path).testzip() is None


def test_the_averaged_weights_get_the_new_head(tmp_path):
    old, head = saved("timm checkpoint"), new_head("timm checkpoint")
    last = timm.create_model("test_resnet", num_classes=3).state_dict()
    torch.save({"state_dict": last, "state_dict_ema": old.model.state_dict()}, tmp_path / "both.pt")
    with pytest.warns(EmbedstoreWarning, match="averaged ones, 'state_dict_ema', are used"):
        path = write_checkpoint(old.name, tmp_path / "both.pt", head, tmp_path / "new.pt")
    model = timm.create_model("test_resnet", num_classes=3, checkpoint_path=path).eval()
    logits = model(old.preprocess(picture(0))[None]).detach()
    assert_allclose(logits, expected_logits("timm checkpoint", head), rtol=1e-3, atol=1e-3)


def test_two_rows_become_a_single_logit(tmp_path):
    source, head = USER_FILE.replace("Linear(6, 3)", "Linear(6, 1)"), new_head("py", 2)
    (tmp_path / "one.py").write_text(source)
    path = write_checkpoint(f"py:{tmp_path / 'one.py'}:build", None, head, tmp_path / "new.pt")
    assert_allclose(users_model(torch.load(path), source), np.diff(expected_logits("py", head)), atol=1e-4)


def test_what_cannot_be_written_is_refused(tmp_path):
    old, path = saved("timm checkpoint"), tmp_path / "new.pt"
    (tmp_path / "bare.py").write_text(USER_FILE.replace("Linear(6, 3)", "Linear(6, 3, bias=False)"))
    with pytest.raises(InputError, match="has no bias"):
        write_checkpoint(f"py:{tmp_path / 'bare.py'}:build", None, new_head("py"), path)
    with pytest.raises(InputError, match="needs rows of 96 weights"):
        write_checkpoint(old.name, old.checkpoint, new_head("py"), path)
    with pytest.raises(InputError, match="checkpoint itself"):
        write_checkpoint(old.name, old.checkpoint, new_head("timm checkpoint"), old.checkpoint)
    with pytest.raises(BackboneError, match="no linear layer"):
        write_checkpoint(saved("hf clip").name, None, new_head("hf clip"), path)
    assert not path.exists()


@pytest.mark.parametrize("extras", [{}, {"best": np.float64(0.9)}])
def test_both_of_torchvisions_sets_of_weights_are_repaired(tmp_path, extras):
    state = saved("py").model.state_dict()
    averaged = {"n_averaged": torch.tensor(7)} | {f"module.{key}": values for key, values in state.items()}
    last = {key: values + 1 for key, values in state.items()}
    torch.save({"model": last, "model_ema": averaged, **extras}, tmp_path / "both.pt")
    with pytest.warns(EmbedstoreWarning, match="averaged ones"):
        path = write_model(saved("py").spec(checkpoint=tmp_path / "both.pt"), new_head("py"), tmp_path / "out")
    after = torch.load(path, weights_only=False)  # this test's own file
    assert path.name == "checkpoint.pt" and after["model_ema"].pop("n_averaged") == 7
    for state in (after["model"], {key.removeprefix("module."): value for key, value in after["model_ema"].items()}):
        assert_allclose(users_model(state), expected_logits("py", new_head("py")), atol=1e-4)


@pytest.mark.parametrize("options", [{}, {"size": 160, "resize": "squash", "mean": 0.2}, {"size": 160, "resize": 171}])
@pytest.mark.parametrize("kind", ["hf image classifier", "timm folder"])
def test_a_folder_comes_back_as_one_that_its_library_loads_and_feeds(tmp_path, kind, options):
    spec, head, image = saved(kind).spec(**options), new_head(kind), picture(0, (60, 60))
    assert write_model(spec, head, tmp_path) == tmp_path
    if kind == "timm folder":
        model = timm.create_model(f"local-dir:{tmp_path}", pretrained=True).eval()
        logits = model(timm.data.create_transform(**timm.data.resolve_model_data_config(model))(image)[None])
        assert model.pretrained_cfg["label_names"] == ["cat", "dog", "owl"]
    else:
        model = transformers.AutoModelForImageClassification.from_pretrained(tmp_path)
        processor = transformers.AutoImageProcessor.from_pretrained(tmp_path, backend="pil")
        logits = model(**processor(image, return_tensors="pt")).logits
        assert model.config.id2label == {0: "cat", 1: "dog", 2: "owl"}
    tolerance = 0.05 if options.get("resize") == 171 else 1e-3  # the libraries round an odd margin differently
    assert_allclose(logits.detach(), head.logits(embed(load_backbone(spec), [image])), atol=tolerance, rtol=tolerance)


def test_what_a_killed_write_leaves_is_visible_and_goes_at_the_next(tmp_path, monkeypatch):
    save_file(saved("py").model.state_dict(), tmp_path / "old.safetensors")
    spec, out = saved("py").spec(checkpoint=tmp_path / "old.safetensors"), tmp_path / "out"
    assert write_model(spec, new_head("py"), out, dry_run=True) == out / "checkpoint.safetensors" and not out.exists()
    with monkeypatch.context() as killed, pytest.raises(KeyboardInterrupt):
        killed.setattr("shutil.rmtree", lambda *arguments, **options: None)
        killed.setattr("pathlib.Path.replace", Mock(side_effect=KeyboardInterrupt))
        write_model(spec, new_head("py"), out)
    assert [path.name for path in out.iterdir()] == ["checkpoint.safetensors.unfinished"]
    path = write_model(spec, new_head("py"), out)
    assert list(out.iterdir()) == [path]
    assert_allclose(users_model(load_file(path)), expected_logits("py", new_head("py")), atol=1e-4)
