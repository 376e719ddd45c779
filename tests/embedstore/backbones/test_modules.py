"""The user's own module: preprocessing, heads, speed-ups that must change nothing, windows and memory."""

import json
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from PIL import Image
from torch import nn
from torchvision import transforms

from embedstore.backbones import from_module
from embedstore.errors import BackboneError, InputError
from embedstore.feedback import EmbedstoreWarning
from embedstore.media import Clip
from tests.embedstore.backbones.models import as_if_trained, embed, loaded, picture, sound

CROP = transforms.Compose(
    [transforms.Resize(20), transforms.CenterCrop(16), transforms.ToTensor(), transforms.Normalize(0.5, 2)]
)
PICTURES = [picture(seed) for seed in range(5)]
BATCH = torch.stack([CROP(image) for image in PICTURES])


class Custom(nn.Module):
    """A convolution, a norm and a head, wired by `body`."""

    def __init__(self, body, width=4, classes=3):
        super().__init__()
        torch.manual_seed(0)
        self.conv, self.norm, self.head = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Linear(width, classes)
        self.body = body
        as_if_trained(self)

    def forward(self, images):
        return self.head(self.body(self, images))


def plain(model, images):
    return model.norm(model.conv(images)).relu_().mean((2, 3))


def bypassing_the_norm(model, images):
    maps = model.conv(images)
    return (model.norm(maps) + maps).mean((2, 3))


@pytest.mark.parametrize(
    "model",
    [
        Custom(plain),
        Custom(bypassing_the_norm),
        Custom(lambda model, images: model.norm(model.conv(images)).view(len(images), -1), width=784),
        Custom(lambda model, images: plain(model, images).squeeze()),
    ],
)
def test_speed_ups_change_no_value(model):
    backbone = from_module(model, CROP, name="mine")
    assert_allclose(embed(backbone, PICTURES), model.body(model, BATCH), atol=1e-5)
    assert_allclose(backbone.head.logits(embed(backbone, PICTURES)), model(BATCH), atol=1e-5)


def test_preprocessing_may_return_a_batch_of_one():
    model = Custom(plain)
    backbone = from_module(model, lambda image: CROP(image)[None], name="mine")
    assert_allclose(embed(backbone, PICTURES), plain(model, BATCH), atol=1e-5)


def test_large_linear_layers_give_torchs_values():
    model = nn.Sequential(nn.Flatten(), nn.Linear(768, 200), nn.Linear(200, 2)).requires_grad_(False)
    assert_allclose(embed(from_module(model, CROP, name="mine"), PICTURES), model[:2](BATCH), atol=1e-5)


def test_a_named_layer_is_read_before_anything_overwrites_it():
    model = Custom(plain).train()
    vectors = {layer: embed(from_module(model, CROP, name="mine", layer=layer), PICTURES) for layer in ("conv", "norm")}
    assert model.training and not model.norm._forward_hooks  # the user's module is left as it was
    assert_allclose(vectors["conv"], model.conv(BATCH).mean((2, 3)), atol=1e-5)
    assert_allclose(vectors["norm"], model.eval().norm(model.conv(BATCH)).mean((2, 3)), atol=1e-5)


def test_heads_are_kept_only_if_they_give_the_models_outputs():
    assert not from_module(nn.Sequential(Custom(plain), nn.Softmax(1)), CROP, name="mine").head.multilabel
    assert from_module(nn.Sequential(Custom(plain), nn.Sigmoid()), CROP, name="mine").head.multilabel
    model = nn.Sequential(Custom(plain), nn.Softplus())
    with pytest.warns(EmbedstoreWarning, match="no linear head"):
        backbone = from_module(model, CROP, name="mine")
    assert backbone.head is None
    assert_allclose(embed(backbone, PICTURES), model(BATCH), atol=1e-5)


def test_one_logit_can_name_two_classes():
    model = Custom(plain, classes=1)
    backbone = from_module(model, CROP, name="mine", classes=["benign", "malignant"])
    probabilities = torch.tensor(backbone.head.logits(embed(backbone, PICTURES))).softmax(1)
    assert_allclose(probabilities[:, 1:], model(BATCH).sigmoid(), atol=1e-5)


def test_randomness_and_mixing_within_a_batch_are_refused():
    with pytest.raises(BackboneError, match="preprocessing is random"):
        from_module(Custom(plain), transforms.Compose([transforms.RandomCrop(16), CROP]), name="mine")
    with pytest.raises(BackboneError, match="same finite vector"):
        from_module(Custom(lambda model, images: plain(model, images - images.mean(0))), CROP, name="mine")


