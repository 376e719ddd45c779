"""A small world whose concepts are known: three classes, and attributes that go with them."""

import shutil

import numpy as np
import pytest

from embedstore import Store
from embedstore.core.bank import ConceptBank
from embedstore.core.records import Item, Source

CLASSES = ("cow", "horse", "sheep")  # along axes 0 to 2
AXES = {"grass": 3, "saddle": 4, "wool": 5}
DIM = 16


def farm_items(count=900, seed=0):
    """Most horses have a saddle, most cows grass and most sheep wool, and few of the others do."""
    generator = np.random.default_rng(seed)
    for number in range(count):
        kind = number % 3
        vector = generator.normal(size=DIM) + 3 * np.eye(DIM)[kind]
        present = [name for name, axis in AXES.items() if generator.random() < (0.8 if axis - 3 == kind else 0.1)]
        vector[[AXES[name] for name in present]] += 3
        split, metadata = "test" if number % 4 == 0 else "train", {"attributes": present}
        yield Item(f"{number:04}", labels=(CLASSES[kind],), split=split, metadata=metadata, vector=vector.astype("f4"))


def _ingest(store, name, items):
    store.ingest(Source(name, None, list(items), "image", ready_vectors=True), backbone="vectors:farm")


def _axis_bank(store, axes, name="planted"):
    vectors = np.eye(DIM)[list(axes.values())]
    return ConceptBank(name, tuple(axes), vectors, np.zeros(len(axes)), store.space(), {"kind": "text"})


@pytest.fixture(scope="session")
def farm_folder(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("farm") / "store")
    _ingest(store, "farm", farm_items())
    store.concepts.save(_axis_bank(store, AXES, "real"))
    return store.path


@pytest.fixture
def farm(farm_folder, tmp_path):
    """A store with the dataset `farm` and the bank `real`, which has each attribute's true direction."""
    return Store(shutil.copytree(farm_folder, tmp_path / "farm"))


@pytest.fixture
def axis_bank(farm):
    """Makes a bank from `{concept: axis}`."""
    return lambda axes, name="planted": _axis_bank(farm, axes, name)
