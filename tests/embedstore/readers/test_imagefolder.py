"""Hugging Face's layouts of media folders."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from embedstore.errors import InputError
from tests.embedstore.readers.builders import failures_of, heard, imagefolder, items_of, summary, write, write_media

EXPECTED = {
    "test/1.jpg": (("dog",), "test"),
    "train/1.jpg": (("cat",), "train"),
    "train/images/2.jpg": (("dog",), "train"),
}


def test_metadata_in_each_split(tmp_path):
    assert summary(imagefolder(tmp_path)) == EXPECTED
    assert items_of(tmp_path)["train/1.jpg"].metadata == {"text": "asleep"}


@pytest.mark.parametrize("wrapper", ["", "data/"])
def test_one_parquet_file_above_the_splits(tmp_path, wrapper):
    root = write_media(tmp_path / wrapper, *EXPECTED)
    pq.write_table(pa.table({"file_name": list(EXPECTED), "label": ["dog", "cat", "dog"]}), root / "metadata.parquet")
    assert summary(tmp_path) == {wrapper + name: value for name, value in EXPECTED.items()}


def test_each_split_zipped(tmp_path, monkeypatch):
    monkeypatch.setenv("EMBEDSTORE_CACHE", str(tmp_path / "cache"))
    plain = imagefolder(tmp_path / "plain")
    for split in ("train", "test"):
        shutil.make_archive(tmp_path / "zipped" / split, "zip", plain / split)
    with heard() as messages:
        assert summary(tmp_path / "zipped") == summary(tmp_path / "zipped") == EXPECTED
    assert len(messages) == 1
    write(plain / "test/metadata.jsonl", '{"file_name": "1.jpg", "label": "hedgehog"}')
    shutil.make_archive(tmp_path / "zipped/test", "zip", plain / "test")
    assert summary(tmp_path / "zipped")["test/1.jpg"] == (("hedgehog",), "test")


@pytest.mark.parametrize(
    "files", [{"input_file_name": "a.wav", "output_file_name": "b.wav"}, {"takes_file_names": ["a.wav", "b.wav"]}]
)
def test_the_files_of_one_row_share_its_label_and_a_group(tmp_path, files):
    write(write_media(tmp_path, "a.wav", "b.wav") / "metadata.jsonl", json.dumps({**files, "label": "same"}))
    assert [(item.labels, item.group) for item in items_of(tmp_path).values()] == [(("same",), "metadata.jsonl:1")] * 2


def test_class_folders_keep_their_labels_beside_other_columns(tmp_path):
    write_media(tmp_path, "cat/1.jpg", "dog/2.jpg")
    write(tmp_path / "metadata.csv", "file_name,dark,blurred\ncat/1.jpg,1,0\ndog/2.jpg,0,1\n")
    assert [item.labels for item in items_of(tmp_path).values()] == [("cat",), ("dog",)]
    assert items_of(tmp_path, label_column="dark")["cat/1.jpg"].labels == ("1",)


def test_captions_are_no_labels_and_the_user_is_told(tmp_path):
    write(write_media(tmp_path, "images/1.jpg") / "metadata.csv", "file_name,text\nimages/1.jpg,a cat\n")
    with heard() as messages:
        assert summary(tmp_path) == {"images/1.jpg": ((), None)}
    assert "--label-column" in messages[-1]


def test_unlisted_missing_and_twice_described_files(tmp_path):
    write_media(imagefolder(tmp_path), "train/3.jpg")
    (tmp_path / "train/1.jpg").unlink()
    with heard() as messages:
        assert summary(tmp_path)["train/3.jpg"] == ((), "train") and "'train/3.jpg'" in messages[0]
        assert "train/metadata.csv, line 2" in failures_of(tmp_path)["train/1.jpg"]
    write(tmp_path / "metadata.csv", "file_name,label\ntest/1.jpg,fox\n")
    with pytest.raises(InputError, match="Two metadata files"):
        summary(tmp_path)


def test_the_dataset_card_can_drop_the_labels(tmp_path):
    write(write_media(tmp_path, "a/1.jpg") / "README.md", "---\nconfigs:\n- drop_labels: true\n---\n# Pets: [all\n")
    assert summary(tmp_path) == {"a/1.jpg": ((), None)}


def test_a_one_hot_export_has_a_table_in_each_split(tmp_path):
    write_media(tmp_path, "train/1.jpg", "train/2.jpg", "valid/3.jpg")
    write(tmp_path / "train/_classes.csv", "filename, cat, patient, tag\n1.jpg, 1, 0, 0\n2.jpg, 0, 1, 1\n")
    write(tmp_path / "valid/_classes.csv", "filename, cat, patient, tag\n3.jpg, 0, 1, 0\n")
    assert summary(tmp_path) == {
        "train/1.jpg": (("cat",), "train"),
        "train/2.jpg": (("patient", "tag"), "train"),
        "valid/3.jpg": (("patient",), "val"),
    }
