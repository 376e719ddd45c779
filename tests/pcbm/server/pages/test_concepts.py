"""Making, correcting, finding and verifying concepts, in Chromium."""

import re
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from pcbm.subjects.models import load_model
from pcbm.training.workflow import train
from tests.pcbm.server import world
from tests.pcbm.server.driving import choose, expect_items, faults, press, settle, visit

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")]


def test_a_concept_is_marked_saved_found_again_and_trained_on(page, http, store):
    visit(page, http, "new-concept", label="blue")
    press(page, "Yes: train-blue-00")
    page.locator(".results .tile a").first.press("ArrowRight")
    page.keyboard.press("y")
    page.get_by_label("Name").fill("sky")
    page.get_by_label("Find items").fill("green")  # which only finds more to mark
    choose(page, "Label", "green")
    near_miss = store.search("green", split="train", label="green")[0].id
    press(page, f"No: {near_miss}")
    page.reload()
    expect(page.get_by_role("heading", name="Top items after fitting to 3 marks")).to_be_visible()
    press(page, "Save concept")

    expect(page.get_by_role("heading", level=1)).to_have_text("sky")
    details = store.concepts.get("sky").details["sky"]
    assert (details["positives"], details["negatives"]) == (["train-blue-00", "train-blue-01"], [near_miss])
    expect_items(page.get_by_role("region", name="Top items"), store.search(concept="sky", k=18))
    expect(page.get_by_role("region", name="Report card")).to_contain_text("Learnt from examples")

    page.get_by_role("link", name="Concepts").click()
    expect(page.locator("article h3")).to_have_count(5)
    page.get_by_label("Find a concept").fill("sk")
    expect(page.locator("article h3")).to_have_text(["sky"])

    page.get_by_role("link", name="Models").click()
    press(page, "Train a model")
    expect(page.get_by_role("checkbox", name="built-in vocabulary")).not_to_be_checked()
    page.get_by_role("checkbox", name="sky").check()
    page.get_by_label("Concepts a class").fill("2")
    page.get_by_role("textbox", name="Name").fill("second")
    press(page, "Train")
    expect(page.get_by_role("heading", level=1)).to_have_text("second")
    trained = load_model(store, "second")
    assert set(trained.bank.names) == {*world.AXES, "sky"}
    assert (
        trained.weights_ == train(store, banks=["parts", "sky"], nec=2, save=False, controls=False).estimator.weights_
    )
    visit(page, http, "model", name="second", concept="sky")
    expect(page.get_by_role("link", name="Open the card")).to_have_attribute("href", re.compile("bank=sky&name=sky"))


def test_a_word_is_saved_and_then_corrected_by_no_marks_under_its_own_name(page, http, store):
    store.derive("part", "things", store.items("things", split="train"))
    visit(page, http, "new-concept", dataset="part")
    page.get_by_label("Words").fill("navy")
    page.get_by_label("Name").fill("dark")
    choose(page, "Dataset", "things")
    expect(page).to_have_url(re.compile("dataset=things"))
    settle(page)
    press(page, "Save concept")
    expect(page.get_by_role("region", name="Report card")).to_contain_text("Made from words")
    assert store.concepts.get("dark").names == ("dark",)

    page.get_by_role("link", name="Correct and refit").click()
    page.get_by_label("Find items").fill("red")
    page.keyboard.press("Enter")
    wrong = store.search("red", dataset="things", split="train")[0].id
    press(page, f"No: {wrong}")
    expect(page.get_by_label("Dataset")).to_be_disabled()
    press(page, "Save concept")
    expect(page.get_by_role("region", name="Report card")).to_contain_text("Corrected by marks")
    expected = store.concepts.correct("navy", negatives=[wrong], dataset="things", save=False)
    corrected = store.concepts.get("dark-2")
    assert corrected.names == ("dark",) and corrected.vectors == pytest.approx(expected.vectors, abs=1e-5)


def test_a_concept_is_verified_by_a_dozen_marks(page, http, store):
    store.concepts.save(replace(store.concepts.get("parts").select(["grass"]), name="words", names=("lawn",)))
    visit(page, http, "concepts", bank="words")
    press(page, "Measure the gap")
    expect(page.get_by_role("region", name="The gap")).to_contain_text("Press Verify")
    expect(page.locator("main")).not_to_contain_text("mapping")
    press(page, "Verify lawn")
    expect(page.get_by_role("dialog").locator(".tile")).to_have_count(12)
    assert faults(page) == []
    ids = http.post("/v1/concepts/sample", json={"bank": "words", "concept": "lawn"}).json()["unmarked"]
    for item in store.items(ids=ids):
        press(page, f"{'Yes' if item.metadata['attributes'] else 'No'}: {item.id}")
    press(page, "Save the marks")
    expect(page.locator("article .badge")).to_be_visible()
    page.get_by_role("link", name="lawn").click()
    expect(page.locator(".findings .sound")).to_contain_text("6 of its 6 top items show it, against 0 of 6")


def test_verifying_keeps_another_tabs_marks_and_forgetting_is_undone(page, http, store):
    def saved():
        return set(http.post("/v1/concepts/sample", json=scope).json()["positives"])

    store.concepts.save(replace(store.concepts.get("parts").select(["grass"]), name="words", names=("lawn",)))
    scope = {"bank": "words", "concept": "lawn"}
    ours, *theirs = http.post("/v1/concepts/sample", json=scope).json()["unmarked"]
    visit(page, http, "concepts", bank="words")
    press(page, "Verify lawn")
    press(page, f"Yes: {ours}")
    http.post("/v1/concepts/verify", json=scope | {"positives": theirs})
    press(page, "Save the marks")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert saved() == {ours, *theirs}

    visit(page, http, "concept", bank="words", name="lawn")
    page.get_by_role("button", name=re.compile("^(Verify|Mark)")).first.click()
    press(page, "Forget those")
    expect(page.get_by_text("The earlier marks are forgotten")).to_be_visible()
    assert saved() == set()
    press(page, "Undo")
    expect(page.get_by_text("These add to 12 earlier marks")).to_be_visible()
    assert saved() == {ours, *theirs}


def test_a_search_leaves_the_words_that_were_typed(page, http, store):
    visit(page, http, "new-concept")
    page.get_by_label("Words").fill("navy")
    page.get_by_label("Find items").fill("red")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Top items for “red”")).to_be_visible()
    expect(page.get_by_label("Words")).to_have_value("navy")
