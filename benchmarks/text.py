"""Text: a vocabulary against open_clip's own encoder, and a search for a new phrase against a cached one."""

import os
import statistics
import subprocess
import sys
from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Result, Settings, speedup, timed
from embedstore import Store, backbones
from embedstore.concepts import vocabulary_entries

CLIP = "open_clip:RN50-quickgelu/openai"
SEARCHED = {
    CLIP: "cifar10-clip-rn50.npz",
    "hf:google/siglip-base-patch16-224": "cifar10-siglip.npz",
    "timm:resnet18.a1_in1k": "cifar10-resnet18.npz",  # through a text map and the sentence encoder
}


def vocabulary_row(settings: Settings) -> Result:
    import open_clip
    import torch

    phrases = [word.phrase for word in vocabulary_entries("image")][:: 1 if settings.full else 24]
    architecture, tag = CLIP.removeprefix("open_clip:").split("/")
    model = open_clip.create_model_from_pretrained(architecture, tag, return_transform=False).eval()
    tokenizer, backbone = open_clip.get_tokenizer(architecture), backbones.load_backbone(CLIP, device="cpu")
    backbone.embed_text(["loads the tokenizer"])
    with torch.inference_mode():
        theirs, exact = timed(lambda: torch.cat([model.encode_text(part) for part in tokenizer(phrases).split(32)]))
    ours, vectors = timed(lambda: backbone.embed_text(phrases))
    error = np.abs(vectors - exact.numpy()).max()
    return Result(
        f"Encoding {len(phrases):,} phrases of the vocabulary with CLIP",
        "open_clip's `encode_text`, batch 32",
        f"{speedup(ours, theirs)}, largest difference {error:.0e}",
        "≥ 5×, the same vectors",
        theirs / ours >= 5 and error < 1e-3,
    )


def search_row(settings: Settings, spec: str) -> Result:
    store = Store(settings.scratch / SEARCHED[spec].removesuffix(".npz"))
    store.ingest(settings.data / "vectors" / SEARCHED[spec], backbone=spec)
    command = [sys.executable, "-c", "from embedstore.cli import app; app()", "search", "--store", store.path]

    def search(phrase: str) -> float:
        return timed(lambda: subprocess.run([*command, phrase], check=True, capture_output=True))[0]

    first = search("a boat")
    pairs = [(search(phrase), search("a boat")) for phrase in ("a red car", "a bird in flight", "two sleeping cats")]
    new, cached = map(statistics.median, zip(*pairs, strict=True))
    return Result(
        f"`embedstore search` for a new phrase, {spec}",
        "a cached phrase",
        f"{new / cached:.1f} times as long ({new:.3g} s against {cached:.3g} s); the first use took {first:.3g} s",
        "≤ 2 times",
        new <= 2 * cached,
    )


def run(settings: Settings) -> Iterator[Result]:
    os.environ["EMBEDSTORE_CACHE"] = str(settings.scratch / "cache")
    yield vocabulary_row(settings)
    for spec in SEARCHED if settings.full else [CLIP]:
        yield search_row(settings, spec)
