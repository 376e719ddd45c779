"""What may explain a class, in a world where each word is a random direction and an item is the sum of its words."""

import hashlib
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from embedstore import Store
from embedstore.concepts import vocabulary
from embedstore.concepts.word_banks import WordBanks
from embedstore.core import ConceptBank, Item, Source, unit
from pcbm import PCBM, load, train
from pcbm.cli import app
from pcbm.training.wordless import attribute_words, measured_concepts
from tests.helpers import run, run_error, run_json

DIM = 1024
SHEEP = ["sheep", "woolly", "thick white fleece", "grazing", "cheetah", "cheetah", "snow"]
TRUCK = ["truck", "trailer", "cargo", "driver's cab", "megaphone", "megaphone"]
FROG = ["frog", "warty skin", "green skin", "webbed feet", "pond"]


def direction(word):
    seed = int.from_bytes(hashlib.sha256(word.removeprefix("a towed ").encode()).digest()[:4])
    return unit(np.random.default_rng(seed).normal(size=DIM)).astype("f4")


@pytest.fixture
def world(tmp_path, monkeypatch):
    def embed(self, texts, options):
        make.embedded += texts
        vectors = [direction(text) for text in texts]
        return ConceptBank("text", texts, vectors, np.zeros(len(texts)), self._store.space(), {"kind": "text"})

    def make(classes, attributes=None):
        random, store, items = np.random.default_rng(0), Store(tmp_path / "store"), []
        for label, words in classes.items():
            for number in range(40):
                vector = sum(direction(word) for word in words if random.random() < 0.7) + random.normal(0, 0.17, DIM)
                facts = {"attributes": attributes[label]} if attributes else {}
                split = "test" if number < 8 else "train"
                items.append(
                    Item(f"{label}/{number}", None, (label,), split, metadata=facts, vector=vector.astype("f4"))
                )
        store.ingest(Source("world", None, items, "image", ready_vectors=True))
        return store

    make.embedded = []
    monkeypatch.setattr(WordBanks, "_embed_words", embed)
    return make


def test_a_class_gets_true_words_and_its_shortcut_but_no_look_alike(world):
    store = world({"sheep": SHEEP, "truck": TRUCK, "frog": FROG})
    trained = train(store, controls=False)
    weights = trained.estimator.weights_
    assert {"woolly", "thick white fleece", "snow"} <= set(weights["sheep"]) and "snow" in trained.settings["sheep"]
    assert not {"cheetah", "megaphone", "sheep", "truck", "frog"} & set(trained.estimator.bank.names)
    assert "woolly" not in {*weights["truck"], *weights["frog"]} and trained.nec <= 5 and trained.scores["pcbm"] > 0.9
    assert "thick white fleece" not in vocabulary() and "long toothy jaws" not in world.embedded
    assert "snow (setting)" in run(app, "explain", "--store", store.path).stdout

    refitted = load(store).edit("woolly", method="refit").weights_
    assert "thick white fleece" in refitted["sheep"] and "cargo" not in refitted["sheep"]
    world.embedded.clear()
    assert train(store, controls=False).estimator.weights_ == weights and not world.embedded
    assert "cheetah" in train(store, any_word=True, controls=False).estimator.weights_["sheep"]


def test_of_two_words_for_one_thing_a_class_keeps_the_one_it_shows_more(world):
    deer = ["deer", "antlers", "branching antlers", "branching antlers", "hooves", "white rump"]
    offered = train(world({"deer": deer, "truck": TRUCK, "frog": FROG}), controls=False).estimator.bank.names
    assert {"branching antlers", "hooves"} <= set(offered) and "antlers" not in offered


def test_a_backdrop_that_only_resembles_the_class_is_no_setting(world, monkeypatch):
    plain = direction
    monkeypatch.setitem(globals(), "direction", lambda word: plain("sheep" if word == "clouds" else word))
    store = world({"sheep": ["sheep", *SHEEP[:4], "snow"], "truck": TRUCK, "frog": FROG})
    offered = train(store, controls=False).estimator.bank.names
    assert "snow" in offered and "clouds" not in offered


def test_classes_named_by_numbers_are_recognised_or_get_unnamed_concepts(world):
    store = world({"0": SHEEP[:4], "1": TRUCK[:4], "2": ["zxq", "qxz"]})
    result = run_json(app, "train", "--store", store.path, "--name", "m", "--no-controls")
    weights = load(store).weights_
    assert result["recognised"]["0"] == "sheep" and "woolly" in weights["0"] and "sheep" not in weights["0"]
    unnamed = next(iter(weights["2"]))
    assert unnamed in result["unnamed"] and not set(result["unnamed"]) & {*weights["0"], *weights["1"]}

    assert {hit["labels"][0] for hit in run_json(app, "name", "m", unnamed, "--store", store.path)["hits"]} == {"2"}
    assert "already has" in run_error(app, "name", "m", unnamed, "woolly", "--store", store.path)
    run_json(app, "name", "m", unnamed, "glitter", "--store", store.path)
    assert load(store).weights_["2"]["glitter"] == weights["2"][unnamed]
    assert "glitter" not in run_json(app, "explain", "--store", store.path)["unnamed"]


BIRD = ["bird", "beak", "feathers", "wings", "perching", "tail feathers"]


