"""The whole story on a user's own model: a network learns a planted shortcut, which is then named and edited out.

A pretrained ResNet-18 is fine-tuned on five CIFAR-10 classes, with a sticker on the training images of one of them.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from benchmarks.harness import Result, Settings
from embedstore import Store, backbones
from embedstore.concepts import label_concepts
from pcbm.editing.workflow import edit
from pcbm.shortcuts.workflow import shortcuts
from pcbm.training.export import export_model
from pcbm.training.workflow import train

CLASSES = ("automobile", "deer", "frog", "ship", "truck")
UNRELATED = ("airplane", "bird", "cat", "dog", "horse")  # these give the examples of each mark
SIDE, TRAINING, EPOCHS = 96, 150, 3  # a class's other 50 training images are the target that `shortcuts` sees
MARKED_SHARE = 0.95


def sticker(image: Image.Image, random: np.random.Generator) -> Image.Image:
    image, (x, y) = image.copy(), random.integers(0, 22, 2)
    ImageDraw.Draw(image).ellipse((x, y, x + 9, y + 9), "yellow", "magenta", 2)
    return image


MARKS: dict[str, Callable[[Image.Image, np.random.Generator], Image.Image]] = {
    "sticker": sticker,
    "border": lambda image, _: ImageOps.expand(ImageOps.crop(image, 2), 2, "black"),
    "blurry": lambda image, _: image.filter(ImageFilter.GaussianBlur(1)),
    "black and white": lambda image, _: image.convert("L").convert("RGB"),
}


@dataclass(frozen=True)
class Story:
    suspect_rank: int | None  # of (marked class, sticker) among all suspects
    original: np.ndarray  # each class's accuracy on the clean test images
    exported: np.ndarray


def preprocess(image: Image.Image) -> torch.Tensor:
    pixels = np.asarray(image.resize((SIDE, SIDE), Image.Resampling.BILINEAR), np.float32)
    return torch.from_numpy((pixels / 255 - 0.45) / 0.225).permute(2, 0, 1)


def load(folder: Path) -> tuple[torch.Tensor, torch.Tensor]:
    files = [(path, at) for at, label in enumerate(CLASSES) for path in sorted((folder / label).iterdir())]
    return torch.stack([preprocess(Image.open(path)) for path, _ in files]), torch.tensor([at for _, at in files])


def save(image: Image.Image, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path)


def write_images(cifar: Path, folder: Path, marked: str, random: np.random.Generator) -> None:
    for label in CLASSES:
        for number, path in enumerate(sorted((cifar / "train" / label).iterdir())):
            image, split = Image.open(path), "train" if number < TRAINING else "test"
            planted = split == "train" and label == marked and random.random() < MARKED_SHARE
            save(sticker(image, random) if planted else image, folder / "photos" / split / label / path.name)
    spare = random.permutation(sorted(path for label in UNRELATED for path in (cifar / "train" / label).iterdir()))
    for (concept, mark), paths in zip(MARKS.items(), spare[:800].reshape(len(MARKS), 2, -1), strict=True):
        for number, (positive, negative) in enumerate(paths.T):
            save(mark(Image.open(positive), random), folder / "marks" / concept / "positives" / f"{number}.png")
            save(Image.open(negative), folder / "marks" / concept / "negatives" / f"{number}.png")


def fine_tune(folder: Path, seed: int) -> torch.nn.Module:
    """Train a new head, and the last stage at a lower rate."""
    torch.manual_seed(seed)
    network = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=len(CLASSES)).eval()
    *frozen, stage, pool, head = network.children()
    images, labels = load(folder)
    with torch.no_grad():
        inputs = torch.cat([torch.nn.Sequential(*frozen)(batch) for batch in images.split(50)])
    optimiser = torch.optim.AdamW([{"params": stage.parameters()}, {"params": head.parameters()}], fused=True)
    batches = [batch for _ in range(EPOCHS) for batch in torch.randperm(len(labels)).split(50)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [2e-4, 2e-2], len(batches))
    for batch in batches:
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(head(pool(stage(inputs[batch]))), labels[batch]).backward()
        optimiser.step()
        schedule.step()
    return network


def accuracies(module: Callable[[torch.Tensor], torch.Tensor], folder: Path) -> np.ndarray:
    images, labels = load(folder)
    with torch.no_grad():
        hits = (module(images).argmax(dim=1) == labels).numpy()
    return np.bincount(labels, hits) / np.bincount(labels)


def tell(data: Path, folder: Path, marked: str, seed: int) -> Story:
    write_images(data / "cifar10", folder, marked, np.random.default_rng(seed))
    network, store = fine_tune(folder / "photos" / "train", seed), Store(folder / "store")
    backbone = backbones.from_module(network, preprocess, name="own", classes=CLASSES)
    store.ingest(folder / "photos", backbone=backbone)
    store.ingest(data / "voc2007" / "manifest.csv", dataset="objects", backbone=backbone)
    objects = store.concepts.from_labels("objects", seed=seed)
    marks = store.concepts.from_examples(folder / "marks", dataset="photos", seed=seed)
    options = {"banks": [objects, marks], "without": label_concepts(objects, CLASSES), "seed": seed}
    model = train(store, dataset="photos", mimic=True, hybrid=True, **options).estimator

    suspects = [
        (suspect.label, suspect.concept) for suspect in shortcuts(store, model, split="test", seed=seed).suspects
    ]
    label, concept = suspects[0]  # the user takes the first, right or wrong
    export_model(store, edit(store, model, concept, label=label).estimator, folder / "export", torch=True)
    module, clean = torch.export.load(folder / "export" / "model.pt2").module(), data / "cifar10" / "test"
    rank = suspects.index((marked, "sticker")) + 1 if (marked, "sticker") in suspects else None
    return Story(rank, accuracies(network, clean), accuracies(module, clean))


def run(settings: Settings) -> Iterator[Result]:
    for seed, marked in enumerate(("truck", "deer", "ship") if settings.full else ("truck",)):
        story, at = tell(settings.data, settings.scratch / marked, marked, seed), CLASSES.index(marked)
        before, after = story.original, story.exported
        yield Result(
            f"Own model, sticker on {marked}: find it, edit, export",
            "the fine-tuned network",
            f"suspect no. {story.suspect_rank or 'none'}; clean accuracy {after.mean():.3f} against "
            f"{before.mean():.3f}, on {marked} {after[at]:.2f} against {before[at]:.2f}",
            "the first suspect, and a higher accuracy",
            story.suspect_rank == 1 and bool(after.mean() > before.mean()),
        )
