import os
import unicodedata
from types import SimpleNamespace

import pytest

from embedstore.errors import InputError
from embedstore.readers import ReadOptions, read_examples, read_source
from tests.embedstore.readers.builders import (
    failures_of,
    heard,
    items_of,
    media_bytes,
    metashift,
    summary,
    write,
    write_media,
)

TREES = {  # each file, with its label and split
    "equal names": {"cat/1.jpg": "cat -", "dog/1.jpg": "dog -", "dog/1.png": "dog -", "dog/old/1.PNG": "dog -"},
    "no folders": {"1.jpg": "- -", "2.jpg": "- -"},
    "one class": {"cat/1.jpg": "cat -"},
    "splits": {"Train/cat/1.jpg": "cat train", "valid/cat/1.jpg": "cat val", "Test/dog/1.jpg": "dog test"},
    "validation": {"training/cat/1.jpg": "cat train", "validation/cat/1.jpg": "cat val"},
    "train alone": {"train/cat/1.jpg": "cat train", "train/dog/1.jpg": "dog train"},
    "unlabelled splits": {"train/1.jpg": "- train", "val/1.jpg": "- val"},
    "unlabelled test": {"train/cat/1.jpg": "cat train", "test/1.jpg": "- test"},
    "a class named train": {"train/1.jpg": "train -", "bus/1.jpg": "bus -"},
    "that class in splits": {
        "train/train/1.jpg": "train train",
        "train/bus/1.jpg": "bus train",
        "test/train/1.jpg": "train test",
    },
    "that class with subfolders": {"train/steam/1.jpg": "train -", "bus/school/1.jpg": "bus -"},
    "split words in classes": {"bullet_train/1.jpg": "bullet_train -", "test_tube/1.jpg": "test_tube -"},
    "doubled splits": {"seg_train/seg_train/sea/1.jpg": "sea train", "seg_test/seg_test/sea/1.jpg": "sea test"},
    "splits in classes": {"cat/train/1.jpg": "cat train", "cat/test/1.jpg": "cat test", "dog/train/1.jpg": "dog train"},
    "wrapped": {"pets/v1/train/cat/1.jpg": "cat train", "pets/v1/test/dog/1.jpg": "dog test"},
    "brackets": {"maple(red)/1.jpg": "maple(red) -", "maple(sugar)/1.jpg": "maple(sugar) -"},
    "a folder of files": {
        "train/cat/images/1.jpg": "cat train",
        "train/dog/1.jpg": "dog train",
        "val/images/1.jpg": "- val",
    },
    "only folders of files": {"images_001/1.jpg": "- -", "images_002/2.jpg": "- -"},
    "splits in file names": {"train_1.jpg": "- train", "test-1.jpg": "- test"},
    "split words in file names": {"steam/train_1.jpg": "steam -", "glass/test_1.jpg": "glass -"},
    "a loose file": {"cat/1.jpg": "cat -", "dog/1.jpg": "dog -", "logo.png": "- -"},
}


@pytest.mark.parametrize("tree", TREES)
def test_folder_names_give_labels_and_splits(tmp_path, tree):
    with heard():
        found = summary(write_media(tmp_path, *TREES[tree]))
    assert {name: f"{'|'.join(labels) or '-'} {split or '-'}" for name, (labels, split) in found.items()} == TREES[tree]


@pytest.mark.parametrize("odd", ["test/1.jpg", "train/cat/1.jpg"])
def test_a_folder_that_may_be_a_split_or_a_class_is_asked_about(tmp_path, odd):
    write_media(tmp_path, "cat/1.jpg", odd)
    top = odd.split("/")[0]
    with pytest.raises(InputError, match="--split-folders or --no-split-folders"):
        read_source(tmp_path)
    assert summary(tmp_path, split_folders=False)[odd] == ((top,), None)
    assert summary(tmp_path, split_folders=True)[odd][1] == top
    assert "lies outside" in failures_of(tmp_path, split_folders=True)["cat/1.jpg"]


@pytest.mark.parametrize(("prefix", "odd"), [("", "images"), ("train/", "val/unsorted"), ("train/", "val/images")])
def test_a_folder_that_may_only_hold_files_is_never_silently_a_class(tmp_path, prefix, odd):
    with heard() as messages:
        read_source(write_media(tmp_path, f"{prefix}cat/1.jpg", f"{prefix}dog/1.jpg", f"{odd}/1.jpg"))
    assert odd.split("/")[-1] in messages[0] and "only holds files" in messages[0]


def test_coded_folders_get_their_names(tmp_path):
    write_media(tmp_path, "n01/1.jpg", "n02/1.jpg")
    assert list(summary(tmp_path, label_names="n01=cat,n02=dog").values()) == [(("cat",), None), (("dog",), None)]
    with pytest.raises(InputError, match="has the label 'n02'"):
        read_source(tmp_path, ReadOptions(label_names="n01=cat"))


def test_unlabelled_keeps_the_splits(tmp_path):
    write_media(tmp_path, "train/2020/1.jpg", "test/2021/1.jpg")
    assert set(summary(tmp_path, unlabelled=True).values()) == {((), "train"), ((), "test")}


def test_litter_is_invisible_and_content_decides_without_an_extension(tmp_path):
    litter = ["cat/._1.jpg", ".DS_Store", "__MACOSX/cat/1.jpg", ".git/x/1.jpg", "cat/Thumbs.db", "cat/@eaDir/1.jpg"]
    write_media(tmp_path, "cat/1.jpg", "cat/download", "dog/1.jpg?w=200", "store/t.lance/1.jpg", *litter)
    write(tmp_path / "cat/film.mp4", "\0\0\0\x18ftypmp42")
    with heard() as messages:
        assert list(items_of(tmp_path)) == ["cat/1.jpg", "cat/download", "dog/1.jpg?w=200"]
    assert messages == ["Passed over files that are neither images nor audio: 'cat/film.mp4'."]


