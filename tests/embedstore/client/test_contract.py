"""`Store` and `Client` are one protocol: each call gives the right value on both, and they answer and refuse alike."""

import dataclasses
import inspect

import numpy as np
import pytest

from embedstore import Artifact, EmbedstoreError, Item, Source, Store, StoreLike, Term
from embedstore.client import Client
from embedstore.core.records import Head
from embedstore.errors import ConflictError, NotFoundError
from embedstore.protocol import ArtifactStore
from embedstore.server import create_app
from embedstore.server.running import in_background
from embedstore.spelling import spelled_for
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
            Item(
                f"{ODD}{n}",
                None,
                (ODD, str(n % 2)),
                "train",
                f"g{n // 3}",
                {"n": n, "site": ["a=b", ODD][n % 2]},
                vector=v,
            )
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
    "one dataset": lambda s, new: (s.datasets(ODD), s.datasets("absent")),
    "datasets": lambda s, new: (s.datasets(), s.spaces(), s.writable, s.version(ODD)),
    "resolve": lambda s, new: (s.resolve(ODD), s.resolve(None, "hf:test/tiny"), s.space(own(s))),
    "count": lambda s, new: (s.count(ODD, label=ODD), s.count("photos", split="test", label="red")),
    "metadata": lambda s, new: (s.columns(ODD, most=3), s.count(ODD, where={"site": ODD}), s.columns("photos")),
    "column": lambda s, new: s.column("site", [item.id for item in s.items(ODD)][::-1], ODD),
    "items by metadata": lambda s, new: s.items(ODD, where={"n": [4, "5", 6.0], "site": "a=b"}),
    "search by metadata": lambda s, new: s.search(like=f"{ODD}5", dataset=ODD, where={"site": "a=b"}),
    "search sum": lambda s, new: s.search("red", terms=[Term("blue", -1), Term(like=SOME[3], weight=2)], **PHOTOS),
    "search sum of files": lambda s, new: s.search(terms=[Term(like=one) for one in forms(new / "one.png")], **PHOTOS),
    "embed items": lambda s, new: s.embed_items(SOME[1:], "photos", backbone="hf:test/tiny"),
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
    "correct": lambda s, new: s.concepts.correct(
        "red", [], [s.items("photos", split="train")[0].id], save=False, **PHOTOS
    ),
    "find concepts": lambda s, new: s.concepts.find("re"),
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
    "column": lambda s, new: s.count(ODD, where={"cite": 1}),
    "value": lambda s, new: s.count(ODD, where={"site": "a"}),
    "no subject": lambda s, new: s.search(**PHOTOS),
    "two subjects": lambda s, new: s.similar("red", like=new / "one.png", **PHOTOS),
    "items to embed": lambda s, new: s.embed_items(["none"], "photos", backbone="hf:test/tiny"),
    "taken dataset": lambda s, new: s.derive("photos", "photos", s.items("photos")),
    "audit": lambda s, new: s.remove(audit="none"),
    "failing job": lambda s, new: s.concepts.from_text(["red"], dataset=ODD, save=False),
}


def forms(path):
    return path, str(path), path.read_bytes()


@pytest.mark.parametrize("call", CALLS)
def test_same_answer(pair, call):
    store, client, new = pair
    assert plain(CALLS[call](client, new)) == plain(CALLS[call](store, new))


@pytest.mark.parametrize("reader", ["python", "cli"])
@pytest.mark.parametrize("call", MISTAKES)
def test_same_error(pair, call, reader):
    store, client, new = pair
    with spelled_for(reader), pytest.raises(EmbedstoreError) as local:
        MISTAKES[call](store, new)
    with spelled_for(reader), pytest.raises(type(local.value)) as served:
        MISTAKES[call](client, new)
    assert str(served.value) == str(local.value)


def methods(protocol):
    return {name: member for name, member in inspect.getmembers(protocol, inspect.isfunction) if name[0] != "_"}


def test_both_implement_each_documented_call_with_its_arguments(pair):
    for opened in pair[:2]:
        for protocol, kind in ((StoreLike, type(opened)), (ArtifactStore, type(opened.artifacts))):
            for name, declared in methods(protocol).items():
                own = getattr(kind, name)
                shared = protocol is StoreLike and name not in StoreLike.__abstractmethods__
                assert (own is declared) == shared and declared.__doc__, name
                ours, theirs = (inspect.signature(one).parameters.values() for one in (own, declared))
                assert [(one.name, one.kind, one.default) for one in ours] == [
                    (one.name, one.kind, one.default) for one in theirs
                ]
        assert inspect.getdoc(type(opened).search) == inspect.getdoc(StoreLike.search)


def test_an_artifact_of_a_new_kind_is_saved_listed_loaded_and_removed(either):
    meta = {"findings": [{"metadata": {"checkpoint": "/runs/7/best.pt"}}]}
    audit = Artifact("first", either.space(), meta, {"scores": np.arange(3.0)})
    either.artifacts.save("audit", audit)
    with pytest.raises(ConflictError, match="An audit named 'first'"):
        either.artifacts.save("audit", audit)
    assert plain(either.artifacts.load("audit", "first")) == plain(audit)
    assert either.info()["audits"] == [{"name": "first", "backbone": "hf:test/tiny"}]
    assert either.artifacts.claim("audit", None, "first") == "first-2"
    assert either.remove(audit="first") == {"removed": "audit", "name": "first"}
    assert either.artifacts.names("audit") == []


