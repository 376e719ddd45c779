"""A user's checkpoint gives the logits that the user's own code does, however it was saved."""

import argparse
import collections
import io
import json

import numpy as np
import pytest
import timm
import torch
import transformers as hf
from numpy.testing import assert_allclose
from PIL import Image, ImageOps
from safetensors.torch import save_file
from torch import nn
from torchvision import models, transforms

from embedstore import Head, backbones
from embedstore.backbones import load_backbone, parse_spec
from embedstore.errors import BackboneError, InputError
from embedstore.resolve.agreement import embed_bytes
from tests.embedstore.backbones.models import LABELS, VISION, as_if_trained, embed, loaded, picture, saved, sound

PICTURES = [picture(0, (131, 90)), picture(1, (77, 140))]
IMAGENET = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])


@pytest.fixture
def file(tmp_path):
    torch.manual_seed(0)

    def save(contents, name="model.pt"):
        torch.save(contents, tmp_path / name)
        return tmp_path / name

    return save


def assert_same_inputs(backbone, preprocess):
    for image in PICTURES:
        assert_allclose(backbone.view(image).input, preprocess(image), atol=1e-5)


def assert_same_logits(backbone, model, preprocess):
    assert_same_inputs(backbone, preprocess)  # a random model's logits hardly depend on them
    expected = model(torch.stack([preprocess(image) for image in PICTURES]))
    assert_allclose(backbone.head.logits(embed(backbone, PICTURES)), expected, rtol=1e-3, atol=1e-4)


def timm_transform(model, **settings):
    return timm.data.create_transform(**timm.data.resolve_model_data_config(model, settings))


@pytest.mark.parametrize(
    ("name", "pooling", "settings"),
    [
        ("test_resnet", "max", {"img_size": 48, "mean": [0.4] * 3, "std": [0.2, 0.3, 0.4]}),
        ("test_resnet", None, {"input_size": [3, 40, 40], "crop_pct": 0.8, "interpolation": "bilinear"}),
        ("test_resnet", None, {"img_size": 96, "crop_mode": "squash"}),
        ("test_resnet", None, {"input_size": [3, 40, 56], "crop_mode": "border"}),
        ("test_vit", "avg", {"img_size": 64}),
    ],
)
def test_timms_saved_arguments_are_followed(file, name, pooling, settings):
    sized = {"img_size": 64} if name == "test_vit" else {}
    model = as_if_trained(timm.create_model(name, num_classes=3, global_pool=pooling, **sized))
    arguments = argparse.Namespace(**{"model": name, "gp": pooling, "img_size": None, "mean": None} | settings)
    path = file({"state_dict": model.state_dict(), "args": arguments})
    assert_same_logits(
        load_backbone(parse_spec(f"timm:{name}", checkpoint=path)), model, timm_transform(model, **settings)
    )


@pytest.mark.parametrize(
    ("options", "steps"),
    [
        ({}, [transforms.Resize(256), transforms.CenterCrop(224), IMAGENET]),
        ({"size": "40x56", "resize": "squash"}, [transforms.Resize((40, 56)), IMAGENET]),
        (
            {"size": 48, "resize": "50", "mean": "0.5", "std": (0.2, 0.3, 0.4)},
            [transforms.Resize(50), transforms.CenterCrop(48), transforms.Normalize(0.5, (0.2, 0.3, 0.4))],
        ),
    ],
)
def test_options_are_torchvisions_own_transforms(file, options, steps):
    model = as_if_trained(models.shufflenet_v2_x0_5(num_classes=3))
    spec = parse_spec("torchvision:shufflenet_v2_x0_5", checkpoint=file(model.state_dict()), **options)
    assert_same_logits(load_backbone(spec), model, transforms.Compose([*steps[:-1], transforms.ToTensor(), steps[-1]]))


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"size": "big"}, "number of pixels"),
        ({"size": 0}, "number of pixels"),
        ({"resize": "stretch"}, "crop, squash"),
        ({"size": 64, "resize": 32}, "does not fit a short side of 32"),
        ({"mean": "123,117,104"}, "Divide it"),
        ({"std": "0"}, "positive number"),
        ({"mean": "0.5,0.5"}, "or three"),
    ],
)
def test_bad_preprocessing_names_its_remedy(options, advice):
    with pytest.raises(InputError, match=advice):
        load_backbone(saved("timm checkpoint").spec(**options))


