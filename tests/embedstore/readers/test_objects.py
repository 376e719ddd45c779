"""Data in memory gives the same items, with their true pictures, in whatever form it is held."""

import io
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from PIL import Image
from torch.utils.data import ConcatDataset, DataLoader, Dataset, IterableDataset, Subset, TensorDataset
from torch.utils.data import SubsetRandomSampler as Some
from torchvision import transforms
from torchvision.datasets import ImageFolder

from embedstore import Store
from embedstore.errors import InputError
from embedstore.readers import read_objects

NAMES, LABELS, CAMERAS = ["cat", "dog"], [0, 0, 0, 1, 1, 1], list("ababab")
SCALED = transforms.Compose([transforms.ToTensor(), transforms.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))])
LOSSY = transforms.Compose([transforms.Resize(8), SCALED])


@pytest.fixture(scope="module")
def files(data, tmp_path_factory):
    root = tmp_path_factory.mktemp("pets")
    for name in NAMES:
        (root / name).mkdir()
        for file in sorted((data / "cifar10/test" / name).iterdir())[:3]:
            (root / name / file.name).write_bytes(file.read_bytes())
    return sorted(map(str, root.glob("*/*")))


def opened(files):
    return [Image.open(file).convert("RGB") for file in files]


class Custom(Dataset):
    def __init__(self, files):
        self.images, self.tfm = opened(files), LOSSY

    def __len__(self):
        return 6

    def __getitem__(self, at):
        return self.tfm(self.images[at]), LABELS[at], {"camera": CAMERAS[at]}, at


class Stream(IterableDataset):
    def __init__(self, files):
        self.files = files

    def __iter__(self):
        for file, image, label, camera in zip(self.files, opened(self.files), LABELS, CAMERAS, strict=True):
            yield {"pixel_values": LOSSY(image), "labels": torch.tensor(label), "camera": camera, "file": file}


def of_hub(files):
    features = {
        "image": datasets.Image(),
        "label": datasets.ClassLabel(names=NAMES),
        "camera": datasets.Value("string"),
    }
    return datasets.Dataset.from_dict(columns(opened(files), "image"), datasets.Features(features))


def with_transform(files):
    return of_hub(files).with_transform(
        lambda rows: {"pixel_values": list(map(LOSSY, rows["image"])), "label": rows["label"]}
    )


def columns(media, name="path"):
    return {name: media, "label": LABELS, "camera": CAMERAS}


def folder(files):
    return ImageFolder(Path(files[0]).parents[1], LOSSY)


WITH_CAMERAS = {
    "custom": Custom,
    "stream": Stream,
    "joined": lambda files: ConcatDataset([Subset(Custom(files), rows) for rows in ([0, 1], [2, 3, 4, 5])]),
    "pandas": lambda files: pd.DataFrame(columns(files), index=[9, 8, 7, 6, 5, 4]),
    "pandas of pictures": lambda files: pd.DataFrame(columns(opened(files), "image")),
    "polars": lambda files: pl.DataFrame(columns(files)),
    "arrow of bytes": lambda files: pa.table(columns([Path(file).read_bytes() for file in files], "png")),
    "hub": of_hub,
    "hub of paths": lambda files: datasets.Dataset.from_dict(columns(files)),
    "hub with a transform": with_transform,
    "hub in a loader": lambda files: DataLoader(with_transform(files), 4, shuffle=True),
}
BARE = {
    "folder": folder,
    "loader": lambda files: DataLoader(folder(files), 4, shuffle=True, drop_last=True),
    "tensors": lambda files: TensorDataset(torch.stack(list(map(SCALED, opened(files)))), torch.tensor(LABELS)),
    "bytes": lambda files: (np.stack(opened(files)), np.array(LABELS)),
    "one-hot floats": lambda files: (np.stack(opened(files)) / 127.5 - 1, np.eye(2)[LABELS]),
    "series": lambda files: (pd.Series(files, index=range(6, 0, -1)), [NAMES[at] for at in LABELS]),
    "generator": lambda files: zip(opened(files), LABELS, strict=True),
}


