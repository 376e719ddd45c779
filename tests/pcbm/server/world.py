"""Pictures of a coloured thing above its ground. In training, all the red things, and no others, stand on grass."""

import io

import numpy as np
from PIL import Image, ImageColor

from embedstore.backbones.protocols import View
from embedstore.core import Classifier
from embedstore.core.bank import ConceptBank
from embedstore.core.records import Artifact, Head, Item, Source
from pcbm.model.saving import FORMAT
from pcbm.training.workflow import train
from tests.helpers import COLOURS, TinyBackbone

# Each concept is one channel of the top row or of the bottom row of the backbone's 2 × 2 picture.
AXES = {"warm": (0, 3), "leafy": (1, 4), "cool": (2, 5), "grass": (7, 10)}


class SeeThroughBackbone(TinyBackbone):
    """The vector is the picture itself, so a direction is its own gradient."""

    def view(self, image, at=0.0):
        picture = np.asarray(image.resize((2, 2), Image.Resampling.BOX))
        return View(picture, self.prepare(image).reshape(2, 2, 3).transpose(2, 0, 1))

    def gradients(self, view, inputs, directions):
        return np.stack([directions.reshape(-1, 2, 2, 3).transpose(0, 3, 1, 2)] * len(inputs))


def picture(colour, on_grass, seed=0):
    thing, ground = np.array(ImageColor.getrgb(colour)) * 0.3 + 90, (60, 200, 60) if on_grass else (60, 70, 60)
    noise = np.random.default_rng(seed).normal(size=(2, 2, 3)) * [[[25]], [[8]]]
    pixels = np.clip(np.array([[thing] * 2, [ground] * 2]) + noise, 0, 255).astype(np.uint8)
    Image.fromarray(pixels).save(written := io.BytesIO(), "PNG")
    return written.getvalue()


def build(store, rename=lambda name: name):
    """The dataset `things`, the bank `parts` and the model `first`. `rename` changes every name and id."""

    def item(split, position, number):
        colour = COLOURS[position]
        on_grass = colour == "red" if split == "train" else number % 2 == 0
        data = picture(colour, on_grass, (position, number, split == "test"))
        metadata = {"attributes": [rename("grass")] if on_grass else []}
        id = rename(f"{split}-{colour}-{number:02}")
        return Item(id, labels=(rename(colour),), split=split, metadata=metadata, data=data)

    items = [item(split, at, number) for split in ("train", "test") for at in range(3) for number in range(24)]
    store.ingest(Source(rename("things"), None, items), backbone="hf:test/tiny")
    vectors = [np.eye(12)[list(axes)].sum(axis=0) for axes in AXES.values()]
    names = tuple(map(rename, AXES))
    store.concepts.save(ConceptBank(rename("parts"), names, vectors, np.zeros(4), store.space(), {"kind": "text"}))
    train(store, name=rename("first"), nec=2)
    return store


def repaired_head(store):
    """A last layer named `head`, as a repair saves one. It reads each thing's colour."""
    weights = np.eye(12, dtype=np.float32)[:3] + np.eye(12, dtype=np.float32)[3:6]
    meta, arrays = Classifier(
        "", store.space(), Head(weights, np.zeros(3, np.float32), tuple(COLOURS)), store.space().spec
    ).to_saved()
    meta |= {"format": FORMAT, "kind": "head", "dataset": "things", "parent": "tiny", "history": [{"audit": None}]}
    meta |= {"task": "multiclass", "classes": sorted(COLOURS), "lineage": {"dataset": "things"}}
    return Artifact("head", store.space(), meta, arrays)
