from contextlib import ExitStack

import pytest

from embedstore import Store
from embedstore.client import Client
from embedstore.server import create_app
from tests.serving import client_of


@pytest.fixture(autouse=True)
def no_token(monkeypatch):
    monkeypatch.delenv("EMBEDSTORE_TOKEN", raising=False)


@pytest.fixture
def serve():
    """Serves a store, opened afresh as another process would, and returns an HTTP client for it."""
    with ExitStack() as running:

        def start(store, *settings, read_only=False, **options):
            app = create_app(Store(store.path, read_only=read_only), *settings, **options)
            return running.enter_context(client_of(app))

        yield start


@pytest.fixture
def http(serve, store):
    return serve(store)


@pytest.fixture
def client(http):
    with Client(str(http.base_url)) as opened:
        yield opened
