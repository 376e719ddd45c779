"""Text concepts, through a backbone's own encoder and through maps."""

import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import normalize

from embedstore import Store
from embedstore.concepts.text import textmap
from embedstore.concepts.text.bank import reference_words
from embedstore.core.records import Head
from embedstore.core.spaces import BackboneSpec, Space
from embedstore.errors import BackboneError, InputError
from tests.embedstore.concepts.support import ingest_vectors, listening
from tests.helpers import COLOURS, TinyBackbone, write_colour_folder

JOINT = "open_clip:tiny/test"  # its scheme says that it has a text encoder
PLAIN = "timm:tiny"
ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(12, 12)))[0].astype(np.float32)
PALETTE = ("crimson", "maroon", "tomato", "lime", "forestgreen", "seagreen", "navy", "royalblue", "indigo", "gold")


class Plain:
    """The tiny backbone turned and shifted, with no text encoder, and perhaps a head that knows other colours."""

    batch_size, min_side = 8, None

    def __init__(self):
        self.space = Space(BackboneSpec(PLAIN), 12, "image", "plain-1", "2x2")
        self.prepare, self.head = TinyBackbone().prepare, None

    def embed(self, prepared):
        return np.stack(prepared) @ ROTATION + 2

    def give_head(self, **facts):
        self.head = Head(TinyBackbone().embed_text(PALETTE) @ ROTATION, np.zeros(len(PALETTE)), PALETTE, **facts)


class Models:
    def __init__(self):
        self.plain, self.joint, self.sentences, self.loaded = Plain(), TinyBackbone(), TinyBackbone(), []

    def load(self, spec, **options):
        self.loaded.append(spec.name)
        return self.plain if spec.name == PLAIN else self.joint.load(spec)

    def load_sentences(self, name):
        self.loaded.append(name)
        return self.sentences


@pytest.fixture
def models(monkeypatch):
    models = Models()
    monkeypatch.setattr("embedstore.backbones.load_backbone", models.load)
    monkeypatch.setattr("embedstore.backbones.load_sentence_encoder", models.load_sentences)
    monkeypatch.setattr("embedstore.backbones.imagenet_classes", lambda: [(f"{name}, x", name) for name in PALETTE])
    monkeypatch.setattr("embedstore.backbones.default_describer", lambda modality: JOINT)
    return models


def plain_store(tmp_path, photos):
    store = Store(tmp_path / "store")
    store.ingest(photos, backbone=PLAIN)
    return store


def finds_the_colours(store):
    return all(hit.labels == (colour,) for colour in COLOURS for hit in store.search(colour, k=10, backbone=PLAIN))


def route_of(bank):
    return bank.origin["map"]["route"]


def test_a_text_concept_is_the_unit_embedding_and_is_cached(store, tiny):
    with listening() as heard:
        bank = store.concepts.from_text(["snow", " red ", "", "snow"], bare=True)
    assert bank.names == ("snow", "red") and "repeated" in heard.warnings
    np.testing.assert_allclose(bank.vectors, normalize(TinyBackbone().embed_text(["snow", "red"])), atol=1e-6)
    assert not bank.intercepts.any() and store.concepts.text_center() is None
    before = tiny.loads, tiny.texts_embedded
    Store(store.path).concepts.from_text(["red", "snow"], bare=True)
    assert (tiny.loads, tiny.texts_embedded) == before


def test_templates_are_normalised_averaged_and_normalised(store):
    bank = store.concepts.from_text(["{x}", "fur"], templates=["a {}", "{} {0} close up"], bare=True)
    prompts = normalize(TinyBackbone().embed_text(["a fur", "fur {0} close up"]))
    np.testing.assert_allclose(bank.vectors[1], normalize([prompts.mean(axis=0)])[0], atol=1e-6)


@pytest.mark.parametrize(
    ("words", "options", "message"),
    [([" "], {}, "no words"), ("fur", {}, "not as one string"), (["fur"], {"templates": ["a photo"]}, "have no {}")],
)
def test_bad_words(store, words, options, message):
    with pytest.raises(InputError, match=message):
        store.concepts.from_text(words, **options)
    assert store.concepts.names() == []


