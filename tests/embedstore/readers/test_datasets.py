import csv
import shutil
import tarfile
from collections import Counter

import numpy as np
import pytest

from embedstore import limits
from embedstore.errors import EmbedstoreError, InputError, LimitError, NotFoundError
from embedstore.media import decode
from embedstore.readers import cub_class_attributes, read_source
from tests.embedstore.readers import builders
from tests.embedstore.readers.builders import failures_of, heard, hub_shard, items_of, summary, write, write_media


@pytest.mark.parametrize("unpacked", [False, True])
def test_cifar_pixels_labels_and_splits(tmp_path, unpacked):
    for classes, name, label in ((10, "test/ship/test_batch_a.png", "ship"), (100, "test/train/test_a.png", "train")):
        (folder := tmp_path / str(classes)).mkdir()
        archive = builders.cifar(folder, classes)
        if unpacked:
            with tarfile.open(archive) as opened:
                opened.extractall(folder, filter="data")
            archive.unlink()
        item = items_of(folder)[name]
        assert (read_source(folder).name, item.labels, item.split) == (f"cifar{classes}", (label,), "test")
        assert np.array_equal(decode(item.data, "image"), builders.CIFAR_PIXELS[0])
    assert item.metadata == {"superclass": "vehicles"}


def test_a_partial_or_oversized_cifar_archive(tmp_path, monkeypatch):
    with pytest.raises(NotFoundError, match="data_batch_3 is missing"):
        read_source(builders.cifar(tmp_path, without="data_batch_3"))
    archive = builders.cifar(tmp_path)
    monkeypatch.setattr(limits, "MAX_CIFAR_BYTES", 20_000)
    with pytest.raises(LimitError, match="unpacks to more"):
        read_source(archive)
    with pytest.raises(InputError, match="cut short"):
        read_source(write(archive, archive.read_bytes()[:500]))


def test_cub_joins_on_ids_and_prefers_attributes_by_image(tmp_path):
    blue, dagger = "has_wing_color::blue", "has_bill_shape::dagger"
    items = list(items_of(builders.cub(tmp_path)).values())
    assert [(*item.labels, item.split, item.metadata["attributes"]) for item in items] == [
        ("001.Tern", "train", [blue, dagger]),
        ("001.Tern", "test", []),
        ("002.Jay", "train", [dagger]),
    ]
    assert items[0].metadata["boxes"] == [{"label": "001.Tern", "box": [1, 2, 11, 22]}]
    assert cub_class_attributes(tmp_path) == {"001.Tern": {blue: 0.1, dagger: 0.8}, "002.Jay": {blue: 0.9, dagger: 0.5}}
    (tmp_path / "CUB_200_2011/attributes/image_attribute_labels.txt").unlink()
    by_class = items_of(tmp_path / "CUB_200_2011").values()
    assert [item.metadata["attributes"] for item in by_class] == [[dagger], [dagger], [blue, dagger]]


def test_coco(tmp_path):
    items = items_of(builders.coco(tmp_path))
    assert [items[f"train2017/{number}.jpg"].labels for number in (1, 2, 3)] == [("car", "person"), ("person",), ()]
    assert items["val2017/2.jpg"].metadata == {"boxes": [{"label": "person", "box": [1, 2, 4, 6]}]}
    paper = {"train2017/1.jpg": (("car",), "train"), "val2017/1.jpg": (("car",), "test")}
    assert summary(tmp_path, as_in_paper=True) == paper
    shutil.rmtree(tmp_path / "train2017")
    with heard() as messages:
        assert {split for _, split in summary(tmp_path).values()} == {None}
    assert "train2017 is missing" in messages[0]


def test_ham10000(tmp_path):
    items = items_of(builders.ham10000(tmp_path)).values()
    assert [(*item.labels, item.group) for item in items] == [
        ("mel", "L1"),
        ("mel", "L1"),
        ("akiec", "L2"),
        ("bcc", "L3"),
    ]
    binary = [label for (label,), _ in summary(tmp_path / "HAM10000_metadata.csv", as_in_paper=True).values()]
    assert binary == ["malignant", "malignant", "benign", "malignant"]
    shutil.rmtree(tmp_path / "HAM10000_images_part_1")
    with pytest.warns(UserWarning, match="1 of 4 files are missing"):
        assert "line 2 names 'ISIC_1.jpg'" in failures_of(tmp_path)["ISIC_1"]


