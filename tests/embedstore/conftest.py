import uuid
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


@pytest.fixture
def bucket(monkeypatch, tmp_path):
    server = pytest.importorskip("moto.server").ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    settings = {"ACCESS_KEY_ID": "test", "SECRET_ACCESS_KEY": "test", "ENDPOINT": endpoint, "ALLOW_HTTP": "true"}
    for name, value in (settings | {"REGION": "us-east-1", "EC2_METADATA_DISABLED": "true"}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    pytest.importorskip("boto3").client("s3", "us-east-1", endpoint_url=endpoint).create_bucket(Bucket="team")
    yield f"s3://team/stores/{uuid.uuid4().hex}"  # moto keeps its buckets for as long as the process runs
    server.stop()


@pytest.fixture(params=["local", "served"])
def either(request, store):
    return store if request.param == "local" else request.getfixturevalue("client")
