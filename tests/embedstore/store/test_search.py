from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from embedstore import ConceptBank, Item, Source, Store
from embedstore.cli import app
from embedstore.errors import InputError, NotFoundError
from embedstore.index import approximate, exact, searcher
from tests.helpers import run_error, run_json

needs_faiss = pytest.mark.skipif(not exact.FAISS_IS_SAFE, reason="searches are exact on this platform")


def cosines(vectors, query):
    return vectors @ query / np.linalg.norm(vectors, axis=1) / np.linalg.norm(query)


def assert_top(hits, ids, scores):
    order = np.argsort(-scores)[: len(hits)]
    assert [hit.id for hit in hits] == list(ids[order])
    np.testing.assert_allclose([hit.score for hit in hits], scores[order], atol=1e-4)


def ingest_gaussians(store, rows, seed=0):
    generator = np.random.default_rng(seed)
    vectors = generator.normal(size=(rows, 30)) * generator.uniform(0.5, 2, (rows, 1)) + 1
    items = [
        Item(f"{row:05}", labels=("rare" if row % 100 == 0 else f"c{row % 2}",), vector=one)
        for row, one in enumerate(vectors)
    ]
    store.ingest(Source("d", None, items, ready_vectors=True))


@pytest.fixture
def large(tmp_path):
    store, generator = Store(tmp_path / "large"), np.random.default_rng(1)
    ingest_gaussians(store, 6000)
    names = [f"k{number}" for number in range(40)]
    store.concepts.save(
        ConceptBank("b", names, 3 * generator.normal(size=(40, 30)), generator.normal(size=40), store.space())
    )
    return store


def test_text_and_examples_rank_by_cosine(store, tiny, photos):
    data = store.embeddings()
    assert_top(store.search("red", k=25), data.ids, cosines(data.vectors, tiny.embed_text(["red"])[0]))
    for like in ("blue/003.png", str(photos / "blue/003.png"), (photos / "blue/003.png").read_bytes()):
        assert_top(store.search(like=like), data.ids, cosines(data.vectors, data.vectors[3]))


def test_repeated_text_loads_no_model(store, tiny):
    first, loads = store.search("red"), tiny.loads
    assert (Store(store.path).search("red"), tiny.loads) == (first, loads)


@pytest.mark.parametrize("filters", [{}, {"split": "test"}, {"label": "rare"}, {"label": "c1", "split": "train"}])
def test_concepts_rank_by_their_feature(large, filters):
    data, bank = large.embeddings(**filters), large.concepts.get()
    features = (data.vectors @ bank.vectors.T + bank.intercepts) / np.linalg.norm(bank.vectors, axis=1)
    assert_top(large.search(concept="k7", **filters), data.ids, features[:, 7])
    assert_top(large.top_items(**filters)["k7"], data.ids, features[:, 7])
    assert_top(large.top_items(bank.select(["k7"]), **filters)["k7"], data.ids, features[:, 7])
    assert large.top_items(k=1, lowest=True, **filters)["k7"][0].score == pytest.approx(features[:, 7].min(), abs=1e-4)


def test_a_search_sees_what_another_process_did_to_a_bank(large):
    other, data, bank = Store(large.path), large.embeddings(), large.concepts.get("b")
    assert_top(large.search(concept="k0"), data.ids, bank.project(data)[:, 0])
    turned = ConceptBank("b", bank.names, -bank.vectors, bank.intercepts, bank.space)
    other.concepts.save(turned, replace=True)
    assert_top(large.search(concept="k0"), data.ids, turned.project(data)[:, 0])
    other.artifacts.remove("bank", "b")
    with pytest.raises(NotFoundError):
        large.search(concept="k0", bank="b")


def test_without_pushes_down_what_it_names(store):
    assert {hit.labels for hit in store.search("yellow", without="red", k=15)} == {("green",)}
    assert {hit.labels for hit in store.search("yellow", without="green", k=15)} == {("red",)}


def test_similar_concepts(store):
    store.concepts.from_text(["red", "darkred", "blue", "green"], name="b")
    assert [hit.concept for hit in store.similar(concept="red", k=1)] == ["darkred"]
    assert [hit.concept for hit in store.similar("navy", k=1)] == ["blue"]
    assert [hit.concept for hit in store.similar(like="green/000.png", k=1)] == ["green"]
    store.concepts.merge(["b", store.concepts.from_text(["navy"], name="alone")], name="both")
    found = store.similar(concept="navy", bank="alone")
    assert found[0].concept == "blue" and sorted(hit.concept for hit in found) == ["blue", "darkred", "green", "red"]


def test_bad_queries(large):
    empty = {}, {"text": " "}, {"like": np.zeros(30)}, {"concept": "k1", "without": ""}
    for query in (*empty, {"concept": "k1", "k": 0}, {"concept": "k1", "like": "00001"}):
        with pytest.raises(InputError):
            large.search(**query)
    for query in (
        {"concept": "k77"},
        {"like": "0001"},
        {"concept": "k1", "label": "rar"},
        {"like": "00001", "bank": "bb"},
    ):
        with pytest.raises(NotFoundError, match="Did you mean"):
            large.search(**query)
    assert len(large.search(concept="k1", label="rare", k=1000)) == 60


