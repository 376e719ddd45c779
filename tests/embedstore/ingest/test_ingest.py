import os
import shutil

import numpy as np
import pytest
from PIL import Image

from embedstore import Item, Source, Store
from embedstore.errors import BackboneError, ConflictError, InputError, NotFoundError, SpaceMismatchError
from embedstore.feedback import EmbedstoreWarning
from embedstore.readers import read_examples
from tests.helpers import TinyBackbone, write_colour_folder, write_colour_image


def assert_vectors_are_their_files(store, folder, dataset=None):
    stored = store.embeddings(dataset)
    expected = [TinyBackbone().prepare(Image.open(folder / name).convert("RGB")) for name in stored.ids]
    np.testing.assert_array_equal(stored.vectors, expected)
    assert list(stored.ids) == sorted(stored.ids)


def test_each_vector_lies_under_its_own_id(store, photos):
    assert_vectors_are_their_files(store, photos)
    assert [item.labels for item in store.items()] == [(name,) for name in ("blue", "green", "red") for _ in range(20)]


def test_second_ingest_reads_no_file_and_loads_no_backbone(store, photos, tiny, monkeypatch):
    version, loads = store.version(), tiny.loads
    monkeypatch.setattr("embedstore.media.read_file", lambda path: pytest.fail(f"read {path}"))
    result = Store(store.path).ingest(photos)
    assert (result.items, result.embedded, result.reused) == (60, 0, 60)
    assert (tiny.loads, store.version()) == (loads, version)


def test_only_new_content_is_embedded(store, photos, tiny):
    write_colour_image(photos / "red/new.png", "red", 1)
    write_colour_image(photos / "red/000.png", "red", 2)
    shutil.copy(photos / "red/001.png", photos / "red/copy.png")
    (photos / "red/002.png").rename(photos / "red/renamed.png")
    (photos / "red/003.png").rename(photos / "blue/relabelled.png")
    (photos / "red/004.png").unlink()
    result = store.ingest(photos)
    assert (result.embedded, result.renamed, result.absent, result.items, tiny.embedded) == (2, 2, 1, 62, 62)
    assert store.items(ids=["blue/relabelled.png"])[0].labels == ("blue",)

    result = store.ingest(photos, prune=True)
    assert (result.removed, result.items) == (1, 61)
    assert_vectors_are_their_files(store, photos)


def test_change_that_keeps_size_and_modification_time_is_seen(tmp_path, tiny):
    path = write_colour_image(tmp_path / "p/red/a.bmp", "red", 0)
    store, before = Store(tmp_path / "s"), path.stat()
    store.ingest(tmp_path / "p")
    write_colour_image(path, "blue", 1)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert store.ingest(tmp_path / "p").embedded == 1


def test_content_is_shared_between_datasets(store, photos, tmp_path):
    assert store.ingest(shutil.copytree(photos, tmp_path / "copy")).embedded == 0
    assert_vectors_are_their_files(store, photos, "copy")