@pytest.mark.parametrize("kind", [*WITH_CAMERAS, *BARE])
def test_every_object_gives_its_labels_its_columns_and_its_true_pictures(files, kind):
    objects = read_objects((WITH_CAMERAS | BARE)[kind](files), classes=NAMES)
    items = list(objects.source().items)
    assert [item.labels for item in items] == [(NAMES[at],) for at in LABELS] and objects.modality == "image"
    for item, image, camera in zip(items, opened(files), CAMERAS, strict=True):
        assert item.metadata.get("camera") == (camera if kind in WITH_CAMERAS else None)
        assert kind == "joined" or item.metadata.keys() <= {"camera"}
        np.testing.assert_array_equal(Image.open(item.source or io.BytesIO(item.data)), image)


def test_an_unusual_scaling_is_undone_alike_for_every_picture(files):
    pixels = np.stack(opened(files)).astype(np.float32)
    pixels[0] /= 4
    pixels[1, 0, :2] = [[0] * 3, [255] * 3]
    items = read_objects((pixels * [0.01, 0.02, 0.03] - 1.3, LABELS)).source().items
    np.testing.assert_allclose([np.asarray(Image.open(io.BytesIO(item.data))) for item in items], pixels, atol=0.51)


def test_a_loader_gives_only_its_samplers_items_as_its_collate_makes_them(files):
    def collate(samples):
        return torch.stack([LOSSY(image) for image, _ in samples]), torch.tensor([label for _, label in samples])

    pairs = list(zip(opened(files), LABELS, strict=True))
    examples = list(read_objects(DataLoader(pairs, 2, sampler=Some([4, 1]), collate_fn=collate)).examples())
    assert [(one.row, one.item.labels) for one in examples] == [(1, ("0",)), (4, ("1",))]
    assert torch.equal(examples[1].given, LOSSY(pairs[4][0])) and examples[1].content() is pairs[4][0]


@pytest.mark.parametrize(
    ("outputs", "expected"),
    [
        (["bird", "cat", "dog"], "dog"),
        (["Katze", "Hund"], "Hund"),
        (["tench", "goldfish", "shark"], "dog"),
        (None, "dog"),
    ],
)
def test_numbered_labels_follow_the_outputs_unless_the_data_names_them_otherwise(files, outputs, expected):
    assert list(read_objects(folder(files), classes=outputs).examples())[-1].item.labels == (expected,)


def test_a_store_ingests_splits_and_embeds_them_once(files, tmp_path, tiny):
    store, data = (
        Store(tmp_path / "store"),
        {"train": of_hub(files).select([0, 1, 3, 4]), "test": of_hub(files).select([2, 5])},
    )
    result = store.ingest(data, backbone=tiny.space.name)
    assert (result.labels, result.splits) == ({"cat": 3, "dog": 3}, {"train": 4, "test": 2})
    assert store.ingest(data).embedded == 0 and store.columns() == {"camera": {"a": 3, "b": 3}}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "Give a torch Dataset"),
        ([], "is empty"),
        ((np.zeros((3, 4, 4)), [0, 1]), "3 inputs and 2 labels"),
        ((np.zeros((2, 100)), [0, 1]), "give their rate with `sample_rate`"),
        ((np.zeros((2, 4, 4)), [0.3, 0.7]), "Give hard labels"),
        ([{"a": np.zeros((4, 4)), "b": np.zeros((4, 4))}], "Name it with `path_column`"),
        (pd.DataFrame({"age": [1], "label": [0]}), "No column of the DataFrame names files"),
    ],
)
def test_bad_data_names_its_cause(data, message):
    with pytest.raises(InputError, match=message):
        list(read_objects(data).source().items)
