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