def test_torchvisions_saved_arguments_are_followed_and_a_score_is_no_mean(file):
    model = as_if_trained(models.shufflenet_v2_x0_5(num_classes=3))
    arguments = argparse.Namespace(val_resize_size=52, val_crop_size=48, train_crop_size=40, interpolation="bicubic")
    path = file({"model": model.state_dict(), "args": arguments, "mean": 0.83, "std": 0.01})
    steps = [transforms.Resize(52, Image.BICUBIC), transforms.CenterCrop(48), transforms.ToTensor(), IMAGENET]
    backbone = load_backbone(parse_spec("torchvision:shufflenet_v2_x0_5", checkpoint=path))
    assert_same_inputs(backbone, transforms.Compose(steps))


def test_a_function_keeps_its_own_preprocessing(file):
    path = file({"model": saved("py").model.state_dict(), "img_size": 64})
    assert load_backbone(saved("py").spec(checkpoint=path)).space.matches(loaded("py").space)
    with pytest.raises(InputError, match="preprocessing of its own"):
        load_backbone(saved("py").spec(size=64))


def test_a_checkpoint_names_its_classes_and_a_contradiction_shows_both_orders(file, tmp_path):
    state, order = saved("py").model.state_dict(), {"ship": 0, "dog": 2, "cat": 1}
    save_file(state, tmp_path / "m.safetensors", {"class_to_idx": json.dumps(order)})
    history = {"loss": collections.defaultdict(list, train=[0.5]), "recent": collections.deque([1, 2], 5)}
    for path in (file({"state_dict": state, "class_to_idx": order, **history}), tmp_path / "m.safetensors"):
        spec = saved("py").spec(checkpoint=path)
        assert load_backbone(spec).head.classes == ("ship", "cat", "dog")
        with pytest.raises(InputError, match=r"'ship', 'cat', 'dog', but .* 'cat', 'dog', 'ship'"):
            load_backbone(spec, classes=["cat", "dog", "ship"])


def test_numpys_strings_name_the_same_head():
    weights, bias = np.ones((2, 3)), np.ones(2)
    assert Head(weights, bias, tuple(np.array(["a", "b"]))).key == Head(weights, bias, ("a", "b")).key


def test_a_head_may_follow_dropout_but_not_hidden_layers(file):
    model = timm.create_model("test_resnet", num_classes=3)
    model.fc = nn.Sequential(nn.Dropout(0.3), model.fc)
    spec = parse_spec("timm:test_resnet", checkpoint=file(as_if_trained(model).state_dict()))
    assert_same_logits(load_backbone(spec), model, timm_transform(model))
    model.fc = nn.Sequential(nn.Linear(96, 8), nn.ReLU(), nn.Linear(8, 3))
    with pytest.raises(BackboneError, match=r"layers of its own.* py: backbone"):
        load_backbone(parse_spec("timm:test_resnet", checkpoint=file(model.state_dict())))


@pytest.mark.parametrize("name", ["deit_tiny_distilled_patch16_224", "levit_128s", "efficientvit_m0", "repvit_m0_9"])
def test_distilled_and_normalised_heads_are_read_and_written(file, tmp_path, name):
    model = as_if_trained(timm.create_model(name, num_classes=3))
    spec = parse_spec(f"timm:{name}", checkpoint=file(model.state_dict()))
    backbone = load_backbone(spec)
    assert_same_logits(backbone, model, timm_transform(model))
    backbone.head = Head(np.random.default_rng(0).normal(0, 0.1, backbone.head.weights.shape), np.arange(3.0))
    model.load_state_dict(torch.load(backbones.write_model(spec, backbone.head, tmp_path / "out")))
    assert_same_logits(backbone, model, timm_transform(model))