@needs_faiss
def test_index_is_built_past_the_size_gives_exact_scores_and_honours_filters(large, monkeypatch):
    monkeypatch.setattr(searcher, "INDEX_FROM_ROWS", 5000)
    monkeypatch.setattr(searcher, "WARM_AFTER_QUERIES", 10)
    shortlists, original = [], approximate.Compressed.shortlist
    monkeypatch.setattr(approximate.Compressed, "shortlist", lambda *given: shortlists.append(1) or original(*given))
    large.search(concept="k0", exact=True)
    assert not large.artifacts.names("index")
    indexed = Store(large.path)  # which re-ranks from disk at first, and later from memory
    for query in [{"concept": f"k{number}"} for number in range(10)] + [{"like": "00042"}]:
        for filters in ({}, {"label": "c1"}, {"label": "rare"}):
            shortlists.clear()
            found, truth = indexed.search(**query, **filters), large.search(**query, **filters, k=30, exact=True)
            scores = {hit.id: hit.score for hit in truth}
            assert shortlists and len({hit.id for hit in found} & {hit.id for hit in truth[:10]}) >= 9
            assert [hit.score for hit in found] == pytest.approx([scores[hit.id] for hit in found], abs=1e-4)


@needs_faiss
def test_stale_or_poor_index_never_answers(large, monkeypatch):
    assert all(report.used and report.recall >= 0.95 for report in large.index())
    large.search(concept="k0")
    ingest_gaussians(Store(large.path), 6000, seed=2)
    with monkeypatch.context() as patch:
        patch.setattr(approximate.Compressed, "search", lambda *_: pytest.fail("the index answered"))
        assert large.search(concept="k0") == large.search(concept="k0", exact=True)
        patch.setattr(approximate, "_CANDIDATES", (10,))
        with pytest.warns(match="too few"):
            assert not any(report.used for report in large.index())
        assert large.search(concept="k0") == large.search(concept="k0", exact=True)


@needs_faiss
@pytest.mark.parametrize("options", [{}, {"lowest": True}, {"label": "c1"}, {"label": "rare"}])
def test_top_items_go_through_an_index_unless_they_must_be_exact(large, monkeypatch, options):
    truth = large.top_items(k=30, **options)
    quick, careful = large.index(recall=0.95)[0], large.index()[0]
    assert 0.95 <= quick.recall < 0.99 <= careful.recall
    shortlists, original = [], approximate.Compressed.shortlist
    monkeypatch.setattr(approximate.Compressed, "shortlist", lambda *given: shortlists.append(1) or original(*given))
    assert large.top_items(k=30, exact=True, **options) == truth and not shortlists
    found = large.top_items(**options)
    shared = [len({hit.id for hit in found[name]} & {hit.id for hit in truth[name][:10]}) for name in truth]
    assert shortlists and np.mean(shared) >= 10 * approximate.MIN_RECALL
    for name, hits in found.items():
        scores = {hit.id: hit.score for hit in truth[name]}
        assert [hit.score for hit in hits] == pytest.approx([scores[hit.id] for hit in hits], abs=1e-4)


@needs_faiss
def test_an_index_that_was_saved_without_axes_still_answers(large, monkeypatch):
    monkeypatch.setattr(approximate, "_paired_axes", lambda *_: None)
    save = large.artifacts.save

    def save_without_axes(self, kind, saved, **options):
        return save(
            kind, replace(saved, arrays={name: saved.arrays[name] for name in ("centroids", "codes")}), **options
        )

    monkeypatch.setattr(type(large.artifacts), "save", save_without_axes)
    assert all(report.used for report in large.index())
    assert Store(large.path).search(concept="k0", k=1)[0].id == large.search(concept="k0", k=1, exact=True)[0].id


def test_contact_sheets_keep_labels_as_text(tmp_path, photos, tiny):
    (photos / "red").rename(photos / "<img src=x>[bold]")
    store = ["--store", tmp_path / "s"]
    assert run_json(app, "ingest", photos, *store)["embedded"] == 60
    found = run_json(app, "search", "red", "-k", 3, "--html", tmp_path / "a.html", "--png", tmp_path / "a.png", *store)
    assert [set(hit) for hit in found["hits"]] == [{"id", "score", "labels", "split"}] * 3
    page = (tmp_path / "a.html").read_text()
    assert page.count("data:image/jpeg") == 3 and "<img src=x>" not in page and "&lt;img src=x&gt;" in page
    red, green, _ = Image.open(tmp_path / "a.png").getpixel((90, 130))
    assert red > green + 80
    assert "-k" in run_error(app, "search", "red", "-k", 0, *store)


def test_a_sheet_shows_the_dataset_that_the_concept_chose(store, tmp_path):
    store.concepts.from_text(["red"])
    ingest_gaussians(store, 10)
    run_json(app, "search", "--concept", "red", "-k", 3, "--html", tmp_path / "a.html", "--store", store.path)
    assert (tmp_path / "a.html").read_text().count("data:image/jpeg") == 3


@pytest.mark.hub
def test_class_names_find_their_images_with_siglip(data, tmp_path):
    store = Store(tmp_path / "s")
    store.ingest(data / "vectors/cifar10-siglip.npz", backbone="hf:google/siglip-base-patch16-224")
    classes = store.embeddings().classes
    assert np.mean([[hit.labels == (name,) for hit in store.search(name, k=20)] for name in classes]) >= 0.95
