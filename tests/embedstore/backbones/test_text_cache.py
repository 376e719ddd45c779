"""A long list of texts is embedded once on a machine, whatever the store."""

from dataclasses import replace
from itertools import product

import pytest
from numpy.testing import assert_allclose

from embedstore import Store
from embedstore.backbones import text_cache
from embedstore.backbones.text import TextTower
from tests.embedstore.backbones.models import loaded, saved
from tests.embedstore.concepts.support import listening
from tests.helpers import write_colour_folder

pytestmark = pytest.mark.slow
KIND = "hf siglip"
TEXTS = [" ".join(words) for words in product(["a", "red", "dog", "car", "photo"], repeat=3)]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EMBEDSTORE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "words"


@pytest.fixture
def expected():
    return loaded(KIND).embed_text(TEXTS)


@pytest.fixture
def embedded(expected, monkeypatch):
    """The texts that reach a model from here on."""
    seen, tokenize = [], TextTower._tokenize
    monkeypatch.setattr(TextTower, "_tokenize", lambda self, texts: seen.extend(texts) or tokenize(self, texts))
    return seen


def embed(texts=TEXTS, space=None):
    return text_cache.embed_and_keep(loaded(KIND), space or loaded(KIND).space, texts)


def test_a_second_store_loads_no_model(tmp_path, expected, monkeypatch):
    photos = write_colour_folder(tmp_path / "photos", each=2)
    for name in ("first", "second"):
        Store(tmp_path / name).ingest(photos, backbone=saved(KIND).name)
    assert_allclose(Store(tmp_path / "first").encode_texts(TEXTS), expected, atol=1e-5)
    monkeypatch.setattr("embedstore.backbones.load_backbone", None)
    assert_allclose(Store(tmp_path / "second").encode_texts(TEXTS[::-2]), expected[::-2], atol=1e-5)


def test_an_interrupted_run_goes_on_where_it_stopped(expected, embedded, monkeypatch):
    tokenize = TextTower._tokenize

    def interrupted(self, texts):
        if len(embedded) >= 64:
            raise KeyboardInterrupt
        return tokenize(self, texts)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(TextTower, "_tokenize", interrupted)
        embed()
    assert_allclose(embed(), expected, atol=1e-5)
    assert sorted(embedded) == sorted(TEXTS)


def test_other_weights_share_nothing(embedded):
    embed()
    embed(space=replace(loaded(KIND).space, weights="other"))
    assert len(embedded) == 2 * len(TEXTS)


def test_damaged_files_are_made_again(cache, expected, embedded):
    embed()
    zeroed, cut, emptied, _ = cache.glob("*/*")
    content = zeroed.read_bytes()
    zeroed.write_bytes(content[:-400] + bytes(40) + content[-360:])
    cut.write_bytes(cut.read_bytes()[:500])
    emptied.write_bytes(b"")
    assert_allclose(embed(), expected, atol=1e-5)
    assert len(embedded) >= len(TEXTS) + 93 and len(text_cache.kept_vectors(loaded(KIND).space, TEXTS)) == len(TEXTS)


def test_a_search_is_not_kept_and_a_cache_that_cannot_be_written_is_no_error(cache, expected):
    embed(TEXTS[:3])
    assert not cache.exists()
    cache.parent.mkdir(exist_ok=True)
    cache.write_text("a file in the folder's place")
    assert_allclose(embed(), expected, atol=1e-5)


def test_siglip_says_once_that_it_takes_long(monkeypatch):
    monkeypatch.setattr(text_cache, "_SLOW", len(TEXTS))
    space = replace(loaded(KIND).space, spec=replace(loaded(KIND).space.spec, name="hf:google/siglip"))
    with listening() as heard:
        embed(space=space)
        embed(space=space)
    assert heard.notes.count("once on this machine") == 1 and "CLIP" in heard.notes
