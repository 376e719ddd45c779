import gc
import os
from pathlib import Path

import pytest

from tests.helpers import TinyBackbone, write_colour_folder

os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", RAY_USAGE_STATS_ENABLED="0", AWS_EC2_METADATA_DISABLED="true")
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # keeps Ray on loopback, on Linux too
os.environ.pop("EMBEDSTORE_PATH", None)

SLOWEST_FILES = ("test_docs.py", "test_real_concepts.py", "test_cluster.py", "test_faults.py")
# `make test-quick` leaves these out whole, beside the tests that are marked slow.
SLOW_FILES = """
    concepts/test_cards reporting/test_report concepts/test_saliency training/test_sweep_and_suggest
    backbones/test_contract backbones/test_conversions client/test_contract concepts/test_commands
    concepts/test_contract concepts/test_text paper/test_scenarios paper/test_study fitting/test_positive
    index/test_memory ingest/test_cluster ingest/test_ready_vectors ingest/test_several_sources model/test_estimator
    readers/test_contract reproduce/test_paper reproduce/test_reproduce server/test_callers server/test_commands
    server/test_routes server/test_safety server/test_schema store/test_growth store/test_relabelling
    store/test_sequences store/test_verify subjects/test_columns subjects/test_original subjects/test_overlap
    tests/test_packaging editing/test_edit_commands training/test_train scoring/test_using_models
""".split()  # noqa: SIM905


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Start the slowest files first, so that no worker is left with one at the end."""
    for item in items:
        if f"{item.path.parent.name}/{item.path.stem}" in SLOW_FILES:
            item.add_marker(pytest.mark.slow)
    items.sort(key=lambda item: item.path.name not in SLOWEST_FILES)


@pytest.fixture(autouse=True)
def unload_models(request):
    """A store holds its models in cycles, and Python seldom looks for those among old objects."""
    yield
    if request.node.get_closest_marker("hub"):
        gc.collect()


@pytest.fixture(scope="session")
def data():
    """The folder of real data."""
    folder = Path(os.environ.get("PCBM_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"no real data at {folder}: set PCBM_TEST_DATA")
    return folder


@pytest.fixture
def tiny(monkeypatch):
    """A counting embedder that stands in for whichever backbone is loaded."""
    backbone = TinyBackbone()
    monkeypatch.setattr("embedstore.backbones.load_backbone", backbone.load)
    return backbone


@pytest.fixture
def photos(tmp_path):
    """Class folders `red`, `green` and `blue`, with 20 images each."""
    return write_colour_folder(tmp_path / "photos")


@pytest.fixture
def store(tmp_path, photos, tiny):
    """A store that holds `photos`."""
    from embedstore import Store

    opened = Store(tmp_path / "store")
    opened.ingest(photos, backbone=tiny.space.name)
    return opened
