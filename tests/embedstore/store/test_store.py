import json
import shutil
from dataclasses import replace

import lancedb
import numpy as np
import pytest

from embedstore import Item, Source, Store
from embedstore.cli import app
from embedstore.core.records import Artifact
from embedstore.errors import ConflictError, InputError, NotAllowedError, NotFoundError, SpaceMismatchError, StoreError
from embedstore.storage import database
from embedstore.storage.content import KeySet
from tests.helpers import TinyBackbone, run_error, write_colour_image


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_reading_a_missing_store_creates_nothing(tmp_path):
    with pytest.raises(NotFoundError, match="no store"):
        Store(tmp_path / "absent").info()
    assert not (tmp_path / "absent").exists()


def test_newer_format_is_refused_untouched(store, photos, tmp_path):
    lancedb.connect(store.path).open_table("catalog").update("key = 'format'", {"value": json.dumps(4)})
    before, newer = files_of(tmp_path / "store"), Store(store.path)
    for call in (newer.info, newer.compact, lambda: newer.ingest(photos), lambda: newer.verify(repair=True)):
        with pytest.raises(StoreError, match="format 4"):
            call()
    assert files_of(tmp_path / "store") == before


def test_mixing_spaces_is_refused_with_both_names(store, photos):
    bank = store.concepts.from_text(["red"], name="b")
    store.ingest(photos, dataset="other", backbone=TinyBackbone("hf:test/second", "other weights"))
    for call in (
        lambda: bank.project(store.embeddings("other")),
        lambda: store.search(concept="red", bank="b", dataset="other"),
    ):
        with pytest.raises(SpaceMismatchError) as error:
            call()
        assert "hf:test/tiny" in str(error.value) and "hf:test/second" in str(error.value)


def test_choices_are_listed_and_near_names_suggested(store, photos):
    store.ingest(photos, dataset="second")
    with pytest.raises(InputError, match=r"'photos', 'second'.*`dataset`"):
        store.embeddings()
    with pytest.raises(NotFoundError, match="Did you mean 'photos'"):
        store.embeddings("fotos")


def test_users_text_is_never_a_filter(tmp_path):
    texts = ["o'clock", 'a" OR 1=1 --', "%", "\\", "007", "名前"]
    items = [Item(text, labels=(text,), vector=np.eye(6)[row]) for row, text in enumerate(texts)]
    store = Store(tmp_path / "s")
    store.ingest(Source("x'; --", None, items, ready_vectors=True))
    for text in texts:
        assert [hit.id for hit in store.search(like=text, label=text)] == [text]
        store.artifacts.save("note", Artifact(text, store.space(), {"text": text}, {}))
    for position, text in enumerate(texts):
        assert store.artifacts.load("note", text).meta == {"text": text}
        store.artifacts.remove("note", text)
        assert len(store.artifacts.names("note")) == len(texts) - position - 1


def test_batches_and_ids_give_the_same_rows(store):
    whole = store.embeddings()
    np.testing.assert_array_equal(
        np.vstack([one.vectors for one in store.iter_embeddings(batch_size=7)]), whole.vectors
    )
    for rows in ([59, 0, 0, 31], [3, 5, 4], []):
        np.testing.assert_array_equal(store.embeddings(ids=whole.ids[rows]).vectors, whole.vectors[rows])


def test_reader_keeps_its_version_through_an_ingest_and_a_compaction(store, photos):
    before, batches = store.embeddings(), store.iter_embeddings(batch_size=30)
    first = next(batches)
    write_colour_image(photos / "red/000.png", "blue", 1)
    Store(store.path).ingest(photos)
    Store(store.path).compact(unused=True)
    np.testing.assert_array_equal(np.vstack([first.vectors, next(batches).vectors]), before.vectors)
    assert store.version() > before.version


def test_compaction_changes_nothing_that_a_model_can_see(store, photos):
    for seed in range(3):
        write_colour_image(photos / "red/000.png", "red", seed)
        store.ingest(photos)
    before = store.embeddings()
    sizes = store.compact(unused=True, now=True)
    after = store.embeddings()
    np.testing.assert_array_equal(before.vectors, after.vectors)
    assert (before.version, store.verify().vectors) == (after.version, 60)
    assert sizes["bytes_after"] < sizes["bytes_before"]


def test_removal_keeps_content_that_another_dataset_uses(store):
    store.derive("reds", "photos", [replace(item, labels=("warm",)) for item in store.items(label="red")])
    reds = store.embeddings("photos", label="red")
    store.remove(dataset="photos")
    np.testing.assert_array_equal(store.embeddings().vectors, reds.vectors)
    assert store.embeddings().classes == ["warm"]
    store.remove(ids=["red/000.png"])
    assert (store.verify().ok, store.verify().vectors, store.count()) == (True, 19, 19)


def test_backbone_in_use_is_not_removed(store, photos):
    store.ingest(photos, backbone=TinyBackbone("hf:test/second", "other weights"))
    store.concepts.from_text(["red"], name="b", backbone="hf:test/tiny")
    with pytest.raises(ConflictError, match="bank 'b'"):
        store.remove(backbone="hf:test/tiny")
    store.remove(bank="b")
    store.remove(backbone="hf:test/tiny")
    assert store.embeddings().space.name == "hf:test/second"
    with pytest.raises(ConflictError, match="only backbone"):
        store.remove(backbone="hf:test/second")


