"""The Audit, Mistakes and Map pages, in Chromium."""

import csv
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect
from sklearn.metrics import confusion_matrix

from pcbm.audit.saved import load_audit
from pcbm.cli import app
from tests.helpers import run_json
from tests.pcbm.server.driving import choose, figure, follow, press, visit
from tests.pcbm.server.pages.screens.conftest import JOINT, MISLABELLED

pytestmark = pytest.mark.slow


def test_a_slice_is_corrected_and_repaired_and_its_checkpoint_downloaded(page, http, store, monkeypatch):
    def write(spec, head, folder, layers):
        folder.mkdir()
        path = folder / "checkpoint.pt"
        path.write_bytes(head.weights.tobytes())
        return path

    monkeypatch.setattr("embedstore.backbones.write_model", write)
    first = load_audit(store, "first").findings[0]
    visit(page, http, "audit", name="first")
    box = page.get_by_role("region", name="Finding 1", exact=True)
    expect(box.get_by_role("heading", level=2)).to_have_text(first.sentence)
    box.get_by_role("button", name="Heat maps").click()
    expect(box.locator(".lit img")).to_have_count(6)

    follow(page, "Correct the slice")
    marked = page.locator(".results .tile").first
    marked.locator(".no").click()
    id = marked.locator(".no").get_attribute("aria-label").removeprefix("No: ")
    page.get_by_label("Name").fill("second")
    press(page, "Save corrected audit")
    expect(page.get_by_text("corrected, not confirmed")).to_be_visible()
    boundary = load_audit(store, "second").boundaries[1]
    assert store.embeddings("things", ids=[id]).vectors[0] @ boundary[:-1] + boundary[-1] < 0

    follow(page, "Preview a repair")
    worst = run_json(app, "repair", "second", "--preview", "--store", store.path)["test_worst"]
    expect(figure(page, "Accuracy of the worst slice")).to_have_text(f"{worst['before']:.1%} → {worst['after']:.1%}")
    assert store.artifacts.names("model") == []
    page.get_by_label("Name").fill("fixed")
    press(page, "Save repair")
    with page.expect_download() as download:
        press(page, "Download checkpoint")
    assert (
        Path(download.value.path()).read_bytes()
        == store.artifacts.load("model", "fixed").arrays["head.weights"].tobytes()
    )

    follow(page, "Compare with")
    before, after = (
        run_json(app, "evaluate", *subject, "--store", store.path)["accuracy"]
        for subject in (["--backbone", JOINT], ["fixed"])
    )
    expect(figure(page, "Accuracy")).to_have_text(f"{before + 1e-9:.1%} → {after + 1e-9:.1%}")  # ties round up


def test_an_uploaded_table_is_audited(page, http, store):
    rows = [f"{item.id},{'red' if item.metadata['ground'] == 'grass' else 'blue'}" for item in store.items("things")]
    table = {"name": "../theirs.csv", "mimeType": "text/csv", "buffer": "\n".join(["id,prediction", *rows]).encode()}
    visit(page, http, "audits")
    press(page, "Start an audit")
    choose(page, "Model", "table")
    page.get_by_label("Table").set_input_files(table)
    press(page, "Audit")
    expect(page.get_by_role("heading", level=1)).to_contain_text("theirs.csv does clearly worse")
    expect(figure(page, "Accuracy on train")).to_have_text(f"{179 / 240:.1%}")


def test_the_confusion_matrix_opens_its_items(page, http, store, backbone):
    data = store.embeddings("things", split="test")
    data = data.take(data.ids != "test-copy")  # of a training picture
    truth, said = [labels == ("red",) for labels in data.labels], backbone.head.logits(data.vectors).argmax(axis=1) == 1
    visit(page, http, "mistakes", by="ground")
    expect(page.locator(".confusion button")).to_have_text([str(n) for n in confusion_matrix(truth, said).flat if n])
    printed = run_json(app, "evaluate", "--backbone", JOINT, "--by", "ground", "--store", store.path)
    expect(figure(page, "AUROC")).to_have_text(f"{printed['score']:.1%}")
    expect(figure(page, "Accuracy of the worst slice")).to_have_text(f"{printed['worst_slice']:.1%}")

    page.get_by_role("button", name="blue, taken for red").click()
    expected = data.ids[said & ~np.array(truth)].tolist()
    tiles = page.locator("dialog .tile a")
    expect(tiles).to_have_count(len(expected))
    assert sorted(tile.get_attribute("title").split()[0] for tile in tiles.all()) == expected
    page.go_back()
    expect(page.locator("dialog")).to_have_count(0)


def test_a_label_is_accepted_exported_and_undone(page, http, store):
    visit(page, http, "labels")
    expect(page.locator(".pair a[title^=test-copy]")).to_have_count(1)
    press(page, f"Accept: {MISLABELLED}")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export changes").click()
    exported = Path(download.value.path()).read_text("utf-8-sig").splitlines()
    assert list(csv.DictReader(exported)) == [{"id": MISLABELLED, "old_label": "blue", "label": "red"}]
    assert store.items("things", ids=[MISLABELLED])[0].labels == ("red",)

    visit(page, http, "labels")
    press(page, f"Undo: {MISLABELLED}")
    expect(page.get_by_role("button", name=f"Accept: {MISLABELLED}")).to_be_visible()
    assert store.items("things", ids=[MISLABELLED])[0].labels == ("blue",)


def test_a_lassoed_region_of_the_map_becomes_a_concept(page, http, store):
    visit(page, http, "map", colour="column", column="ground")
    press(page, "Draw the map")
    expect(
        page.get_by_role("button", name=f"grass: {store.count('things', where={'ground': 'grass'})}")
    ).to_be_visible()
    press(page, "Name the clusters")
    expect(page.locator(".map-names").get_by_text("grass").first).to_be_visible()

    # The canvas's left half, whose edge is the middle of the map.
    box = page.locator("canvas").bounding_box()
    left, top, middle, bottom = box["x"] + 2, box["y"] + 2, box["x"] + box["width"] / 2, box["y"] + box["height"] - 2
    page.mouse.move(left + 20, top + 20)
    page.mouse.down()
    for corner in ((left, top), (middle, top), (middle, bottom), (left, bottom)):
        page.mouse.move(*corner)
    page.mouse.up()
    page.get_by_label("Name").fill("west")
    press(page, "Make a concept")
    expect(page.get_by_role("heading", level=1)).to_have_text("west")
    drawn = http.get("/v1/map?dataset=things").json()["map"]
    train = {id: x for id, x, split in zip(drawn["ids"], drawn["x"], drawn["splits"], strict=True) if split == "train"}
    positives = set(store.concepts.get("west").details_of("west")["positives"])
    assert {id for id in train if train[id] < 0.49} <= positives <= {id for id in train if train[id] < 0.51}
