import pytest

import embedstore.backbones
from tests.helpers import TinyBackbone
from tests.pcbm.notebook import own


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """An empty cache folder, and a tiny describer."""
    load, describer = embedstore.backbones.load_backbone, TinyBackbone()

    def loading(spec, **options):
        return (load if str(spec).startswith("onnx:") else describer.load)(spec, **options)

    monkeypatch.setattr("embedstore.backbones.load_backbone", loading)
    monkeypatch.setenv("EMBEDSTORE_CACHE", str(tmp_path / "cache"))
    return describer


@pytest.fixture(scope="session")
def folder(data, tmp_path_factory):
    """Twenty real pictures of each of three classes."""
    root = tmp_path_factory.mktemp("pictures")
    for name in own.NAMES:
        (root / name).mkdir()
        for file in sorted((data / "cifar10/test" / name).iterdir())[:20]:
            (root / name / file.name).write_bytes(file.read_bytes())
    return root


@pytest.fixture(scope="session")
def net(folder):
    """Left in training mode, as after a user's last epoch."""
    return own.fitted(own.Net(), own.pictures(folder))
