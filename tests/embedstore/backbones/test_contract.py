"""What every kind of backbone promises."""

import copy
import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile
import torch
from numpy.testing import assert_allclose

from embedstore import Store, backbones
from embedstore.core import Space
from embedstore.feedback import EmbedstoreWarning
from tests.embedstore.backbones.models import AUDIO_KINDS, KINDS, embed, loaded, picture, saved, sound

JOINT = [kind for kind in KINDS if any(family in kind for family in ("clip", "siglip", "clap"))]
SMALL = [kind for kind in KINDS if kind != "open_clip clap"]  # open_clip has no small audio tower
WITH_HEAD = [kind for kind in KINDS if kind.startswith(("timm", "py")) or "classifier" in kind]


def media_for(kind):
    if kind not in AUDIO_KINDS:
        return [picture(0), picture(1, (40, 77)), picture(2, (9, 9))]
    return [sound(0, 0.7, 48_000 if "clap" in kind else 16_000), sound(1, 0.3, 22_050)]


def upstream(kind, media):
    """The vector, or for a classifier the logits, as the model's own library computes them."""
    model, preprocess = saved(kind).model, saved(kind).preprocess
    if kind == "open_clip clap":
        window = preprocess((torch.tensor(media.samples)[None], media.rate))
        return model.encode_audio({"waveform": window["waveform"][None], "longer": torch.tensor([False])})
    if not kind.startswith("hf"):
        return getattr(model, "encode_image", model)(preprocess(media)[None])
    if kind in AUDIO_KINDS:
        inputs = preprocess(media.samples, sampling_rate=media.rate, return_tensors="pt")
    else:
        inputs = preprocess(media, return_tensors="pt")
    if "clap" in kind:
        return model.get_audio_features(inputs.input_features.float(), torch.tensor([[False]])).pooler_output
    if kind in JOINT:
        return model.get_image_features(**inputs).pooler_output
    if kind == "hf whisper":  # 50 frames a second
        return model.encoder(**inputs).last_hidden_state[:, :35].mean(1)
    output = model(**inputs)
    if kind in WITH_HEAD:
        return output.logits
    return output.last_hidden_state.mean(1) if kind in AUDIO_KINDS else output.pooler_output


def padded_whisper(**options):
    spec = saved("hf whisper").spec(**options)
    return backbones.load_backbone(spec, like=Space(spec, 16))


def assert_close(actual, expected):
    assert_allclose(actual, expected, rtol=1e-3, atol=1e-4 * np.abs(np.asarray(expected)).max())


@pytest.mark.parametrize("kind", KINDS)
def test_gives_the_upstream_librarys_own_output(kind):
    backbone = loaded(kind) if kind != "hf whisper" else padded_whisper()
    media = media_for(kind)[:1] if kind in AUDIO_KINDS else media_for(kind)
    vectors = embed(backbone, media)
    assert (backbone.head is not None) == (kind in WITH_HEAD)
    outputs = backbone.head.logits(vectors) if backbone.head else vectors
    assert_close(outputs, torch.cat([upstream(kind, one) for one in media]))


@pytest.mark.parametrize(("layer", "frames"), [("conv1", 70), ("layer_norm", 35)])
def test_whispers_inner_layers_leave_out_the_padding_too(layer, frames):
    whisper, clip = saved("hf whisper"), media_for("hf whisper")[0]
    inputs = whisper.preprocess(clip.samples, sampling_rate=clip.rate, return_tensors="pt").input_features
    encoder = whisper.model.encoder
    values = encoder.conv1(inputs).mT if layer == "conv1" else encoder(inputs).last_hidden_state
    assert_close(embed(padded_whisper(layer=layer), [clip]), values[:, :frames].mean(1))


@pytest.mark.parametrize(("seconds", "heard"), [(0.3, 1), (0.5, 1), (0.7, 1.5), (1.9, 2)])
def test_whisper_hears_a_short_clip_as_a_model_with_so_short_a_window_would(seconds, heard):
    whisper, clip = saved("hf whisper"), sound(0, seconds)
    encoder, frames = copy.deepcopy(whisper.model.encoder), round(50 * heard)
    encoder.config.max_source_positions = frames
    encoder.embed_positions = torch.nn.Embedding.from_pretrained(encoder.embed_positions.weight[:frames])
    inputs = whisper.preprocess(clip.samples, sampling_rate=clip.rate, max_length=320 * frames, return_tensors="pt")
    expected = encoder(**inputs).last_hidden_state[:, : round(50 * seconds)].mean(1)
    assert_close(embed(loaded("hf whisper"), [clip]), expected)


