"""Each kind of model finds its last feature map, laid out as the picture is."""

import copy

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from embedstore.media import Clip
from tests.embedstore.backbones.models import embed, loaded, picture, saved, sound

pytestmark = pytest.mark.slow


def directions_for(kind):
    return np.random.default_rng(0).normal(size=(2, loaded(kind).space.dim)).astype(np.float32)


@pytest.mark.parametrize("kind", ["timm checkpoint", "py", "hf image classifier", "hf whisper", "hf wav2vec2"])
def test_under_average_pooling_the_cells_average_to_the_feature(kind):
    backbone, directions = loaded(kind), directions_for(kind)
    media = picture(0) if backbone.space.modality == "image" else sound(0, 1.0)
    cells = backbone.locate(backbone.view(media), directions)
    assert cells[0].size > 8
    assert_allclose(cells.mean((1, 2)), directions @ embed(backbone, [media])[0], rtol=2e-3, atol=1e-3)


@pytest.mark.parametrize(
    ("kind", "side"), [("timm folder", 10), ("open_clip vit", 4), ("hf clip", 4), ("hf dinov2", 4)]
)
def test_a_transformer_has_a_cell_for_each_patch(kind, side):
    backbone = loaded(kind)
    view = backbone.view(picture(0))
    before = backbone.locate(view, directions_for(kind))
    assert before.shape == (2, side, side)
    patch = view.input.shape[1] // side
    view.input[:, patch : 2 * patch, -patch:] *= -3  # in the second row and the last column
    change = backbone.locate(view, directions_for(kind)) - before
    assert np.abs(change - np.median(change, (1, 2), keepdims=True)).sum(0).argmax() == 2 * side - 1


def test_siglip_scores_a_patch_by_the_effect_of_moving_every_patch_towards_it():
    kind, step = "hf siglip", 1e-6
    vision, view = copy.deepcopy(saved(kind).model.vision_model).double(), loaded(kind).view(picture(0))
    patches = vision(torch.tensor(view.input[None]).double()).last_hidden_state
    changes = (vision.head(patches + step * patches[0, :, None]) - vision.head(patches)).numpy() / step
    found = loaded(kind).locate(view, directions_for(kind))
    assert_allclose(found, (directions_for(kind) @ changes.T).reshape(2, 4, 4), atol=1e-2)


def test_clips_attention_pool_scores_each_cell_as_if_it_were_alone():
    kind = "open_clip resnet"
    visual, view = saved(kind).model.visual, loaded(kind).view(picture(0))
    cells = visual.layer4(visual.layer3(visual.layer2(visual.layer1(visual.stem(torch.tensor(view.input[None]))))))
    pool = visual.attnpool
    alone = pool.c_proj(pool.v_proj(cells[0].flatten(1).T + pool.positional_embedding[1:])).numpy()
    expected, found = directions_for(kind) @ alone.T, loaded(kind).locate(view, directions_for(kind)).reshape(2, -1)
    assert_allclose(found - found.mean(1, keepdims=True), expected - expected.mean(1, keepdims=True), atol=1e-4)


@pytest.mark.parametrize("kind", ["hf whisper", "hf wav2vec2", "hf ast classifier"])
def test_a_sound_is_found_at_its_time(kind):
    backbone, time = loaded(kind), np.arange(16_000) / 16_000
    low, high = (0.4 * np.sin(2 * np.pi * pitch * time).astype(np.float32) for pitch in (300, 5000))
    direction = np.diff(embed(backbone, [Clip(low, 16_000), Clip(high, 16_000)]), axis=0)
    view = backbone.view(Clip(np.where((time > 0.6) & (time < 0.8), high, low), 16_000))
    # A model with random weights mostly scores its positions, so the low tone's own scores are taken off.
    ((scores,),) = backbone.locate(view, direction) - backbone.locate(backbone.view(Clip(low, 16_000)), direction)
    assert 0.6 < (scores.argmax() + 0.5) / len(scores) < 0.8
