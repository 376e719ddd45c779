"""Training below the last layer gives weights that the user's own code loads and scores alike."""

import io

import numpy as np
import pytest
import soundfile
import torch
from numpy.testing import assert_allclose, assert_array_equal

from embedstore import backbones, media
from embedstore.backbones import Tuner
from embedstore.errors import BackboneError, InputError
from tests.embedstore.backbones.models import embed, loaded, picture, saved, sound

TARGETS = np.arange(12) % 3


def encoded(kind):
    for seed in range(len(TARGETS)):
        file = io.BytesIO()
        if loaded(kind).space.modality == "image":
            picture(seed).save(file, "PNG")
        else:
            soundfile.write(file, sound(seed, 0.3 + seed % 2 / 5).samples, 16_000, format="WAV")
        yield file.getvalue()


def loss(logits):
    return torch.nn.functional.cross_entropy(torch.tensor(logits), torch.tensor(TARGETS)).item()


@pytest.mark.parametrize(
    ("kind", "whole"),
    [
        *((kind, False) for kind in ("timm checkpoint", "timm folder", "py", "hf wav2vec2 classifier")),
        *(("hf image classifier", whole) for whole in (False, True)),
    ],
)
def test_the_written_model_gives_the_tuned_logits(kind, whole, tmp_path):
    backbone, rows = loaded(kind), range(len(TARGETS))
    items = [media.decode(data, backbone.space.modality) for data in encoded(kind)]
    before = embed(backbone, items)
    with Tuner(backbone, encoded(kind), whole=whole) as tuner:
        tuned = tuner.fit(rows, TARGETS, backbone.head, epochs=4)
        vectors = tuner.vectors(rows, tuned)
        assert_allclose(tuner.vectors(rows), before, atol=1e-4)
    assert loss(tuned.head.logits(vectors)) < loss(backbone.head.logits(before))
    assert np.abs(vectors - before).max() > 1e-4
    assert_array_equal(embed(backbone, items), before)
    first_layer = next(name for name, _ in saved(kind).model.named_parameters() if name.endswith("weight"))
    assert (first_layer in tuned.layers) == (whole or kind == "py")  # which has only that one

    path = backbones.write_model(saved(kind).spec(), tuned.head, tmp_path, layers=tuned.layers)
    written = backbones.load_backbone(saved(kind).spec(checkpoint=path))
    assert_allclose(written.head.logits(embed(written, items)), tuned.head.logits(vectors), atol=1e-4)


def test_a_step_is_plain_torchs_with_offsets_and_without_unweighted_items():
    backbone, offsets = loaded("py"), np.random.default_rng(0).normal(size=(12, 3))
    with Tuner(backbone, encoded("py"), whole=True) as tuner:
        tuned = tuner.fit(range(12), TARGETS, backbone.head, weights=np.arange(12) < 6, offsets=offsets, epochs=1)
    model = saved("py").model
    parameters = {name: values.clone().requires_grad_() for name, values in model.named_parameters()}
    inputs = torch.stack([saved("py").preprocess(picture(seed)) for seed in range(6)])
    logits = torch.func.functional_call(model, parameters, inputs) + torch.tensor(offsets[:6])
    torch.nn.functional.cross_entropy(logits, torch.tensor(TARGETS[:6])).backward()
    for name, new in (tuned.layers | {"5.weight": tuned.head.weights, "5.bias": tuned.head.bias}).items():
        step = new - parameters[name].detach().numpy()  # Adam's first is against the sign of the gradient
        assert_array_equal(np.sign(step), -np.sign(parameters[name].grad.numpy()))


def test_a_seed_fixes_the_fit_and_bad_arrays_are_refused():
    backbone, rows = loaded("py"), np.arange(48) % 12
    with Tuner(backbone, encoded("py"), whole=True) as tuner:
        first, same, other = (tuner.fit(rows, TARGETS[rows], backbone.head, seed=seed).layers for seed in (0, 0, 1))
        assert np.array_equal(first["0.weight"], same["0.weight"])
        assert not np.array_equal(first["0.weight"], other["0.weight"])
        with pytest.raises(InputError, match="need the shapes"):
            tuner.fit(rows, TARGETS, backbone.head)
        with pytest.raises(InputError, match="above zero"):
            tuner.fit(rows, TARGETS[rows], backbone.head, weights=np.zeros(48))
    with pytest.raises(BackboneError, match="not a torch classifier"):
        Tuner(loaded("hf dinov2"), [])