@pytest.mark.parametrize(("backbone", "caption"), [("hf:test/tiny", "{}"), (JOINT, "a photo with {} in it")])
def test_the_default_concept_is_centred_on_the_reference_words(backbone, caption, tmp_path, tiny, monkeypatch):
    def encode(texts):  # as in real models, all texts share one large component
        return np.stack([np.random.default_rng(list(text.encode())).normal(size=12) + 3 for text in texts])

    monkeypatch.setattr(tiny, "embed_text", encode)
    store = Store(tmp_path / "store")
    ingest_vectors(store, "items", 2 * np.eye(12), backbone=backbone)
    bank = store.concepts.from_text(["snow", "fur"])
    words, reference = (normalize(encode(map(caption.format, some))) for some in (bank.names, reference_words("image")))
    np.testing.assert_allclose(bank.vectors, normalize(words - reference.mean(axis=0)), atol=1e-5)
    assert bank.origin["centred"] and bank.origin["templates"] == ([] if caption == "{}" else [caption])
    np.testing.assert_allclose(store.concepts.from_text(["fur"]).vectors[0], bank.vectors[1], atol=1e-6)
    for bare in (store.concepts.from_text(["fur"], bare=True).vectors, store.concepts.text_vectors(["fur"])[0]):
        np.testing.assert_allclose(bare, normalize(encode(["fur"])), atol=1e-6)


def test_refining_is_ridge_regression_on_the_top_items_and_sharpens_a_rough_direction():
    random = np.random.default_rng(0)
    present = random.random(600) < 0.05
    items = random.normal(1, 1, (600, 40)) + np.outer(present, np.full(40, 0.8))
    rough = normalize(np.full((1, 40), 0.8) + random.normal(0, 1, (1, 40)))
    scores = (items - items.mean(axis=0)) @ rough[0]
    fitted = Ridge(3 * items.var(axis=0).mean() * 600).fit(items, np.exp(1.5 * scores / scores.std()))
    refined = textmap.Refiner(items)(rough)
    np.testing.assert_allclose(refined, normalize(rough + normalize([fitted.coef_])), atol=1e-4)
    assert average_precision_score(present, items @ refined[0]) > average_precision_score(present, scores) + 0.05
    np.testing.assert_array_equal(textmap.Refiner(items[:499])(rough), rough)


def test_only_training_items_refine_a_head_map(tmp_path, models):
    models.plain.give_head(imagenet=True)
    own, _, labels = paired_vectors(650)
    banks = []
    for name, shift in (("plain", 0), ("shifted", 5)):
        store = Store(tmp_path / name)
        ingest_vectors(store, "mine", own + shift * (np.arange(650) % 5 == 4)[:, None], backbone=PLAIN, labels=labels)
        banks.append(store.concepts.from_text(["red"]))
    np.testing.assert_allclose(banks[0].vectors, banks[1].vectors, atol=1e-5)
    assert not np.allclose(banks[1].vectors, store.concepts.from_text(["red"], bare=True).vectors, atol=0.01)


def test_alignment_is_ridge_regression_scored_by_leaving_one_out():
    random = np.random.default_rng(0)
    own = random.normal(3, 1, (60, 8))
    joint = (own - 3) @ random.normal(size=(8, 5)) + random.normal(0, 2, (60, 5))
    fitted = textmap.fit_aligned(own, joint, {})
    targets = normalize(joint) - normalize(joint).mean(axis=0)
    ridge = RidgeCV(np.array(textmap._ALIGNMENT_RIDGES) * own.var(axis=0).mean() * 60).fit(own, targets)
    np.testing.assert_allclose(fitted.anchors.T @ fitted.mixer, ridge.coef_, atol=1e-5)
    others = (np.arange(60) != row for row in range(60))
    left_out = [RidgeCV([ridge.alpha_]).fit(own[rest], targets[rest]).predict(own[~rest])[0] for rest in others]
    assert fitted.quality == pytest.approx((normalize(left_out) * normalize(targets)).sum(axis=1).mean())


