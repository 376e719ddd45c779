"""The Search page, in Chromium."""

import pytest
from playwright.sync_api import expect

from embedstore import Store
from embedstore.core import Term
from tests.pcbm.server import world
from tests.pcbm.server.driving import choose, expect_items, faults, press, visit

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")]


def test_search_by_phrase_concept_and_file_with_links_that_can_be_shared(page, http, store):
    visit(page, http, "search")
    page.get_by_label("Phrase", exact=True).fill("blue")
    page.keyboard.press("Enter")
    expect_items(page, store.search("blue", k=48))
    press(page, "Show more")
    expect_items(page, store.search("blue", k=96))

    page.get_by_label("Concept", exact=True).select_option(label="grass")
    page.get_by_label("Label", exact=True).select_option("green")
    expect_items(page, found := store.search(concept="grass", label="green", k=48))
    page.reload()
    expect_items(page, found)
    page.go_back()
    expect_items(page, store.search(concept="grass", k=48))

    data = world.picture("red", False)
    page.locator("input[type=file]").set_input_files({"name": "a.png", "mimeType": "image/png", "buffer": data})
    expect_items(page, store.search(like=data, k=48))
    expect(page.locator(".tile img").first).to_have_js_property("naturalWidth", 2)

    data = world.picture("green", True)
    dropped = page.evaluate_handle("new DataTransfer()")
    dropped.evaluate("(drag, bytes) => drag.items.add(new File([new Uint8Array(bytes)], 'b.png'))", list(data))
    page.dispatch_event("main", "drop", {"dataTransfer": dropped})
    expect_items(page, store.search(like=data, k=48))
    page.locator(".tile a").first.click()
    expect(page.get_by_role("link", name="Find similar items")).to_be_visible()
    page.go_back()
    expect_items(page, store.search(like=data, k=48))

    page.locator("input[type=file]").set_input_files({"name": "torn.png", "mimeType": "image/png", "buffer": b"\x89no"})
    expect(page.get_by_role("alert")).to_contain_text("“torn.png” cannot be searched by")
    assert faults(page) == []


def test_a_phrase_counts_before_it_is_submitted(page, http, store):
    visit(page, http, "search")
    phrase = page.get_by_label("Phrase", exact=True)
    phrase.fill("blue")
    choose(page, "Split", "test")
    expect_items(page, store.search("blue", split="test", k=48))
    phrase.fill("red")
    page.get_by_label("Without").fill("lime")
    page.keyboard.press("Enter")
    expect_items(page, store.search("red", without="lime", split="test", k=48))


def test_weighted_sums_and_metadata_filters(page, http, store):
    visit(page, http, "search", text="blue")
    press(page, "Add a phrase")
    page.get_by_label("Weight", exact=True).fill("0.5")
    page.get_by_label("Weighted phrase").fill("red")
    page.keyboard.press("Enter")
    terms = [Term("red", 0.5)]
    expect_items(page, hits := store.search("blue", terms=terms, k=48))
    press(page, f"Less like {hits[0].id}")
    choose(page, "Value", "attributes=grass")
    terms.append(Term(like=hits[0].id, weight=-1))
    expect_items(page, hits := store.search("blue", terms=terms, where={"attributes": "grass"}, k=48))
    page.reload()
    expect_items(page, hits)
    press(page, "Remove the filter attributes=grass")
    page.get_by_role("button", name="Remove", exact=True).first.click()
    expect_items(page, store.search("blue", terms=terms[1:], k=48))


def test_a_weight_reads_as_typed_and_the_next_click_counts(page, http, store):
    visit(page, http, "search", text="blue", phrase="1:red")
    page.get_by_label("Weight", exact=True).fill("0.25")
    page.locator(".results .tile a").first.click(delay=100)
    expect(page.get_by_role("link", name="Find similar items")).to_be_visible()
    page.go_back()
    expect(page.get_by_role("heading", level=2)).to_have_text("“blue” +0.25 × “red”")


def test_empty_missing_and_failed_states(page, serve, http, store, tmp_path):
    visit(page, serve(Store(tmp_path / "none")), "search")
    expect(page.locator("main")).to_contain_text("The store is empty")
    visit(page, http, "model", name="frist")
    expect(page.get_by_role("alert")).to_contain_text("Did you mean 'first'?")

    page.route("**/v1/search", lambda route: route.abort())
    visit(page, http, "search", text="red")
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    page.unroute("**/v1/search")
    press(page, "Try again")
    expect_items(page, store.search("red", k=48))