def test_any_characters_in_names(tmp_path):
    names = ['it\'s "a"; b|c/[x] 100%.jpg', "猫 🐈/a\nb\\c.jpg", unicodedata.normalize("NFD", "café/é.jpg")]
    items = items_of(write_media(tmp_path, *names))
    assert [items[name].labels for name in names] == [('it\'s "a"; b|c',), ("猫 🐈",), ("café",)]
    assert all(items[name].source == name for name in names)


def test_a_name_that_is_not_unicode_brings_its_bytes(tmp_path):
    try:
        write(tmp_path / os.fsdecode(b"caf\xe9/1.jpg"), b"content")
    except (OSError, UnicodeError):
        pytest.skip("this file system takes only Unicode names")
    item = items_of(tmp_path)["caf\\xe9/1.jpg"]
    assert (item.labels, item.source, item.data) == (("caf\\xe9",), None, b"content")


def test_links_are_followed_but_never_in_circles(tmp_path):
    root, elsewhere = write_media(tmp_path / "pets", "cat/1.jpg"), write_media(tmp_path / "elsewhere", "1.jpg")
    links = {"dog": elsewhere, "cat/2.jpg": elsewhere / "1.jpg", "cat/up": tmp_path, "dog/back": root}
    for name, target in {**links, "cat/gone.jpg": tmp_path / "gone", "cat/self.jpg": root / "cat/self.jpg"}.items():
        (root / name).symlink_to(target)
    assert list(items_of(root)) == ["cat/1.jpg", "cat/2.jpg", "dog/1.jpg"]
    assert list(failures_of(root)) == ["cat/gone.jpg", "cat/self.jpg"]


def test_files_with_a_known_extension_are_never_opened(tmp_path, monkeypatch):
    write_media(tmp_path, "cat/1.jpg", "dog/1.jpg")
    write(tmp_path / "cat/1.txt", "a caption")
    monkeypatch.setattr("embedstore.readers.walk.open", pytest.fail, raising=False)
    assert len(items_of(tmp_path)) == 2


def test_images_and_audio_together_need_a_choice(tmp_path):
    write_media(tmp_path, "a/cover.jpg", "a/0.wav")
    with pytest.raises(InputError, match="--modality"):
        read_source(tmp_path)
    assert list(items_of(tmp_path, modality="image")) == ["a/cover.jpg"]
    write_media(tmp_path, *(f"a/{number}.wav" for number in range(30)))
    with heard() as messages:
        assert read_source(tmp_path).modality == "audio"
    assert "left out: 1" in messages[0]


def test_an_empty_folder_is_one_clear_error(tmp_path):
    (tmp_path / "cat").mkdir()
    with pytest.raises(InputError, match="has no images or audio"):
        read_source(tmp_path)


def test_classes_that_differ_in_case_are_pointed_out(tmp_path):
    with heard() as messages:
        read_source(write_media(tmp_path, "train/Cat/1.jpg", "test/cat/1.jpg"))
    assert "'Cat', 'cat' differ only in case" in messages[0]


def test_metashift_keeps_the_context(tmp_path):
    item = items_of(metashift(tmp_path / "nested"))["test/dog/dog(sofa)/3.jpg"]
    assert (item.labels, item.split, item.metadata) == (("dog",), "test", {"context": "sofa"})
    flat = write_media(tmp_path / "flat", "train/dog(snow)/1.jpg", "test/dog(sofa)/1.jpg")
    assert {item.labels for item in read_source(flat, ReadOptions(layout="metashift")).items} == {("dog",)}


@pytest.mark.parametrize("wrapper", ["", "broden_concepts/"])
def test_example_folders(tmp_path, wrapper):
    names = ["striped/positives/1.jpg", "striped/Negatives/1.jpg", "train/1.jpg", "striped/stray.jpg"]
    source = read_examples(write_media(tmp_path, *(wrapper + name for name in names)))
    found = {item.id.removeprefix(wrapper): getattr(item, "metadata", "failed") for item in source.items}
    assert source.role == "examples"
    assert [found[name] for name in names] == [
        {"concept": "striped", "present": True},
        {"concept": "striped", "present": False},
        {"concept": "train", "present": True},
        "failed",
    ]


def test_one_concepts_own_folder_takes_its_name(tmp_path):
    source = read_examples(write_media(tmp_path / "wheel", "positives/1.jpg", "negatives/1.jpg"))
    assert {item.metadata["concept"] for item in source.items} == {"wheel"}
    with pytest.raises(InputError, match="no concept folders"):
        read_examples(write(tmp_path / "flat/1.jpg", media_bytes("1.jpg")).parent)


def test_real_cifar_folders(data):
    found = summary(data / "cifar10")
    assert len(found) == 2500
    assert all(name.startswith(f"{split}/{label}/") for name, ((label,), split) in found.items())


def test_lone_folder_below_the_splits_is_no_class(tmp_path):
    write_media(tmp_path, "train/images/cat/1.jpg", "test/images/dog/1.jpg")
    assert sorted(summary(tmp_path).values()) == [(("cat",), "train"), (("dog",), "test")]


def test_flat_folders_that_differ_only_in_the_split_are_splits(tmp_path):
    write_media(tmp_path, "train_images/1.jpg", "test_images/2.jpg")
    assert sorted(summary(tmp_path).values()) == [((), "test"), ((), "train")]


def test_on_windows_a_file_is_hashed_again_as_its_times_prove_nothing(tmp_path, monkeypatch):
    from embedstore.storage import files

    assert files.stamp_of(tmp_path.stat())
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="win32"))
    assert files.stamp_of(tmp_path.stat()) == ""
