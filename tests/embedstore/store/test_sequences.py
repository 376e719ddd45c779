"""Random runs of what users do to a folder and a store, checked after each step against the files themselves."""

import os
import shutil

import numpy as np
import pytest
from PIL import Image

from embedstore import Store
from tests.helpers import COLOURS, TinyBackbone, write_colour_folder, write_colour_image

pytestmark = pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")


class Negated(TinyBackbone):
    def embed(self, prepared):
        return -super().embed(prepared)


class World:
    def __init__(self, home, seed):
        self.home, self.random = home, np.random.default_rng(seed)
        self.folder = write_colour_folder(home / "photos", each=4)
        self.store = Store(home / "store")
        self.backbones = {1: TinyBackbone(), -1: Negated("hf:test/negated", "negated")}

    def fresh(self, stem=""):
        return f"{stem}{self.random.integers(10**9)}"

    def pick(self, things):
        return things[self.random.integers(len(things))]

    def vectors(self):
        files = sorted(path.relative_to(self.folder).as_posix() for path in self.folder.glob("*/*"))
        return {name: self.backbones[1].prepare(Image.open(self.folder / name).convert("RGB")) for name in files}

    def change_files(self):
        one, other = (self.pick(sorted(self.folder.glob("*/*"))) for _ in range(2))
        new = self.folder / self.pick(COLOURS) / f"{self.fresh()}.png"
        match self.random.integers(7):
            case 0 | 1:
                write_colour_image(self.pick([one, new]), self.pick(COLOURS), int(self.fresh()))
            case 2:
                shutil.copy(one, new)
            case 3:
                one.rename(new)
            case 4 if one != other:
                one.rename(new), other.rename(one), new.rename(other)
            case 5 if len(self.vectors()) > 6:
                one.unlink()
            case 6:
                self.folder = self.folder.rename(self.home / self.fresh("moved"))

    def change_store(self, sign):
        space = self.backbones[sign].space
        match self.random.integers(7):
            case 0:
                self.store.remove(ids=[self.pick(self.store.items()).id])
            case 1:
                self.store.compact(unused=True, now=True)
            case 2 if len(self.store.spaces()) == 2:
                self.store.remove(backbone=self.backbones[-sign].space)
            case 3:
                path = self.home / self.pick(["out.npz", "out.parquet"])
                self.store.export(path, backbone=space)
                if self.random.integers(2):
                    self.store.remove(dataset="d")
                self.store.ingest(path, dataset="d", root=self.pick([None, self.folder]))
                self.check(sign)
                self.ingest(sign)  # so that the files join their vectors before they change
            case 4:
                self.ingest(sign, seed=int(self.fresh()))
            case 5:
                assert self.store.verify(repair=True).ok

    def ingest(self, sign, **options):
        self.store.ingest(self.folder, dataset="d", backbone=self.backbones[sign], prune=True, **options)
        self.check(sign)
        name = self.pick(list(self.vectors()))
        assert self.store.media(name) == (self.folder / name).read_bytes()

    def check(self, sign):
        """The space just ingested has every file. The other may lack some, but holds no stale vector."""
        expected = self.vectors()
        for factor, backbone in self.backbones.items():
            if backbone.space in self.store.spaces():
                found = self.store.embeddings("d", backbone.space)
                assert factor != sign or found.ids.tolist() == list(expected)
                assert found.vectors.tolist() == [(factor * expected[name]).tolist() for name in found.ids]
                assert found.labels == [(name.split("/")[0],) for name in found.ids]


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_SEQUENCES", "1"))))
def test_every_vector_stays_under_its_own_id(tmp_path, seed):
    world = World(tmp_path, seed)
    for _ in range(12):
        for _ in range(3):
            world.change_files()
        world.ingest(sign := world.pick([1, -1]))
        world.change_store(sign)
    assert world.store.verify().ok