def test_a_table_that_a_spreadsheet_saved_again_is_still_recognised(tmp_path):
    expected = summary(builders.siim_isic(tmp_path))
    assert [labels for labels, _ in expected.values()] == [("benign",), ("malignant",)]
    write(tmp_path / "train.csv", "Skin\nImage Name;Patient ID;Target\nISIC_1;P1;0\nISIC_2;P2;1\n".encode("utf-16"))
    assert summary(tmp_path) == expected


def test_the_papers_isic_subset(tmp_path, monkeypatch):
    draw = np.random.default_rng(0)
    rows = [f"ISIC_{number},P{draw.integers(900)},{int(number < 584)}" for number in range(6000)]
    write(tmp_path / "ISIC_2020_Training_GroundTruth.csv", "\n".join(["image_name,patient_id,target", *rows]))
    files = {f"ISIC_{number}": f"ISIC_{number}.jpg" for number in range(6000)}
    monkeypatch.setattr("embedstore.readers.datasets.skin.files_by_stem", lambda root, modality: files)
    items = items_of(tmp_path, as_in_paper=True)
    assert Counter((item.split, *item.labels) for item in items.values()) == {
        ("train", "malignant"): 400,
        ("train", "benign"): 1600,
        ("test", "malignant"): 100,
        ("test", "benign"): 400,
    }
    assert len({(item.group, item.split) for item in items.values()}) == len({item.group for item in items.values()})
    assert items == items_of(tmp_path, as_in_paper=True) != items_of(tmp_path, as_in_paper=True, subset_seed=1)


def test_derm7pt_counts_only_absent_against_a_concept(tmp_path):
    items = items_of(builders.derm7pt(tmp_path))
    assert [item.split for item in items.values()] == ["val", "test", "train"]
    metadata = items["images/NEL/nel1.JPG"].metadata
    shown = ["atypical pigment network", "irregular dots and globules", "regression structures", "blue-whitish veil"]
    assert (metadata["attributes"], metadata["absent"]) == (shown, ["regular streaks", "irregular streaks"])


def test_audioset_finds_clips_however_they_are_named(tmp_path):
    assert summary(builders.audioset(tmp_path)) == {
        "bal/Y--PJHxphWEs.wav": (("Speech", "Child speech, kid"), "train"),
        "bal/Yaaaaaaaaaa.flac": (("Speech",), "train"),
        "eval/--4gqARaEJE_0_10000.wav": (("Child speech, kid",), "test"),
    }


@pytest.mark.parametrize(
    ("builder", "missing"),
    [
        (builders.cub, "CUB_200_2011/train_test_split.txt"),
        (builders.cub, "attributes.txt"),
        (builders.cub, "CUB_200_2011/images"),
        (builders.coco, "annotations/instances_val2017.json"),
        (builders.ham10000, "HAM10000_metadata.csv"),
        (builders.derm7pt, "meta/meta.csv"),
        (builders.derm7pt, "meta/test_indexes.csv"),
        (builders.audioset, "class_labels_indices.csv"),
        (builders.esc50, "audio/*"),
        (builders.esc50, "meta/esc50.csv"),
        (builders.urbansound8k, "metadata/UrbanSound8K.csv"),
    ],
)
def test_half_a_download_names_the_missing_file(tmp_path, builder, missing):
    paths = sorted(builder(tmp_path).glob(missing))
    for path in paths:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    with pytest.raises(EmbedstoreError, match=paths[0].name):
        read_source(tmp_path)


def test_a_dataset_inside_the_folder_of_its_archive(tmp_path):
    builders.esc50(tmp_path / "download/ESC-50-master")
    assert read_source(tmp_path / "download").layout == "esc50"


def test_layout_folders_overrides_a_marker(tmp_path):
    write_media(tmp_path, "CUB_200_2011/tern/1.jpg", "CUB_200_2011/jay/1.jpg")
    with pytest.raises(NotFoundError, match="--layout folders"):
        read_source(tmp_path)
    assert {labels for labels, _ in summary(tmp_path, layout="folders").values()} == {("tern",), ("jay",)}


