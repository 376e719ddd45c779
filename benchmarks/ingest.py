"""Ingest against the plain PyTorch loop that it replaces, with the store's writes counted."""

import os
import shutil
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

import numpy as np
import open_clip
import timm
import torch
import transformers
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch.utils.data import DataLoader, Dataset

from benchmarks.harness import Result, Settings, speedup, timed
from embedstore import Store, backbones
from embedstore.ingest.pipeline import usable_cores

RESNET = "timm:resnet18.a1_in1k"
SIGLIP = "hf:google/siglip-base-patch16-224"
CLIP_RN50 = "open_clip:RN50-quickgelu/openai"
CLIP_VIT = "open_clip:ViT-B-32-quickgelu/openai"
REFERENCES = {RESNET: "cifar10-resnet18.npz", SIGLIP: "cifar10-siglip.npz", CLIP_RN50: "cifar10-clip-rn50.npz"}
FLOAT32_TARGET, INT8_TARGET = 1.3, 2.3
PEER = "a DataLoader loop, batch 32"


class Files(Dataset):
    def __init__(self, files, transform):
        self.files, self.transform = files, transform

    def __len__(self):
        return len(self.files)

    def __getitem__(self, position):
        return self.transform(Image.open(self.files[position]).convert("RGB"))


class PlainLoop:
    """What a user would write with the model's own library. Like our backbone, it is loaded before the clock starts."""

    def __init__(self, spec: str) -> None:
        name = spec.partition(":")[2]
        if spec == RESNET:
            self.model = timm.create_model(name, pretrained=True, num_classes=0).eval()
            self.transform = timm.data.create_transform(**timm.data.resolve_model_data_config(self.model))
        elif spec.startswith("open_clip"):
            clip, self.transform = open_clip.create_model_from_pretrained(*name.split("/"))
            self.model = clip.eval().encode_image
        else:
            siglip = transformers.AutoModel.from_pretrained(name).eval()
            processor = transformers.AutoImageProcessor.from_pretrained(name)
            self.model = lambda batch: siglip.get_image_features(batch).pooler_output
            self.transform = lambda image: processor(image, return_tensors="pt").pixel_values[0]

    def __call__(self, folder: Path) -> np.ndarray:
        files = Files(images_in(folder), self.transform)
        # Forked workers start at once, where spawned ones would spend the peer's time on imports.
        loader = DataLoader(files, batch_size=32, num_workers=usable_cores(), multiprocessing_context="fork")
        with torch.inference_mode():
            return torch.cat([self.model(batch) for batch in loader]).numpy()


def images_in(folder: Path) -> list[Path]:
    return sorted((path for path in folder.rglob("*") if path.suffix in (".png", ".jpg")), key=Path.as_posix)


def spread(things: list, count: int) -> list:
    return [things[position] for position in np.linspace(0, len(things) - 1, count).astype(int)]


def copy_cifar(settings: Settings, count: int) -> Path:
    folder = settings.scratch / f"cifar-{count}"
    for file in spread(images_in(settings.data / "cifar10"), count):
        (folder / file.parent.name).mkdir(parents=True, exist_ok=True)
        shutil.copy(file, folder / file.parent.name / f"{file.parent.parent.name}-{file.name}")
    return folder


def enlarge_photos(settings: Settings, count: int) -> Path:
    folder = settings.scratch / "large"
    folder.mkdir()
    for file in spread(images_in(settings.data / "voc2007"), count):
        Image.open(file).convert("RGB").resize((4000, 3000), Image.Resampling.BICUBIC).save(
            folder / file.name, quality=90
        )
    return folder


def draw_distinct_files(settings: Settings, count: int) -> Path:
    """Small real images, each with its own number written into its first pixels."""
    folder = settings.scratch / "many"
    originals = [
        np.array(Image.open(file).convert("RGB")) for file in spread(images_in(settings.data / "cifar10"), 500)
    ]
    for number in range(count):
        pixels = originals[number % len(originals)]
        pixels[0, 0] = list(number.to_bytes(3, "big"))
        (folder / f"class-{number % 10}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"class-{number % 10}" / f"{number}.png", compress_level=1)
    return folder


def load(spec: str, precision: str = "float32") -> backbones.Backbone:
    return backbones.load_backbone(backbones.parse_spec(spec, precision=precision), device="cpu")


def ingest(settings: Settings, folder: Path, backbone: backbones.Backbone) -> tuple[float, np.ndarray]:
    """The time to fill a new store, and its vectors."""
    store = Store(settings.scratch / f"store-{time.monotonic_ns()}")
    return timed(lambda: store.ingest(folder, backbone=backbone))[0], store.embeddings().vectors


def cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first * second).sum(1) / np.linalg.norm(first, axis=1) / np.linalg.norm(second, axis=1)


def float32_vectors(settings: Settings, spec: str, count: int) -> tuple[list[Path], np.ndarray]:
    """Some of CIFAR-10's files and their vectors: the ready ones, where the data has them for this backbone."""
    if spec not in REFERENCES:
        files, exact = spread(images_in(settings.data / "cifar10"), count), load(spec)
        return files, exact.embed([exact.prepare(Image.open(file)) for file in files])
    reference = dict(np.load(settings.data / "vectors" / REFERENCES[spec]))
    files = [settings.data / "cifar10" / item for item in reference["id"]]
    rows = spread([row for row, file in enumerate(files) if file.is_file()], count)
    return [files[row] for row in rows], reference["vectors"][rows].astype(np.float32)


