"""A process that keeps searching reads each vector once, and still answers from the newest version."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from embedstore import ConceptBank, Item, Source, Store
from embedstore.errors import StoreError
from embedstore.index import searcher
from embedstore.storage import content
from tests.helpers import write_colour_folder

DIM = 16
DIRECTIONS = np.random.default_rng(0).normal(size=(40, DIM))


class World:
    """A writer, a warm reader, and the vectors that the dataset should have."""

    def __init__(self, path):
        self.writer, self.reader, self.vectors, self.rows_read = Store(path), Store(path), {}, []
        self.generator = np.random.default_rng(1)

    def add(self, ids, vectors=None):
        vectors = self.generator.normal(size=(len(ids), DIM)) if vectors is None else vectors
        self.vectors |= (new := dict(zip(ids, np.float32(vectors), strict=True)))
        items = [Item(id, labels=(id[-1],), split="train", vector=vector) for id, vector in new.items()]
        self.writer.ingest(Source("d", None, items, ready_vectors=True))

    def remove(self, ids):
        self.writer.remove(ids=ids)
        self.vectors = {id: vector for id, vector in self.vectors.items() if id not in ids}

    def check(self):
        """Compares every kind of exact query with NumPy. Returns how many vectors the reader took from disk."""
        self.rows_read.clear()
        bank = ConceptBank("b", [f"k{n}" for n in range(40)], DIRECTIONS, np.zeros(40), self.reader.space())
        matrix, units = np.stack(list(self.vectors.values())), DIRECTIONS / np.linalg.norm(DIRECTIONS, axis=1)[:, None]
        cosines, everything = matrix @ units[0] / np.linalg.norm(matrix, axis=1), {"k": len(matrix)}
        for hits, scores, ending in (
            (self.reader.search(like=DIRECTIONS[0], **everything), cosines, ""),
            (self.reader.search(like=DIRECTIONS[0], label="3", **everything), cosines, "3"),
            (self.reader.top_items(bank, **everything)["k9"], matrix @ units[9], ""),
            (self.reader.top_items(bank.select(["k9"]), label="3", **everything)["k9"], matrix @ units[9], "3"),
        ):
            expected = {id: score for id, score in zip(self.vectors, scores, strict=True) if id.endswith(ending)}
            assert {hit.id: hit.score for hit in hits} == pytest.approx(expected, abs=1e-5)
            assert [hit.score for hit in hits] == pytest.approx(sorted(expected.values(), reverse=True), abs=1e-5)
        return sum(self.rows_read)


@pytest.fixture
def world(tmp_path, monkeypatch):
    made, take = World(tmp_path / "s"), content.VectorSnapshot._take
    monkeypatch.setattr(content, "_READ_BYTES", 64 * 4 * DIM)
    monkeypatch.setattr(searcher, "_BLOCK_ROWS", 70)
    monkeypatch.setattr(content.VectorSnapshot, "_take", lambda s, at: made.rows_read.append(len(at)) or take(s, at))
    made.add([f"m{row:03}" for row in range(200)])
    made.check()
    return made


def test_a_new_version_reads_only_its_new_vectors(world):
    assert world.check() == 0
    world.add([f"a{row}" for row in range(7)] + ["m100b", "z"])  # before, among and after the others
    assert world.check() == 9
    world.add(["copy5"], [world.vectors["m005"]])
    assert world.check() == 0
    world.remove(["m000", "m005", "a3"])
    world.writer.compact(now=True)  # which moves the vectors, and deletes the files that they were read from
    assert world.check() == 0
    world.add([f"n{row}" for row in range(150)])  # more than there is room for
    assert world.check() == 150
    world.remove([f"m{row:03}" for row in range(10, 200)])
    assert world.check() == 0


def test_a_failed_read_leaves_nothing_half_loaded(world, monkeypatch):
    world.add([f"a{row}" for row in range(20)])
    with monkeypatch.context() as patch:
        patch.setattr(content.VectorSnapshot, "_take", lambda _, at: np.ones((len(at), DIM), np.float32))
        with pytest.raises(StoreError, match="checksum"):
            world.check()
    assert world.check() == 20


def test_searches_beside_a_writer_each_see_one_whole_version(world):
    def search(_):
        return {hit.id: hit.score for hit in world.reader.search(like=DIRECTIONS[0], k=1000)}

    with ThreadPoolExecutor(4) as pool:
        answers = []
        for version in range(4):
            answers.append(pool.map(search, range(30)))
            world.add([f"a{version}-{row}" for row in range(40)])
    newest = search(0)
    for answer in (answer for some in answers for answer in some):
        assert len(answer) in range(200, 361, 40)
        assert answer == pytest.approx({id: newest[id] for id in list(world.vectors)[: len(answer)]}, abs=1e-5)


def test_content_that_is_embedded_again_is_read_again(tmp_path, tiny, monkeypatch):
    store, photos = Store(tmp_path / "s"), write_colour_folder(tmp_path / "photos", each=3)
    store.ingest(photos)
    before = [store.search("red", k=9) for _ in range(2)][-1]
    writer, embed = Store(store.path), tiny.embed
    writer.remove(ids=[before[0].id])
    monkeypatch.setattr(tiny, "embed", lambda prepared: -embed(prepared))
    writer.ingest(photos)
    assert {hit.id: hit.score for hit in store.search("red", k=9)}[before[0].id] == pytest.approx(-before[0].score)


@pytest.mark.parametrize("every", [1, 3, 40])  # a whole scan, a scan with gaps, and single rows
def test_any_choice_of_rows_comes_back_in_its_own_order(world, monkeypatch, every):
    monkeypatch.setattr(content, "_READ_BYTES", 2 * 4 * DIM if every > 3 else 32 * 4 * DIM)
    ids = [*list(world.vectors)[::-every], "m039", "m039"]
    np.testing.assert_array_equal(world.reader.embeddings(ids=ids).vectors, [world.vectors[id] for id in ids])