@pytest.mark.filterwarnings("ignore:.*get no label")
@pytest.mark.parametrize("row", ['--PJHxphWEs, 30, 40," ""/m/1","/m/2"""', '"--PJHxphWEs";"30.0";"40.0";"/m/1,/m/2"'])
def test_audioset_as_a_spreadsheet_saves_it(tmp_path, row):
    write(builders.audioset(tmp_path) / "balanced_train_segments.csv", f"{row}\n#NAME?,0,9,/m/1\n")
    with heard() as messages:
        assert items_of(tmp_path)["bal/Y--PJHxphWEs.wav"].labels == ("Speech", "Child speech, kid")
    assert "no segment list names are left out: 1" in messages[-1]
    write(tmp_path / "balanced_train_segments.csv", "/m/1,40,30,--PJHxphWEs\n")
    with pytest.raises(InputError, match=r"Line 1 .* is not a segment"):
        read_source(tmp_path)


@pytest.mark.parametrize(
    "table",
    [
        'positive_labels;end_seconds;start_seconds;# YTID\n"/m/1,/m/2";40;30;--PJHxphWEs\n',
        "# Made today\n# YTID, by, start_seconds, end_seconds, positive_labels, not\n"
        '--PJHxphWEs, 7, 30, 40, "/m/1,/m/2", /m/3\n',
    ],
)
@pytest.mark.filterwarnings("ignore:Clips that no segment")
def test_audioset_with_other_columns(tmp_path, table):
    write(builders.audioset(tmp_path) / "balanced_train_segments.csv", table)
    item = items_of(tmp_path)["bal/Y--PJHxphWEs.wav"]
    assert (item.labels, item.metadata) == (("Speech", "Child speech, kid"), {"start_seconds": 30, "end_seconds": 40})


def test_remarks_in_an_attribute_table_are_passed_over_but_a_bad_mark_is_not(tmp_path):
    from embedstore.concepts.cav.attributes import read_marks

    with pytest.warns(UserWarning, match="'Remarks' holds text"):
        marks = read_marks(write(tmp_path / "a.csv", "id,Remarks,fur\na,checked,yes\nb,,no\nc,n/a,no\n"))
    assert marks == {"a": {"fur": True}, "b": {"fur": False}, "c": {"fur": False}}
    with pytest.raises(InputError, match="'yse' for 'fur' on line 3"):
        read_marks(write(tmp_path / "a.csv", "id,fur\na,yes\nb,yse\n"))


def test_coco_with_numbers_as_text(tmp_path):
    expected = items_of(builders.coco(tmp_path))
    file = tmp_path / "annotations/instances_val2017.json"
    write(file, file.read_text().replace("[1, 2, 3, 4]", '["1", "2", "3", "4"]').replace('_id": 1', '_id": "1"'))
    assert items_of(tmp_path) == expected


def test_an_uncertain_mark_in_an_attribute_table_is_no_negative(tmp_path):
    from embedstore.concepts.cav.attributes import read_marks

    assert read_marks(write(tmp_path / "a.csv", "id,fur\na,1\nb,-1\n"))["b"] == {"fur": False}
    with pytest.warns(UserWarning, match="uncertain"):
        assert read_marks(write(tmp_path / "a.csv", "id,fur\na,1\nb,-1\nc,0\n"))["b"] == {"fur": None}


def test_hub_parquet(tmp_path):
    items = items_of(write_media(builders.hub(tmp_path), "banner.png"))
    assert [(item.labels, item.split) for item in items.values()] == [
        *((("dog",), "test"), ((), "test")),
        *((("cat",), "train"), (("dog",), "train"), (("dog",), "train")),
    ]
    assert items["data/train-00000-of-00001/2"].data == builders.media_bytes("train-00000-of-000012.png")


