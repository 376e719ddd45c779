"""How many files an audit has the describer embed."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import pcbm
from embedstore import Source, Space, Store
from embedstore.core import BackboneSpec
from tests.pcbm.audit import world

ITEMS = 1200


class Reading(world.PlantedBackbone):
    """Reads a planted vector back from its picture."""

    def __init__(self, name, *, knows_words=True):
        super().__init__()
        self.space, self.knows_words = Space(BackboneSpec(name), world.DIM, "image", name, "none"), knows_words
        self.embedded = []

    def prepare(self, picture):
        return (np.asarray(picture, np.float32)[..., 0].ravel() - 64) / 50

    def embed(self, prepared):
        self.embedded += prepared
        return np.stack(prepared)

    def _meaning(self, text):
        return super()._meaning(text if self.knows_words else f"no {text}")


def with_picture(item):
    file = io.BytesIO()
    Image.fromarray((50 * item.vector + 64).clip(0, 255).astype(np.uint8).reshape(8, -1)).save(file, "PNG")
    return replace(item, vector=None, data=file.getvalue(), metadata={})


@pytest.mark.parametrize(
    ("knows_words", "sample", "described"), [(True, None, ITEMS // 3), (False, None, ITEMS), (False, 500, 500)]
)
def test_the_sample_grows_only_for_a_slice_without_a_name(tmp_path, monkeypatch, knows_words, sample, described):
    store, describer = Store(tmp_path / "store"), Reading(world.SPEC, knows_words=knows_words)
    monkeypatch.setattr("embedstore.backbones.load_backbone", describer.load)
    items = world.planted_items(counts=(("train", 900), ("val", 300)))
    store.ingest(Source("pets", "image", list(map(with_picture, items))), backbone=Reading("module:own"), test_size=0)
    audit = pcbm.audit_model(store, sample=sample)
    assert audit.described == len(describer.embedded) == described  # so no file was embedded twice
    (finding,) = audit.confirmed
    assert set(finding.fails_with) <= {*world.SEA, *world.FOREST, "water", "woodland"}
    assert finding.wordless != knows_words


@pytest.mark.parametrize(("places", "described"), [({"sea"}, ITEMS), ({"sea", "forest"}, ITEMS // 3)])
def test_a_comparison_describes_more_only_where_the_changes_gather(tmp_path, monkeypatch, places, described):
    store, describer = Store(tmp_path / "store"), Reading(world.SPEC)
    monkeypatch.setattr("embedstore.backbones.load_backbone", describer.load)
    items = world.planted_items(counts=(("test", ITEMS),))
    store.ingest(Source("pets", "image", list(map(with_picture, items))), backbone=Reading("module:own"))
    broken = {item.id for item in items[::8] if item.metadata["place"] in places}  # all of them cats
    tables = []
    for name, wrong in (("old", ()), ("new", broken)):
        rows = [(item.id, "dog" if item.id in wrong else item.labels[0]) for item in items]
        tables.append(str(world.write_table(tmp_path / f"{name}.csv", ["id", "prediction"], rows)))
    named = [one for one in pcbm.compare(store, *tables, trained_on="none").worse if one.kind == "concept"]
    assert len(describer.embedded) == described
    assert [(one.label, round(-one.change * one.items)) for one in named] == [("cat", len(broken))] * (len(places) == 1)
