"""The survey, in Chromium. Every answer here is scripted."""

import pytest
from playwright.sync_api import expect

from pcbm.paper.study.answers import answer_to, question, save_answers, saved_answers
from pcbm.subjects.models import load_model, save_model
from tests.pcbm.server.driving import press, visit

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")]


def chosen(store):
    return [(answer.label, answer.concepts) for answer in saved_answers(store)]


def expect_question(page, label):
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Signs of “{label}”")


def test_a_double_click_answers_once_and_an_answer_can_be_changed(page, http, store):
    visit(page, http, "study", participant="p1", **{"class": ["red", "blue"]})
    page.get_by_role("checkbox", name="grass").check()
    press(page, "Save and go on")
    expect_question(page, "blue")
    expect(page.get_by_role("button", name="Save and finish")).to_be_disabled()
    keep = page.get_by_role("checkbox", name="Keep them all")
    keep.dispatch_event("click", {"detail": 2})  # wherever the second click of a double click lands
    expect(keep).not_to_be_checked()
    assert chosen(store) == [("red", ("grass",))]

    press(page, "Previous question")
    expect(page.get_by_role("checkbox", name="grass")).to_be_checked()
    keep.check()
    press(page, "Save and go on")
    expect_question(page, "blue")
    save_answers(store, [answer_to(question(store, "first", "blue"), "p1", [])])  # as another tab would
    page.get_by_role("checkbox", name="cool").check()
    press(page, "Save and finish")
    press(page, "Change the answer for blue")
    expect(page.get_by_role("checkbox", name="cool")).to_be_checked()
    assert chosen(store) == [("blue", ("cool",)), ("red", ())]


def test_a_participant_answers_again_after_a_retrain(page, http, store):
    first = load_model(store, "first")
    save_model(store, first, "asked")
    save_answers(store, [answer_to(question(store, "asked", "red"), "p1", ["grass"])])
    save_model(store, first.edit("grass", "red", "prune"), "asked", replace=True)
    visit(page, http, "study", model="asked", participant="p1", **{"class": "red"})
    page.get_by_role("checkbox", name="Keep them all").check()
    press(page, "Save and finish")
    page.get_by_role("link", name="See the results").click()
    expect(page.get_by_role("rowheader", name="Participants")).to_be_visible()
    expect(page.locator("main")).to_contain_text("1 answer · 1 participant · 1 about an earlier model left out")
    assert sorted(chosen(store)) == [("red", ()), ("red", ("grass",))]
