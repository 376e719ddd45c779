"""Small, randomly initialised models of every kind, each saved as its own library saves it."""

import atexit
import json
import shutil
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import open_clip
import timm
import torch
import transformers as hf
from PIL import Image
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from embedstore import backbones
from embedstore.media import Clip

WORDS = ["<s>", "<pad>", "<unk>", "a", "dog", "barks", "red", "car", "</s>"]
LAYERS = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
TEXT = {
    **LAYERS,
    "vocab_size": 9,
    "max_position_embeddings": 10,
    "bos_token_id": 0,
    "pad_token_id": 1,
    "eos_token_id": 8,
}
VISION = {**LAYERS, "image_size": 32, "patch_size": 8}
CROP = {"size": {"shortest_edge": 36}, "crop_size": {"height": 32, "width": 32}}
WAV2VEC2 = {**LAYERS, "conv_dim": [8] * 7, "num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2}
WHISPER = {"d_model": 16, "encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 32}
WHISPER |= {"decoder_layers": 1, "decoder_attention_heads": 2, "decoder_ffn_dim": 8, "max_source_positions": 100}
LABELS = {"id2label": {0: "cat", 1: "dog", 2: "owl"}}
CLIP_TEXT = {"context_length": 10, "vocab_size": 49408, "width": 8, "heads": 2, "layers": 1}

USER_FILE = """
import torch
from torch import nn
from torchvision import transforms

def build():
    torch.manual_seed(0)
    module = nn.Sequential(
        nn.Conv2d(3, 6, 3), nn.BatchNorm2d(6), nn.Tanh(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(6, 3)
    )
    return module, transforms.Compose([transforms.Resize(20), transforms.CenterCrop(16), transforms.ToTensor()])
"""


@dataclass(frozen=True)
class Saved:
    name: str
    model: Any
    preprocess: Any
    tokenizer: Any = None
    checkpoint: Path | None = None

    def spec(self, **options):
        return backbones.parse_spec(self.name, **{"checkpoint": self.checkpoint, **options})


def picture(seed, size=(61, 45)):
    coarse = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC)


def sound(seed, seconds=0.5, rate=16_000):
    random, time = np.random.default_rng(seed), np.arange(round(seconds * rate)) / rate
    tone = 0.3 * np.sin(random.uniform(1000, 9000) * time) * np.sin(random.uniform(2, 9) * time)
    return Clip((tone + random.normal(0, 0.02, len(time))).astype(np.float32), rate)


def embed(backbone, media):
    return backbone.embed([backbone.prepare(one) for one in media])


def cosines(first, second):
    return (first * second).sum(-1) / np.linalg.norm(first, axis=-1) / np.linalg.norm(second, axis=-1)


def as_if_trained(model):
    """Give norms real statistics: fresh ones do nothing, and some start at zero."""
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            for values in (layer.weight.data, layer.running_var):
                values.uniform_(0.5, 1.5)
            for values in (layer.bias.data, layer.running_mean):
                values.normal_(0, 0.1)
    return model.eval().requires_grad_(False)


def _transformers(folder, model, preprocess, text=False):
    tokenizer = None
    if text:
        words = Tokenizer(models.WordLevel({word: row for row, word in enumerate(WORDS)}, "<unk>"))
        words.pre_tokenizer = pre_tokenizers.Whitespace()
        words.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 8)])
        tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=words, pad_token="<pad>")
    for part in filter(None, (as_if_trained(model), preprocess, tokenizer)):
        part.save_pretrained(folder)
    return Saved(f"hf:{folder}", model, preprocess, tokenizer)


def _clap(folder, fusion):
    audio = {"patch_embeds_hidden_size": 8, "hidden_size": 64, "depths": [1] * 4, "num_attention_heads": [1] * 4}
    config = hf.ClapConfig(text_config=TEXT, audio_config={**audio, "enable_fusion": fusion}, projection_dim=12)
    extractor = hf.ClapFeatureExtractor(truncation="fusion" if fusion else "rand_trunc")
    return _transformers(folder, hf.ClapModel(config), extractor, text=True)


def _open_clip(folder, **towers):
    config = {"model_cfg": {"embed_dim": 12, "text_cfg": CLIP_TEXT, **towers}}
    (folder / "open_clip_config.json").write_text(json.dumps(config))
    model, _, preprocess = open_clip.create_model_and_transforms(f"local-dir:{folder}")
    state = {key: value.contiguous() for key, value in as_if_trained(model).state_dict().items()}
    save_file(state, folder / "open_clip_model.safetensors")
    return Saved(f"open_clip:{folder}", model, preprocess, open_clip.get_tokenizer(f"local-dir:{folder}"))


