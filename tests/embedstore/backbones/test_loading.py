"""Specs, checkpoints, layers, classes, and the one-line errors for each."""

import argparse
import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import httpx
import numpy as np
import pytest
import timm
import torch
from safetensors.torch import load_file, save_file

from embedstore import backbones
from embedstore.backbones import load_backbone, parse_spec
from embedstore.errors import BackboneError, EmbedstoreError, InputError, NotFoundError
from embedstore.feedback import EmbedstoreWarning
from tests.embedstore.backbones.models import USER_FILE, embed, loaded, picture, saved


def folder_of(kind):
    return Path(saved(kind).name.partition(":")[2])


def test_specs_need_no_model_library():
    code = (
        "import sys; from embedstore import backbones as b; spec = b.parse_spec('open_clip:RN50-quickgelu/openai');"
        "print(b.declared_dim(spec), b.guess_modality(spec), b.has_text_encoder(spec), 'torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "1024 image True False"


def test_local_paths_become_absolute_and_stamps_follow_the_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("resnet18").mkdir()
    Path("mine.py").write_text("one")
    assert parse_spec("timm:resnet18").name == "timm:resnet18"
    assert backbones.local_stamp(parse_spec("timm:resnet18")) == ""
    assert parse_spec("hf:./resnet18").name == f"hf:{Path.cwd() / 'resnet18'}"
    spec = parse_spec("py:mine.py:build", checkpoint="w.pt")
    assert (spec.name, spec.checkpoint) == (f"py:{Path.cwd() / 'mine.py'}:build", str(Path.cwd() / "w.pt"))
    stamps = {backbones.local_stamp(spec), backbones.local_stamp(spec)}
    for file in ("mine.py", "w.pt"):
        Path(file).write_text("changed")
        stamps.add(backbones.local_stamp(spec))
    assert len(stamps) == 3


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("resnet18", "timm:resnet18.a1_in1k"),
        ("google/vit-base-patch16-224", "Did you mean hf:google/vit"),
        ("hf:", "names no model"),
        ("py:mine.py", "a file and a function"),
        ("py:./absent.py:build", "no file"),
        ("hf:./absent", "no folder"),
        ("timm:resnet18.a1_in1", "Did you mean 'resnet18.a1_in1k'"),
        ("timm:resnt18", "Did you mean 'resnet18'"),
        ("timm:resnet200", "no trained weights"),
        ("open_clip:RN50", "names no weights"),
        ("open_clip:RN5O/openai", "Did you mean 'RN50'"),
        ("open_clip:RN50/openia", "Did you mean 'openai'"),
        ("vectors:mine", "imported without their model"),
        ("module:mine", "from_module"),
    ],
)
def test_a_bad_name_gives_one_line_of_advice(name, advice):
    with pytest.raises(EmbedstoreError, match=advice) as caught:
        load_backbone(name)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (httpx.ConnectError("no route"), "Cannot download owner/model .*no route.* local folder"),
        (httpx.HTTPStatusError("", request=None, response=SimpleNamespace(status_code=404)), "no model 'owner/model'"),
    ],
)
def test_a_failed_download_says_why(error, advice, monkeypatch):
    def fail(*arguments, **options):
        raise error

    monkeypatch.setattr("huggingface_hub.HfApi.model_info", fail)
    with pytest.raises(BackboneError, match=advice):
        load_backbone("hf:owner/model")


@pytest.mark.parametrize("kind", ["hf clip", "hf image classifier", "open_clip resnet", "timm folder"])
def test_missing_weights_are_never_left_random(kind, tmp_path):
    copy = shutil.copytree(folder_of(kind), tmp_path / "copy")
    spec = f"{saved(kind).name.partition(':')[0]}:{copy}"
    assert load_backbone(spec).space.matches(loaded(kind).space)
    (file,) = copy.glob("*.safetensors")
    state = {key: value.clone() for key, value in load_file(file).items()}
    del state[(lost := max(key for key in state if key.endswith(".weight")))]
    save_file(state, tmp_path / "partial")
    (tmp_path / "partial").replace(file)
    with pytest.raises(BackboneError, match=lost):
        load_backbone(spec)
    file.unlink()
    with pytest.raises(BackboneError, match=r"has no \w+.safetensors"):
        load_backbone(spec)


@pytest.mark.parametrize(
    ("kind", "head"), [("py", "5"), ("hf image classifier", "classifier.1"), ("timm folder", "head")]
)
def test_a_checkpoint_brings_its_own_classes(kind, head, tmp_path):
    weights, bias = torch.randn(5, loaded(kind).space.dim), torch.randn(5)
    torch.save(saved(kind).model.state_dict() | {f"{head}.weight": weights, f"{head}.bias": bias}, tmp_path / "five.pt")
    backbone = load_backbone(saved(kind).spec(checkpoint=tmp_path / "five.pt"))
    assert np.array_equal(backbone.head.weights, weights) and np.array_equal(backbone.head.bias, bias)
    assert backbone.head.classes is None and not backbone.space.matches(loaded(kind).space)
    assert np.allclose(embed(backbone, [picture(0)]), embed(loaded(kind), [picture(0)]), atol=1e-5)