@pytest.mark.parametrize("extra", ["mean", "head.weight"])
def test_a_wrappers_own_weights_are_never_dropped(file, extra):
    state = {f"model.{key}": values for key, values in saved("timm checkpoint").model.state_dict().items()}
    with pytest.raises(BackboneError, match=rf"weights of its own: '{extra}'"):
        load_backbone(parse_spec("timm:test_resnet", checkpoint=file(state | {extra: torch.ones(3)})))


@pytest.mark.parametrize("key", ["0.weight", "1.running_var", "5.bias"])
def test_weights_that_are_not_numbers_are_named(file, key):
    state = saved("py").model.state_dict()
    with pytest.raises(BackboneError, match=rf"NaN or infinite: '{key}'"):
        load_backbone(saved("py").spec(checkpoint=file(state | {key: state[key] * np.nan})))


@pytest.mark.parametrize("prefix", ["module.", "_orig_mod.", "model._orig_mod."])
def test_a_wrapped_transformers_checkpoint_keeps_the_folders_classes(file, prefix):
    kind = "hf image classifier"
    path = file({prefix + key: values for key, values in saved(kind).model.state_dict().items()})
    backbone = load_backbone(saved(kind).spec(checkpoint=path))
    assert backbone.space.matches(loaded(kind).space) and backbone.head.key == loaded(kind).head.key


def test_a_base_model_takes_the_classifier_that_was_tuned_from_it(file, tmp_path):
    processor = hf.ViTImageProcessorPil(size={"height": 32, "width": 32})
    for part in (hf.ViTModel(hf.ViTConfig(**VISION)), processor):
        part.save_pretrained(tmp_path / "base")
    model = as_if_trained(hf.ViTForImageClassification(hf.ViTConfig(**VISION, **LABELS)))
    model.save_pretrained(tmp_path / "tuned")
    expected = model(**processor(PICTURES, return_tensors="pt")).logits
    for path, classes in ((file(model.state_dict()), None), (tmp_path / "tuned", ("cat", "dog", "owl"))):
        backbone = load_backbone(parse_spec(f"hf:{tmp_path / 'base'}", checkpoint=path))
        assert backbone.head.classes == classes
        assert_allclose(backbone.head.logits(embed(backbone, PICTURES)), expected, atol=1e-5)


@pytest.mark.parametrize("kind", ["timm checkpoint", "py", "hf image classifier"])
def test_files_are_decoded_as_the_models_own_code_does(kind):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (60, 80, 4), np.uint8)).resize((960, 720))
    turned = Image.Exif()
    turned[0x0112] = 6
    forms = [("RGB", "JPEG", {}), ("RGB", "JPEG", {"exif": turned}), ("CMYK", "JPEG", {}), ("RGBA", "PNG", {})]
    for mode, form, options in forms:
        noise.convert(mode).save(data := io.BytesIO(), form, **options)
        own, image = saved(kind), Image.open(data)
        if kind.startswith("hf"):  # as in its pipelines and in `datasets`
            image = ImageOps.exif_transpose(image).convert("RGB")
            expected = own.model(**own.preprocess(image, return_tensors="pt")).logits
        else:
            expected = own.model(own.preprocess(image.convert("RGB"))[None])
        assert_allclose(loaded(kind).head.logits(embed_bytes(loaded(kind), [data.getvalue()])), expected, atol=2e-6)


@pytest.mark.parametrize(("kind", "seconds"), [("ast", 2.6), ("whisper", 4.5), ("wav2vec2", 11)])
def test_an_audio_classifier_takes_a_long_clip_as_its_own_code_does(kind, seconds):
    own, backbone, clip = saved(f"hf {kind} classifier"), loaded(f"hf {kind} classifier"), sound(0, seconds)
    clip.samples[len(clip.samples) // 2 :] *= 0.01
    expected = own.model(**own.preprocess(clip.samples, sampling_rate=clip.rate, return_tensors="pt")).logits
    assert_allclose(backbone.head.logits(embed(backbone, [clip])), expected, atol=1e-6)
