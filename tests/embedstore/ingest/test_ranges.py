"""One value of a deep picture is one grey throughout its dataset."""

import numpy as np
import pytest
from PIL import Image

from embedstore import Store, Term, media
from embedstore.errors import InputError
from embedstore.ingest.ranges import DatasetRange


def write(path, brightest, dtype=np.uint16):
    """The value 187 with one bright pixel in the last corner."""
    values = np.full((8, 8), 187, dtype)
    values[0, 1], values[-1, -1] = 0, brightest
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(values).save(path)
    return path


def greys(store, dataset="scans"):
    """Of the upper right quarter, as the backbone saw it. It must be what anyone else decodes, too."""
    data = store.embeddings(dataset)
    seen = np.round((data.vectors[:, 3] + 0.3) * 255).tolist()
    assert seen == [media.decode(store.media(id, dataset), "image").getpixel((7, 0))[0] for id in data.ids]
    return set(seen)


@pytest.mark.parametrize(("dtype", "suffix", "white"), [(np.uint16, "png", 4095), (np.float32, "tif", 4000)])
def test_a_value_is_one_grey_in_the_dataset_and_in_new_files(tmp_path, tiny, dtype, suffix, white):
    files = [write(tmp_path / f"scans/a/{top}.{suffix}", top, dtype) for top in (200, 1000, 4000)]
    store = Store(tmp_path / "store")
    store.ingest(tmp_path / "scans", backbone=tiny, test_size=0)
    assert greys(store) == {round(187 * 255 / white)}
    assert store.ingest(tmp_path / "scans").embedded == 0 and store.verify().ok

    stored = store.embeddings(ids=[f"a/200.{suffix}"]).vectors
    np.testing.assert_array_equal(store.embed(files[0])[0].vectors, stored)
    np.testing.assert_array_equal(store.embed_media([files[0].read_bytes()]), stored)
    write(tmp_path / f"dark/a/200.{suffix}", 200, dtype)  # the same file, in a dataset with another range
    store.ingest(tmp_path / "dark", backbone=tiny, test_size=0)
    assert greys(store, "dark") == {187 if dtype is np.uint16 else round(187 * 255 / 200)}


def test_a_new_file_gets_the_range_of_the_dataset_that_it_meets(either, tmp_path):
    for name, top in (("dark", 1000), ("bright", 60_000)):
        for value in (200, top):
            write(tmp_path / f"{name}/a/{value}.png", value)
        either.ingest(tmp_path / name, test_size=0)
    new = write(tmp_path / "new.png", 200)
    assert either.picture_range("photos") is None
    for name, white in (("dark", 1023), ("bright", 65535)):
        stored = either.embeddings(name, ids=["a/200.png"]).vectors
        assert either.picture_range(name) == (0, white)
        assert either.with_picture_range(new.read_bytes(), name) == either.media("a/200.png", name)
        np.testing.assert_array_equal(either.embed(new, dataset=name)[0].vectors, stored)
        for query in ({"like": new}, {"terms": [Term(like=new)]}):
            assert either.search(dataset=name, **query) == either.search(dataset=name, like=stored[0])


@pytest.mark.parametrize("stored_with_range", [True, False])
def test_a_brighter_picture_rescales_the_others_and_costs_no_correction(tmp_path, tiny, monkeypatch, stored_with_range):
    write(tmp_path / "scans/a/0.png", 200), write(tmp_path / "scans/b/1.png", 1000)
    store = Store(tmp_path / "store")
    with monkeypatch.context() as patch:
        if not stored_with_range:
            patch.setattr(DatasetRange, "applied", lambda self, items: items)
        store.ingest(tmp_path / "scans", backbone=tiny, test_size=0)
    assert greys(store) == ({47} if stored_with_range else {187, 47})
    step = store.relabel({"a/0.png": "b"})
    write(tmp_path / "scans/a/2.png", 4000)
    store.ingest(tmp_path / "scans")
    assert greys(store) == {12} and store.relabellings() == [step]

    write(tmp_path / "more/a/3.png", 60_000)
    with pytest.raises(InputError, match="0 to 65535"):
        store.ingest(tmp_path / "more", dataset="scans")
    assert greys(store) == {12}


def test_uploads_share_a_range(client, tmp_path):
    for top in (200, 4000):
        write(tmp_path / f"scans/a/{top}.png", top)
    client.ingest(tmp_path / "scans", test_size=0)
    write(tmp_path / "more/a/1000.png", 1000)
    client.ingest(tmp_path / "more", dataset="scans")
    assert greys(client) == {12}
