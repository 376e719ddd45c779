import os
import re
import shutil
from contextlib import ExitStack, contextmanager

import pytest

from embedstore import Store
from pcbm.server import create_app
from tests.pcbm.server import world
from tests.serving import client_of

QUIET_CHROMIUM = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update "
    "--disable-sync --no-proxy-server"
)
OWN_ADDRESS = re.compile(r"http://127\.0\.0\.1:|https://\w+\.localhost:|data:")
PATIENCE_MS = 90_000  # only a failure waits this long


@pytest.fixture(autouse=True)
def tiny(monkeypatch):
    backbone = world.SeeThroughBackbone()
    monkeypatch.setattr("embedstore.backbones.load_backbone", backbone.load)
    return backbone


@pytest.fixture(scope="session")
def things_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("embedstore.backbones.load_backbone", world.SeeThroughBackbone().load)
        return world.build(Store(tmp_path_factory.mktemp("things") / "store")).path


@pytest.fixture
def store(things_folder, tmp_path):
    return Store(shutil.copytree(things_folder, tmp_path / "store"))


@pytest.fixture
def serve():
    with ExitStack() as running:

        def start(store, *settings, read_only=False):
            return running.enter_context(client_of(create_app(Store(store.path, read_only=read_only), *settings)))

        yield start


@pytest.fixture
def http(serve, store):
    return serve(store)


@contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("no chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=int(os.environ.get("PCBM_BROWSER_TIMEOUT_MS", PATIENCE_MS)))
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET_CHROMIUM.split())


# Playwright holds the thread's event loop while it runs, so it may not outlive the tests that use it.
@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@contextmanager
def watched_page(browser):
    """A page, and a list of its script errors, blocked resources and foreign requests."""
    problems = []
    with browser.new_context(reduced_motion="reduce", ignore_https_errors=True) as context:
        context.set_default_timeout(int(os.environ.get("PCBM_BROWSER_TIMEOUT_MS", PATIENCE_MS)))
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        page.on("request", lambda sent: OWN_ADDRESS.match(sent.url) or problems.append(sent))
        yield page, problems


@pytest.fixture
def page(browser, serve):
    """Closes before the servers stop."""
    with watched_page(browser) as (page, problems):
        yield page
    assert problems == []
