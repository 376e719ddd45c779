"""The workbench's main paths, in Chromium."""

import io
import re
from urllib.parse import urlencode

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from embedstore import Store
from embedstore.core.records import Item, Source
from embedstore.core.spaces import BackboneSpec, Space
from embedstore.server import Access
from pcbm.experiments.study.answers import saved_answers
from pcbm.stored.models import load_model
from pcbm.workflows.edit import edit
from pcbm.workflows.explain import explain_stored
from tests.pcbm.server import world

HOSTILE = '<img src=x onerror="window.hacked=1">\'&#?'


def visit(page, http, name, /, **params):
    page.goto("about:blank")  # so that nothing of the last page can satisfy a wait
    page.goto(f"{http.base_url}/#/{name}?{urlencode(params)}")
    settle(page)


def settle(page):
    expect(page.locator("main .page")).to_be_attached()
    expect(page.locator("[aria-busy]")).to_have_count(0)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def expect_items(scope, hits):
    tiles = scope.locator(".tile a")
    expect(tiles).to_have_count(len(hits))
    for at in (0, 1, len(hits) - 1):
        expect(tiles.nth(at)).to_have_attribute("title", re.compile(f"^{hits[at].id}"))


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


def test_a_shortcut_is_previewed_discarded_and_saved_by_keyboard(page, http, store):
    visit(page, http, "model", name="first")
    for score in load_model(store).results_["scores"].values():
        expect(page.get_by_role("region", name="Scores")).to_contain_text(f"{score:.1%}")
    expect(page.locator(".suspect summary").first).to_contain_text("red leans on grass")

    bar, drawer = page.get_by_role("button", name="Preview removing grass from red"), page.get_by_role("dialog")
    bar.press("Enter")
    expect(drawer.get_by_role("region", name="Fixes")).to_be_visible()
    page.keyboard.press("Escape")
    expect(drawer).to_have_count(0)
    expect(bar).to_be_focused()
    expect(page).not_to_have_url(re.compile("grass"))
    assert store.artifacts.names("model") == ["first"]

    press(page, "Preview edit")
    drawer.get_by_label("Method").select_option("neutralize")
    page.reload()
    preview = edit(store, "first", "grass", label="red", method="neutralize", save=False, preview=True).preview
    expect(drawer).to_contain_text(f"Fixes {preview.fixed} item")
    expect(drawer).to_contain_text(f"Breaks {preview.broken} item")
    expect_items(drawer.get_by_role("region", name="Fixes"), preview.fixed_items[:16])

    drawer.get_by_label("Name").fill("first")
    page.keyboard.press("Enter")
    expect(drawer.get_by_role("alert")).to_contain_text("Choose another name.")
    drawer.get_by_label("Name").fill("mended")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("mended")
    trained = load_model(store, "first").results_["scores"]
    shown = {"Concepts only": preview.overall.after, "Before": trained["pcbm"], "Linear probe": trained["probe"]}
    for name, score in shown.items():
        expect(page.locator(".figure", has_text=name)).to_contain_text(f"{score:.1%}")
    expect(page.get_by_role("region", name="Scores")).to_contain_text("random directions")
    page.get_by_role("link", name="Models").click()
    expect(page.get_by_role("link", name="mended")).to_contain_text(f"{preview.overall.after:.1%}")
    assert load_model(store, "mended").history_ == ({"method": "neutralize", "concepts": ["grass"], "label": "red"},)


def test_a_concept_is_made_corrected_saved_and_trained_on(page, http, store):
    visit(page, http, "new-concept", words="blue")
    first, second = (hit.id for hit in store.search("blue", split="train", k=2))
    press(page, f"Yes: {first}")
    page.locator(".results .tile a").first.press("ArrowRight")
    page.keyboard.press("y")
    page.get_by_label("Label", exact=True).select_option("green")
    press(page, "No: train-green-03")
    page.get_by_label("Name").fill("sky")
    page.reload()
    expect(page.get_by_role("heading", name="Top items after fitting to 3 marks")).to_be_visible()
    press(page, "Save concept")

    expect(page.get_by_role("heading", level=1)).to_have_text("sky")
    details = store.concepts.get("sky").details["sky"]
    assert details["positives"] == sorted([first, second]) and "train-green-03" in details["negatives"]
    expect_items(page.get_by_role("region", name="Top items"), store.search(concept="sky", k=18))
    expect(page.get_by_role("region", name="Report card")).to_contain_text("Learnt from examples")

    page.get_by_role("link", name="Models").click()
    press(page, "Train a model")
    page.get_by_role("checkbox", name="sky").check()
    page.get_by_label("Concepts a class").fill("2")
    page.get_by_role("textbox", name="Name").fill("second")
    press(page, "Train")
    expect(page.get_by_role("heading", level=1)).to_have_text("second")
    assert set(load_model(store, "second").bank.names) == {*world.AXES, "sky"}
    visit(page, http, "model", name="second", concept="sky")
    expect(page.get_by_role("link", name="Open the card")).to_have_attribute("href", re.compile("bank=sky&name=sky"))


