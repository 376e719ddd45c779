"""From a PIL image to a model's input."""

import hashlib
import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from embedstore.backbones.protocols import View
from embedstore.core.preprocessing import Preprocessing
from embedstore.core.spaces import Modality
from embedstore.errors import BackboneError, InputError
from embedstore.spelling import option

_USUAL_CROP_SHARE = 224 / 256
_LONGEST_ASPECT = 16  # past this, resizing the whole image to crop its middle would waste a lot of memory


@dataclass(frozen=True)
class Recipe:
    """Resize, crop the centre and normalise: what nearly every image model wants.

    Prepared inputs stay as bytes, a quarter of the size, and are normalised a batch at a time.
    """

    modality: ClassVar[Modality] = "image"

    resize: int | tuple[int, int]  # the short side, or height and width
    crop: tuple[int, int]  # height and width
    interpolation: str
    mean: tuple[float, ...] = (0.0, 0.0, 0.0)
    std: tuple[float, ...] = (1.0, 1.0, 1.0)
    odd_margin: str = "round"  # half of an odd margin: torchvision rounds it to even, transformers down ("floor")
    crop_share: float | None = None  # from which `resize` was rounded, for working it out at another size

    @property
    def min_side(self) -> int | None:
        return self.resize if isinstance(self.resize, int) else max(self.resize)

    def describe(self) -> dict[str, Any]:
        rounded = {name: [round(float(value), 6) for value in getattr(self, name)] for name in ("mean", "std")}
        steps = {name: value for name, value in asdict(self).items() if name != "crop_share"}
        return json.loads(json.dumps({"kind": "resize, centre crop, divide by 255, normalise", **steps, **rounded}))

    def settings(self) -> Preprocessing:
        """The options that stand for this recipe, on the model that it belongs to."""
        mean, std = (tuple(self.describe()[name]) for name in ("mean", "std"))
        return Preprocessing(self.crop, "squash" if self.resize == self.crop else "crop", mean, std)

    def following(self, wanted: Preprocessing) -> "Recipe":
        """With these settings in place of its own. A squash, or a short side, is torchvision's `Resize`."""
        crop = wanted.size or self.crop
        recipe = replace(self, crop=crop, mean=wanted.mean or self.mean, std=wanted.std or self.std)
        as_torchvision = replace(recipe, interpolation="bilinear", odd_margin="round")
        if isinstance(wanted.resize, int):
            if wanted.resize < max(crop):
                raise InputError(
                    f"A crop of {max(crop)} pixels does not fit a short side of {wanted.resize}. "
                    f"Raise {option('resize')}, or lower {option('size')}."
                )
            return replace(as_torchvision, resize=wanted.resize)
        if wanted.resize == "squash":
            return replace(as_torchvision, resize=crop)
        if self.resize == self.crop:
            cropping = replace(as_torchvision, resize=math.floor(max(crop) / _USUAL_CROP_SHARE))
            return cropping if wanted.resize == "crop" else replace(recipe, resize=crop)
        if crop == self.crop:
            return recipe
        if isinstance(self.resize, int):
            return replace(recipe, resize=math.floor(max(crop) / (self.crop_share or max(self.crop) / self.resize)))
        height, width = (new * whole // old for new, whole, old in zip(crop, self.resize, self.crop, strict=True))
        return replace(recipe, resize=(height, width))

    def prepare(self, image: Image.Image) -> np.ndarray:
        image = image if image.mode == "RGB" else image.convert("RGB")
        size, crop = self._geometry(*image.size)
        resample = Image.Resampling[self.interpolation.upper()]
        if max(size) > _LONGEST_ASPECT * min(size):
            return np.asarray(image.resize(self.crop[::-1], resample, box=self._source_box(*image.size)))
        return np.asarray(image.resize(size, resample).crop(crop))

    def pieces(self, prepared: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
        yield prepared, 1.0

    def to_input(self, batch: Tensor) -> Tensor:
        mean, std = (torch.tensor(values, device=batch.device) for values in (self.mean, self.std))
        width = batch.shape[2]  # whole rows at once: broadcasting over three channels does not vectorise
        rows = batch.flatten(2).float().mul_((1 / (255 * std)).repeat(width)).sub_((mean / std).repeat(width))
        return rows.view(batch.shape).permute(0, 3, 1, 2)

    def probes(self) -> list[Image.Image]:
        return probe_images()

    def view(self, image: Image.Image, at: float) -> View:
        pixels = self.prepare(image)
        inputs = self.to_input(torch.tensor(pixels[None]))
        return View(pixels, inputs[0].contiguous().numpy(), box=self._source_box(*image.size))

    def _geometry(self, width: int, height: int) -> tuple[tuple[int, int], tuple[int, int, int, int]]:
        """The resized image's width and height, and the crop's box in it."""
        if isinstance(self.resize, int):
            long = int(self.resize * max(width, height) / min(width, height))
            size = (self.resize, long) if width <= height else (long, self.resize)
        else:
            size = self.resize[::-1]
        margins = (size[0] - self.crop[1], size[1] - self.crop[0])
        left, top = (round(margin / 2) if self.odd_margin == "round" else margin // 2 for margin in margins)
        return size, (left, top, left + self.crop[1], top + self.crop[0])

    def _source_box(self, width: int, height: int) -> tuple[float, float, float, float]:
        (wide, high), (left, top, right, bottom) = self._geometry(width, height)
        return left * width / wide, top * height / high, right * width / wide, bottom * height / high


class ImageFunction:
    """Any other preprocessing, known only by what it makes of fixed images."""

    modality: ClassVar[Modality] = "image"
    min_side: int | None = None

    def __init__(self, function: Callable[[Image.Image], Any]) -> None:
        self._function = function
        self._outputs = [self.prepare(image) for image in probe_images()]
        self._digest = repeatable_digest(self._outputs, [self.prepare(image) for image in probe_images()])

    def describe(self) -> dict[str, Any]:
        return {"kind": "function", "probe_digest": self._digest}

    def prepare(self, image: Image.Image) -> np.ndarray:
        made = as_array(self._function(image if image.mode == "RGB" else image.convert("RGB")))
        return made[0] if made.ndim == 4 and len(made) == 1 else made  # many functions return a batch of one

    def pieces(self, prepared: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
        yield prepared, 1.0

    def to_input(self, batch: Tensor) -> Tensor:
        return batch

    def probes(self) -> list[Image.Image]:
        return probe_images()

    def view(self, image: Image.Image, at: float) -> View:
        prepared = self.prepare(image)
        if prepared.ndim != 3 or len(prepared) not in (1, 3):
            raise BackboneError(
                f"The preprocessing gives the shape {prepared.shape}, which is no picture. Saliency needs "
                "(channels, height, width) with 1 or 3 channels."
            )
        # Black and white show how each channel was scaled.
        black, white = (self.prepare(Image.new("RGB", image.size, shade)) for shade in ("black", "white"))
        low, high = black.min((1, 2), keepdims=True), white.max((1, 2), keepdims=True)
        levels = ((prepared - low) / np.maximum(high - low, 1e-6)).clip(0, 1).transpose(1, 2, 0)
        return View(np.rint(levels * 255).astype(np.uint8).repeat(3 // len(prepared), axis=2), prepared)

    def equals(self, recipe: Recipe) -> bool:
        for image, expected in zip(probe_images(), self._outputs, strict=True):
            made = recipe.to_input(torch.tensor(recipe.prepare(image)[None]))[0].numpy()
            if made.shape != expected.shape or not np.allclose(made, expected, atol=1e-4):
                return False
        return True


def image_frontend(function: Callable[[Image.Image], Any], guess: Recipe | None = None) -> Recipe | ImageFunction:
    """The recipe that gives the same values as `function` if there is one, since it is faster and can be described."""
    general = ImageFunction(function)
    guess = guess or _read_transforms(function)
    candidates = [guess, replace(guess, odd_margin="floor")] if guess else []
    return next(filter(general.equals, candidates), general)


def _read_transforms(function: Any) -> Recipe | None:
    """The recipe that a torchvision `Compose` seems to follow."""
    steps = {type(step).__name__: step for step in getattr(function, "transforms", ())}
    harmless = {"ToTensor", "MaybeToTensor", "PILToTensor", "ToImage", "ToDtype", "MaybeConvertMode", "function"}
    if "Resize" not in steps or not steps.keys() <= {"Resize", "CenterCrop", "Normalize", *harmless}:
        return None
    size = np.ravel(steps["Resize"].size).tolist()
    crop = tuple(steps["CenterCrop"].size if "CenterCrop" in steps else size)
    if len(crop) != 2 or min(size) < min(crop):
        return None
    interpolation = steps["Resize"].interpolation
    name = Image.Resampling(interpolation).name if isinstance(interpolation, int) else interpolation
    recipe = Recipe(size[0] if len(size) == 1 else tuple(size), crop, getattr(name, "name", name).lower())
    if normalize := steps.get("Normalize"):
        recipe = replace(recipe, mean=per_channel(normalize.mean), std=per_channel(normalize.std))
    return recipe if recipe.interpolation.upper() in Image.Resampling.__members__ else None


def per_channel(values: Any) -> tuple[float, ...]:
    return tuple(np.broadcast_to(np.asarray(values, np.float32), 3).tolist())


def as_array(output: Any) -> np.ndarray:
    """What a preprocessing function returned, as float32."""
    if not isinstance(output, Tensor | np.ndarray):
        raise BackboneError(
            f"The preprocessing returned a {type(output).__name__!r} object. Make it return one tensor."
        )
    return np.asarray(output.detach().float().cpu() if isinstance(output, Tensor) else output, dtype=np.float32)


def repeatable_digest(outputs: Sequence[np.ndarray], again: Sequence[np.ndarray]) -> str:
    """Identify a function by its outputs, coarsely enough that rounding errors rarely matter."""
    if not all(np.array_equal(first, second) for first, second in zip(outputs, again, strict=True)):
        raise BackboneError("The preprocessing is random. Give the evaluation transform, not the training one.")
    coarse = [(output.shape, np.rint(output * 61.7).astype(np.int64).tobytes()) for output in outputs]
    return hashlib.sha256(b"".join(repr(shape).encode() + values for shape, values in coarse)).hexdigest()[:16]


def probe_images() -> list[Image.Image]:
    """Fixed patterns, wide and tall, small and large. They are part of a space's identity: never change them."""
    images: list[Image.Image] = []
    for width, height in ((413, 301), (97, 131), (259, 331), (150, 100)):
        y, x = np.mgrid[:height, :width]
        channels = [x * 255 // width, (x * x + 3 * y * y) // 40 % 256, (x // 16 + y // 24) % 2 * 160 + y % 96]
        images.append(Image.fromarray(np.roll(np.dstack(channels), len(images), axis=2).astype(np.uint8)))
    return images
