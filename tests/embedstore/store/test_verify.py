import shutil
from pathlib import Path

import numpy as np
import pytest

from embedstore import Item, Source, Store
from embedstore.cli import app
from embedstore.errors import StoreError
from embedstore.store.verifying import checked_tables
from tests.helpers import run, run_json, write_colour_image


def data_file(store, table):
    return max(Path(store.path).glob(f"{table}*.lance/data/*"), key=lambda path: path.stat().st_size)


def zero(path, content):
    data = path.read_bytes()
    assert content in data
    path.write_bytes(data.replace(content, bytes(len(content))))


def zero_vector(store, vector):
    """The stored bytes of a vector, which Lance keeps as they are for all but short ones."""
    zero(data_file(store, "vectors-"), vector.tobytes())


def test_zeroed_vector_is_never_served_and_is_embedded_again(store):
    before = store.embeddings()
    zero_vector(store, before.vectors[7])
    with pytest.raises(StoreError, match="repair=True"):
        Store(store.path).embeddings()
    assert run(app, "verify", "--store", store.path).exit_code == 1
    assert [problem.ids for problem in store.verify().problems if problem.ids] == [[before.ids[7]]]

    repaired = run_json(app, "verify", "--repair", "--store", store.path)
    assert (repaired["ok"], repaired["embedded"]) == (True, 1)
    np.testing.assert_array_equal(store.embeddings().vectors, before.vectors)
    assert list(Path(store.path).glob("damaged/*/vectors-*.lance/data/*"))


def test_imported_vector_that_cannot_be_embedded_is_named_until_it_is_imported_again(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(20, 64)).astype(np.float32)
    source = Source("d", None, [Item(f"{row:02}", vector=one) for row, one in enumerate(vectors)], ready_vectors=True)
    store = Store(tmp_path / "s")
    store.ingest(source)
    zero_vector(store, vectors[3])
    assert [problem.ids for problem in store.verify(repair=True).problems] == [["03"]]
    assert store.ingest(source).imported == 1 and store.verify().ok
    np.testing.assert_array_equal(store.embeddings().vectors, vectors)


@pytest.mark.parametrize("table", ["vectors-", "thumbnails", "files-"])
@pytest.mark.parametrize("harm", ["deleted", "truncated", "empty manifest"])
def test_repair_restores_what_the_files_can_give(store, table, harm):
    before, thumbnails = store.embeddings(), store.thumbnails(["red/000.png"])
    path = data_file(store, table)
    if harm == "deleted":
        path.unlink()
    elif harm == "truncated":
        path.write_bytes(path.read_bytes()[:100])
    else:
        min(path.parents[1].glob("_versions/*.manifest")).write_bytes(b"")
    damaged = Store(store.path)
    assert not damaged.verify().ok
    assert damaged.verify(repair=True).ok
    np.testing.assert_array_equal(damaged.embeddings().vectors, before.vectors)
    assert damaged.thumbnails(["red/000.png"]) == thumbnails


def test_empty_catalog_manifest_costs_only_the_last_change(store, photos):
    write_colour_image(photos / "red/new.png", "red", 1)
    store.ingest(photos)
    min(Path(store.path).glob("catalog.lance/_versions/*.manifest")).write_bytes(b"")
    damaged = Store(store.path)
    assert not damaged.verify().ok
    assert "Repeat your last" in damaged.verify(repair=True).problems[0].message
    assert damaged.count() == 60
    assert (damaged.ingest(photos).embedded, damaged.count(), damaged.verify().ok) == (0, 61, True)


def test_damaged_bank_is_set_aside_and_the_others_stay(store):
    bank = store.concepts.from_text(["red", "blue"], name="hit")
    store.concepts.from_text(["green"], name="spared")
    for path in Path(store.path).glob("saved-bank.lance/data/*"):
        if bank.vectors[0].tobytes() in path.read_bytes():
            zero(path, bank.vectors[0].tobytes())
    damaged = Store(store.path)
    with pytest.raises(StoreError, match="checksum"):
        damaged.concepts.get("hit")
    assert not damaged.verify(repair=True).ok
    assert damaged.concepts.names() == ["spared"] and damaged.verify().ok


def test_random_damage_gives_the_right_answer_or_an_error(store, photos, tmp_path):
    before, generator = store.embeddings(), np.random.default_rng(0)
    noticed = 0
    for trial in range(12):
        copy = Store(shutil.copytree(store.path, tmp_path / f"copy{trial}"))
        path = data_file(copy, ["vectors-", "items-", "catalog"][trial % 3])
        data, start = bytearray(path.read_bytes()), generator.integers(path.stat().st_size - 32)
        data[start : start + 32] = bytes(32)
        path.write_bytes(data)
        try:
            after = copy.embeddings()
            assert len(after) == 60
        except (StoreError, AssertionError):
            noticed += 1
            assert not copy.verify().ok
            copy.verify(repair=True)
            copy.ingest(photos, backbone="hf:test/tiny")
            after = copy.embeddings()
        np.testing.assert_array_equal(after.vectors, before.vectors)
        assert (list(after.ids), after.labels, list(after.splits)) == (
            list(before.ids),
            before.labels,
            list(before.splits),
        )
    assert noticed >= 6


def test_repair_names_a_lost_import_though_another_space_covers_the_item(tmp_path):
    vectors, store = np.random.default_rng(0).normal(size=(2, 20, 64)).astype(np.float32), Store(tmp_path / "s")
    for name, matrix in zip("ab", vectors, strict=True):
        items = [Item(f"{row:02}", vector=one) for row, one in enumerate(matrix)]
        store.ingest(Source("d", None, items, ready_vectors=True), backbone=f"hf:test/{name}")
    for path in Path(store.path).glob("vectors-*.lance/data/*"):
        if vectors[1, 3].tobytes() in path.read_bytes():
            zero(path, vectors[1, 3].tobytes())
    found = store.verify(repair=True)
    assert (found.ok, [problem.ids for problem in found.problems]) == (False, [["03"]])
    assert "hf:test/b" in found.problems[0].message


def test_repair_leaves_the_gaps_of_a_sound_space_alone(store, tmp_path, tiny):
    before = store.embeddings()
    items = [Item(id, vector=np.full(4, row, np.float32)) for row, id in enumerate(before.ids[:5])]
    store.ingest(Source("photos", None, items, ready_vectors=True), backbone="hf:test/other")
    zero_vector(store, before.vectors[7])
    found = store.verify(repair=True)
    assert (found.ok, found.embedded, tiny.loads) == (True, 1, 1)
    np.testing.assert_array_equal(store.embeddings(backbone=before.space).vectors, before.vectors)


def test_ingest_that_ends_during_the_check_is_no_damage(store, photos, monkeypatch):
    def then_ingest(database):
        yield from checked_tables(database)
        write_colour_image(photos / "red/new.png", "red", 1)
        store.ingest(photos)

    monkeypatch.setattr("embedstore.store.verifying.checked_tables", then_ingest)
    found = store.verify()
    assert (found.ok, found.vectors) == (True, 60)  # it checks the version that it began with