def _timm(folder, architecture, whole_folder):
    model = as_if_trained(timm.create_model(architecture, num_classes=3))
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    if whole_folder:
        timm.models.save_for_hf(model, folder, {"label_names": ["cat", "dog", "owl"]}, safe_serialization=True)
        return Saved(f"timm:{folder}", model, transform)
    torch.save({"epoch": 3, "state_dict": torch.nn.DataParallel(model).state_dict()}, folder / "last.pth")
    return Saved(f"timm:{architecture}", model, transform, checkpoint=folder / "last.pth")


def _user_file(folder):
    (folder / "mine.py").write_text(USER_FILE)
    names = {}
    exec(USER_FILE, names)
    model, preprocess = names["build"]()
    return Saved(f"py:{folder / 'mine.py'}:build", model.eval().requires_grad_(False), preprocess)


IMAGE_KINDS = {
    "timm checkpoint": lambda folder: _timm(folder, "test_resnet", whole_folder=False),
    "timm folder": lambda folder: _timm(folder, "test_vit", whole_folder=True),
    "py": _user_file,
    "open_clip resnet": lambda folder: _open_clip(
        folder, vision_cfg={"image_size": 64, "layers": [1, 1, 1, 1], "width": 8}, quick_gelu=True
    ),
    "open_clip vit": lambda folder: _open_clip(
        folder,
        vision_cfg={"image_size": 32, "patch_size": 8, "layers": 2, "width": 16, "head_width": 8},
        quick_gelu=True,
    ),
    "hf clip": lambda folder: _transformers(
        folder,
        hf.CLIPModel(hf.CLIPConfig(text_config=TEXT, vision_config=VISION, projection_dim=12)),
        hf.CLIPImageProcessorPil(**CROP),
        text=True,
    ),
    "hf siglip": lambda folder: _transformers(
        folder,
        hf.SiglipModel(hf.SiglipConfig(text_config=TEXT, vision_config=VISION)),
        hf.SiglipImageProcessorPil(size={"height": 32, "width": 32}),
        text=True,
    ),
    "hf dinov2": lambda folder: _transformers(
        folder, hf.Dinov2Model(hf.Dinov2Config(**VISION)), hf.BitImageProcessorPil(**CROP)
    ),
    "hf image classifier": lambda folder: _transformers(
        folder,
        hf.ResNetForImageClassification(hf.ResNetConfig(embedding_size=8, hidden_sizes=[16], depths=[1], **LABELS)),
        hf.ConvNextImageProcessorPil(size={"shortest_edge": 32}),
    ),
}
AUDIO_KINDS = {
    "open_clip clap": lambda folder: _open_clip(folder, audio_cfg={"model_type": "HTSAT", "model_name": "tiny"}),
    "hf clap": lambda folder: _clap(folder, fusion=False),
    "hf clap with fusion": lambda folder: _clap(folder, fusion=True),
    "hf whisper": lambda folder: _transformers(
        folder, hf.WhisperModel(hf.WhisperConfig(**WHISPER)), hf.WhisperFeatureExtractor(chunk_length=2)
    ),
    "hf whisper classifier": lambda folder: _transformers(
        folder,
        hf.WhisperForAudioClassification(hf.WhisperConfig(**WHISPER, **LABELS)),
        hf.WhisperFeatureExtractor(chunk_length=2),
    ),
    "hf wav2vec2": lambda folder: _transformers(
        folder, hf.Wav2Vec2Model(hf.Wav2Vec2Config(**WAV2VEC2)), hf.Wav2Vec2FeatureExtractor()
    ),
    "hf wav2vec2 classifier": lambda folder: _transformers(
        folder,
        hf.Wav2Vec2ForSequenceClassification(hf.Wav2Vec2Config(**WAV2VEC2, **LABELS)),
        hf.Wav2Vec2FeatureExtractor(),
    ),
    "hf ast classifier": lambda folder: _transformers(
        folder,
        hf.ASTForAudioClassification(hf.ASTConfig(**LAYERS, **LABELS, max_length=100, num_mel_bins=32)),
        hf.ASTFeatureExtractor(max_length=100, num_mel_bins=32),
    ),
}
KINDS = IMAGE_KINDS | AUDIO_KINDS


@cache
def saved(kind):
    folder = Path(tempfile.mkdtemp(prefix="backbone-")).resolve()
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    torch.manual_seed(0)
    return KINDS[kind](folder)


@cache
def loaded(kind):
    return backbones.load_backbone(saved(kind).spec(), device="cpu")
