"""What would stop the writing of a repaired model is found before any work."""

from dataclasses import replace

import pytest

from embedstore import Classifier
from embedstore.errors import ConflictError, InputError, NotAllowedError
from pcbm.repairing.checkpoint import check_destination
from tests.embedstore.backbones.models import loaded, saved


def classifier(kind):
    return Classifier("items", loaded(kind).space, loaded(kind).head, saved(kind).spec())


@pytest.mark.parametrize(("kind", "taken"), [("timm checkpoint", "checkpoint.pt"), ("timm folder", "config.json")])
def test_a_free_folder_passes_untouched_and_a_taken_one_needs_replace(kind, taken, tmp_path):
    check_destination(classifier(kind), tmp_path / "new" / "out")
    assert not list(tmp_path.iterdir())
    (tmp_path / taken).write_text("mine")
    with pytest.raises(ConflictError, match=taken):
        check_destination(classifier(kind), tmp_path)
    check_destination(classifier(kind), tmp_path, replace=True)
    assert (tmp_path / taken).read_text() == "mine"
    with pytest.raises(InputError, match="is a file"):
        check_destination(classifier(kind), tmp_path / taken / "out")


def test_the_original_must_be_there_allowed_and_spared(tmp_path):
    own = classifier("timm checkpoint")
    with pytest.raises(InputError, match="no longer at"):
        check_destination(replace(own, spec=replace(own.spec, checkpoint=str(tmp_path / "gone.pt"))), tmp_path)
    with pytest.raises(NotAllowedError, match="allow_code"):
        check_destination(classifier("py"), tmp_path)
    with pytest.raises(InputError, match="checkpoint itself"):
        check_destination(classifier("timm folder"), saved("timm folder").name.partition(":")[2], replace=True)