def test_a_function_is_known_by_its_output():
    same, again, other = (
        from_module(Custom(plain), function, name="mine").space
        for function in (
            lambda image: CROP(image),
            lambda image: CROP(image).numpy(),
            lambda image: CROP(image).flip(2),
        )
    )
    assert same.matches(again) and not same.matches(other)
    assert (
        same.preprocessing == '{"kind": "function", "probe_digest": "2655bb7abe9f71d6"}'
    )  # stores depend on this value


def test_the_recipe_equals_torchvision_at_any_size():
    model, random = Custom(lambda model, images: images.flatten(1), width=768), np.random.default_rng(0)
    images = [picture(seed, tuple(random.integers(6, 90, 2))) for seed in range(60)]
    backbone = from_module(model, CROP, name="mine")
    assert json.loads(backbone.space.preprocessing)["resize"] == 20
    assert_allclose(embed(backbone, images), torch.stack([CROP(image) for image in images]).flatten(1), atol=1e-6)
    assert backbone.prepare(Image.new("L", (1, 5_000_000))).shape == (16, 16, 3)


def test_a_view_shows_the_crop_and_where_it_lies():
    image = picture(0, (400, 200))
    view = from_module(Custom(plain), CROP, name="mine").view(image)
    assert view.box == (120, 20, 280, 180)
    assert np.abs(view.picture - np.asarray(image.resize((16, 16), Image.BILINEAR, view.box), float)).max() <= 1
    opaque = from_module(Custom(plain), lambda image: CROP(image), name="mine").view(image)
    assert opaque.box is None and np.array_equal(opaque.picture, view.picture)


def test_the_batch_backs_off_when_memory_runs_out():
    room = {"images": 2}

    def greedy(model, images):
        if len(images) > room["images"]:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return plain(model, images)

    backbone = from_module(Custom(greedy), CROP, name="mine")
    assert_allclose(embed(backbone, PICTURES * 40), plain(Custom(plain), BATCH).repeat(40, 1), atol=1e-5)
    room["images"] = 0
    with pytest.raises(BackboneError, match="does not fit"):
        embed(backbone, PICTURES)


def test_each_core_runs_batches_of_its_own():
    seen, usual = set(), torch.get_num_threads()

    def watched(model, images):
        seen.add((threading.current_thread().name.partition("_")[0], torch.get_num_threads()))
        return plain(model, images)

    torch.set_num_threads(3)
    try:
        backbone = from_module(Custom(watched), CROP, name="mine")
        seen.clear()
        assert_allclose(embed(backbone, PICTURES), plain(Custom(plain), BATCH), atol=1e-5)
        with ThreadPoolExecutor() as fresh:
            assert fresh.submit(torch.get_num_threads).result() == torch.get_num_threads() == 3
    finally:
        torch.set_num_threads(usual)
    assert seen == {("embedstore-model", 1)}


def loudness_meter(rate=8000, seconds=1.0):
    """Its vector is the mean square of a window."""
    model = nn.Sequential(nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(1, 2))
    return from_module(
        model, lambda samples: samples[None] ** 2, name="meter", sample_rate=rate, window_seconds=seconds
    )


@pytest.mark.parametrize("seconds", [0.4, 1, 2.5, 7.2])
def test_windows_count_by_their_real_lengths(seconds):
    clip = sound(0, seconds, 8000)
    assert embed(loudness_meter(), [clip]).item() == pytest.approx(np.mean(clip.samples**2), rel=1e-4)


@pytest.mark.parametrize("kind", ["hf whisper", "hf wav2vec2", "hf clap", "hf ast classifier"])
def test_a_single_sample_of_silence_embeds(kind):
    assert np.isfinite(embed(loaded(kind), [Clip(np.zeros(1, np.float32), 44_100)])).all()


def test_an_hour_of_sound_takes_little_memory():
    backbone, hour = loudness_meter(2000, 10), Clip(np.full(3600 * 4000, 0.5, np.float32), 4000)
    tracemalloc.start()
    vector = embed(backbone, [hour])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert vector.item() == pytest.approx(0.25, rel=0.01) and peak < hour.samples.nbytes / 4


@pytest.mark.parametrize("kind", ["hf whisper", "hf wav2vec2", "hf ast classifier"])
def test_a_sound_is_pictured_with_time_across_and_pitch_up(kind):
    time = np.arange(16_000) / 16_000
    late_and_high = Clip((0.5 * np.sin(2 * np.pi * 6000 * time) * (time > 0.6)).astype(np.float32), 16_000)
    view = loaded(kind).view(late_and_high)
    rows, columns = np.nonzero(view.picture[..., 0] > 245)
    assert view.seconds == (0, 1) and rows.max() < len(view.picture) / 3 and columns.min() > view.picture.shape[1] / 2
    with pytest.raises(InputError, match="no second 3"):
        loaded(kind).view(late_and_high, at=3)
