"""Reduced precision, and modules that run without this package."""

import json
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import torch
from numpy.testing import assert_allclose
from torch import nn

from embedstore import Store, backbones
from embedstore.backbones import int8_graphs
from embedstore.errors import BackboneError, InputError
from tests.embedstore.backbones.models import cosines, embed, loaded, picture, saved, sound
from tests.helpers import write_colour_folder

PICTURES = [picture(seed) for seed in range(4)]
SOUNDS = [sound(0), sound(1, 1.3)]


def to_tensor(image):
    return torch.tensor(np.array(image.resize((32, 32)))).permute(2, 0, 1) / 255


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EMBEDSTORE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize(
    ("kind", "precision", "media", "operator"),
    [
        ("py", "int8", PICTURES, b"DequantizeLinear"),
        ("hf siglip", "int8", PICTURES, b"MatMulInteger"),
        ("hf whisper", "int8", SOUNDS, b"MatMulInteger"),
        ("hf siglip", "float16", PICTURES, None),
        ("hf siglip", "bfloat16", PICTURES, None),
        ("hf whisper", "bfloat16", SOUNDS, None),
        ("py", "bfloat16", PICTURES, None),
    ],
)
def test_reduced_precision_is_another_space_and_reports_its_agreement(kind, precision, media, operator, cache):
    reduced = backbones.load_backbone(saved(kind).spec(precision=precision), calibration=lambda: media)
    vectors, exact = embed(reduced, media), embed(loaded(kind), media)
    assert not reduced.space.matches(loaded(kind).space) and loaded(kind).agreement is None
    assert vectors.dtype == np.float32 and np.abs(vectors - exact).max() > 1e-5
    assert 0.98 < reduced.agreement == pytest.approx(cosines(vectors, exact).mean(), abs=1e-5)
    if operator:
        assert np.array_equal(vectors[:1], embed(reduced, media[:1]))
        assert operator in next(cache.rglob("*.onnx")).read_bytes()


def test_int8_vectors_depend_on_neither_the_sample_nor_the_cache(cache, capfd):
    spec = saved("py").spec(precision="int8")
    first = backbones.load_backbone(spec, calibration=lambda: PICTURES)
    (file,) = cache.rglob("*.onnx")
    written = file.stat().st_mtime_ns
    cached = backbones.load_backbone(spec)
    assert file.stat().st_mtime_ns == written
    file.write_bytes(b"damaged")
    rebuilt = backbones.load_backbone(spec, calibration=lambda: [picture(9).point(lambda level: level // 8)])
    for other in (cached, rebuilt):
        assert other.space == first.space and np.array_equal(embed(other, PICTURES), embed(first, PICTURES))
    assert capfd.readouterr() == ("", "")


def test_int8_cancels_the_shift_that_rounded_weights_give(monkeypatch, cache):
    torch.manual_seed(0)
    first, second = nn.Conv2d(3, 64, 3), nn.Conv2d(64, 32, 3, groups=2)
    with torch.no_grad():
        first.bias += 3
        second.weight[:, 0, 0, 0] = 3  # which makes each step as large as most weights
        second.bias -= second.weight.sum((1, 2, 3)) * 3
    model = nn.Sequential(first, nn.ReLU(), nn.AvgPool2d(2), second)

    def vectors(precision):
        backbone = backbones.from_module(model, to_tensor, name="shifted", layer="3", precision=precision)
        return embed(backbone, PICTURES)

    exact, corrected = vectors("float32"), vectors("int8")
    monkeypatch.setattr(int8_graphs, "round_weights", lambda *arguments: None)
    shutil.rmtree(cache)
    assert np.abs(corrected - exact).mean() < np.abs(vectors("int8") - exact).mean() / 4


def test_int8_reaches_weights_that_a_model_cuts_up(cache):
    class Packed(nn.Linear):
        def forward(self, images):
            left, right = (nn.functional.linear(images, part) for part in self.weight.chunk(2))
            return (left * right).mean(1)

    torch.manual_seed(0)
    model = nn.Sequential(Packed(32, 64))
    exact, reduced = (
        embed(backbones.from_module(model, to_tensor, name="packed", layer="0", precision=precision), PICTURES)
        for precision in ("float32", "int8")
    )
    operators = [node.op_type for node in onnx.load(next(cache.rglob("*.onnx"))).graph.node]
    assert operators.count("MatMulInteger") == 2 and cosines(exact, reduced).min() > 0.99


def test_vectors_of_the_first_int8_conversion_are_searched_but_not_added_to(tmp_path):
    folder = write_colour_folder(tmp_path / "images")
    latest = backbones.load_backbone(saved("py").spec(precision="int8"))
    steps = json.dumps(json.loads(latest.space.preprocessing) | {"int8_method": 1}, sort_keys=True)
    earlier = SimpleNamespace(
        **{name: getattr(latest, name) for name in ("head", "batch_size", "min_side", "prepare", "embed")},
        space=replace(latest.space, preprocessing=steps),
    )
    Store(tmp_path / "store").ingest(folder, backbone=earlier)
    store = Store(tmp_path / "store", allow_code=True)
    stored = store.embeddings()
    assert store.ingest(folder).embedded == 0 and store.spaces() == [stored.space]
    assert len(store.search(like=stored.ids[0], k=3)) == 3
    picture(0).save(folder / "red" / "new.png")
    with pytest.raises(BackboneError, match=r"earlier conversion to int8.* into a new store"):
        store.ingest(folder)
    assert np.array_equal(store.embeddings().vectors, stored.vectors)


def test_an_exported_module_needs_only_torch(tmp_path):
    expected = {}
    for number, (kind, media) in enumerate([("py", PICTURES[:1]), ("hf clip", PICTURES), ("hf whisper", SOUNDS[1:])]):
        backbone, random = loaded(kind), np.random.default_rng(0)
        weights, bias = random.normal(size=(5, backbone.space.dim)), random.normal(size=5)
        description = backbones.export_module(backbone, weights, bias, tmp_path / f"{number}.pt2")
        assert json.loads(json.dumps(description)) == description and description["input_shape"][0] is None
        if kind == "hf whisper":
            inputs = [backbone.prepare(clip).first for clip in media]
        else:
            inputs = [backbone.view(image).input for image in media]
        torch.save(torch.tensor(np.stack(inputs)), tmp_path / f"{number}.in")
        expected[number] = embed(backbone, media) @ weights.T + bias
    code = (
        "import json, sys, torch; sys.modules.update(embedstore=None, transformers=None, torchvision=None);"
        "print(json.dumps([torch.export.load(f'{n}.pt2').module()(torch.load(f'{n}.in')).tolist() for n in range(3)]))"
    )
    for number, logits in enumerate(json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path))):
        assert_allclose(logits, expected[number], atol=1e-4)
    with zipfile.ZipFile(tmp_path / "1.pt2") as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    model = saved("hf clip").model
    assert model.visual_projection.weight.numpy().tobytes() in content
    assert model.text_projection.weight.numpy().tobytes() not in content and b"site-packages" not in content


def test_an_export_checks_its_map(tmp_path):
    with pytest.raises(InputError, match="rows of 6 weights"):
        backbones.export_module(loaded("py"), np.ones((2, 7)), np.ones(2), tmp_path / "model.pt2")
