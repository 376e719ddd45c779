"""The workbench behind a token and a TLS proxy, in Chromium."""

import pytest
from playwright.sync_api import expect

from embedstore.server import Access
from pcbm.cli import app
from pcbm.paper.study.answers import saved_answers
from tests.helpers import run_json
from tests.pcbm.server.driving import choose, press
from tests.pcbm.server.proxy import tls_proxy
from tests.serving import client_of

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")]

HOST = "workbench.localhost"  # browsers keep such names on loopback, and the server does not know it unless told
TOKEN = "open-sesame-open-sesame"


def test_a_shared_link_survives_signing_in_to_a_read_only_server(page, serve, store):
    http = serve(store, Access(token="sesame"), read_only=True)
    page.goto(f"{http.base_url}/#/model?name=first&class=red&concept=grass")
    page.get_by_label("The server's token").fill("sesame")
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_contain_text("Fixes")
    expect(page.get_by_role("button", name="Save as a new model")).to_be_disabled()
    expect(page.get_by_text("Read-only", exact=True)).to_be_visible()


def test_the_survey_behind_a_token_and_a_tls_proxy(page, store, monkeypatch):
    served = []
    monkeypatch.setattr("embedstore.server.run", lambda app, port: served.append(app) or "")
    with tls_proxy(HOST) as proxy:
        public = f"{HOST}:{proxy.server_port}"
        run_json(app, "serve", "--from-store", store.path, "--token", TOKEN, "--allow-host", public)
        with client_of(served[0]) as proxy.upstream:
            assert proxy.upstream.get("/v1/study/answers").status_code == 401
            page.goto(f"https://{public}/#/study?model=first")
            page.get_by_label("The server's token").fill(TOKEN)
            page.keyboard.press("Enter")
            page.get_by_label("Your name or code").fill("p1")
            choose(page, "Class", "red")  # which keeps the name
            press(page, "Start")
            page.get_by_role("checkbox", name="grass").check()
            press(page, "Save and finish")
            expect(page.get_by_role("heading", name="Thank you")).to_be_visible()
            assert [cookie["secure"] for cookie in page.context.cookies()] == [True]

            proxy.keeps_host = False  # as nginx does by default
            page.reload()  # asks nothing twice
            page.get_by_role("link", name="See the results").click()
            expect(page.get_by_role("rowheader", name="Participants")).to_be_visible()
            proxy.keeps_host = True
            assert page.goto(f"https://other.localhost:{proxy.server_port}/").status == 403
    (answer,) = saved_answers(store)
    assert (answer.participant, answer.label, answer.concepts) == ("p1", "red", ("grass",)) and answer.seconds > 0
