"""A tiny backbone, small datasets and a way to run commands."""

import json
import zlib
from dataclasses import replace

import numpy as np
from PIL import Image, ImageColor
from typer.testing import CliRunner

from embedstore.core.spaces import BackboneSpec, Space

COLOURS = ("red", "green", "blue")


class TinyBackbone:
    """Embeds an image as its 2 × 2 thumbnail and a colour's name as that colour, and counts its work."""

    head = None
    batch_size = 8
    min_side = None

    def __init__(self, name="hf:test/tiny", weights="tiny-1"):
        self.space = Space(BackboneSpec(name), 12, "image", weights, "2x2")
        self.loads = self.embedded = self.texts_embedded = 0

    def load(self, spec, **options):
        self.loads += 1
        self.space = replace(self.space, spec=spec)
        return self

    def prepare(self, image):
        return np.asarray(image.resize((2, 2), Image.Resampling.BOX), np.float32).ravel() / 255 - 0.3

    def embed(self, prepared):
        self.embedded += len(prepared)
        return np.stack(prepared)

    def embed_text(self, texts):
        self.texts_embedded += len(texts)
        return np.stack([self._text_vector(text) for text in texts])

    def _text_vector(self, text):
        text = text.removeprefix("a photo with ").removesuffix(" in it")  # the default caption for CLIP's kind
        if text in ImageColor.colormap:
            return self.prepare(Image.new("RGB", (2, 2), text))
        return np.random.default_rng(zlib.crc32(text.encode())).normal(size=12).astype(np.float32)


def write_colour_image(path, colour, seed):
    noise = np.random.default_rng(seed).normal(0, 25, (4, 4, 3))
    pixels = np.clip(np.array(ImageColor.getrgb(colour)) * 0.7 + 40 + noise, 0, 255).astype(np.uint8)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).resize((16, 16), Image.Resampling.NEAREST).save(path)
    return path


def write_colour_folder(folder, colours=COLOURS, each=20, seed=0):
    for position, colour in enumerate(colours):
        for number in range(each):
            write_colour_image(folder / colour / f"{number:03}.png", colour, (seed, position, number))
    return folder


def run(app, *arguments, **options):
    return CliRunner().invoke(app, [str(argument) for argument in arguments], **options)


def run_json(app, *arguments):
    """The JSON of a command that must succeed."""
    result = run(app, *arguments, "--json", "--debug", catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def run_error(app, *arguments):
    """The message of a command that must fail with one clear line."""
    result = run(app, *arguments)
    assert result.exit_code == 1, result.output
    assert "Traceback" not in result.output and "--debug" not in result.stderr, result.output
    (line,) = [line for line in result.stderr.splitlines() if line.startswith("Error: ")]
    return line