def test_a_derived_dataset_has_the_given_facts_and_the_same_vectors(either):
    facts = {"labels": ("warm",), "split": "val", "metadata": {"checkpoint": "/runs/7/best.pt", "by": "hf:/a/b/c"}}
    either.derive("reds", None, [dataclasses.replace(item, **facts) for item in either.items(label="red")])
    assert [{name: getattr(item, name) for name in facts} for item in either.items("reds")] == [facts] * 20
    np.testing.assert_array_equal(either.embeddings("reds").vectors, either.embeddings("photos", label="red").vectors)
    either.derive("reds", "photos", either.items("photos", limit=2), replace=True)
    assert either.count("reds") == 2

    before, last = either.items("reds"), dataclasses.replace(either.items("photos")[-1], labels=("new",), split="val")
    either.derive("reds", "photos", [last], add=True)
    (added,) = either.items("reds", ids=[f"photos/{last.id}"])
    assert (added.labels, added.split) == (("new",), "val")
    assert [item for item in either.items("reds") if item != added] == before
    assert either.media(added.id, "reds") == either.media(last.id, "photos")
    with pytest.raises(ConflictError, match="already"):
        either.derive("reds", "photos", [last], add=True)


def test_any_backbone_describes_stored_items_and_then_texts(either, photos, monkeypatch):
    other = TinyBackbone("hf:test/describer", "other weights")
    other.embed = lambda prepared: 2 * np.stack(prepared)
    monkeypatch.setattr("embedstore.backbones.load_backbone", other.load)
    (photos / SOME[1]).unlink()
    with pytest.warns(UserWarning, match="Leaving out 1 item"):
        found = either.embed_items(SOME[1:], backbone="hf:test/describer")
    own = either.embeddings(ids=SOME[2:])
    assert (found.ids.tolist(), found.labels, found.space) == (SOME[2:], own.labels, other.space)
    assert (found.dataset, found.version) == ("photos", own.version)
    np.testing.assert_allclose(found.vectors, 2 * own.vectors)
    np.testing.assert_allclose(either.encode_texts(["red"], found.space), other.embed_text(["red"]))
    assert either.spaces() == [own.space]


def test_cached_texts_are_computed_once(either):
    asked = []

    def compute(texts):
        asked.append(texts)
        return np.array([[len(text), 1] for text in texts])

    either.cached_texts("lengths", ["a", "bb"], compute)
    assert either.cached_texts("lengths", ["ccc", "a", "ccc"], compute).tolist() == [[3, 1], [1, 1], [3, 1]]
    assert asked == [["a", "bb"], ["ccc"]]


def test_a_weighted_sum_ranks_as_the_sum_of_scaled_cosines(either):
    data = either.embeddings()
    units = data.vectors / np.linalg.norm(data.vectors, axis=1, keepdims=True)
    red, blue = either.encode_texts(["red", "blue"])
    cosines = [units @ one / np.linalg.norm(one) for one in (red, blue, data.vectors[25])]
    expected = sum(
        weight * one * cosines[0].std() / one.std() for weight, one in zip((2, -1, 0.5), cosines, strict=True)
    )
    hits = either.search(terms=[Term("red", 2), Term("blue", -1), Term(like=data.ids[25], weight=0.5)], k=60)
    assert [hit.id for hit in hits] == data.ids[np.argsort(-expected)].tolist()
    np.testing.assert_allclose([hit.score for hit in hits], np.sort(expected)[::-1], atol=1e-5)
    assert hits._repr_html_().count("<img") == 60 and len(repr(hits)) < 1500


@pytest.mark.parametrize("side", [0, 1])
def test_a_metadata_filter_keeps_just_those_items(pair, side):
    where = {"site": "a=b", "n": [1, 2, "4"]}
    assert [item.metadata["n"] for item in pair[side].items(ODD, where=where)] == [2, 4]
    hits = pair[side].search(like=f"{ODD}4", dataset=ODD, where=where)
    assert [hit.id for hit in hits] == [f"{ODD}4", f"{ODD}2"] and "<i>" not in hits._repr_html_()
    assert pair[side].columns(ODD)["site"] == {"a=b": 5025, ODD: 5025}
    with pytest.raises(NotFoundError, match="Did you mean 'site'"):
        pair[side].count(ODD, where={"cite": 1})


def test_same_export(pair, tmp_path):
    for name, opened in zip(("local", "served"), pair[:2], strict=True):
        assert opened.export(tmp_path / f"{name}.npz", ODD) == 10_050
    with np.load(tmp_path / "local.npz") as local, np.load(tmp_path / "served.npz") as served:
        assert plain(dict(served)) == plain(dict(local))
        assert local["n"][:3].tolist() == [0, 1, 10] and local["site"][0] == "a=b"
