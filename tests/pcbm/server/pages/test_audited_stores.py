"""Audits of many classes, of several labels an item, of duplicates and of clips, in Chromium."""

import io
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from embedstore import Store
from embedstore.core import Head, Item, Source
from embedstore.spelling import spelled_for
from pcbm.audit.page import audit_page
from pcbm.audit.workflow import audit_model
from tests.pcbm.audit import world
from tests.pcbm.server.driving import choose, follow, press, visit
from tests.pcbm.server.pages.test_stores import Listener

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")]


def audited(folder, monkeypatch, truth, classes):
    """Vectors whose first numbers are noisy labels, with a head that reads those, and a pool. Also its answers."""
    backbone, multilabel = world.PlantedBackbone(), bool(truth.sum(axis=1).max() > 1)
    weights = 4 * np.eye(len(classes), world.DIM, dtype=np.float32)
    backbone.head = Head(weights, np.full(len(classes), -2, np.float32), classes, multilabel)
    monkeypatch.setattr("embedstore.backbones.load_backbone", backbone.load)
    vectors = np.random.default_rng(0).normal(0, 0.3, (len(truth), world.DIM)).astype(np.float32)
    vectors[:, : len(classes)] += truth
    items = [
        Item(f"{at:03}", None, tuple(np.array(classes)[row].tolist()), ("train", "val", "test")[at % 3], vector=vector)
        for at, (row, vector) in enumerate(zip(truth, vectors, strict=True))
    ]
    store = Store(folder)
    world.ingest(store, items[:-30])
    audit_model(store, backbone=world.SPEC, name="first")
    world.ingest(store, [replace(item, labels=(), split=None) for item in items[-30:]], "pool")
    return store, backbone.head.logits(vectors[:-30])


def test_many_classes_are_browsed_and_typed(page, serve, tmp_path, monkeypatch):
    labels, classes = np.arange(450) % 14, tuple(f"kind {at:02}" for at in range(14))
    store, logits = audited(tmp_path / "store", monkeypatch, labels[:, None] == np.arange(14), classes)
    wrong = logits.argmax(axis=1) != labels[:-30]
    visit(page, http := serve(store), "audit", name="first")
    expect(page.get_by_role("region", name="Mistakes")).to_contain_text(f"wrong on {wrong[1::3].sum()} of 140 val")
    follow(page, "See its mistakes")
    expect(page.locator(".confusion tbody tr")).to_have_count(12)
    choose(page, "Around", "kind 13")
    recall = 1 - wrong[2::3][labels[2:-30:3] == 13].mean()
    expect(page.locator(".confusion tbody tr").first).to_contain_text(f"{recall:.1%}")

    visit(page, http, "collect", audit="first")
    page.keyboard.type("tkind 13\n")
    expect(page.locator("[data-mark=yes] figcaption b")).to_have_text("kind 13")


def test_several_labels_are_scored_changed_and_collected(page, serve, tmp_path, monkeypatch):
    truth = np.random.default_rng(1).random((330, 3)) < 0.4
    store, logits = audited(tmp_path / "store", monkeypatch, truth, ("cat", "dog", "sea"))
    alarms = (logits[:, 1] > 0) & ~truth[:-30, 1]
    visit(page, http := serve(store), "audit", name="first")
    row = page.get_by_role("row").filter(has=page.get_by_role("rowheader", name="not dog"))
    expect(row.get_by_role("cell")).to_have_text(["dog", str(alarms[1::3].sum())])
    follow(page, "See its mistakes")
    press(page, "False alarms for dog")
    expect(page.locator("dialog .tile")).to_have_count(int(alarms[2::3].sum()))
    id = page.locator("dialog .picking").first.get_attribute("value")
    (before,) = store.items("pets", ids=[id])
    page.locator("dialog .tile a").first.press("l")
    choose(page, "Change", "Add the label")
    page.get_by_label("New label").fill("dog")
    press(page, "Apply")
    expect(page.get_by_text("Changed the labels of 1 item")).to_be_visible()
    assert set(store.items("pets", ids=[id])[0].labels) == {*before.labels, "dog"}

    visit(page, http, "collect", audit="first")
    suggested = set(page.locator(".tile figcaption .clip").first.inner_text()[:-1].split(", ")) - {"no label"}
    for key in ("1", "3", "Enter"):
        page.keyboard.press(key)
    press(page, "Add 1 item")
    expect(page.get_by_role("link", name="Open the new audit")).to_be_visible()
    assert set(store.items("pets")[-1].labels) == suggested ^ {"cat", "sea"}


def test_clips_play_in_an_audit_and_on_its_page_and_their_copies_are_listed(page, serve, tmp_path, monkeypatch):
    def clip(number):
        samples = np.random.default_rng(number).normal(0, 0.005 if number < 40 else 0.2, 8000)
        soundfile.write(written := io.BytesIO(), samples, 8000, format="WAV")
        return Item(f"{number:03}.wav", labels=(("hum", "rain")[number % 2],), split="val", data=written.getvalue())

    monkeypatch.setattr("embedstore.backbones.load_backbone", lambda spec, **options: Listener())
    store, clips = Store(tmp_path / "sounds"), list(map(clip, range(120)))
    clips += [replace(clips[50], id="twin.wav", labels=("rain",)), replace(clips[60], id="leak.wav", split="test")]
    store.ingest(Source("sounds", None, clips, "audio"), backbone="hf:test/tiny")
    rows = [(one.id, clips[at + 1].labels[0] if at < 40 else one.labels[0]) for at, one in enumerate(clips)]
    table = world.write_table(tmp_path / "p.csv", ["id", "prediction"], rows)
    with spelled_for("browser"):
        audit = audit_model(store, predictions=table, trained_on="none")

    visit(page, serve(store), "audit", name=audit.name)
    finding = page.get_by_role("region", name="Finding 1", exact=True)
    expect(finding).to_contain_text("wrong when quiet")
    finding.locator(".play").first.click()
    expect(finding.get_by_role("button", pressed=True)).to_have_count(1)
    follow(page, "Review the pairs")
    expect(page.locator(".pair").filter(has=page.locator("a[title^='060.wav']"))).to_contain_text("test: hum")
    expect(page.get_by_role("button", name="Accept: twin.wav")).to_be_visible()

    with page.context.new_page() as offline:
        offline.set_content(audit_page(store, audit).decode())
        player = offline.locator(".finding audio").first
        player.click(position={"x": 10, "y": 12})
        player.evaluate("(audio) => audio.play()")
        expect(player).to_have_js_property("duration", 1)
