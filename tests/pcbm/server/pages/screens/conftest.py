"""One store and one server for all these tests. The head takes whatever stands on grass for red."""

from dataclasses import replace

import numpy as np
import pytest

from embedstore import Store
from embedstore.core import Head, Item, Source
from pcbm.audit.labels import LabelIssue
from pcbm.audit.saved import save_audit
from pcbm.audit.workflow import audit_model
from pcbm.server import create_app
from pcbm.subjects.opening import open_subject
from tests.pcbm.server import world
from tests.serving import client_of

JOINT = "open_clip:tiny/test"
AXES = {name: np.eye(12, dtype=np.float32)[list(axes)].sum(axis=0) for name, axes in world.AXES.items()}
MISLABELLED = "train-red-005"


class Leaning(world.SeeThroughBackbone):
    _lean = AXES["warm"] - AXES["cool"] + 1.2 * AXES["grass"]
    head = Head(np.stack([-_lean, _lean]) * 4, np.array([2.0, -2.0], np.float32), ("blue", "red"))

    def _text_vector(self, text):
        if "grass" in text.split() or "turf" in text.split():
            return AXES["grass"]
        return super()._text_vector(text) * (np.arange(12) < 6)  # no other word sees the ground


@pytest.fixture(scope="package")
def backbone():
    return Leaning(JOINT)


@pytest.fixture(autouse=True)
def tiny(monkeypatch, backbone):
    monkeypatch.setattr("embedstore.backbones.load_backbone", backbone.load)


def _item(split, colour, number):
    on_grass = (number % 4 != 0) == (colour == "red")
    id = f"{split}-{colour}-{number:03}"
    data = world.picture(colour, on_grass, (colour == "red", number, split == "test"))
    metadata = {"ground": "grass" if on_grass else "bare", "age": number}
    return Item(id, labels=("blue" if id == MISLABELLED else colour,), split=split, metadata=metadata, data=data)


def _plant_audit(store):
    """Fixed findings, so that these tests do not depend on how the search words them: 1 is blue on grass."""
    found = audit_model(store, backbone=JOINT, name="first")
    common = replace(
        found.findings[0], kind="fails", condition=None, confirmed=True, mistaken_for=None, relies=False, reverse=None
    )
    examples = [f"train-blue-{at:03}" for at in range(0, 40, 4)]
    findings = [
        replace(common, number=1, label="blue", fails_with=["grass"], needs=[], by_absence=False, examples=examples),
        replace(common, number=2, label="red", fails_with=[], needs=["grass"], by_absence=True),
    ]
    on_grass = np.append(AXES["grass"], np.float32(-0.45))
    planted = {"findings": findings, "boundaries": np.stack([on_grass, -on_grass])}
    planted["depths"] = np.full((2, len(found.keys)), np.nan, np.float16)
    planted["label_issues"] = [LabelIssue(MISLABELLED, "blue", "red", 0.9)]
    save_audit(store, replace(found, **planted), open_subject(store, "things", {"backbone": JOINT}), replace=True)


@pytest.fixture(scope="package")
def http(backbone, tmp_path_factory):
    sizes = {"train": 120, "test": 40}
    items = [_item(split, colour, at) for split in sizes for colour in ("blue", "red") for at in range(sizes[split])]
    items.append(replace(items[1], id="test-copy", split="test"))
    store = Store(tmp_path_factory.mktemp("screens") / "store")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("embedstore.backbones.load_backbone", backbone.load)
        store.ingest(Source("things", None, items), backbone=JOINT)
        _plant_audit(store)
    with client_of(create_app(store)) as client:
        yield client


@pytest.fixture
def store(http):
    opened = http.service.store
    yield opened
    for kind in ("audit", "model", "bank", "layout"):
        for name in set(opened.artifacts.names(kind)) - {"first"}:
            opened.artifacts.remove(kind, name)
    for _ in opened.relabellings("things"):
        opened.undo_relabel(dataset="things")
    for dataset in opened.datasets():
        if dataset.name != "things":
            opened.remove(dataset=dataset.name)
