"""Models, their edits and their jobs, in Chromium."""

import re
import threading

import pytest
from playwright.sync_api import expect

from pcbm.editing.workflow import edit
from pcbm.scoring.evaluate import evaluate
from pcbm.subjects.models import load_model, save_model
from pcbm.training.explain import explain_stored
from pcbm.training.workflow import train
from tests.pcbm.server import world
from tests.pcbm.server.driving import expect_items, press, visit

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")]


def test_a_shortcut_is_previewed_discarded_and_saved_by_keyboard(page, http, store):
    visit(page, http, "model", name="first")
    for score in load_model(store).results_["scores"].values():
        expect(page.get_by_role("region", name="Scores")).to_contain_text(f"{score:.1%}")
    expect(page.get_by_text("No val items to look in")).to_be_visible()
    assert not [job for job in http.get("/v1/jobs").json()["jobs"] if job["kind"] == "shortcuts"]
    press(page, "Spend the test split")
    expect(page.locator(".suspect summary").first).to_contain_text("red relies on grass")

    bar, drawer = page.get_by_role("button", name="Preview removing grass from red"), page.get_by_role("dialog")
    bar.press("Enter")
    expect(drawer.get_by_role("region", name="Fixes")).to_be_visible()
    page.keyboard.press("Escape")
    expect(drawer).to_have_count(0)
    expect(bar).to_be_focused()
    expect(page).not_to_have_url(re.compile("grass"))
    assert store.artifacts.names("model") == ["first"]

    bar.click()
    drawer.get_by_role("checkbox", checked=False).first.check()
    expect(drawer.get_by_role("link", name="Open the card")).to_have_count(2)
    drawer.get_by_role("checkbox", name="grass").uncheck()
    expect(drawer.get_by_role("link", name="Open the card")).not_to_contain_text("grass")
    page.go_back()
    expect(drawer).to_have_count(0)
    expect(bar).to_be_focused()  # so the page has stayed as it was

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
    shown = {
        "Concepts only": preview.overall.after,
        "Before the edits": trained["pcbm"],
        "Linear probe": trained["probe"],
    }
    for name, score in shown.items():
        expect(page.locator(".figure", has_text=re.compile(f"^{name}"))).to_contain_text(f"{score:.1%}")
    expect(page.get_by_role("region", name="Scores")).to_contain_text("random directions")
    page.get_by_role("link", name="Models").click()
    expect(page.get_by_role("link", name="mended")).to_contain_text(f"{preview.overall.after:.1%}")
    assert load_model(store, "mended").history_ == ({"method": "neutralize", "concepts": ["grass"], "label": "red"},)


def test_an_item_shows_its_prediction_contributions_and_saliency(page, http, store):
    visit(page, http, "item", id="test-blue-00")
    decision = explain_stored(store, load_model(store), "test-blue-00", label="red")
    expect(page.get_by_role("heading", name=f"Predicted: {decision.predicted[0]}")).to_be_visible()
    page.get_by_role("button", name="Explain red").click()
    reasons = page.get_by_role("region", name="Contributions to red")
    expect(reasons.get_by_role("link", name=re.compile("^grass"))).to_contain_text(
        f"{decision.contributions['grass']:+.2f}"
    )
    press(page, "Show saliency")
    for name in ("Input", "grass", "Random direction"):
        expect(page.get_by_role("img", name=name)).to_have_js_property("naturalWidth", 2)
    reasons.get_by_role("link", name=re.compile("^grass")).click()
    expect_items(page.get_by_role("region", name="Top items"), store.search(concept="grass", k=18))


def test_cards_give_the_scores_and_caveats_of_evaluate(page, http, store):
    train(store, name="hybrid", without=["leafy", "cool", "warm"], hybrid=True, nec=1)
    edit(store, "hybrid", "grass", label="red", method="prune", name="pruned")
    edit(store, "first", method="fine-tune", name="tuned")
    store.artifacts.save("model", world.repaired_head(store))
    scores = {name: evaluate(store, name) for name in ("hybrid", "pruned", "tuned")}
    alone = evaluate(store, load_model(store, "hybrid", concepts_only=True)).score
    assert abs(scores["hybrid"].score - alone) > 0.01 and scores["tuned"].caveats

    visit(page, http, "models")
    for name, found in scores.items():
        card = page.locator("a.model", has=page.get_by_role("heading", name=name, exact=True))
        layer = "Concepts only" if name == "tuned" else "With the residual"
        expect(card).to_contain_text(f"Accuracy on the test split{found.score:.1%}{layer}")
        expect(card.locator(".caveat")).to_have_count(len(found.caveats))
    expect(card).to_contain_text("leaves out items that the model was trained on")

    visit(page, http, "model", name="pruned", concept="grass")
    before = page.locator("main .figure", has_text="Before the edits")
    expect(before).to_contain_text([f"residual{scores['hybrid'].score:.1%}", f"concepts only{alone:.1%}"])
    expect(page.get_by_role("dialog")).to_contain_text(f"Accuracy, with the residual{scores['pruned'].score:.1%}")
    for name, params in {"item": {"id": "test-red-00", "model": "head"}, "study-results": {}}.items():
        visit(page, http, name, **params)
        expect(page.get_by_role("alert")).to_have_count(0)


@pytest.fixture
def held(monkeypatch):
    """Keeps training and editing from saving until it is set."""
    release = threading.Event()
    for module in ("training", "editing"):
        monkeypatch.setattr(
            f"pcbm.{module}.workflow.save_model",
            lambda *given, **more: release.wait(60) and save_model(*given, **more),
        )
    yield release
    release.set()


def test_closing_cancels_and_the_header_follows_what_runs_on(page, http, store, held):
    def stopping():
        return page.expect_response(lambda answer: answer.request.method == "DELETE" and answer.json()["stopping"])

    def start_training(name):
        press(page, "Train a model")
        expect(page.get_by_role("checkbox", name="parts")).to_be_checked()
        page.get_by_role("textbox", name="Name").fill(name)
        press(page, "Train")
        expect(jobs).to_have_text(f"Training {name}")

    def finish():
        held.set()
        expect(jobs).to_be_hidden()
        assert store.artifacts.names("model") == ["first"]
        held.clear()

    jobs = page.locator("#jobs-opener")
    visit(page, http, "model", name="first", concept="grass")
    press(page, "Save as a new model")
    expect(jobs).to_have_text("Saving an edit of first")
    with stopping():
        press(page, "Discard")
    finish()

    page.get_by_role("link", name="Models").click()
    start_training("closed")
    with stopping():
        page.keyboard.press("Escape")
    finish()

    start_training("left")
    with stopping():
        page.go_back()
    finish()

    page.get_by_role("link", name="Models").click()
    start_training("cancelled")
    press(page, "Run in the background")
    page.get_by_role("link", name="Search").click()
    jobs.click()
    with stopping():
        press(page, "Cancel: Training cancelled")
    finish()

    page.get_by_role("link", name="Models").click()
    start_training("kept")
    press(page, "Run in the background")
    held.set()
    page.get_by_role("link", name="Open", exact=True).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("kept")