def test_moved_dataset_is_repointed(store, photos, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    moved = photos.rename(tmp_path / "elsewhere/photos")
    with pytest.raises(NotFoundError, match="new place"):
        store.media("red/000.png")
    result = store.ingest(moved)
    assert (result.embedded, result.items) == (0, 60)
    assert store.media("red/000.png") == (moved / "red/000.png").read_bytes()


def test_unrelated_folder_of_the_same_name_is_not_merged_by_accident(store, tmp_path):
    other = write_colour_folder(tmp_path / "other/photos", seed=5)
    version = store.version()
    with pytest.raises(ConflictError, match="`dataset`"):
        store.ingest(other)
    assert store.version() == version


def test_unreadable_files_are_listed_shift_no_row_and_are_not_retried(tmp_path, photos, tiny, monkeypatch):
    for name in ("blue/005.png", "green/000.png"):
        (photos / name).write_bytes(b"the same junk")
    store = Store(tmp_path / "s")
    first = store.ingest(photos)
    assert ([one.id for one in first.failed], first.items) == (["blue/005.png", "green/000.png"], 58)
    assert_vectors_are_their_files(store, photos)
    store.ingest(photos)
    with monkeypatch.context() as patch:
        patch.setattr("embedstore.media.read_file", lambda path: pytest.fail(f"read {path}"))
        assert store.ingest(photos).failed == first.failed
    write_colour_image(photos / "blue/005.png", "blue", 9)
    assert [one.id for one in store.ingest(photos).failed] == ["green/000.png"]


def test_file_that_turns_unreadable_loses_its_old_vector(store, photos):
    (photos / "red/000.png").write_bytes(b"junk")
    assert store.ingest(photos).items == 59


def test_strict_leaves_the_dataset_as_it_was(store, photos):
    version = store.version()
    write_colour_image(photos / "blue/new.png", "blue", 1)
    (photos / "red/bad.png").write_bytes(b"junk")
    with pytest.raises(InputError, match=r"red/bad\.png"):
        store.ingest(photos, strict=True)
    assert store.version() == version


def test_nothing_readable_makes_no_store(tmp_path, tiny):
    (tmp_path / "p").mkdir()
    (tmp_path / "p/a.png").write_bytes(b"junk")
    with pytest.raises(InputError, match=r"a\.png"):
        Store(tmp_path / "s").ingest(tmp_path / "p")
    assert not (tmp_path / "s").exists()


def test_file_name_that_is_not_utf8(tmp_path, tiny):
    path = write_colour_image(tmp_path / "p/red" / os.fsdecode(b"caf\xe9.png"), "red", 0)
    store = Store(tmp_path / "s")
    store.ingest(tmp_path / "p")
    assert store.media(store.items()[0].id) == path.read_bytes()


def test_automatic_split_is_stratified_seeded_and_stays_put(store, photos, tmp_path):
    def tested(opened):
        return {item.id for item in opened.items(split="test")}

    first = tested(store)
    assert [store.count(split="test", label=label) for label in ("red", "green", "blue")] == [4, 4, 4]
    twin = Store(tmp_path / "twin")
    twin.ingest(photos)
    assert tested(twin) == first
    twin.ingest(photos, seed=1)
    assert tested(twin) != first

    shutil.copy(photos / min(first), photos / "blue/copy.png")
    for number in range(20):
        write_colour_image(photos / f"red/more{number}.png", "red", number)
    store.ingest(photos)
    assert {name for name in tested(store) if "more" not in name} == first | {"blue/copy.png"}
    assert store.count(split="test", label="red") == 8


def test_groups_and_duplicates_stay_together(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(200, 4))
    vectors[5::10] = vectors[4::10]  # joins each pair of groups
    items = [Item(f"{row:03}", labels=("a",), group=f"g{row // 5}", vector=one) for row, one in enumerate(vectors)]
    store = Store(tmp_path / "s")
    store.ingest(Source("d", None, items, ready_vectors=True))
    stored = store.embeddings()
    for column in (stored.splits, stored.groups):
        assert (column.reshape(20, 10) == column[::10, None]).all()
    assert (len(set(stored.groups)), store.count(split="test")) == (20, 40)


def test_same_content_on_both_sides_or_under_two_labels_is_reported(tmp_path, tiny):
    write_colour_folder(tmp_path / "p/train", each=2)
    (tmp_path / "p/test/blue").mkdir(parents=True)
    shutil.copy(tmp_path / "p/train/red/000.png", tmp_path / "p/test/blue/x.png")
    with pytest.warns(EmbedstoreWarning, match="same content"):
        result = Store(tmp_path / "s").ingest(tmp_path / "p")
    assert result.in_train_and_test == result.under_two_labels == [["test/blue/x.png", "train/red/000.png"]]


def test_changed_weights_behind_one_spec_make_a_new_space(tmp_path, photos, monkeypatch):
    (tmp_path / "model.py").write_text("")
    store, spec = Store(tmp_path / "s"), f"py:{tmp_path}/model.py:build"
    for weights in ("first", "second"):
        monkeypatch.setattr("embedstore.backbones.load_backbone", TinyBackbone(weights=weights).load)
        assert store.ingest(photos, backbone=spec).embedded == 60
    with pytest.raises(InputError, match="More than one backbone"):
        store.embeddings()
    old = next(space for space in store.spaces() if space.weights == "first")
    assert store.embeddings(backbone=f"{spec}@{old.fingerprint}").space == old
    with pytest.raises(SpaceMismatchError, match="now loads as"):
        Store(store.path, allow_code=True).load_backbone(old)


def test_interrupt_keeps_what_was_embedded(tmp_path, photos, tiny):
    def interrupted():
        yield from (Item(f"{path.parent.name}/{path.name}", str(path)) for path in sorted(photos.glob("*/*")))
        raise KeyboardInterrupt

    write_colour_folder(photos, each=200)
    store = Store(tmp_path / "s")
    with pytest.raises(KeyboardInterrupt):
        store.ingest(Source("photos", photos, interrupted(), "image"))
    assert store.datasets() == []
    assert store.ingest(photos).embedded < 400
    assert_vectors_are_their_files(store, photos)


def test_default_backbone_that_does_not_load_points_to_another(tmp_path, monkeypatch):
    def refuse(spec, **options):
        raise BackboneError(f"Cannot download {spec}.")

    monkeypatch.setattr("embedstore.backbones.load_backbone", refuse)
    with pytest.raises(BackboneError, match=r"clap.*backbone='hf:openai/whisper-tiny'"):
        Store(tmp_path / "s").ingest(Source("clips", None, [Item("a", data=b"RIFF")], "audio"))
    assert not (tmp_path / "s").exists()


def test_files_that_are_numbered_anew_keep_their_side(store, photos):
    before = {item.content_hash: item.split for item in store.items()}
    for path in sorted(photos.glob("red/*"), reverse=True):
        path.rename(path.with_stem(f"{int(path.stem) + 1:03}"))
    assert store.ingest(photos).embedded == 0
    assert {item.content_hash: item.split for item in store.items()} == before
    assert_vectors_are_their_files(store, photos)


def test_another_layer_is_read_from_the_same_checkpoint_and_can_be_named_as_listed(tmp_path, photos, monkeypatch):
    monkeypatch.setattr(
        "embedstore.backbones.load_backbone", lambda spec, **options: TinyBackbone(weights=str(spec)).load(spec)
    )
    store, checkpoint = Store(tmp_path / "s"), tmp_path / "mine.safetensors"
    checkpoint.touch()
    first = store.ingest(photos, backbone="hf:test/tiny", checkpoint=checkpoint).backbone
    second = store.ingest(photos, layer="early").backbone
    assert second == f"hf:test/tiny[checkpoint={checkpoint},layer=early]"
    write_colour_image(photos / "red/new.png", "red", 1)
    for name, typed in ((first, first), (second, f"{second}@{store.space(second).fingerprint}")):
        result = Store(store.path).ingest(photos, backbone=typed)
        assert (result.backbone, result.embedded) == (name, 1)


def test_data_does_not_join_examples_of_the_same_name(tmp_path, photos, tiny):
    store = Store(tmp_path / "s")
    store.ingest(read_examples(photos))
    with pytest.raises(InputError, match="holds examples"):
        store.ingest(photos)


def test_options_that_cannot_apply_are_refused(tmp_path, photos, tiny):
    store = Store(tmp_path / "s")
    with pytest.raises(InputError, match="`layer` describes a model"):
        store.ingest(photos, backbone=tiny, layer="early")
    with pytest.raises(InputError, match="'split'"):
        store.ingest(Source("d", photos, [Item("a", "red/000.png")]), split="test")


@pytest.mark.parametrize("folder", ["test", "test/images"])
def test_test_split_that_cannot_give_a_score_is_reported(tmp_path, tiny, folder):
    write_colour_folder(tmp_path / "p/train", each=2)
    write_colour_image(tmp_path / "p" / folder / "1.png", "red", 1)
    with pytest.warns(EmbedstoreWarning) as caught:
        Store(tmp_path / "s").ingest(tmp_path / "p", test_size=0.5)
    messages = " ".join(str(one.message) for one in caught)
    assert "no model can be scored" in messages and "`test_size` has no effect" in messages


def test_a_speaker_is_a_group_and_a_column_and_is_reported_across_splits(tmp_path, photos, tiny):
    rows = ["red/000.png,a,train,ann", "red/001.png,a,test,ann", "blue/000.png,b,train,bo", "blue/001.png,b,test,cy"]
    (photos / "rows.csv").write_text("\n".join(["path,label,split,Speaker", *rows]))
    store = Store(tmp_path / "spoken")
    with pytest.warns(UserWarning, match="items of 1 group: 'ann'"):
        assert store.ingest(photos / "rows.csv", backbone=tiny).groups_across_splits == ["ann"]
    assert store.datasets()[0].given_splits == ["test", "train"]
    assert store.columns() == {"Speaker": {"ann": 2, "bo": 1, "cy": 1}}
    assert [item.group for item in store.items()] == ["bo", "cy", "ann", "ann"]
