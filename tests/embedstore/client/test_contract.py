"""The client must answer, and refuse, as the Store does."""

import dataclasses
import inspect

import numpy as np
import pytest

from embedstore import EmbedstoreError, Item, Source, Store
from embedstore.client import Client
from embedstore.core.records import Head
from embedstore.server import create_app
from embedstore.server.running import in_background
from tests.helpers import COLOURS, TinyBackbone, write_colour_folder, write_colour_image

ODD = "a/../b?c=d&e#f %20 <i>'ü\""
SOME = ["red/003.png", "blue/000.png", "red/003.png", "green/019.png"]
PHOTOS = {"dataset": "photos"}


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder, tiny = tmp_path_factory.mktemp("contract"), TinyBackbone()
    tiny.head = Head(np.eye(3, 12, dtype=np.float32), np.ones(3, np.float32), COLOURS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("embedstore.backbones.load_backbone", tiny.load)
        store = Store(folder / "store")
        store.ingest(write_colour_folder(folder / "photos"), backbone=tiny.space.name)
        vectors = np.random.default_rng(0).normal(size=(10_050, 4)).astype(np.float32)  # past one page
        items = [
            Item(f"{ODD}{n}", None, (ODD, str(n % 2)), "train", f"g{n // 3}", {"n": n}, vector=v)
            for n, v in enumerate(vectors)
        ]
        store.ingest(Source(ODD, None, items, ready_vectors=True), test_size=0)
        store.concepts.from_text([*COLOURS, ODD], name=ODD, dataset="photos")
        write_colour_image(folder / "new" / "one.png", "red", 1)
        (folder / "new" / "broken.png").write_bytes(b"nothing")
        with in_background(create_app(Store(store.path))) as url, Client(url) as client:
            yield store, client, folder / "new"


def plain(value):
    """Without the items' files, which the server keeps to itself."""
    if isinstance(value, Item):
        return dataclasses.replace(value, source=None)
    if dataclasses.is_dataclass(value):
        return {
            "type": type(value),
            **{field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)},
        }
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tolist()
    if isinstance(value, dict):
        return {key: plain(entry) for key, entry in value.items()}
    return type(value)(map(plain, value)) if isinstance(value, list | tuple) else value


def own(store):
    return store.resolve("photos")[1]


