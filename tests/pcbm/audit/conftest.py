import pytest

import pcbm
from embedstore import Store
from tests.pcbm.audit import world


@pytest.fixture(scope="module")
def pets(tmp_path_factory):
    """A store of the planted world, with its head audited without the column `place` as "first"."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("embedstore.backbones.load_backbone", world.PlantedBackbone().load)
        store = Store(tmp_path_factory.mktemp("pets") / "store")
        world.ingest(store, world.planted_items())
        store.derive("blind", "pets", world.without_place(store.items("pets")))
        pcbm.audit_model(store, dataset="blind", backbone=world.SPEC, name="first")
        yield store
