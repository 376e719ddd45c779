import json
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from embedstore.core.spaces import BackboneSpec, Space
from embedstore.errors import InputError, NotFoundError
from embedstore.readers import read_source
from tests.embedstore.readers.builders import VECTORS, heard, items_of, npy, read_all, summary, write, write_media

IDS = ["007", "b", "c"]


def save(folder, suffix, vectors=VECTORS, space=None, **columns):
    path = folder / f"v.{suffix}"
    described = space and json.dumps(space.to_dict())
    if suffix == "npz":
        np.savez(path, vectors=vectors, **columns, **({"space": described} if space else {}))
    else:
        table = pa.table({**columns, "vectors": list(vectors)})
        pq.write_table(table.replace_schema_metadata(space and {"embedstore.space": described}), path)
    return path


@pytest.fixture(params=["npz", "parquet"])
def suffix(request):
    return request.param


def test_an_export_reads_back_with_its_space(tmp_path, suffix):
    space = Space(BackboneSpec("hf:a/b", layer="pool"), 5, "audio", "digest", "steps")
    columns = {"label": ["x|y", "", "x, y"], "split": ["train", "val", "test"], "group": ["g", "", "g"]}
    source = read_source(save(tmp_path, suffix, space=space, id=IDS, **columns))
    items = list(source.items)
    assert (source.space, source.modality, source.root) == (space, "audio", None)
    assert [(item.id, item.labels, item.split, item.group, item.metadata) for item in items] == [
        ("007", ("x", "y"), "train", "g", {}),
        ("b", (), "val", None, {}),
        ("c", ("x, y",), "test", "g", {}),
    ]
    assert np.array_equal([item.vector for item in items], VECTORS)


@pytest.mark.parametrize("form", ["C", "F", ">f8", "compressed", "npy", "npy F", "parquet"])
def test_rows_keep_their_vectors_across_blocks(tmp_path, monkeypatch, form):
    monkeypatch.setattr("embedstore.readers.vector_files._BLOCK_BYTES", 7001)
    vectors = np.random.default_rng(0).normal(size=(5000, 6)).astype(np.float32)
    ids = np.array([f"item{number}" for number in range(5000)])
    stored = np.asfortranarray(vectors) if "F" in form else vectors.astype(form) if form == ">f8" else vectors
    if form.startswith("npy"):
        np.save(path := tmp_path / "v.npy", stored)
        write(tmp_path / "manifest.csv", "\n".join(["id", *ids]))
    elif form == "compressed":
        np.savez_compressed(path := tmp_path / "v.npz", embeddings=stored, ids=ids.astype("S"))
    else:
        path = save(tmp_path, "parquet" if form == "parquet" else "npz", stored, id=ids)
    items = read_all(path)
    assert [item.id for item in items] == ids.tolist()
    assert np.array_equal([item.vector for item in items], vectors)


def test_memory_does_not_follow_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr("embedstore.readers.vector_files._BLOCK_BYTES", 2**18)
    path = save(tmp_path, "npz", np.ones((10_000, 1024), np.float32), label=np.arange(10_000) % 3)
    tracemalloc.start()
    count = sum(1 for _ in read_source(path).items)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 10_000 and peak < path.stat().st_size / 5


def test_scikit_learn_names_and_no_ids(tmp_path):
    np.savez(tmp_path / "v.npz", X=VECTORS, y=[2, 0, 2])
    assert summary(tmp_path / "v.npz") == {"0": (("2",), None), "1": (("0",), None), "2": (("2",), None)}


@pytest.mark.parametrize("bad", [np.nan, -np.inf, 1e300])
def test_a_vector_that_is_not_finite_is_named_before_any_item(tmp_path, suffix, bad):
    vectors = VECTORS.astype(float)
    vectors[1, 3] = bad
    with pytest.raises(InputError, match=r"'b' .*row 2\) is not finite"):
        read_source(save(tmp_path, suffix, vectors, id=IDS))


def test_a_duplicate_id_names_both_rows(tmp_path, suffix):
    with pytest.raises(InputError, match="'a' twice, on rows 1 and 3"):
        read_source(save(tmp_path, suffix, id=["a", "b", "a"]))


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


@pytest.mark.parametrize("name", ["vectors", "id"])
def test_object_arrays_are_never_unpickled(tmp_path, name):
    with pytest.raises(InputError, match="pickled objects"):
        read_source(save(tmp_path, "npz", **{"id": IDS, name: np.array([Trap()] * 3)}))


