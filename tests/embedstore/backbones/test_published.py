"""Real weights on real data."""

import shutil
from functools import cache

import numpy as np
import pytest

from embedstore import backbones, media
from embedstore.backbones import quick_text
from embedstore.core import Space
from tests.embedstore.backbones.models import cosines, embed

pytestmark = [pytest.mark.hub, pytest.mark.slow]
RESNET = "timm:resnet18.a1_in1k"
SIGLIP = "hf:google/siglip-base-patch16-224"
CLIPS = ["open_clip:RN50-quickgelu/openai", "open_clip:ViT-B-32-quickgelu/openai"]
PHRASES = ["dog", "A photo of 2 red, well-used cars!", "it's a bird (in flight)"]
load = cache(backbones.load_backbone)


def embed_files(name, files):
    backbone = load(name)
    return embed(backbone, [media.decode(file.read_bytes(), backbone.space.modality) for file in files])


@pytest.mark.parametrize(("name", "file", "count"), [(RESNET, "resnet18", 20), (SIGLIP, "siglip", 3)])
def test_cifar_gives_the_reference_vectors(name, file, count, data):
    reference = dict(np.load(data / "vectors" / f"cifar10-{file}.npz"))
    present = [row for row, item in enumerate(reference["id"]) if (data / "cifar10" / item).is_file()]
    rows = np.random.default_rng(0).choice(present, count, replace=False)
    vectors = embed_files(name, [data / "cifar10" / item for item in reference["id"][rows]])
    assert cosines(vectors, reference["vectors"][rows].astype(np.float32)).min() >= 0.999
    assert backbones.declared_dim(load(name).space.spec) == vectors.shape[1]


def test_siglip_names_cifars_classes(data):
    reference = np.load(data / "vectors" / "cifar10-siglip.npz")
    classes = np.unique(reference["label"])
    texts = load(SIGLIP).embed_text([f"a photo of a {name}" for name in classes])
    guesses = cosines(reference["vectors"].astype(np.float32)[:, None], texts).argmax(1)
    assert np.mean(classes[guesses] == reference["label"]) > 0.9


def test_odd_images_embed_and_orientations_agree(data):
    files = [file for file in sorted((data / "odd-images").glob("*/*")) if not file.name.startswith("LICENSE")]
    vectors = embed_files(RESNET, files)
    assert len(files) > 100 and np.isfinite(vectors).all()
    turned = vectors[[file.parent.name == "exif" for file in files]]
    assert len(turned) == 9 and cosines(turned[:, None], turned).min() >= 0.92


def test_a_cached_model_loads_offline_as_the_same_space(monkeypatch):
    load(RESNET)
    monkeypatch.setattr("socket.socket.connect", lambda *arguments: pytest.fail("used the network"))
    backbone = backbones.load_backbone(RESNET)
    assert backbone.space.fingerprint == "301788d06bbe"  # stores depend on this value
    assert backbone.head.imagenet and len(set(backbone.head.classes)) == 1000 and backbone.head.classes[1] == "goldfish"


def test_whisper_gives_the_mean_of_upstreams_real_frames(data):
    import transformers

    name = "openai/whisper-tiny"
    whole = media.decode(min((data / "esc10" / "audio").glob("*/*")).read_bytes(), "audio")
    clips = [media.Clip(whole.samples[:length], whole.rate) for length in (80_000, 19_200)]
    spec = backbones.parse_spec(f"hf:{name}")
    vectors = embed(backbones.load_backbone(spec, like=Space(spec, 384)), clips)
    extract = transformers.WhisperFeatureExtractor.from_pretrained(name)
    encoder = transformers.WhisperModel.from_pretrained(name).encoder.requires_grad_(False)
    for vector, clip, frames in zip(vectors, clips, (250, 60), strict=True):
        states = encoder(**extract(clip.samples, sampling_rate=clip.rate, return_tensors="pt")).last_hidden_state
        np.testing.assert_allclose(vector, states[0, :frames].mean(0), atol=1e-3)


def test_clap_gives_transformers_own_vectors_and_names_sounds(data):
    import transformers

    name, sounds = backbones.default_backbone("audio"), ["dog_bark", "sea_waves"]
    clap = backbones.load_backbone(name)
    clips = [media.decode(min((data / "esc10/audio" / sound).iterdir()).read_bytes(), "audio") for sound in sounds]
    vectors, texts = embed(clap, clips), clap.embed_text(["a dog barking", "waves on a beach"])
    assert cosines(vectors[:, None], texts).argmax(1).tolist() == [0, 1]

    process = transformers.AutoProcessor.from_pretrained(name.removeprefix("hf:"))
    model = transformers.ClapModel.from_pretrained(name.removeprefix("hf:")).requires_grad_(False)
    heard = process(audio=clips[1].resampled(48_000).samples, sampling_rate=48_000, return_tensors="pt")
    heard["is_longer"][:] = False  # where no clip is too long, the processor marks one at random
    np.testing.assert_allclose(vectors[1:], model.get_audio_features(**heard).pooler_output, atol=1e-4)
    read = process(text=["a dog barking"], return_tensors="pt")
    np.testing.assert_allclose(texts[:1], model.get_text_features(**read).pooler_output, atol=1e-4)


def test_the_sentence_encoder_finds_imagenets_classes():
    classes = backbones.imagenet_classes()
    assert len(classes) == 1000 and classes[1][0] == "goldfish, Carassius auratus"
    encoder, definitions = backbones.load_sentence_encoder(), [classes[row][1] for row in (1, 404, 954)]
    vectors = encoder.embed_text(["an orange fish", "aeroplane", "yellow fruit", *definitions])
    assert cosines(vectors[:3, None], vectors[3:]).argmax(1).tolist() == [0, 1, 2]
    assert np.allclose(vectors[1], encoder.embed_text(["aeroplane"])[0], atol=1e-5)  # padding does not count


@pytest.mark.parametrize("name", CLIPS)
def test_clip_gives_open_clips_own_vectors(name, data):
    import open_clip

    architecture, _, tag = name.removeprefix("open_clip:").partition("/")
    model, preprocess = open_clip.create_model_from_pretrained(architecture, tag)
    model, file = model.eval().requires_grad_(False), data / "voc2007" / "images" / "000005.jpg"
    image = model.encode_image(preprocess(media.decode(file.read_bytes(), "image"))[None])
    np.testing.assert_allclose(embed_files(name, [file]), image, atol=1e-3 * float(image.abs().mean()))
    texts = model.encode_text(open_clip.get_tokenizer(architecture)(PHRASES))
    np.testing.assert_allclose(load(name).embed_text(PHRASES), texts, atol=1e-4)


@pytest.mark.parametrize("name", [CLIPS[0], SIGLIP, None])
def test_phrases_get_the_same_vectors_without_torch(name, tmp_path, monkeypatch):
    from embedstore.backbones.libraries.hf_models import sentence_encoder

    monkeypatch.setenv("EMBEDSTORE_CACHE", str(tmp_path))
    encoder = load(name).text if name else sentence_encoder(backbones.SENTENCE_ENCODER)
    quick_text.prepare("key", encoder)
    np.testing.assert_allclose(quick_text.embed_if_prepared("key", PHRASES), encoder.embed_text(PHRASES), atol=2e-4)
    shutil.rmtree(tmp_path)  # hundreds of megabytes