def probe_change(settings: Settings, backbone: backbones.Backbone, count: int) -> float:
    """The points of cross-validated accuracy that the backbone gains on CIFAR-10 over its float32 vectors."""
    files, exact = float32_vectors(settings, backbone.space.spec.name, count)
    reduced = backbone.embed([backbone.prepare(Image.open(file)) for file in files])
    probe = make_pipeline(StandardScaler(), LogisticRegression(C=0.01, max_iter=1000))
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)
    labels = [file.parent.name for file in files]
    ours, theirs = (cross_val_score(probe, vectors, labels, cv=folds).mean() for vectors in (reduced, exact))
    return 100 * (ours - theirs)


def reduced_row(
    settings: Settings, backbone: backbones.Backbone, folder: Path, peer: tuple[float, np.ndarray], probed: int
) -> Result:
    """Only int8 has a target, since bfloat16 gains nothing on a processor without instructions for it."""
    (theirs, exact), (ours, vectors) = peer, ingest(settings, folder, backbone)
    case = f"Ingest of {len(exact):,} images with {backbone.space.name}"
    measured = f"{speedup(ours, theirs)}, mean cosine {cosines(vectors, exact).mean():.3f}"
    if backbone.space.spec.precision != "int8":
        return Result(case, PEER, measured, "-", None)
    change = probe_change(settings, backbone, probed)
    measured += f", probe {change:+.1f} points on {probed:,} images"
    met = theirs / ours >= INT8_TARGET and change >= -1
    return Result(case, PEER, measured, f"≥ {INT8_TARGET}×, probe within a point", met)


def backbone_rows(settings: Settings, spec: str, count: int, probed: int) -> Iterator[Result]:
    """One backbone in float32, bfloat16 and int8, against the same run of the peer."""
    peer, backbone, warm_up = PlainLoop(spec), load(spec), copy_cifar(settings, 4)
    peer(warm_up)
    ingest(settings, warm_up, backbone)
    folder = copy_cifar(settings, count)
    theirs, exact = timed(lambda: peer(folder))
    ours, vectors = ingest(settings, folder, backbone)
    least = cosines(vectors, exact).min()
    measured, met = f"{speedup(ours, theirs)}, least cosine {least:.5f}", theirs / ours >= FLOAT32_TARGET
    target = f"≥ {FLOAT32_TARGET}×, the same vectors"
    yield Result(f"Ingest of {len(exact):,} images with {spec}", PEER, measured, target, met and least >= 0.999)
    for precision in ("bfloat16", "int8"):
        backbone = load(spec, precision)
        ingest(settings, warm_up, backbone)
        yield reduced_row(settings, backbone, folder, (theirs, exact), probed)


def large_photos_row(settings: Settings) -> Result:
    peer, backbone, large = PlainLoop(RESNET), load(RESNET), enlarge_photos(settings, 64)
    # Seconds are too short for one run to tell, so take the median pair of three.
    pairs = [(timed(lambda: peer(large)), ingest(settings, large, backbone)) for _ in range(3)]
    (theirs, exact), (ours, vectors) = sorted(pairs, key=lambda pair: pair[0][0] / pair[1][0])[1]
    agreement = cosines(vectors, exact)
    measured = f"{speedup(ours, theirs)}, mean cosine {agreement.mean():.4f}, least {agreement.min():.4f}"
    met = theirs / ours >= 3 and agreement.min() >= 0.99
    return Result(f"Ingest of {len(exact)} 12-megapixel JPEGs", PEER, measured, "≥ 3× at cosine ≥ 0.99", met)


def unchanged_row(settings: Settings) -> Result:
    count = 50_000 if settings.full else 1_000
    folder, path = draw_distinct_files(settings, count), settings.scratch / "store-many"
    # The quickest real backbone keeps the first ingest short, which makes this target harder.
    first, _ = timed(lambda: Store(path).ingest(folder, backbone=RESNET, precision="int8"))
    with mock.patch.object(backbones, "load_backbone", wraps=backbones.load_backbone) as loader:
        second, result = timed(lambda: Store(path).ingest(folder))
    return Result(
        f"A second ingest of {count:,} unchanged files",
        "the first, with ResNet-18 in int8",
        f"{second / first:.2%} ({second:.3g} s against {first:.3g} s), {loader.call_count} backbones loaded",
        "under 1%, no backbone loaded",
        second < first / 100 and not loader.called and result.embedded == 0,
    )


def run(settings: Settings) -> Iterator[Result]:
    os.environ["EMBEDSTORE_CACHE"] = str(settings.scratch / "cache")
    warnings.filterwarnings("ignore", "lancedb fork support")  # the peer's workers never touch a store
    yield from backbone_rows(settings, RESNET, *((800, 2500) if settings.full else (250, 500)))
    yield large_photos_row(settings)
    if settings.full:  # converting each of these to int8 takes a third of a minute
        yield from backbone_rows(settings, CLIP_RN50, 192, probed=1000)
        yield from backbone_rows(settings, CLIP_VIT, 256, probed=1000)
        yield from backbone_rows(settings, SIGLIP, 64, probed=400)
    yield unchanged_row(settings)
