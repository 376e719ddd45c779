"""One browser, one tab and one server for all these tests. What a test adds to the store is removed after it."""

import shutil

import pytest

from embedstore import Store
from pcbm.server import create_app
from tests.pcbm.server.conftest import chromium, watched_page
from tests.pcbm.server.driving import visit
from tests.serving import client_of

_FROM_THE_START = {("model", "first"), ("bank", "parts")}


@pytest.fixture(scope="package")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="package")
def http(things_folder, tmp_path_factory):
    copy = shutil.copytree(things_folder, tmp_path_factory.mktemp("pages") / "store")
    with client_of(create_app(Store(copy))) as client:
        yield client


@pytest.fixture(scope="package")
def tab(browser):
    with watched_page(browser) as watched:
        yield watched


@pytest.fixture
def page(tab, http, store, serve):
    """Leaves its last page before the store is cleared and any other server stops."""
    page, problems = tab
    problems.clear()
    size = page.viewport_size
    yield page
    page.set_viewport_size(size)
    page.context.clear_cookies()
    if page.url.startswith(f"{http.base_url}/#"):
        visit(page, http, "no-page")
    else:
        page.goto("about:blank")
    assert problems == []


@pytest.fixture
def store(http):
    opened = Store(http.service.store.path)
    yield opened
    for job in http.service.jobs.all():
        if job.state in ("queued", "running"):
            http.delete(f"/v1/jobs/{job.id}")
            http.get(f"/v1/jobs/{job.id}", params={"wait": 30})
    for kind in ("model", "bank", "answer", "marks"):
        for name in opened.artifacts.names(kind):
            if (kind, name) not in _FROM_THE_START:
                opened.artifacts.remove(kind, name)
    for dataset in opened.datasets():
        if dataset.name != "things":
            opened.remove(dataset=dataset.name)
