"""The `data_files` of a Hugging Face dataset's README.md."""

import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from embedstore.errors import InputError
from tests.embedstore.readers.builders import heard, media_bytes, summary, write, write_media


def card(root, *configs):
    write(root / "README.md", "---\nconfigs:\n" + "".join(f"- {config}\n" for config in configs) + "---\n# Pets: [a\n")
    return root


def splits(**patterns):
    return "data_files: [" + ", ".join(f"{{split: {name}, path: {path!r}}}" for name, path in patterns.items()) + "]"


def shard(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table({"image": [{"bytes": media_bytes("a.png")}], "label": ["cat"]}), path)


@pytest.mark.parametrize("wrapper", ["", "download/"])
def test_folders_that_the_card_calls_splits_are_not_classes(tmp_path, wrapper):
    root = write_media(tmp_path / wrapper, "fit/cat/1.jpg", "fit/dog/2.jpg", "holdout/cat/3.jpg", "banner.png")
    card(root, splits(train="fit/**", validation=["./holdout/*/*.jpg"]))
    with heard() as messages:
        assert summary(tmp_path) == {
            "fit/cat/1.jpg": (("cat",), "train"),
            "fit/dog/2.jpg": (("dog",), "train"),
            "holdout/cat/3.jpg": (("cat",), "val"),
        }
    assert "leaves out 1 file" in messages[0]


def test_splits_within_class_folders(tmp_path):
    card(write_media(tmp_path, "cat/a1.jpg", "cat/b1.jpg", "dog/a2.jpg"), splits(train="*/a*", test="*/b*"))
    assert summary(tmp_path) == {
        "cat/a1.jpg": (("cat",), "train"),
        "cat/b1.jpg": (("cat",), "test"),
        "dog/a2.jpg": (("dog",), "train"),
    }


def test_the_card_outranks_the_names_of_folders_and_keeps_the_metadata(tmp_path):
    card(write_media(tmp_path, "train/1.jpg", "val/2.jpg", "old/3.jpg"), splits(train="train/*.jpg", test="val/*.jpg"))
    write(tmp_path / "metadata.csv", "file_name,label\ntrain/1.jpg,cat\nval/2.jpg,dog\nold/3.jpg,dog\n")
    assert summary(tmp_path) == {"train/1.jpg": (("cat",), "train"), "val/2.jpg": (("dog",), "test")}


def test_zipped_splits(tmp_path, monkeypatch):
    monkeypatch.setenv("EMBEDSTORE_CACHE", str(tmp_path / "cache"))
    for name in ("a", "b", "unused"):
        shutil.make_archive(tmp_path / "zips" / name, "zip", write_media(tmp_path / name, "cat/1.jpg", "dog/2.jpg"))
    found = summary(card(tmp_path / "zips", splits(train="a.zip", test="b.zip")))
    assert len(found) == 4 and (found["a/cat/1.jpg"], found["b/dog/2.jpg"]) == ((("cat",), "train"), (("dog",), "test"))


def test_parquet_shards(tmp_path):
    for name in ("x/part-0", "y/train-0", "small/train-0"):
        shard(tmp_path / f"{name}.parquet")
    card(tmp_path, f"{{config_name: default, {splits(train='x/*', test='y/*')}}}", "{config_name: s, data_dir: small}")
    assert summary(tmp_path) == {"x/part-0/0": (("cat",), "train"), "y/train-0/0": (("cat",), "test")}


def test_a_split_of_another_name_is_asked_about(tmp_path):
    card(write_media(tmp_path, "a/cat/1.jpg", "a/dog/2.jpg", "b/cat/3.jpg"), splits(train="a/**", extra="b/**"))
    with pytest.raises(InputError, match="split 'extra'"):
        summary(tmp_path)
    assert summary(tmp_path, split_names="extra=val")["b/cat/3.jpg"] == (("cat",), "val")
    assert set(summary(tmp_path, split_names="extra=skip").values()) == {(("cat",), "train"), (("dog",), "train")}


@pytest.mark.parametrize(
    ("configs", "message"),
    [
        (["{config_name: a, data_dir: cat}", "{config_name: b, data_dir: dog}"], "several configurations"),
        ([splits(train="**", test="dog/*")], "in both 'train' and 'test'"),
        (["data_files: table.csv"], "name no images"),
        (["data_files: {train: cat}"], "not patterns"),
        (["data_files: '**.jpg'"], "not patterns"),
    ],
)
def test_an_unclear_card_stops_the_ingest_unless_a_layout_is_given(tmp_path, configs, message):
    card(write_media(tmp_path, "cat/1.jpg", "dog/2.jpg"), *configs)
    with pytest.raises(InputError, match=message):
        summary(tmp_path)
    assert summary(tmp_path, layout="imagefolder") == {"cat/1.jpg": (("cat",), None), "dog/2.jpg": (("dog",), None)}
