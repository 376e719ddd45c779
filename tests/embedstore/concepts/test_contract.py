"""What every builder promises."""

import json
import pickle

import numpy as np
import pytest

from embedstore import Store
from embedstore.concepts import random_bank
from embedstore.errors import ConflictError, NotAllowedError, SpaceMismatchError
from tests.embedstore.concepts.support import embeddings
from tests.helpers import write_colour_folder

pytestmark = pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")


def written(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def marked(store):
    red, blue = ([item.id for item in store.items(label=label, split="train")[:3]] for label in ("red", "blue"))
    return {"warm": (red, blue), "cold": (blue, [])}


def controls(store):
    return [random_bank(store.space(), 3, seed, f"control {seed}") for seed in (0, 1)]


TRIPLES = "HasProperty\tred\twarm\nIsA\tblue\tcolor\nHasProperty\tgreen\tfresh\n"
ONTOLOGY = json.dumps([{"id": "/m/1", "name": "Hum", "child_ids": ["/m/2"]}, {"id": "/m/2", "name": "Buzz"}])
PICKLE = pickle.dumps({"up": (np.arange(12.0)[None], None, None, 0, {})})
BUILDERS = {
    "text": lambda s, tmp, **o: s.concepts.from_text(["red", "fur"], **o),
    "vocabulary": lambda s, tmp, **o: s.concepts.from_vocabulary(**o),
    "conceptnet": lambda s, tmp, **o: s.concepts.from_conceptnet(source=written(tmp / "t.tsv", TRIPLES), **o),
    "audioset": lambda s, tmp, **o: s.concepts.from_ontology(source=written(tmp / "o.json", ONTOLOGY), **o),
    "urbansound": lambda s, tmp, **o: s.concepts.from_ontology("urbansound", **o),
    "labels": lambda s, tmp, **o: s.concepts.from_labels(**o),
    "examples": lambda s, tmp, **o: s.concepts.from_examples(write_colour_folder(tmp / "e", ["gold", "navy"], 5), **o),
    "attributes": lambda s, tmp, **o: s.concepts.from_attributes({"red": ["warm"], "green": [], "blue": []}, **o),
    "items": lambda s, tmp, **o: s.concepts.from_items(marked(s), **o),
    "random": lambda s, tmp, **o: s.concepts.random(4, **o),
    "pickle": lambda s, tmp, **o: s.concepts.from_file(written(tmp / "bank.pkl", PICKLE), **o),
    "merge": lambda s, tmp, **o: s.concepts.merge(controls(s), **o),
    "filter": lambda s, tmp, **o: s.concepts.filter(controls(s)[0], drop=["random 2"], **o),
}


def assert_same(first, second):
    assert (first.names, first.space, first.origin, first.details) == (
        second.names,
        second.space,
        second.origin,
        second.details,
    )
    np.testing.assert_array_equal(first.vectors, second.vectors)
    np.testing.assert_array_equal(first.intercepts, second.intercepts)


@pytest.mark.parametrize("kind", BUILDERS)
def test_builder(kind, store, tmp_path):
    def build(opened=store, **options):
        return BUILDERS[kind](opened, tmp_path, **options)

    unsaved = build(save=False)
    assert store.concepts.names() == []

    bank = build(name="mine")
    assert_same(bank, unsaved)
    assert_same(bank, Store(store.path).concepts.get("mine"))
    assert bank.space == store.space() and bank.origin["kind"] and set(bank.details) <= set(bank.names)
    assert np.isfinite(bank.project(store.embeddings())).all()
    with pytest.raises(SpaceMismatchError):
        bank.project(embeddings(np.ones((2, 12))))

    tested = set(store.embeddings(split="test").hashes)
    assert not any(tested.intersection(facts.get("fitted_on", ())) for facts in bank.details.values())

    with pytest.raises(ConflictError, match="replace"):
        build(name="mine")
    with pytest.raises(NotAllowedError):
        build(Store(store.path, read_only=True))
    with pytest.raises(TypeError, match="'nmae'"):
        build(nmae="mine")
    build(name="mine", replace=True)
    assert sorted(["mine", build().name]) == store.concepts.names()

    store.concepts.export(bank, tmp_path / "out.npz")
    assert_same(bank, store.concepts.from_file(tmp_path / "out.npz", save=False))