@pytest.mark.parametrize("kind", ["open_clip resnet", "hf clip"])
def test_one_changed_weight_in_a_checkpoint_is_another_space(kind, tmp_path):
    state = {key: value.clone() for key, value in saved(kind).model.state_dict().items()}
    torch.save(state, tmp_path / "same.pt")
    max(state.values(), key=torch.numel).view(-1)[7] += 1e-3
    torch.save(state, tmp_path / "other.pt")
    same, other = (load_backbone(saved(kind).spec(checkpoint=tmp_path / name)) for name in ("same.pt", "other.pt"))
    assert same.space.matches(loaded(kind).space) and not other.space.matches(same.space)


def test_a_checkpoint_of_a_deeper_network_is_refused(tmp_path):
    torch.save(timm.create_model("test_resnet", layers=(2, 1, 1, 1)).state_dict(), tmp_path / "deeper.pt")
    with pytest.raises(BackboneError, match=r"weights that the model lacks: 'layer1\.1"):
        load_backbone(parse_spec("timm:test_resnet", checkpoint=tmp_path / "deeper.pt"))


def test_a_deeper_transformers_checkpoint_is_refused(tmp_path):
    state = saved("hf clip").model.state_dict()
    deeper = {re.sub(r"layers\.0", "layers.9", key): value for key, value in state.items()}
    torch.save(state | deeper, tmp_path / "deeper.pt")
    with pytest.raises(BackboneError, match=r"weights that the model lacks: .*layers\.9"):
        load_backbone(saved("hf clip").spec(checkpoint=tmp_path / "deeper.pt"))


def test_a_training_scripts_checkpoint_loads_without_its_other_contents(tmp_path):
    def under(prefix):
        return {prefix + key: value for key, value in saved("py").model.state_dict().items()}

    extras = {"best": np.float64(0.9), "losses": np.ones(3), "args": argparse.Namespace(out=tmp_path)}
    torch.save({"state_dict": under("net.module.") | {"loss.weight": torch.ones(3)}, **extras}, tmp_path / "last.ckpt")
    with pytest.warns(EmbedstoreWarning, match=r"not 'loss\.weight'"):
        assert load_backbone(saved("py").spec(checkpoint=tmp_path / "last.ckpt")).space.matches(loaded("py").space)
    torch.save(under("student.") | under("teacher."), tmp_path / "two.pt")
    with pytest.raises(BackboneError, match=r"several such models, under 'student\.', 'teacher\.'"):
        load_backbone(saved("py").spec(checkpoint=tmp_path / "two.pt"))


@pytest.mark.parametrize("kind", ["py", "timm checkpoint", "open_clip resnet", "hf clip"])
@pytest.mark.parametrize("make", [os.mkdir, io.FileIO])  # torch bars the first by name, and the second is skipped
def test_a_checkpoint_runs_no_code(kind, make, tmp_path):
    class MakesAnEntry:
        def __reduce__(self):
            return make, (str(tmp_path / "ran"), "w" if make is io.FileIO else 0o700)

    torch.save({"state_dict": MakesAnEntry()}, tmp_path / "object.pt")
    with pytest.raises(BackboneError, match=r"Save the.* alone"):
        load_backbone(saved(kind).spec(checkpoint=tmp_path / "object.pt"))
    assert not (tmp_path / "ran").exists()


def test_classes_come_from_the_model_or_the_user():
    assert loaded("timm folder").head.classes == loaded("hf image classifier").head.classes == ("cat", "dog", "owl")
    assert loaded("py").head.classes is None and not loaded("timm folder").head.imagenet
    assert load_backbone(saved("py").spec(), classes=["x", "y", "z"]).head.classes == ("x", "y", "z")
    for kind, classes, advice in [
        ("py", "xy", "3 outputs"),
        ("py", "xyx", "more than once"),
        ("hf clip", "x", "no linear"),
    ]:
        with pytest.raises(InputError, match=advice):
            load_backbone(saved(kind).spec(), classes=list(classes))


def test_a_layer_is_pooled_over_its_positions():
    vit, image = saved("timm folder"), picture(0)
    backbone = load_backbone(vit.spec(layer="norm"))
    expected = vit.model.forward_features(vit.preprocess(image)[None]).mean(1)
    assert np.allclose(embed(backbone, [image]), expected, atol=1e-4)
    assert backbone.head is None  # it reads the class token, not the mean
    assert load_backbone(saved("timm checkpoint").spec(layer="layer4")).head is not None
    assert not isinstance(load_backbone(saved("open_clip resnet").spec(layer="visual.layer3")), backbones.TextEncoder)
    with pytest.raises(NotFoundError, match=r"Did you mean 'blocks\.1'"):
        load_backbone(vit.spec(layer="block.1"))


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        (USER_FILE.replace("torch.manual_seed(0)", ""), "other weights on each call"),
        (USER_FILE.replace("def build", "def built"), "Did you mean 'built'"),
        ("def build():\n    return 1 / 0", "failed in line 2 .ZeroDivisionError"),
        ("raise SystemExit(2)", "failed in line 1 .SystemExit"),
        ("def build():\n    print('hello')", r"return \(module, preprocess\)"),
    ],
)
def test_faults_in_a_python_file_are_named(source, advice, tmp_path, capsys):
    (tmp_path / "mine.py").write_text(source)
    with pytest.raises(EmbedstoreError, match=advice):
        load_backbone(f"py:{tmp_path / 'mine.py'}:build")
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("device", ["cuda:99", "tpu", "cpu:x"])
def test_an_absent_device_is_refused(device):
    with pytest.raises(BackboneError, match=r"no device .* Use .*device='cpu'"):
        load_backbone(saved("py").spec(), device=device)
