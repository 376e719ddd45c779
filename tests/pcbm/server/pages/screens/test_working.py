"""Collecting, changing labels, and work that must not be lost, in Chromium."""

import csv
import io
import os
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from embedstore.core import Item, Source
from pcbm.audit.saved import load_audit
from pcbm.audit.workflow import audit_model
from pcbm.collecting.workflow import collect
from pcbm.repairing.workflow import repair
from pcbm.scoring.evaluate import evaluate
from tests.pcbm.server import world
from tests.pcbm.server.driving import choose, figure, follow, press, settle, visit
from tests.pcbm.server.pages.screens.conftest import JOINT, MISLABELLED

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")]


def textured(picture, seed):
    """A picture of four pixels would look like a copy of most others."""
    pixels = np.asarray(Image.open(io.BytesIO(picture)).resize((32, 32), Image.Resampling.NEAREST))
    noisy = (pixels + np.random.default_rng(seed).normal(0, 30, (32, 32, 1))).clip(0, 255)
    Image.fromarray(noisy.astype(np.uint8)).save(written := io.BytesIO(), "PNG")
    return written.getvalue()


def test_a_pool_is_labelled_by_keyboard_exported_and_added(page, http, store):
    pictures = [textured(world.picture(("red", "blue")[at % 2], at % 4 < 2, 900 + at), at) for at in range(40)]
    store.ingest(
        Source("new", None, [Item(f"{at}.png", data=data) for at, data in enumerate(pictures)]), backbone=JOINT
    )
    first, _, third, fourth, *_ = collect(store, "first", pool="new").items
    visit(page, http, "mistakes")
    expect(page.get_by_label("Dataset")).to_have_count(0)  # a pool has no labels to score by
    visit(page, http, "")
    expect(page.get_by_role("heading", level=1)).to_have_text("Audits")
    visit(page, http, "audit", name="first")
    follow(page, "Collect more data")
    expect(page.get_by_label(first.id, exact=True)).to_be_focused()
    for key in ("2", "s", "Enter", "t", "b", "Enter"):
        page.keyboard.press(key)
    given = {first.id: "red", third.id: third.suggested, fourth.id: "blue"}

    page.reload()
    with page.expect_download() as download:
        press(page, "Export as CSV")
    rows = csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines())
    assert {row["item_id"]: row["label"] for row in rows if row["label"]} == given
    press(page, "Add 3 items")
    follow(page, "Repair again")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Repair")
    added = store.items("things", split="val")
    store.remove(dataset="things", ids=[item.id for item in added])
    assert {item.id: item.labels for item in added} == {f"new/{id}": (label,) for id, label in given.items()}


def test_any_selection_is_relabelled_and_a_second_tab_learns_of_it(page, http, store):
    with page.context.new_page() as other:
        visit(other, http, "labels")
        visit(page, http, "item", id=MISLABELLED)
        press(page, "Change its label")
        page.keyboard.type("red\n")
        expect(page.locator("dd").first).to_have_text("red")
        expect(other.get_by_role("button", name=f"Undo: {MISLABELLED}")).to_be_visible()

    visit(page, http, "mistakes")
    page.get_by_role("button", name="blue, taken for red").click()
    boxes = page.locator("dialog .picking")
    boxes.first.click()
    boxes.nth(2).click(modifiers=["Shift"])
    ids = [box.get_attribute("value") for box in boxes.all()[:4]]
    page.get_by_label("New label").fill("red")
    press(page, "Apply")
    expect(page.locator("dialog .relabelled:visible")).to_have_text(["red"] * 3)
    assert [item.labels[0] for item in store.items("things", ids=ids)] == ["red", "red", "red", "blue"]
    press(page, "Undo")
    expect(page.locator("dialog .relabelled:visible")).to_have_text(["blue"] * 3)