def test_a_store_of_padded_whisper_vectors_goes_on_padding(tmp_path):
    padded, clips = padded_whisper(), [sound(seed, 0.4) for seed in range(2)]
    assert json.loads(padded.space.preprocessing)["padding"] == "max_length"  # stores depend on this value
    assert not padded.space.matches(loaded("hf whisper").space)
    (tmp_path / "clips/a").mkdir(parents=True)
    for number, backbone in enumerate([padded, padded.space.name]):
        soundfile.write(tmp_path / f"clips/a/{number}.wav", clips[number].samples, clips[number].rate, "FLOAT")
        Store(tmp_path / "store").ingest(tmp_path / "clips", backbone=backbone, test_size=0)
    assert_close(Store(tmp_path / "store").embeddings().vectors, embed(padded, clips))


@pytest.mark.parametrize("kind", KINDS)
def test_a_vector_depends_on_neither_its_batch_nor_its_thread(kind):
    backbone, media = loaded(kind), media_for(kind)
    together = embed(backbone, media)
    with ThreadPoolExecutor(3) as threads:
        apart = np.concatenate(list(threads.map(lambda one: embed(backbone, [one]), media)))
    assert (together.dtype, together.shape) == (np.float32, (len(media), backbone.space.dim))
    assert_close(together, apart)
    assert not np.allclose(together[0], together[1])
    assert backbone.embed([]).shape == (0, backbone.space.dim)


@pytest.mark.parametrize("kind", KINDS)
def test_the_spec_tells_the_truth_before_loading(kind):
    spec, backbone = saved(kind).spec(), loaded(kind)
    assert isinstance(backbone, backbones.Backbone) and backbone.space.spec == spec
    assert backbones.guess_modality(spec) == backbone.space.modality == ("audio" if kind in AUDIO_KINDS else "image")
    assert backbones.has_text_encoder(spec) == isinstance(backbone, backbones.TextEncoder) == (kind in JOINT)
    assert backbones.declared_dim(spec) in (None, backbone.space.dim)
    assert backbones.runs_code(spec) == (kind == "py")
    assert "0x" not in backbone.space.preprocessing and json.loads(backbone.space.preprocessing)["kind"] != "function"


@pytest.mark.parametrize("kind", SMALL)
def test_loading_again_gives_the_same_space_in_silence(kind, capfd):
    space = loaded(kind).space
    capfd.readouterr()
    assert backbones.load_backbone(saved(kind).spec(), device="cpu").space == space
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("kind", JOINT)
def test_text_matches_upstream_and_warns_when_cut(kind):
    model, tokenizer, texts = saved(kind).model, saved(kind).tokenizer, ["a red dog barks", "car", "a dog"]
    if kind.startswith("open_clip"):
        expected = model.encode_text(tokenizer(texts))
    else:
        padding = {"padding": "max_length", "max_length": 10} if kind == "hf siglip" else {}
        tokens = [tokenizer([text], return_tensors="pt", **padding).input_ids for text in texts]
        expected = torch.cat([model.get_text_features(ids).pooler_output for ids in tokens])
    assert_close(loaded(kind).embed_text(texts), expected)
    longest = "dog " * (6 if kind.startswith("hf clap") else 8)
    with pytest.warns(EmbedstoreWarning, match="1 of 2 texts are longer"):
        whole, cut = loaded(kind).embed_text([longest, longest + "car"])
    assert_close(cut, whole)


@pytest.mark.parametrize("kind", SMALL)
def test_gradients_agree_with_finite_differences(kind):
    backbone, media = loaded(kind), media_for(kind)[0]
    view, directions = backbone.view(media), np.random.default_rng(0).normal(size=(2, backbone.space.dim))
    assert (view.picture.dtype, view.picture.shape) == (np.uint8, (*view.input.shape[1:], 3))

    precise = copy.deepcopy(backbone._encoder).double()

    def features(values):
        inputs = torch.tensor(values[None], dtype=torch.float32)
        return directions @ precise((view.restore(inputs) if view.restore else inputs).double())[0].numpy()

    assert_close(features(view.input), directions @ embed(backbone, [media])[0])
    ((_, gradient),) = backbone.gradients(view, view.input[None], directions)
    step = 3e-4 * gradient / np.abs(gradient).max()
    change = (features(view.input + step)[1] - features(view.input - step)[1]) / 2
    assert change == pytest.approx((gradient * step).sum(), rel=0.03)
