"""Stores of sounds, and of awkward names, in Chromium."""

import io
import re

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from embedstore import Store
from embedstore.core import Item, Source, Space
from embedstore.core.spaces import BackboneSpec
from pcbm.training.workflow import train
from tests.pcbm.server import world
from tests.pcbm.server.driving import expect_items, faults, press, visit

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")]


HOSTILE = '<img src=x onerror="window.hacked=1">\'&#?'


def test_hostile_names_stay_text_and_fit_a_narrow_window(page, serve, tmp_path):
    def hostile(name):
        return {"warm": "__proto__", "green": "constructor"}.get(name, name + HOSTILE)

    http = serve(world.build(Store(tmp_path / "hostile"), hostile))
    page.set_viewport_size({"width": 360, "height": 740})
    concept, red = {"bank": hostile("parts"), "concept": hostile("grass")}, {"class": hostile("red")}
    for name, params in {
        "search": concept,
        "concepts": {},
        "concept": {"name": hostile("grass")},
        "new-concept": {"from": hostile("grass")},
        "models": {},
        "model": {"concept": hostile("grass"), **red},
        "item": {"id": hostile("test-red-00")},
        "study": {"participant": HOSTILE, **red},
    }.items():
        visit(page, http, name, **params)
        if name == "model":
            expect(page.get_by_role("dialog")).to_contain_text("Fixes")
        expect(page.locator("main")).to_contain_text(HOSTILE)
        expect(page.locator("[role=alert], img[src=x]")).to_have_count(0)
        assert page.evaluate("[window.hacked, document.documentElement.scrollWidth <= innerWidth]") == [None, True], (
            name
        )


class Listener:
    """Embeds a clip as its first samples, and has no text encoder."""

    space = Space(BackboneSpec("hf:test/tiny"), 12, "audio", "tiny-1", "start")
    head, batch_size, min_side = None, 8, None

    def prepare(self, clip):
        return clip.samples[:12]

    def embed(self, prepared):
        return np.stack(prepared)


def test_clips_are_played_searched_marked_and_explained(page, serve, tmp_path, monkeypatch):
    def clip(number):
        label, pitch = ("low", 0.1) if number % 2 else ("high", 0.9)
        samples = np.sin(np.arange(8000 * (60 if number < 2 else 1)) * (pitch + number / 500))
        soundfile.write(written := io.BytesIO(), samples, 8000, format="FLAC")
        split = "train" if number < 12 else "test"
        return Item(f"{number:02}.flac", labels=(label,), split=split, data=written.getvalue())

    monkeypatch.setattr("embedstore.backbones.load_backbone", lambda spec, **options: Listener())
    store, clips = Store(tmp_path / "sounds"), list(map(clip, range(16)))
    store.ingest(Source("sounds", None, clips, "audio"), backbone="hf:test/tiny")
    visit(page, http := serve(store), "search")
    press(page, "Play 00.flac")
    expect(page.locator(".frame").first).to_have_attribute("style", re.compile(r"--played: 0\.\d"))
    press(page, "Play 01.flac")
    expect(page.get_by_role("button", pressed=True)).to_have_accessible_name("Play 01.flac")

    page.get_by_label("Phrase", exact=True).fill("a hum")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Words cannot search this dataset")).to_be_visible()
    assert faults(page) == []
    upload = {"name": "a.flac", "mimeType": "audio/flac", "buffer": clips[5].data}
    page.locator("input[type=file]").set_input_files(upload)
    expect_items(page, store.search(like=clips[5].data, k=16))

    visit(page, http, "new-concept", yes=["03.flac", "05.flac"], no=["02.flac"], name="hum")
    press(page, "Save concept")
    expect(page.get_by_role("heading", level=1)).to_have_text("hum")
    expect_items(page.get_by_role("region", name="Top items"), store.search(concept="hum", k=16))
    train(store, nec=1, controls=False)
    visit(page, http, "item", id="13.flac")
    expect(page.get_by_role("heading", name="Predicted: low")).to_be_visible()
    expect(page.locator("audio")).to_have_js_property("duration", 1)
