import shutil

import pytest

from embedstore import Store
from pcbm.training import borrowing
from tests.helpers import COLOURS, TinyBackbone

WEAK = "open_clip:RN1/test"


@pytest.mark.parametrize(("confused", "route"), [(True, "aligned"), (False, None)])
def test_words_are_borrowed_only_where_that_pays(tmp_path, photos, monkeypatch, confused, route):
    weak, strong = TinyBackbone(WEAK, "weak"), TinyBackbone()
    if confused:
        weak.embed_text = lambda texts: -TinyBackbone().embed_text(texts)
    monkeypatch.setattr(
        "embedstore.backbones.load_backbone", lambda spec, **_: (weak if spec.name == WEAK else strong).load(spec)
    )
    monkeypatch.setattr(borrowing, "_FEWEST_PAIRS", 20)
    store = Store(tmp_path / "store")
    store.ingest(photos, backbone=WEAK)
    assert borrowing.words_route(store, store.embeddings(), COLOURS, 0) == route
    assert len(store.artifacts.names("map")) == confused


def test_a_second_look_is_the_joint_models_own_view_of_training_items(tmp_path, photos, monkeypatch):
    weak, strong = TinyBackbone(WEAK, "weak"), TinyBackbone()
    monkeypatch.setattr(
        "embedstore.backbones.load_backbone", lambda spec, **_: (weak if spec.name == WEAK else strong).load(spec)
    )
    monkeypatch.setattr(borrowing, "_OTHERS", 0)
    store = Store(tmp_path / "store")
    store.ingest(photos, backbone=WEAK)
    store.concepts.build_map(joint="open_clip:tiny/test")
    data, (own, mapped) = store.embeddings(), (store.concepts.from_text(["a"], route=way) for way in (None, "aligned"))
    assert borrowing.second_look(store, data, own, 0, ["red"]) is None
    words, items = borrowing.second_look(store, data, mapped, 0, ["red"])
    assert words.space.name == items.space.name == "open_clip:tiny/test" and not words.origin["map"]
    assert list(items.labels) == [("red",)] * 8 and set(items.splits) == {"train"}
    shutil.rmtree(photos)
    store.remove(backbone=items.space)
    assert borrowing.second_look(store, data, mapped, 0, ["red"]) is None