def test_hub_audio_with_several_labels_and_ids(tmp_path):
    feature = {"feature": {"names": ["rain", "wind"], "_type": "ClassLabel"}, "_type": "List"}
    shard = hub_shard(tmp_path / "validation/0000.parquet", [[0, 1], []], "audio", "wav", feature, id=["a", "b"])
    assert read_source(shard).modality == "audio"
    assert summary(tmp_path) == {"a": (("rain", "wind"), "val"), "b": ((), "val")}
    write(tmp_path / "train/0000.parquet", shard.read_bytes())
    with pytest.raises(InputError, match="--id-column ''"):
        read_source(tmp_path)
    assert len(items_of(tmp_path, id_column="")) == 4


@pytest.mark.parametrize("name", ["data/extra-00000-of-00001.parquet", "data/extra.parquet", "data/extra/0000.parquet"])
def test_a_shard_of_another_split_is_asked_about(tmp_path, name):
    hub_shard(tmp_path / "data/train-00000-of-00001.parquet", [0, 1])
    hub_shard(tmp_path / name, [1])
    with pytest.raises(InputError, match=r"extra.*--split-names"):
        read_source(tmp_path)
    assert [item.split for item in items_of(tmp_path, split_names="extra=skip").values()] == ["train"] * 2
    assert sorted(item.split for item in items_of(tmp_path, split_names="extra=test").values())[0] == "test"


def test_real_cub_and_coco(data):
    birds = items_of(data / "cub").values()
    assert Counter(bird.split for bird in birds) == {"train": 600, "test": 515}
    assert all(bird.id.startswith(f"images/{bird.labels[0]}/") for bird in birds)
    by_class = {bird.labels: bird.metadata["attributes"] for bird in birds}
    classes_with = Counter(name for names in by_class.values() for name in names)
    assert sum(2 <= count <= 18 for count in classes_with.values()) == 66
    assert items_of(data / "coco")["val2017/000000532481.jpg"].labels == ("car", "kite", "person", "surfboard")
    assert len({label for labels, _ in summary(data / "coco", as_in_paper=True).values() for label in labels}) == 20


@pytest.mark.parametrize(
    ("table", "file", "label", "group", "test_folds"),
    [
        ("esc50.csv", "audio/{filename}", "{category}", "src_file", {"5"}),
        ("UrbanSound8K.csv", "audio/fold{fold}/{slice_file_name}", "{class_name}", "fsID", {"9", "10"}),
        ("HAM10000_metadata.csv", "part_1/{image_id}.jpg", "{dx}", "lesion_id", set()),
        ("ISIC_2020_Training_GroundTruth.csv", "train/{image_name}.jpg", "{benign_malignant}", "patient_id", set()),
    ],
)
def test_real_label_tables(data, tmp_path, table, file, label, group, test_folds):
    with open(shutil.copy(data / "metadata" / table, tmp_path)) as opened:  # noqa: PTH123
        rows = {file.format(**row): row for row in list(csv.DictReader(opened))[::7]}
    for name in rows:
        write(tmp_path / name, "")
    with heard():
        found = {name: (*item.labels, item.group, item.split == "test") for name, item in items_of(tmp_path).items()}
    assert found == {
        name: (label.format(**row), row[group], row.get("fold") in test_folds) for name, row in rows.items()
    }


def test_real_derm7pt_table(data, tmp_path):
    shutil.copytree(data / "metadata/derm7pt", tmp_path / "meta")
    with (tmp_path / "meta/meta.csv").open() as file:
        for row in csv.DictReader(file):
            write(tmp_path / "images" / row["derm"].lower(), "")
    items = items_of(tmp_path).values()
    assert Counter(item.split for item in items) == {"train": 413, "val": 203, "test": 395}
    present = Counter(name for item in items for name in item.metadata["attributes"])
    assert (len(present), present["regression structures"], present["irregular streaks"]) == (8, 253, 251)


def test_table_that_was_saved_again_keeps_its_folds_and_groups(tmp_path):
    table = builders.urbansound8k(tmp_path) / "metadata/UrbanSound8K.csv"
    write(table.rename(table.with_suffix(".CSV")), table.with_suffix(".CSV").read_text().replace(",9,", ",9.0,"))
    found = items_of(table.with_suffix(".CSV")).values()
    assert [(item.split, item.group) for item in found] == [("train", "7"), ("test", "8")]