def test_a_repaired_head_is_audited_on_held_out_items_and_leads_on(page, http, store):
    repair(store, "first", name="fixed")
    audit_model(store, model="fixed", name="again")
    visit(page, http, "audit", name="again")
    expect(page.locator(".figure").filter(has_text="Accuracy on")).to_have_count(1)
    expect(figure(page, "Accuracy on test")).to_have_text(held_out := f"{evaluate(store, 'fixed').accuracy + 1e-9:.1%}")
    follow(page, "See its mistakes")
    expect(page.get_by_label("Model")).to_have_value("model:fixed")
    expect(figure(page, "Accuracy")).to_have_text(held_out)

    page.set_viewport_size({"width": 360, "height": 740})
    visit(page, http, "compare", old="model:fixed", audit="first")
    expect(figure(page, "Accuracy")).to_contain_text(f"{held_out} → ")
    assert page.locator(".scroll").first.evaluate("(node) => node.scrollWidth <= node.clientWidth")


def test_an_item_opens_under_the_model_that_got_it_wrong_and_back_keeps_the_selection(page, http, store):
    repair(store, "first", name="fixed")
    visit(page, http, "map", colour="mistake")
    press(page, "Draw the map")
    page.get_by_role("button", name=re.compile("^wrong")).click()
    title = page.locator("aside h3").inner_text()
    page.locator(".selected .tile a").first.click()
    expect(page.locator("main .badge")).to_have_text("wrong")
    expect(page.locator("main")).to_contain_text(f"By {JOINT}")
    page.go_back()
    expect(page.locator("aside h3")).to_have_text(title)


def test_a_repair_that_is_saved_during_an_outage_is_not_offered_again(page, http, store):
    visit(page, http, "repair", audit="first")
    page.route("**/v1/jobs/*", lambda route: route.abort())
    press(page, "Save repair")
    expect(page.get_by_text("Waiting for it")).to_be_visible()
    page.unroute("**/v1/jobs/*")
    expect(page.get_by_role("heading", name="Saved as")).to_be_visible()
    assert len(store.artifacts.names("model")) == 1


def test_a_table_is_tried_again_and_its_audit_joins_the_list(page, http, store, tmp_path):
    table = tmp_path / "scores.csv"
    rows = [f"{item.id},{0.1 if item.metadata['ground'] == 'grass' else 0.9}" for item in store.items("things")]
    table.write_text("\n".join(["id,score", *rows, "nowhere,0.5"]))
    visit(page, http, "audits")
    press(page, "Start an audit")
    choose(page, "Model", "table")
    page.get_by_label("Table").set_input_files(table)
    press(page, "Audit")
    expect(page.get_by_role("alert")).to_be_visible()

    table.write_text("\n".join(["id,score", *rows]))
    os.utime(table, (0, 1e9))
    press(page, "Audit")
    expect(page.get_by_role("alert")).to_contain_text("has changed since you chose it")
    page.get_by_label("Table").set_input_files(table)
    page.get_by_label("Positive class").fill("blue")
    page.route("**/v1/jobs/*", lambda route: route.abort())  # so that the job outlasts the dialog
    press(page, "Audit")
    expect(page.get_by_text("Waiting for it")).to_be_visible()
    press(page, "Run in the background")
    page.unroute("**/v1/jobs/*")
    expect(page.locator("a.audit").filter(has_text="scores.csv")).to_be_visible()
    assert load_audit(store, "things-audit").scores["train"]["accuracy"] == pytest.approx(179 / 240)


def test_a_word_that_no_picture_shows_is_refused_and_a_corrected_audit_lists_its_finding(page, http, store):
    visit(page, http, "slice", audit="first", finding=2)
    page.get_by_label("Its items show").fill("pizza")
    press(page, "Use these words")
    expect(page.get_by_role("alert")).to_contain_text("do not clearly show pizza")
    page.get_by_label("Its items show").fill("turf")
    page.get_by_label("Its items lack").fill("")
    press(page, "Save corrected audit")
    expect(page.get_by_text("No worse here")).to_be_visible()
    settle(page)
    visit(page, http, "audits")
    expect(page.locator("a.audit").filter(has_text="first-corrected")).to_contain_text("wrong with turf")