@pytest.mark.parametrize(
    ("suffix", "vectors", "columns", "message"),
    [
        ("npz", VECTORS, {"id": IDS[:2]}, "there are 3 vectors"),
        ("npz", VECTORS, {"label": np.eye(3)}, "joined by |"),
        ("npz", VECTORS[0], {}, "one row for each item"),
        ("npz", VECTORS[:0], {}, "holds no vectors"),
        ("parquet", [[1.0, 2.0], [3.0], [4.0, 5.0, 6.0]], {"id": IDS}, "row 2 has a vector of 1"),
        ("parquet", [[1.0], None, [4.0]], {"id": IDS}, "row 2 has a vector of 0"),
        ("parquet", [[1.0], [None], [4.0]], {"id": IDS}, "not finite"),
    ],
)
def test_shapes_that_would_shift_rows_are_refused(tmp_path, suffix, vectors, columns, message):
    with pytest.raises(InputError, match=message):
        read_source(save(tmp_path, suffix, vectors, **columns))


def test_an_array_needs_a_manifest_of_its_length(tmp_path):
    path = npy(tmp_path)
    with pytest.raises(InputError, match=r"3 vectors, but .* has 2 rows"):
        read_all(path, manifest=write(tmp_path / "short.csv", "id\na\nb\n"))
    (tmp_path / "v.csv").unlink()
    with pytest.raises(NotFoundError, match="--manifest"):
        read_source(path)
    assert list(items_of(path, unlabelled=True)) == ["0", "1", "2"]


def test_a_manifest_in_another_order_than_the_files_own_ids_is_refused(tmp_path):
    path = save(tmp_path, "npz", id=IDS)
    assert list(items_of(path, manifest=write(tmp_path / "new.csv", "id\nx\ny\nz"))) == ["x", "y", "z"]
    with pytest.raises(InputError, match="line 3 has 'c'"):
        read_all(path, manifest=write(tmp_path / "shuffled.csv", "id\n007\nc\nb"))


def test_vectors_find_their_files(tmp_path):
    write_media(tmp_path / "photos", "007.jpg", "b.jpg")
    with heard() as messages:
        by_root = items_of(save(tmp_path, "npz", id=IDS), root=tmp_path / "photos")
        table = write(tmp_path / "rows.csv", "path\nphotos\\007.jpg\nphotos/b.jpg\nphotos/c.jpg")
        by_path = items_of(npy(tmp_path), manifest=table)
    assert [item.source for item in by_root.values()] == ["007.jpg", "b.jpg", None]
    assert by_path["photos/007.jpg"].source == "photos/007.jpg"
    assert "1 of 3 vectors" in messages[0]


def test_the_vectors_can_be_named(tmp_path):
    np.savez(tmp_path / "v.npz", pooled=VECTORS, logits=VECTORS * 2, id=IDS)
    pq.write_table(pa.table({"id": IDS, "pooled": list(VECTORS)}), tmp_path / "v.parquet")
    for path in (tmp_path / "v.npz", tmp_path / "v.parquet"):
        assert np.array_equal(items_of(path, vector_column="pooled")["b"].vector, VECTORS[1])
    with pytest.raises(InputError, match="--vector-column"):
        read_source(tmp_path / "v.npz")
    pq.write_table(pa.table({"id": IDS, "pooled": list(np.ones((3, 64)))}), tmp_path / "v.parquet")
    assert read_source(tmp_path / "v.parquet").ready_vectors


def test_real_vectors(data):
    stored, items = np.load(data / "vectors/cifar10-siglip.npz"), read_all(data / "vectors/cifar10-siglip.npz")
    assert [(item.id, *item.labels) for item in items] == list(zip(stored["id"], stored["label"], strict=True))
    assert np.array_equal([item.vector for item in items], stored["vectors"])
    table = pq.read_table(data / "vectors/voc2007-resnet18.parquet", columns=["id", "labels", "split"]).to_pylist()
    expected = {row["id"]: (tuple(row["labels"]), row["split"]) for row in table}
    assert summary(data / "vectors/voc2007-resnet18.parquet") == expected


def test_labels_of_hub_vectors_get_their_names(tmp_path):
    features = {"label": {"_type": "ClassLabel", "names": ["cat", "dog"]}}
    table = pa.table({"embedding": list(VECTORS), "label": [1, 0, -1]})
    described = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(table.replace_schema_metadata(described), tmp_path / "v.parquet")
    with heard():
        assert [item.labels for item in items_of(tmp_path / "v.parquet").values()] == [("dog",), ("cat",), ()]


def test_manifest_with_the_files_own_paths_in_another_order_is_refused(tmp_path):
    path = save(tmp_path, "npz", filenames=["x/a.jpg", "x/b.jpg", "x/c.jpg"])
    manifest = write(tmp_path / "m.csv", "id,path,label\n1,x\\a.jpg,p\n2,x\\c.jpg,q\n3,x\\b.jpg,r\n")
    with heard(), pytest.raises(InputError, match=r"line 3 has 'x/c\.jpg'"):
        items_of(path, manifest=manifest)
