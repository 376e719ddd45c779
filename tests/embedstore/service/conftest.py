from contextlib import ExitStack

import httpx
import pytest

from embedstore import Store
from embedstore.client import Client
from embedstore.server import create_app
from embedstore.server.running import in_background


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    monkeypatch.delenv("EMBEDSTORE_TOKEN", raising=False)


@pytest.fixture
def serve():
    """Serves a store, opened afresh as another process would, and returns an HTTP client for it."""
    with ExitStack() as running:

        def start(store, *settings, read_only=False, **options):
            app = create_app(Store(store.path, read_only=read_only), *settings, **options)
            http = httpx.Client(base_url=running.enter_context(in_background(app)), trust_env=False, timeout=120)
            http.service = app.state.service
            return running.enter_context(http)

        yield start


@pytest.fixture
def http(serve, store):
    return serve(store)


@pytest.fixture
def client(http):
    with Client(str(http.base_url)) as opened:
        yield opened
