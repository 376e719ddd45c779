"""A store with many tables, and a large dataset that gains a few items at a time."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import lancedb
import numpy as np
import pytest

import pcbm.cli
from embedstore import Item, Source, Store, backbones
from embedstore.errors import StoreError
from embedstore.ingest import merging
from embedstore.storage import catalog, compaction, database
from tests.embedstore.store import many_datasets
from tests.helpers import TinyBackbone, run_json


@pytest.mark.parametrize("place", ["folder", "bucket"])
def test_every_command_works_past_one_page_of_tables(place, request, tmp_path, monkeypatch):
    tiny, real = TinyBackbone(), backbones.load_backbone
    monkeypatch.setattr(
        backbones, "load_backbone", lambda spec, **how: (real if spec.scheme == "py" else tiny.load)(spec, **how)
    )
    monkeypatch.setattr(database, "PAGE_TABLES", 3)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[3]))
    monkeypatch.chdir(tmp_path)
    path = request.getfixturevalue("bucket") if place == "bucket" else str(tmp_path / "store")
    many_datasets.exercise(path, many_datasets.COUNT)


@pytest.mark.parametrize("place", ["folder", "bucket"])
def test_repair_drops_nothing_that_a_listing_leaves_out(place, request, tmp_path, monkeypatch):
    path = request.getfixturevalue("bucket") if place == "bucket" else tmp_path / "store"
    Store(path).ingest(source(range(8)))
    monkeypatch.setattr(database.Database, "names", lambda self: [])
    checked = Store(path).verify(repair=True)
    assert (checked.ok, checked.vectors, checked.repaired) == (True, 8, [])
    assert len(Store(path).embeddings()) == 8


@pytest.mark.parametrize("table", ["items-", "vectors-", "catalog"])
def test_repair_stops_at_a_table_that_it_cannot_reach(store, table, monkeypatch):
    connection = type(lancedb.connect(store.path))
    original, files = connection.open_table, sorted(Path(store.path).rglob("*"))

    def open_table(self, name, **options):
        if name.startswith(table):
            raise RuntimeError("lance error: LanceError(IO): Too many open files (os error 24)")
        return original(self, name, **options)

    monkeypatch.setattr(connection, "open_table", open_table)
    with pytest.raises(StoreError, match="Try again"):
        Store(store.path).verify(repair=True)
    assert sorted(Path(store.path).rglob("*")) == files


@pytest.mark.parametrize("call", ["list_objects_v2", "get_object"])
def test_repair_stops_where_a_bucket_refuses_a_table(bucket, call, monkeypatch):
    from moto.s3.exceptions import AccessForbidden
    from moto.s3.models import S3Backend

    Store(bucket).ingest(source(range(8)))
    original = getattr(S3Backend, call)

    def refuse_items(*arguments, **options):
        if "/items-" in str((arguments[1:], options)):
            raise AccessForbidden("Not this table.")
        return original(*arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(StoreError, match="credentials"):
        patch.setattr(S3Backend, call, refuse_items)
        Store(bucket).verify(repair=True)
    assert len(Store(bucket).embeddings()) == 8


def vector(number):
    return np.random.default_rng(number).normal(size=64).astype(np.float32)


def source(numbers, given=False):
    """Its ids sort in another order than their numbers, so that additions land among the stored items."""
    splits = ["train", "val", "test"] if given else [None]
    items = [
        Item(f"{n * 7919 % 1009}-é{n}", None, ("abc"[n % 3],), splits[n // 3 % len(splits)], vector=vector(n))
        for n in numbers
    ]
    return Source("d", None, items, ready_vectors=True)


def stored_format(store):
    rows = lancedb.connect(store.path).open_table("catalog").to_arrow().to_pylist()
    return json.loads(next(row["value"] for row in rows if row["key"] == "format"))


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(merging, "LARGE_ITEMS", 100)


@pytest.mark.parametrize("given", [True, False])
def test_additions_give_what_one_ingest_gives(tmp_path, large, given, monkeypatch):
    monkeypatch.setattr(compaction, "_MOST_SMALL_FILES", 4)
    writer, reader, formats = Store(tmp_path / "s"), Store(tmp_path / "s"), set()
    writer.ingest(source(range(300), given))
    sides = {item.id: item.split for item in writer.items()}
    for start in range(300, 360, 6):
        result = writer.ingest(source(range(start, start + 6), given))
        newest = source([start + 5]).items[0]
        assert [hit.id for hit in reader.search(like=newest.vector, k=1, label=newest.labels[0])] == [newest.id]
        formats.add(stored_format(writer))
    assert formats == {2}
    whole = Store(tmp_path / "whole")
    expected = whole.ingest(source(range(360), given))
    assert (result.items, result.labels, result.splits, result.absent) == (360, expected.labels, expected.splits, 354)
    for opened in (writer, reader, Store(writer.path)):
        data = opened.embeddings()
        assert (data.ids.tolist(), data.labels) == (whole.embeddings().ids.tolist(), whole.embeddings().labels)
        np.testing.assert_array_equal(data.vectors, whole.embeddings().vectors)
        assert sides.items() <= dict(zip(data.ids, data.splits, strict=True)).items()
        assert opened.items() == (whole if given else writer).items()

    version, items = writer.version(), writer.items()
    writer.compact(now=True)
    assert (stored_format(writer), reader.version(), reader.items()) == (1, version, items)
    assert len(list(tmp_path.glob("s/items-*"))) == 1 and writer.verify().ok


def test_what_could_change_a_stored_item_is_merged_in_full(tmp_path, large):
    store = Store(tmp_path / "s")
    store.ingest(source(range(200)))
    tested = store.items(split="test")[0]
    twin = Item("twin", labels=tested.labels, vector=store.embeddings(ids=[tested.id]).vectors[0])
    store.ingest(replace(source([]), items=[twin]))
    assert store.items(ids=["twin"])[0].split == "test" and stored_format(store) == 1
    store.ingest(source([206], given=True))  # a test item of the source's own ends the automatic split
    assert store.count(split="test") == 1


def test_a_kill_before_the_catalog_is_written_leaves_the_earlier_format_whole(tmp_path, large, monkeypatch):
    store = Store(tmp_path / "s")
    store.ingest(source(range(200)))
    for step, size, version in ((lambda one: one.ingest(source([200])), 200, 1), (Store.compact, 201, 2)):
        with monkeypatch.context() as patch, pytest.raises(SystemExit):
            patch.setattr(catalog.Catalog, "save", lambda *_: exit())
            step(Store(store.path))
        assert (len(Store(store.path).embeddings()), stored_format(store), store.verify().ok) == (size, version, True)
        step(Store(store.path))
    assert (store.count(), stored_format(store), len(list(tmp_path.glob("s/items-*")))) == (201, 1, 1)


def test_damage_to_the_added_items_is_found(tmp_path, large):
    store = Store(tmp_path / "s")
    store.ingest(source(range(200)))
    first = set(tmp_path.glob("s/items-*"))
    store.ingest(source([200]))
    (added,) = set(tmp_path.glob("s/items-*")) - first
    shutil.rmtree(added / "data")
    assert [problem.message for problem in store.verify().problems] == ["The list of the items of 'd' is damaged."]


def test_merging_small_files_leaves_a_large_one_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(compaction, "_MOST_SMALL_FILES", 4)
    store = Store(tmp_path / "s")
    store.ingest(source(range(1000)))
    (first,) = tmp_path.glob("s/vectors-*/data/*")
    for number in range(1000, 1006):
        store.ingest(source([number]))
    others = [path.stat().st_size for path in tmp_path.glob("s/vectors-*/data/*") if path != first]
    assert len(others) == 7 and max(others) < first.stat().st_size / 10
    grown = store.compact()
    assert grown["bytes_after"] > grown["bytes_before"] and "ten minutes" in grown["reason"]
    assert "reason" not in store.compact(now=True)


def test_work_on_one_dataset_reads_no_other(store, tmp_path):
    before = set(Path(store.path).glob("items-*"))
    store.ingest(source(range(20)))
    (other,) = set(Path(store.path).glob("items-*")) - before
    shutil.rmtree(other / "data")
    store = Store(store.path)
    assert [(one.name, one.items) for one in store.datasets("photos")] == [("photos", store.count("photos"))]
    assert store.datasets("absent") == []
    store.concepts.from_labels(dataset="photos", name="cavs")
    assert run_json(pcbm.cli.app, "train", "--dataset", "photos", "--bank", "cavs", "--store", store.path)["scores"]
    with pytest.raises(StoreError, match="verify"):
        store.datasets()


def test_the_format_rises_only_with_what_an_earlier_reader_would_misread(tmp_path, photos, tiny):
    store = Store(tmp_path / "s")
    store.ingest(source(range(20), True))
    rows = lancedb.connect(store.path).open_table("catalog").to_arrow().to_pylist()
    (space,) = (json.loads(row["value"])["space"] for row in rows if row["key"].startswith("space/"))
    assert stored_format(store) == 1 and set(space["spec"]) == {"name", "checkpoint", "layer", "precision"}
    store.ingest(photos, backbone=tiny.space.name)
    store.remove(dataset="d")
    assert stored_format(store) == 3