def test_the_head_map_is_kernel_ridge_regression_scored_by_leaving_one_out():
    random = np.random.default_rng(0)
    texts, queries = normalize(random.normal(size=(30, 4))), normalize(random.normal(size=(3, 4)))
    rows = texts @ random.normal(size=(4, 6)) + 1
    fitted = textmap.fit_head(texts, rows, np.zeros(6), {})
    targets, reference = normalize(rows - rows.mean(axis=0)), KernelRidge(alpha=0.3, kernel="rbf", gamma=2.5)
    expected = normalize(reference.fit(texts, targets).predict(queries))
    np.testing.assert_allclose(fitted.directions(queries), expected, atol=1e-5)
    others = (np.arange(30) != row for row in range(30))
    left_out = [reference.fit(texts[rest], targets[rest]).predict(texts[~rest])[0] for rest in others]
    assert fitted.quality == pytest.approx((normalize(left_out) * targets).sum(axis=1).mean())


def test_files_are_aligned_once_on_training_items(tmp_path, photos, models):
    models.plain.give_head(imagenet=True)
    store = plain_store(tmp_path, photos)
    with listening() as heard:
        bank = store.concepts.from_text(COLOURS)
    assert route_of(bank) == "aligned" and f"alignment to {JOINT} on 48 items" in heard.notes and not heard.warnings
    assert models.joint.embedded == store.count(split="train") and [space.name for space in store.spaces()] == [PLAIN]
    np.testing.assert_allclose(bank.project(store.embeddings(split="train")).mean(axis=0), 0, atol=1e-4)

    assert finds_the_colours(store)
    models.loaded.clear()
    shutil.rmtree(photos)
    np.testing.assert_array_equal(Store(store.path).concepts.from_text(COLOURS).vectors, bank.vectors)
    assert finds_the_colours(Store(store.path)) and models.loaded == []


@pytest.mark.parametrize("reason", ["no joint model", "no files"])
def test_the_head_serves_without_files_or_a_joint_model(reason, tmp_path, photos, models, monkeypatch):
    def refuse(spec):
        raise BackboneError("It cannot be downloaded.")

    models.plain.give_head(imagenet=True)
    monkeypatch.setattr(models.joint, "load", refuse)
    store = plain_store(tmp_path, photos)
    if reason == "no files":
        shutil.rmtree(photos)
    with listening() as heard:
        assert finds_the_colours(store)
    assert "through the 10 classes of the head" in heard.notes and models.joint.embedded == 0
    assert ("cannot be loaded" in heard.warnings) == (reason == "no joint model")
    np.testing.assert_allclose(store.concepts.text_center(), store.embeddings(split="train").vectors.mean(axis=0), 1e-5)
    models.loaded.clear()
    assert finds_the_colours(Store(store.path)) and models.loaded == []


@pytest.mark.slow
def test_the_user_chooses_the_route_and_rebuilds_in_place(tmp_path, photos, models):
    models.plain.give_head(imagenet=True)
    store = plain_store(tmp_path, photos)
    routes = [route_of(store.concepts.from_text(["red"], route=route)) for route in ("head", None, "aligned", None)]
    assert routes == ["head", "head", "aligned", "aligned"]
    Store(store.path).concepts.build_map("aligned", sample=25)
    assert store.concepts.from_text(["red"]).origin["map"]["anchors"] == 25
    assert len(store.artifacts.names("map")) == 2


def test_a_read_only_store_keeps_its_map_in_memory(tmp_path, photos, models):
    store = Store(plain_store(tmp_path, photos).path, read_only=True)
    assert finds_the_colours(store)
    assert models.joint.embedded == 48 and store.artifacts.names("map") == []


def paired_vectors(count=300):
    colours = [COLOURS[row % 3] for row in range(count)]
    joint = TinyBackbone().embed_text(colours) + np.random.default_rng(0).normal(0, 0.05, (count, 12))
    return joint @ ROTATION + 2, joint, [(colour,) for colour in colours]


