"""Where the model libraries, the hub and GPUs do not behave as one would assume."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers as hf
from numpy.testing import assert_allclose
from torch import nn

from embedstore import Store, backbones
from embedstore.backbones import devices, load_backbone, shortcuts, speedups
from embedstore.backbones.onednn import linear_gelu
from embedstore.errors import BackboneError
from embedstore.feedback import EmbedstoreWarning
from embedstore.ingest.cluster import RayEngine
from tests.embedstore.backbones.models import VISION, embed, loaded, picture, saved
from tests.helpers import write_colour_folder

pytestmark = pytest.mark.slow


def test_vit_mae_sees_every_patch_and_a_random_model_is_refused(tmp_path, monkeypatch):
    decoder = {"decoder_hidden_size": 16, "decoder_num_attention_heads": 2, "decoder_num_hidden_layers": 1}
    model = hf.ViTMAEModel(hf.ViTMAEConfig(**VISION, **decoder, mask_ratio=0.0)).eval().requires_grad_(False)
    processor = hf.ViTImageProcessorPil(size={"height": 32, "width": 32})
    expected = model(**processor(picture(0), return_tensors="pt")).last_hidden_state.mean(1)
    model.config.mask_ratio = 0.75
    for part in (model, processor):
        part.save_pretrained(tmp_path)
    assert_allclose(embed(load_backbone(f"hf:{tmp_path}"), [picture(0)]), expected, atol=1e-5)
    monkeypatch.setattr(nn.Dropout, "forward", lambda self, values: nn.functional.dropout(values, 0.5))
    with pytest.raises(BackboneError, match="same finite vector"):
        load_backbone(saved("timm folder").spec())


def test_siglip_reads_lower_case():
    upper, lower = loaded("hf siglip").embed_text(["A Red DOG", "a red dog"])  # its tokenizer keeps case
    assert_allclose(upper, lower, atol=1e-6)


def test_a_space_loads_the_commit_that_made_it(tmp_path, monkeypatch):
    repository, model = tmp_path / "hub" / "models--owner--model", saved("hf dinov2")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.HfApi.model_info", None)

    def publish(commit, weights):
        for part in (weights, model.preprocess):
            part.save_pretrained(repository / "snapshots" / commit)
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs" / "main").write_text(commit)

    publish("a" * 40, model.model)
    store = Store(tmp_path / "s")
    store.ingest(write_colour_folder(tmp_path / "photos", each=1), backbone="hf:owner/model")
    publish("b" * 40, type(model.model)(model.model.config))
    assert not load_backbone("hf:owner/model").space.matches(store.space())
    again = Store(store.path).embed_media([store.media("red/000.png")])
    assert_allclose(again, store.embeddings(ids=["red/000.png"]).vectors, atol=1e-5)

    asked = []
    monkeypatch.setattr("huggingface_hub.HfApi.model_info", lambda *_, **options: asked.append(options["revision"]))
    shutil.rmtree(repository)  # as on another machine
    with pytest.raises(BackboneError):
        Store(store.path).load_backbone()
    assert asked == ["a" * 40, None]


@pytest.mark.hub
def test_open_clips_transformers_parts_load_offline_once_cached(tmp_path, monkeypatch):
    import open_clip

    name = backbones.SENTENCE_ENCODER
    backbones.load_sentence_encoder().embed_text(["é"])  # downloads it
    text = {"hf_model_name": name, "hf_tokenizer_name": name, "hf_pooler_type": "mean_pooler"}
    vision = {"image_size": 32, "patch_size": 16, "layers": 1, "width": 16, "head_width": 8}
    (tmp_path / "Small-MiniLM.json").write_text(json.dumps({"embed_dim": 8, "vision_cfg": vision, "text_cfg": text}))
    monkeypatch.setattr("open_clip.factory._MODEL_CONFIG_PATHS", [*open_clip.factory._MODEL_CONFIG_PATHS])
    open_clip.add_model_config(tmp_path / "Small-MiniLM.json")
    model = open_clip.create_model("Small-MiniLM", pretrained_text=False).eval().requires_grad_(False)
    torch.save(model.state_dict(), tmp_path / "weights.pt")
    expected = model.encode_text(open_clip.get_tokenizer("Small-MiniLM")(["a dog"]))
    monkeypatch.setattr("httpx.Client.send", lambda *_, **__: pytest.fail("used the network"))
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("used the network"))
    backbone = load_backbone(backbones.parse_spec("open_clip:Small-MiniLM", checkpoint=tmp_path / "weights.pt"))
    assert_allclose(backbone.embed_text(["a dog"]), expected, atol=1e-5)


class NoKernels(nn.Identity):
    def to(self, device):
        raise RuntimeError("no kernel image is available")


def test_a_device_that_fails_is_refused_if_chosen_and_otherwise_passed_over():
    arguments = NoKernels(), torch.device("cuda"), torch.ones(1, 2), torch.ones(1, 2)
    with pytest.raises(BackboneError, match=r"does not run on cuda .*no kernel image"):
        devices.place(*arguments, chosen=True)
    with pytest.warns(EmbedstoreWarning, match="so it runs on the CPU"):
        assert devices.place(*arguments, chosen=False).type == "cpu"


def test_a_gpu_that_torch_cannot_see_is_reported(tmp_path, monkeypatch):
    (tmp_path / "0000:01:00.0").mkdir()
    monkeypatch.setattr(devices, "_NVIDIA_CARDS", tmp_path)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    for backend in (torch.cuda, torch.backends.mps):
        monkeypatch.setattr(backend, "is_available", lambda: False)
    with pytest.warns(EmbedstoreWarning, match="has an NVIDIA GPU, but torch"):
        assert devices.choose_device(None).type == "cpu"


def test_tf32_is_off_only_while_a_backbone_runs():
    usual = torch.backends.cudnn.conv.fp32_precision
    with devices.exact_float32(torch.device("cuda")):
        assert torch.backends.cudnn.conv.fp32_precision == torch.backends.cuda.matmul.fp32_precision == "ieee"
    assert torch.backends.cudnn.conv.fp32_precision == usual == "tf32"


@pytest.mark.parametrize("workers", [None, 2, 3, 5, 8, 12])
def test_ray_spreads_its_workers_over_the_gpus(workers):
    plan, free = RayEngine(workers=workers).plan({"GPU": 4, "CPU": 32}, 10**6), np.ones(4)
    for _ in range(plan.workers):  # Ray takes the first card that has room
        free[np.flatnonzero(free >= plan.gpus - 1e-9)[0]] -= plan.gpus
    assert (1 - free.min()) / plan.gpus == pytest.approx(np.ceil(plan.workers / 4))
    assert plan.device == "cuda" and plan.block_items >= 4 * 128


def test_ray_follows_the_device():
    plan = RayEngine(device="cpu").plan({"GPU": 4, "CPU": 32}, 10**6)
    assert (plan.workers, plan.gpus, plan.device) == (32, 0, "cpu")
    with pytest.raises(BackboneError, match="has no GPU"):
        RayEngine(device="cuda").plan({"CPU": 32}, 100)


@pytest.mark.parametrize("kind", ["open_clip vit", "open_clip resnet", "hf siglip"])
def test_shortcuts_pass_the_check_that_would_silently_drop_them(kind):
    encoder, inputs = loaded(kind)._encoder, torch.tensor(loaded(kind).view(picture(0)).input[None])
    shortened = speedups.twin(encoder)
    (shortcuts.for_siglip if kind == "hf siglip" else shortcuts.for_open_clip)(shortened.model)
    assert {type(layer) for layer in shortened.modules()} - {type(layer) for layer in encoder.modules()}
    assert_allclose(shortened(inputs), encoder(inputs), atol=1e-5)


def test_packed_and_fused_linear_layers_give_torchs_values():
    layer, packed = nn.Linear(400, 300).requires_grad_(False), {}
    for rows in (150, 3, 333):
        inputs = torch.randn(2, rows, 400)
        with torch.inference_mode(), devices.exact_float32(inputs.device, packed):
            plain, fused = layer(inputs), linear_gelu(inputs, layer.weight, layer.bias)
        assert_allclose(plain, layer(inputs), atol=1e-5)
        assert_allclose(fused, nn.functional.gelu(layer(inputs), approximate="tanh"), atol=1e-5)