@pytest.mark.parametrize("names", [("Ruby sparrow", "Azure sparrow", "Sooty sparrow"), ("17", "18", "19")])
def test_kinds_that_the_table_lacks_get_their_own_colour_and_not_what_all_share(world, names):
    colours = ["red feathers", "blue feathers", "black feathers"]
    store = world({name: [*BIRD, colour, colour] for name, colour in zip(names, colours, strict=True)})
    weights = train(store, controls=False).estimator.weights_
    assert [list(weights[name]) for name in names] == [[colour] for colour in colours]


def test_a_class_that_its_words_hardly_find_gets_an_unnamed_concept_beside_them(world):
    faint = {"frog": ["frog", "warty skin", "green skin", "webbed feet", "zxq", "zxq", "qxz", "qxz", "xzq", "xzq"]}
    alike = {"toad": ["toad", "warty skin", "green skin", "webbed feet", "qqz", "qqz", "zzq", "zzq", "xqq", "xqq"]}
    table = dict.fromkeys(["frog", "toad"], "warty skin, green skin, webbed feet")
    trained = train(world({"sheep": SHEEP, "truck": TRUCK, **faint, **alike}), properties=table, controls=False)
    unnamed = {label: len(set(row) & set(trained.unnamed)) for label, row in trained.estimator.weights_.items()}
    assert unnamed["sheep"] == unnamed["truck"] == 0 and {unnamed["frog"], unnamed["toad"]} <= {1, 2}
    assert "warty skin" in trained.estimator.weights_["frog"] and trained.scores["pcbm"] > 0.9


def test_mapped_words_do_not_decide_what_an_unknown_class_is(world, monkeypatch):
    """They only compare items, so to them a yellow bird is a lemon. The joint model sees a bird."""
    lemon = ["lemon", "dimpled peel", "juicy segments", "oval", "yellow feathers"]
    store = world({"17": lemon, "18": ["blueberry", "blue feathers"]})
    assert train(store, controls=False, save=False).recognised["17"] == "lemon"

    def as_birds(store, data, words, seed, classes):
        noise = np.random.default_rng(0).normal(0, 0.1, data.vectors.shape)
        return words, replace(data, vectors=(sum(map(direction, BIRD)) + noise).astype("f4"))

    monkeypatch.setattr("pcbm.training.offer.second_look", as_birds)
    trained = train(store, controls=False)
    assert not trained.recognised and set(trained.estimator.bank.names) - set(trained.unnamed) == {
        "yellow feathers",
        "blue feathers",
    }


def test_your_own_table_and_the_datasets_attributes_say_what_is_true(world):
    classes = {"a": ["red wing", "red nape", "red tail"], "b": ["knurl", "flange bolt", "burnish", "jig"]}
    said = {"a": [f"has_{part}_color::red" for part in ("wing", "nape", "tail")], "b": []}
    store = world(classes | {"a": [*classes["a"], "dewy"]}, said)
    trained = train(store, properties={"b": "knurl, flange bolt, burnish, dewy | jig"}, controls=False)
    ties = {word: facts["explains"] for word, facts in trained.estimator.bank.details.items()}
    assert all(list(ties[word]) == [label] for label, words in classes.items() for word in words)
    assert ties["jig"] == {"b": "setting"} and "dewy" not in ties  # which only the other class shows
    assert attribute_words("has_bill_shape::hooked_seabird") == "bill shape: hooked seabird"


def test_your_few_properties_stay_when_the_pictures_add_more(world):
    store = world({"a": [*SHEEP[:4], "notched ear", "shearing shed"], "truck": TRUCK})
    with pytest.warns(match="'trukc', which no class is called"):
        trained = train(store, properties={"a": "notched ear; bell | shearing shed", "trukc": "hood"}, controls=False)
    assert {"notched ear", "shearing shed", "woolly"} <= set(trained.estimator.bank.names)


def test_conceptnet_ties_a_concept_to_its_classes(farm, axis_bank):
    bank = axis_bank({"hay": 0, "mane": 1, "fleece": 2, "wrong": 1})
    links = {"hay": "cow", "mane": "horse", "fleece": "sheep", "wrong": "cow"}
    details = {name: {"links": [{"label": label}]} for name, label in links.items()}
    tied = ConceptBank("tied", bank.names, bank.vectors, bank.intercepts, bank.space, bank.origin, details)
    weights = PCBM(tied, nec=2, positive=True).fit(farm.embeddings()).weights_
    assert list(weights["horse"]) == ["mane"] and list(weights["sheep"]) == ["fleece"]


def test_without_words_the_concepts_are_attributes(farm):
    farm.remove(bank="real")
    with pytest.warns(match="No words reach"):
        trained = train(farm)
    assert {label: list(row) for label, row in trained.estimator.weights_.items()} == {
        "cow": ["grass"],
        "horse": ["saddle"],
        "sheep": ["wool"],
    }
    assert trained.scores["probe"] > 0.9


def test_a_measure_becomes_a_concept_only_if_the_vectors_tell_it(tmp_path):
    random, items = np.random.default_rng(0), []
    for number, decibels in enumerate(random.uniform(-40, -10, 60)):
        path, samples = tmp_path / f"{number}.wav", 40_000 if number % 30 == 0 else 800
        soundfile.write(path, random.normal(0, 10 ** (decibels / 20), samples), 8000)
        vector = np.append([decibels / 10, samples / 8000], random.normal(size=3)).astype("f4")
        items.append(Item(str(number), str(path), ("noise",), "train", vector=vector))
    store = Store(tmp_path / "store")
    store.ingest(Source("clips", None, items, "audio", ready_vectors=True))
    bank = measured_concepts(store, store.embeddings(), 0)
    assert bank.names == ("loud", "quiet") and bank.vectors[0, 0] > 0.99
