"""What every reader promises, on sound input and on damaged input."""

import dataclasses
import json
import random
import shutil

import numpy as np
import pytest

from embedstore.cli.ingest import READ_FLAGS
from embedstore.core.records import SPLITS, Item
from embedstore.errors import EmbedstoreError, NotFoundError
from embedstore.media import decode, modality_of, read_file
from embedstore.readers import ReadOptions, read_source
from embedstore.readers.detect import LAYOUTS
from tests.embedstore.readers.builders import SOURCES, class_folders, heard, manifest, read_all, write
from tests.embedstore.readers.fuzzing import FUZZ_ROUNDS, mutated

pytestmark = pytest.mark.filterwarnings("ignore:.*(get no label|with no split)")


@pytest.fixture(params=SOURCES, ids=lambda builder: builder.__name__)
def builder(request):
    return request.param


@pytest.fixture
def path(builder, tmp_path):
    (tmp_path / "here").mkdir()
    return builder(tmp_path / "here")


def assert_storable(item):
    assert item.id and item.split in (None, *SPLITS) and item.content_hash is None
    assert isinstance(item.labels, tuple) and len(set(item.labels)) == len(item.labels)
    json.dumps(
        [item.id, item.source, item.labels, item.group, item.metadata], ensure_ascii=False, allow_nan=False
    ).encode()


def test_every_layout_is_under_contract():
    assert set(LAYOUTS) <= {layout for layout, _ in SOURCES.values()}


def test_items_are_complete_unique_and_usable(builder, path):
    source = read_source(path)
    items = list(source.items)
    assert (source.layout, source.size) == SOURCES[builder]
    assert source.name and len({item.id for item in items}) == len(items) == source.size
    for item in items:
        assert_storable(item)
        assert source.ready_vectors == (item.vector is not None)
        if source.ready_vectors:
            assert item.vector.dtype == np.float32 and item.vector.ndim == 1
        else:
            decode(item.data or read_file(source.root / item.source), source.modality)


def test_a_moved_source_gives_the_same_items(path, tmp_path):
    before = read_all(path)
    moved = shutil.move(tmp_path / "here", tmp_path / "mo[v]ed é*")
    assert read_all(moved / path.relative_to(tmp_path / "here")) == before


def test_reading_changes_nothing(path, tmp_path):
    def state():
        return {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*")}

    before = state()
    read_all(path)
    assert state() == before


def test_the_store_takes_every_source(path, tmp_path, tiny):
    from embedstore import Store

    source = read_source(path)
    if source.modality == "audio":
        tiny.space = dataclasses.replace(tiny.space, modality="audio")
        tiny.prepare = lambda clip: clip.samples[:12]
    with heard():
        result = Store(tmp_path / "store").ingest(path, backbone=None if source.ready_vectors else tiny.space.name)
    assert (result.items, list(result.failed)) == (source.size, [])


def test_damage_gives_items_or_one_clear_line(path, tmp_path):
    files = sorted(file for file in tmp_path.rglob("*") if file.is_file())
    files = [file for file in files if not modality_of(file.name)] or files
    draw = random.Random(0)
    for _ in range(FUZZ_ROUNDS):
        file = draw.choice(files)
        original = file.read_bytes()
        file.write_bytes(mutated(original, draw))
        try:
            with heard():
                items = [item for item in read_all(path) if isinstance(item, Item)]
        except EmbedstoreError as error:
            assert "\n" not in str(error) and len(str(error)) < 1000
        else:
            assert len({item.id for item in items}) == len(items)
            for item in items:
                assert_storable(item)
        file.write_bytes(original)


def test_every_option_has_a_flag():
    assert list(READ_FLAGS) == [field.name for field in dataclasses.fields(ReadOptions)]


def test_an_option_that_does_nothing_is_pointed_out(tmp_path):
    with heard() as messages:
        read_all(class_folders(tmp_path), label_column="breed")
    assert "--label-column has no effect" in messages[0]


def test_unknown_names_suggest_near_ones(tmp_path):
    with pytest.raises(NotFoundError, match=r"Did you mean .*manifest\.csv"):
        read_source(manifest(tmp_path).with_name("manifets.csv"))
    with pytest.raises(NotFoundError, match="Did you mean 'coco'"):
        read_source(tmp_path, ReadOptions(layout="coko"))
    with pytest.raises(NotFoundError, match="no file or folder ''"):
        read_source("")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\x1f\x8b\x08", "compressed"),
        (b"\xd0\xcf\x11\xe0", "old or password-protected"),
        (b"PK\x03\x04 cut", "damaged"),
        (b"PAR1 cut", "damaged"),
        (b"\x80\x04\x95\x00 a pickle", "not a text file"),
        (b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
    ],
)
def test_other_files_are_refused_with_their_cause(tmp_path, content, cause):
    with pytest.raises(EmbedstoreError, match=cause):
        read_source(write(tmp_path / "source", content))
