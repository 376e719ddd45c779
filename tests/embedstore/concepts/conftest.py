import pytest


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    """No test reads the user's cache, or can reach a public address by default."""
    monkeypatch.setenv("EMBEDSTORE_CACHE", str(tmp_path / "cache"))
    for target in ("conceptnet.edges.DUMP_URL", "conceptnet.edges.API_URL", "words.AUDIOSET_URL"):
        monkeypatch.setattr(f"embedstore.concepts.{target}", "unset://not-an-address")