CALLS = {
    "info": lambda s, new: s.info(),
    "datasets": lambda s, new: (s.datasets(), s.spaces(), s.writable, s.version(ODD)),
    "resolve": lambda s, new: (s.resolve(ODD), s.resolve(None, "hf:test/tiny"), s.space(own(s))),
    "count": lambda s, new: (s.count(ODD, label=ODD), s.count("photos", split="test", label="red")),
    "all items": lambda s, new: s.items(ODD),
    "a page": lambda s, new: (s.items("photos", split="train", offset=7, limit=5), s.items("photos", offset=99)),
    "items by id": lambda s, new: (s.items("photos", ids=SOME, offset=1), s.items("photos", ids=[])),
    "embeddings": lambda s, new: (s.embeddings(ODD, label="1"), s.embeddings("photos", split="test")),
    "embeddings by id": lambda s, new: s.embeddings("photos", ids=SOME),
    "many ids": lambda s, new: s.embeddings(ODD, ids=[f"{ODD}{n}" for n in range(10_020)]),
    "no embeddings": lambda s, new: (s.embeddings("photos", split="val"), list(s.iter_embeddings(ODD, split="val"))),
    "batches": lambda s, new: list(s.iter_embeddings(ODD, batch_size=3_000)),
    "media": lambda s, new: (s.media(SOME[0], "photos"), s.thumbnails(SOME, "photos"), s.thumbnails([f"{ODD}1"], ODD)),
    "heads": lambda s, new: (s.head(own(s)), s.head(s.resolve(ODD)[1])),
    "texts": lambda s, new: (s.encode_texts(["red"], own(s)), s.concepts.text_vectors([ODD], dataset="photos")),
    "text center": lambda s, new: s.concepts.text_center(own(s)),
    "embed": lambda s, new: (s.embed(new, own(s)), s.embed_media([(new / "one.png").read_bytes()], own(s))),
    "search text": lambda s, new: s.search("red", without="blue", k=4, split="train", **PHOTOS),
    "search concept": lambda s, new: s.search(concept=ODD, bank=ODD, label="green", exact=True),
    "search id": lambda s, new: s.search(like=f"{ODD}5", dataset=ODD, label=ODD),
    "search in a bank's space": lambda s, new: (s.search(like=SOME[0], bank=ODD), s.search("red", bank=ODD)),
    "search vector": lambda s, new: s.search(like=np.arange(12.0), **PHOTOS),
    "search file": lambda s, new: [s.search(like=like, without=["green"], **PHOTOS) for like in forms(new / "one.png")],
    "similar": lambda s, new: (
        s.similar("blue", **PHOTOS),
        s.similar(concept="red"),
        s.similar(like=SOME[0], bank=ODD),
    ),
    "similar file": lambda s, new: s.similar(like=new / "one.png", **PHOTOS),
    "top items": lambda s, new: (s.top_items(k=3), s.top_items(s.concepts.get(), lowest=True, split="test")),
    "banks": lambda s, new: (s.concepts.names(own(s)), s.concepts.get(ODD), s.artifacts.describe("bank")),
    "claim": lambda s, new: s.artifacts.claim("bank", None, ODD),
    "text bank": lambda s, new: s.concepts.from_text(["navy", "gold"], templates=["a {}"], save=False, **PHOTOS),
    "vocabulary": lambda s, new: s.concepts.from_vocabulary(save=False, **PHOTOS),
    "cavs": lambda s, new: s.concepts.from_labels("photos", examples=5, save=False),
}
MISTAKES = {
    "which dataset": lambda s, new: s.items(),
    "dataset": lambda s, new: s.embeddings("fotos"),
    "label": lambda s, new: s.search("red", label="rde", **PHOTOS),
    "item": lambda s, new: s.media("red/999.png", "photos"),
    "only a vector": lambda s, new: s.media(f"{ODD}1", ODD),
    "concept": lambda s, new: s.search(concept="rad", **PHOTOS),
    "model": lambda s, new: s.artifacts.load("model", "none"),
    "taken": lambda s, new: s.concepts.save(s.concepts.get()),
    "other space": lambda s, new: s.search(concept="red", bank=ODD, dataset=ODD),
    "width": lambda s, new: s.search(like=np.ones(3), **PHOTOS),
    "broken file": lambda s, new: s.search(like=new / "broken.png", **PHOTOS),
    "failing job": lambda s, new: s.concepts.from_text(["red"], dataset=ODD, save=False),
}


def forms(path):
    return path, str(path), path.read_bytes()


@pytest.mark.parametrize("call", CALLS)
def test_same_answer(pair, call):
    store, client, new = pair
    assert plain(CALLS[call](client, new)) == plain(CALLS[call](store, new))


@pytest.mark.parametrize("call", MISTAKES)
def test_same_error(pair, call):
    store, client, new = pair
    with pytest.raises(EmbedstoreError) as local:
        MISTAKES[call](store, new)
    with pytest.raises(type(local.value)) as served:
        MISTAKES[call](client, new)
    assert str(served.value) == str(local.value)


def test_shared_methods_take_the_same_arguments():
    shared = [name for name, member in vars(Client).items() if inspect.isfunction(member) and name[0] != "_"]
    for name in set(shared) - {"close"}:
        ours, theirs = (inspect.signature(getattr(kind, name)).parameters.values() for kind in (Client, Store))
        assert [(one.name, one.kind, one.default) for one in ours] == [
            (one.name, one.kind, one.default) for one in theirs
        ]


def test_same_export(pair, tmp_path):
    for name, opened in zip(("local", "served"), pair[:2], strict=True):
        assert opened.export(tmp_path / f"{name}.npz", ODD) == 10_050
    with np.load(tmp_path / "local.npz") as local, np.load(tmp_path / "served.npz") as served:
        assert plain(dict(served)) == plain(dict(local))
