"""A new phrase needs no model once its encoder has been used, and never gets another vector for it."""

import random

import numpy as np
import pytest
from numpy.testing import assert_allclose

from embedstore import Store
from embedstore.backbones import quick_text
from tests.embedstore.backbones.models import loaded, saved
from tests.helpers import write_colour_folder

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EMBEDSTORE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.mark.parametrize("kind", ["open_clip vit", "hf clip", "hf siglip"])
def test_random_plain_phrases_get_the_models_own_vectors(kind):
    quick_text.prepare("key", loaded(kind).text)
    draw, parts = random.Random(0), ["a", "Dog", "red", "car's", " ", "  ", "7", "-", "!", '"', "(", "%", "+", "."]
    phrases = ["a" + "".join(draw.choices(parts, k=3)) for _ in range(16)]
    assert_allclose(quick_text.embed_if_prepared("key", phrases), loaded(kind).embed_text(phrases), atol=1e-4)
    for left_to_the_model in ("café", "a &amp; b", "<end_of_text>", "dog " * 20):
        assert quick_text.embed_if_prepared("key", [left_to_the_model]) is None


def test_a_later_search_loads_no_model_and_survives_a_damaged_cache(tmp_path, cache, monkeypatch):
    path, expected = tmp_path / "s", loaded("open_clip vit").embed_text(["red car", "a dog"])
    Store(path).ingest(write_colour_folder(tmp_path / "photos", each=2), backbone=saved("open_clip vit").name)
    Store(path).encode_texts(["first"])
    with monkeypatch.context() as patch:
        patch.setattr("embedstore.backbones.load_backbone", None)
        assert_allclose(Store(path).encode_texts(["red car"]), expected[:1], atol=1e-4)
    (file,) = cache.glob("text/*")
    content = np.fromfile(file, np.uint8)
    content[-40:] = 0x3F
    content.tofile(file)
    assert_allclose(Store(path).encode_texts(["a dog"]), expected[1:], atol=1e-4)
    assert file.read_bytes() != content.tobytes()
