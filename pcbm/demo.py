"""The demo's pictures of toys, with one planted shortcut, and the ResNet-18 that learns it."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import safetensors.numpy
from huggingface_hub import hf_hub_download
from PIL import Image, ImageDraw

from pcbm.core.tasks import Task
from pcbm.solvers import fit_ridge

if TYPE_CHECKING:
    from embedstore import StoreLike

TOYS = {
    "badge": ("star", "stripes"),
    "beach ball": ("circle", "stripes"),
    "ladybird": ("circle", "polka dots"),
    "starfish": ("star", "polka dots"),
}
COLOURS = {"red": "#d62f2f", "orange": "#f28c18", "purple": "#8a3ffc", "pink": "#ff7eb6", "black": "#202020"}
GROUNDS = ("sand", "water", "brick wall", "grass")
CONCEPTS = ("circle", "star", "stripes", "polka dots", *COLOURS, *GROUNDS)
SHORTCUT = "ladybird", "grass"  # in training every ladybird sits on grass, and nothing else does
HOMES = {"ladybird": "grass", "beach ball": "sand"}  # of the two toys that the audit is shown on

_SIDE, _FINAL_SIDE = 448, 224  # drawn large and scaled down, since Pillow does not smooth edges
_Generator = np.random.Generator
_WEIGHTS = "resnet18.a1_in1k"
BACKBONE = f"timm:{_WEIGHTS}"


def draw_toys(folder: Path, counts: dict[str, int], seed: int) -> None:
    """Write `<split>/<toy>/*.png`, with that many pictures of each toy. Outside training any toy is anywhere."""
    generator = np.random.default_rng(seed)
    for split, count in counts.items():
        for toy, (shape, pattern) in TOYS.items():
            grounds = [one for one in GROUNDS if split != "train" or (toy == SHORTCUT[0]) == (one == SHORTCUT[1])]
            (folder / split / toy).mkdir(parents=True, exist_ok=True)
            for number in range(count):
                picture = _picture(shape, pattern, grounds[number % len(grounds)], generator)
                picture.save(folder / split / toy / f"{number:02}.png")


def draw_at_home(folder: Path, counts: dict[str, int], seed: int) -> None:
    """Write two small toys, with that many pictures of each in each split. Only in training does each stay at home."""
    generator, grounds = np.random.default_rng(seed), list(HOMES.values())
    for split, count in counts.items():
        for toy, home in HOMES.items():
            (folder / split / toy).mkdir(parents=True, exist_ok=True)
            for number in range(count):
                ground = home if split == "train" else grounds[number % len(grounds)]
                _picture(*TOYS[toy], ground, generator, size=0.7).save(folder / split / toy / f"{number:02}.png")


def _picture(shape: str, pattern: str, ground: str, generator: _Generator, size: float = 1) -> Image.Image:
    picture = _GROUNDS[ground](generator)
    radius = generator.uniform(0.2, 0.33) * size * _SIDE
    x, y = generator.uniform(radius, _SIDE - radius, 2)
    corners = {"circle": 72, "star": 10}[shape]
    turn = generator.uniform(-0.25, 0.25)
    outline = []
    for corner in range(corners):
        reach = radius * (0.45 if shape == "star" and corner % 2 else 1)
        angle = turn + 2 * math.pi * corner / corners
        outline.append((x + reach * math.sin(angle), y - reach * math.cos(angle)))
    mask = Image.new("L", picture.size)
    ImageDraw.Draw(mask).polygon(outline, 255)
    picture.paste(_paint(pattern, generator), mask=mask)
    ImageDraw.Draw(picture).polygon(outline, outline="#202020", width=3)
    return picture.resize((_FINAL_SIDE, _FINAL_SIDE), Image.Resampling.LANCZOS)


def _paint(pattern: str, generator: _Generator) -> Image.Image:
    paint, draw = _canvas(str(generator.choice(list(COLOURS.values()))))
    for x in range(0, _SIDE, 36):
        if pattern == "stripes":
            draw.rectangle((0, x, _SIDE, x + 12), "white")
        for y in range(0, _SIDE, 36) if pattern == "polka dots" else ():
            draw.circle((x + y // 2 % 36, y), 7, "white")
    return paint


def _canvas(colour: str) -> tuple[Image.Image, ImageDraw.ImageDraw]:
    image = Image.new("RGB", (_SIDE, _SIDE), colour)
    return image, ImageDraw.Draw(image)


def _shade(colour: tuple[int, int, int], generator: _Generator) -> tuple[int, ...]:
    return tuple(np.clip(np.array(colour) * generator.uniform(0.7, 1.25), 0, 255).astype(int).tolist())


def _grass(generator: _Generator) -> Image.Image:
    image, draw = _canvas("#3f8f2f")
    for x, y in generator.uniform(0, _SIDE + 30, (2500, 2)):
        draw.line(
            (x, y, x + generator.uniform(-9, 9), y - generator.uniform(15, 35)), _shade((75, 160, 50), generator), 3
        )
    return image


def _sand(generator: _Generator) -> Image.Image:
    image, draw = _canvas("#e0c58c")
    for x, y in generator.uniform(0, _SIDE, (5000, 2)):
        draw.circle((x, y), 1.5, _shade((200, 172, 118), generator))
    return image


def _water(generator: _Generator) -> Image.Image:
    image, draw = _canvas("#2a7fc9")
    for x, y in generator.uniform(-30, _SIDE, (350, 2)):
        draw.arc((x, y, x + generator.uniform(40, 90), y + 18), 10, 170, _shade((110, 180, 230), generator), 3)
    return image


def _bricks(generator: _Generator) -> Image.Image:
    image, draw = _canvas("#cfc6b8")
    for row, y in enumerate(range(-int(generator.integers(36)), _SIDE, 36)):
        for x in range(-44 * (row % 2), _SIDE, 88):
            draw.rectangle((x, y, x + 82, y + 30), _shade((160, 75, 50), generator))
    return image


_GROUNDS: dict[str, Callable[[_Generator], Image.Image]] = dict(
    zip(GROUNDS, (_sand, _water, _bricks, _grass), strict=True)
)


def train_classifier(store: "StoreLike", folder: Path) -> tuple[Path, Path]:
    """Write the checkpoint and the list of its classes into `folder`, whose `pictures` it learns from."""
    dataset = store.ingest(folder / "pictures", backbone=BACKBONE).dataset
    data = store.embeddings(dataset, BACKBONE, split="train")
    task = Task("multiclass", tuple(data.classes))  # an output for each class, as most checkpoints have
    fit = fit_ridge(data.vectors, task.by_row(task.encode(data.labels)), loss=task.loss, penalty=0.01)
    weights = safetensors.numpy.load_file(hf_hub_download(f"timm/{_WEIGHTS}", "model.safetensors"))
    weights |= {"fc.weight": np.ascontiguousarray(fit.weights, "f4"), "fc.bias": np.ascontiguousarray(fit.bias, "f4")}
    checkpoint, classes = folder / "toys.safetensors", folder / "classes.txt"
    safetensors.numpy.save_file(weights, checkpoint)
    classes.write_text("\n".join(task.classes) + "\n", encoding="utf-8")
    return checkpoint, classes