def test_a_correction_keeps_the_examples_that_it_does_not_overrule(page, http, store):
    positives, negatives = ["train-blue-00", "train-blue-01", "train-red-00"], ["train-green-00", "train-green-01"]
    with pytest.warns(match="examples a side"):
        store.concepts.from_items({"sky": (positives, negatives)}, name="rough")
    visit(page, http, "new-concept", bank="rough", label="red", **{"from": "sky"})
    press(page, "No: train-red-00")
    press(page, "Save concept")
    expect(page.get_by_role("region", name="Neighbours")).to_contain_text("cool")
    details = store.concepts.get("sky").details["sky"]
    assert (details["positives"], details["negatives"]) == (positives[:2], [*negatives, "train-red-00"])


def test_a_concept_is_saved_from_words_alone(page, http, store):
    visit(page, http, "new-concept")
    page.get_by_label("Words").fill("navy")
    press(page, "Save concept")
    expect(page.get_by_role("region", name="Report card")).to_contain_text("Made from words")
    assert store.concepts.get("navy").names == ("navy",)


def test_an_item_shows_its_prediction_contributions_and_saliency(page, http, store):
    visit(page, http, "item", id="test-blue-00")
    decision = explain_stored(store, load_model(store), "test-blue-00", label="red")
    expect(page.get_by_role("heading", name=f"Predicted: {decision.predicted[0]}")).to_be_visible()
    page.get_by_role("button", name="Explain red").click()
    reasons = page.get_by_role("region", name="Contributions to red")
    expect(reasons.get_by_role("link", name="grass")).to_contain_text(f"{decision.contributions['grass']:+.2f}")
    press(page, "Show saliency")
    for name in ("Input", "grass", "Random direction"):
        expect(page.get_by_role("img", name=name)).to_have_js_property("naturalWidth", 2)


def test_a_participant_answers_the_survey(page, http, store):
    visit(page, http, "study", **{"class": "red"})
    page.get_by_label("Your name or code").fill("p1")
    press(page, "Start")
    page.get_by_role("checkbox", name="grass").check()
    press(page, "Save and finish")
    expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
    page.reload()  # asks nothing twice
    page.get_by_role("link", name="See the results").click()
    expect(page.get_by_role("rowheader", name="Participants")).to_be_visible()
    (answer,) = saved_answers(store)
    assert (answer.participant, answer.label, answer.concepts) == ("p1", "red", ("grass",)) and answer.seconds > 0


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


def test_clips_play_one_at_a_time(page, serve, tiny, tmp_path):
    def clip(number):
        soundfile.write(written := io.BytesIO(), np.sin(np.arange(8000 * 300) * number / 9), 8000, format="FLAC")
        return Item(f"{number}.flac", labels=("tone",), data=written.getvalue())

    tiny.space = Space(BackboneSpec("hf:test/tiny"), 12, "audio", "tiny-1", "start")
    tiny.prepare = lambda clip: clip.samples[:12]
    store = Store(tmp_path / "sounds")
    store.ingest(Source("sounds", None, [clip(1), clip(2)], "audio"), backbone="hf:test/tiny")
    visit(page, serve(store), "search")
    press(page, "Play 1.flac")
    expect(page.locator(".frame").first).to_have_attribute("style", re.compile(r"--played: 0\.\d"))
    press(page, "Play 2.flac")
    expect(page.get_by_role("button", pressed=True)).to_have_accessible_name("Play 2.flac")


def test_empty_missing_and_failed_states(page, serve, store, tmp_path):
    visit(page, serve(Store(tmp_path / "none")), "search")
    expect(page.locator("main")).to_contain_text("The store is empty")
    visit(page, http := serve(store), "model", name="frist")
    expect(page.get_by_role("alert")).to_contain_text("Did you mean 'first'?")

    page.route("**/v1/search", lambda route: route.abort())
    visit(page, http, "search", text="red")
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    page.unroute("**/v1/search")
    press(page, "Try again")
    expect_items(page, store.search("red", k=48))


def test_a_shared_link_survives_signing_in_to_a_read_only_server(page, serve, store):
    http = serve(store, Access(token="sesame"), read_only=True)
    page.goto(f"{http.base_url}/#/model?name=first&class=red&concept=grass")
    page.get_by_label("The server's token").fill("sesame")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Fixes")
    expect(page.get_by_role("button", name="Save as a new model")).to_be_disabled()
    expect(page.get_by_text("Read-only", exact=True)).to_be_visible()