def test_pairs_in_another_dataset_take_over_from_the_head(tmp_path, models):
    models.plain.give_head(imagenet=True)
    store, (own, joint, labels) = Store(tmp_path / "store"), paired_vectors()
    ingest_vectors(store, "mine", own, backbone=PLAIN, labels=labels)
    assert route_of(store.concepts.from_text(["red"])) == "head"  # the declared space had to load for its head
    ingest_vectors(store, "theirs", joint[:280], backbone=JOINT, labels=labels)
    facts = store.concepts.from_text(["red"], backbone=PLAIN).origin["map"]
    assert (facts["route"], facts["anchors"], models.joint.embedded) == ("aligned", 280 * 4 // 5, 0)
    assert finds_the_colours(store)
    with pytest.raises(InputError, match="its own text encoder"):
        store.concepts.build_map(backbone=JOINT)

    store.remove(dataset="theirs")
    store.remove(backbone=JOINT)
    assert {hit.labels for hit in store.search("navy")} == {("blue",)}


def test_ids_that_pair_different_things_give_a_warning(tmp_path, models):
    store, (own, joint, _) = Store(tmp_path / "store"), paired_vectors()
    ingest_vectors(store, "mine", own, backbone=PLAIN)
    ingest_vectors(store, "theirs", np.random.default_rng(0).permutation(joint), backbone=JOINT)
    with listening() as heard:
        assert store.concepts.from_text(["red"], backbone=PLAIN).origin["map"]["quality"] < 0.1
    with listening() as second_caller:
        store.search("red", backbone=PLAIN)
    assert "text map is poor" in heard.warnings and "text map is poor" in second_caller.warnings


def test_no_route_is_one_clear_error(tmp_path, models):
    store = Store(tmp_path / "store")
    store.ingest(write_colour_folder(tmp_path / "few", each=3), backbone=PLAIN)
    with pytest.raises(BackboneError, match=r"20 or more training items.*named classes.*build CAVs"):
        store.concepts.from_vocabulary()
    assert store.concepts.names() == store.artifacts.names("map") == []


def test_a_joint_model_that_cannot_serve_is_one_clear_error(tmp_path, photos, models, monkeypatch):
    store = plain_store(tmp_path, photos)
    for options, message in (({"joint": "timm:other"}, "no text encoder"), ({"sample": 5}, "20 to 5000")):
        with pytest.raises(InputError, match=message):
            store.concepts.build_map(**options)

    def offline(spec, **options):
        raise BackboneError("The hub is down.")

    monkeypatch.setattr("embedstore.backbones.load_backbone", offline)
    with pytest.raises(BackboneError, match=r"The hub is down.*`joint`, or build CAVs"):
        store.search("red")
    ingest_vectors(store, "unknown", np.eye(12), backbone="vectors:unknown")
    with pytest.raises(BackboneError, match="again with `backbone`"):
        store.search("red", dataset="unknown")


def test_a_joint_backbone_takes_another_models_words_only_when_asked(tmp_path, photos, models, monkeypatch):
    weak = "open_clip:weak/test"  # sees as the plain backbone does, and its own words mean nothing
    models.plain.space = replace(models.plain.space, spec=BackboneSpec(weak))
    models.plain.embed_text = lambda texts: np.stack([ROTATION[len(text) % 12] for text in texts])
    monkeypatch.setattr(
        "embedstore.backbones.load_backbone", lambda spec, **_: models.plain if spec.name == weak else models.load(spec)
    )
    store = Store(tmp_path / "store")
    store.ingest(photos, backbone=weak)
    data, words = store.embeddings(backbone=weak), partial(store.concepts.from_text, COLOURS, backbone=weak, save=False)
    own, hits = words(), store.search("red", backbone=weak)
    with pytest.raises(InputError, match=r"stronger model.*`joint`"):
        words(route="aligned")

    store.concepts.build_map(backbone=weak, joint=JOINT)
    borrowed = words(route="aligned")
    assert borrowed.origin["map"]["encoder"] == JOINT
    for row, colour in enumerate(COLOURS):
        truth = [labels == (colour,) for labels in data.labels]
        assert average_precision_score(truth, data.vectors @ borrowed.vectors[row]) == pytest.approx(1)
    assert not np.allclose(borrowed.vectors, own.vectors, atol=0.1)
    np.testing.assert_array_equal(words().vectors, own.vectors)
    assert Store(store.path).search("red", backbone=weak) == hits


def test_more_pairs_than_usual_are_used_where_they_are_asked_for(tmp_path, models, monkeypatch):
    monkeypatch.setattr("embedstore.concepts.text.anchors._USUAL_ITEMS", 200)
    store, (own, joint, labels) = Store(tmp_path / "store"), paired_vectors()
    ingest_vectors(store, "mine", own, backbone=PLAIN, labels=labels)
    ingest_vectors(store, "theirs", joint, backbone=JOINT, labels=labels)
    maps = [store.concepts.build_map("aligned", backbone=PLAIN, sample=sample) for sample in (None, 220)]
    assert [len(one.anchors) for one in maps] == [200, 220]