def test_read_only_store_answers_and_writes_nothing(store, photos, tmp_path):
    before, reader = files_of(tmp_path / "store"), Store(store.path, read_only=True)
    assert reader.search("green", k=1)[0].labels == ("green",)
    with pytest.raises(NotAllowedError):
        reader.ingest(photos)
    assert files_of(tmp_path / "store") == before


def test_code_that_a_store_names_runs_only_when_allowed(tmp_path, photos, tiny):
    (tmp_path / "model.py").write_text("")
    Store(tmp_path / "s").ingest(photos, backbone=f"py:{tmp_path}/model.py:build")
    loads, wary = tiny.loads, Store(tmp_path / "s")
    for call in (lambda: wary.ingest(photos), lambda: wary.search(like=b"image"), wary.load_backbone):
        with pytest.raises(NotAllowedError, match="allow_code"):
            call()
    assert tiny.loads == loads
    assert Store(tmp_path / "s", allow_code=True).ingest(photos).items == 60


def test_media_is_refused_once_the_file_holds_something_else(store, photos):
    shutil.copy(photos / "blue/000.png", photos / "red/000.png")
    with pytest.raises(NotFoundError, match="changed"):
        store.media("red/000.png")


def test_every_table_is_opened_and_created_with_fsync(tmp_path, photos, tiny, monkeypatch):
    connection, seen = type(lancedb.connect(tmp_path / "probe")), []
    for method in ("open_table", "create_table"):
        original = getattr(connection, method)

        def spy(*arguments, original=original, method=method, **options):
            seen.append((method, options.get("storage_options")))
            return original(*arguments, **options)

        monkeypatch.setattr(connection, method, spy)
    Store(tmp_path / "s").ingest(photos)
    assert {method for method, _ in seen} == {"open_table", "create_table"}
    assert all(options == {"local_fsync": "true"} for _, options in seen)


def test_table_whose_creation_was_killed_counts_as_absent(tmp_path, photos, tiny):
    for table in ("catalog", "thumbnails"):
        (tmp_path / f"s/{table}.lance/data").mkdir(parents=True)
    assert database.Database(str(tmp_path / "s")).latest("catalog") is None
    assert Store(tmp_path / "s").ingest(photos).items == 60


def test_key_set_agrees_with_a_python_set():
    generator, ours, reference = np.random.default_rng(0), KeySet(), set()
    # Short of bytes, so that keys share prefixes and end in zeros, which NumPy's byte strings drop.
    pool = [bytes(generator.integers(0, 2, 16, np.uint8)).hex() for _ in range(300)] + ["0" * 32, "\0" * 32, ""]
    for _ in range(5):
        assert ours.holds(pool).tolist() == [key in reference for key in pool] == [key in ours for key in pool]
        added = [pool[row] for row in generator.integers(len(pool), size=60)]
        ours.add(added)
        reference.update(added)


def test_reader_survives_a_table_that_is_created_while_it_looks(store, tmp_path, monkeypatch):
    manifests = tmp_path / "store/catalog.lance/_versions"
    hidden, original = manifests.rename(tmp_path / "hidden"), database.Database.has_versions

    def commit_meanwhile(self, name):
        if hidden.exists():
            hidden.rename(manifests)
        return original(self, name)

    monkeypatch.setattr(database.Database, "has_versions", commit_meanwhile)
    assert Store(store.path).count() == 60


@pytest.mark.parametrize("flag", ["--model", "--bank", "--dataset", "--backbone", "--id"])
def test_empty_name_as_from_an_unset_variable_removes_nothing(store, flag):
    assert "''" in run_error(app, "remove", flag, "", "--store", store.path)
    assert store.count() == 60


def test_empty_list_of_ids_removes_nothing(store):
    assert store.remove(dataset="photos", ids=[])["items"] == 0
    with pytest.raises(InputError, match="list"):
        store.remove(ids="red/000.png")
    assert store.count() == 60


@pytest.mark.parametrize("scheme", ["gs", "az", "http"])
def test_address_of_another_kind_is_refused_when_the_store_is_made(scheme):
    with pytest.raises(InputError, match=f"{scheme}://"):
        Store(f"{scheme}://127.0.0.1/store")  # making one connects to nothing


def test_unnamed_artifacts_that_claimed_one_name_are_all_saved(either):
    space, saved = either.space(), either.artifacts
    for stem, names in (("pets", ["pets", "pets-2", "pets-3"]), ("run-2024", ["run-2024", "run-2024-2", "run-2024-3"])):
        first = saved.claim("note", None, stem)
        assert saved.save("note", Artifact(first, space, {"run": 0}, {}), renumber=True) == stem
        at_once = [Artifact(saved.claim("note", None, stem), space, {"run": run}, {}) for run in (1, 2)]
        assert [saved.save("note", one, replace=True, renumber=True) for one in at_once] == names[1:]
        assert [saved.load("note", name).meta["run"] for name in names] == [0, 1, 2]
