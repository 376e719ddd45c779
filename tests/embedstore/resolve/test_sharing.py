"""Models share a space exactly when they give the same vectors, and each keeps its own head."""

import json
import shutil

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from embedstore import Client, Store, backbones
from embedstore.errors import InputError, NotFoundError
from embedstore.feedback import EmbedstoreWarning
from pcbm.subjects.models import load_model
from pcbm.subjects.targets import training_data
from pcbm.training.workflow import train
from tests.embedstore.backbones.models import USER_FILE, saved
from tests.helpers import write_colour_folder

pytestmark = pytest.mark.slow
CLASSES = ["blue", "green", "red"]


@pytest.fixture
def photos(tmp_path):
    return write_colour_folder(tmp_path / "photos", each=8)


@pytest.fixture
def checkpoint(tmp_path):
    """Saves the small model of the `py` kind with a head of its own, and perhaps another body."""

    def save(name, seed, outputs=3, shift=0.0, **entries):
        generator, state = torch.Generator().manual_seed(seed), dict(saved("py").model.state_dict())
        state["5.weight"], state["5.bias"] = (torch.randn(outputs, *size, generator=generator) for size in ([6], []))
        state["0.bias"] = state["0.bias"] + shift
        torch.save({"state_dict": state, **entries}, tmp_path / name)
        return tmp_path / name

    return save


def weights_of(path):
    return torch.load(path)["state_dict"]["5.weight"].numpy()


def as_first_release(store):
    """That release kept one head for a space, and nothing else about its models."""
    for name in store.artifacts.names("origin"):
        store.artifacts.remove("origin", name)
    return Store(store.path, allow_code=True)


@pytest.mark.parametrize("old_store", [False, True])
@pytest.mark.parametrize("first_classes", [CLASSES, ["no", "yes"]])
def test_another_head_reuses_the_vectors_and_banks(tmp_path, photos, checkpoint, old_store, first_classes):
    store, name = Store(tmp_path / "s", allow_code=True), saved("py").name
    first = checkpoint("a.pt", 0, outputs=3 if len(first_classes) == 3 else 1)
    store.ingest(photos, backbone=name, checkpoint=first, classes=first_classes)
    space, old_head, _ = store.space(), store.head(), store.concepts.random(3, name="bank")
    store = as_first_release(store) if old_store else store
    first.unlink()

    second = checkpoint("b.pt", 1)
    result = store.ingest(photos, backbone=name, checkpoint=second, classes=CLASSES)
    assert result.embedded == 0 and store.space(result.backbone) == space and "b.pt" in result.backbone
    assert store.spaces() == [space] and store.concepts.names(space) == ["bank"]
    assert_array_equal(store.head().weights, weights_of(second))
    assert store.head(space.name).key == store.head(key=old_head.key).key == store.head(key="").key == old_head.key

    fresh = Store(store.path, allow_code=True)  # embeds with the checkpoint that is left
    assert_allclose(
        fresh.embed_media([fresh.media("red/000.png")]), store.embeddings(ids=["red/000.png"]).vectors, 1e-4
    )
    assert store.ingest(photos, backbone=name, checkpoint=checkpoint("c.pt", 1, shift=0.1)).embedded == 24
    assert store.verify().ok


@pytest.mark.parametrize("recorded", [True, False])
def test_a_mimic_keeps_the_head_that_it_was_fitted_to(tmp_path, photos, checkpoint, recorded):
    store, name = Store(tmp_path / "s", allow_code=True), saved("py").name
    if recorded:  # so that the mimic's head is neither the first nor the last
        store.ingest(photos, backbone=name, checkpoint=checkpoint("last.pt", 5), classes=CLASSES)
    store.ingest(photos, backbone=name, checkpoint=checkpoint("last.pt", 0), classes=CLASSES)
    store.concepts.random(4, name="bank")
    train(store, mimic=True, name="mimic")
    fitted_to, model = store.head().weights, load_model(store, "mimic")
    if not recorded:
        object.__setattr__(model.lineage_, "head", "")
    store.ingest(photos, backbone=name, checkpoint=checkpoint("last.pt", 1), classes=CLASSES[::-1])
    assert not np.array_equal(store.head().weights, fitted_to)
    assert_array_equal(training_data(store, model)[1].original.weights, fitted_to)


@pytest.mark.parametrize("how", ["local", "read-only", "served"])
def test_a_checkpoint_finds_its_vectors_without_an_ingest(tmp_path, photos, checkpoint, serve, how):
    store, name, first = Store(tmp_path / "s"), saved("py").name, checkpoint("a.pt", 0)
    store.ingest(photos, backbone=name, checkpoint=first, classes=CLASSES)
    asked = Client(str(serve(store).base_url)) if how == "served" else Store(store.path, read_only=how == "read-only")
    second = checkpoint("b.pt", 1, outputs=2)
    found = asked.find_classifier(name, checkpoint=second, classes=["x", "y"])
    assert (found.dataset, found.space.fingerprint) == ("photos", store.space().fingerprint)
    assert found.head.classes == ("x", "y")
    assert_array_equal(found.head.weights, weights_of(second))
    for own in (asked.find_classifier(), asked.find_classifier(name, checkpoint=first)):
        assert own.head.classes == tuple(CLASSES)
        assert_array_equal(own.head.weights, weights_of(first))
    assert asked.head(key="").key == asked.head().key
    with pytest.raises(NotFoundError, match="Ingest its files with"):
        asked.find_classifier(name, checkpoint=checkpoint("c.pt", 1, shift=0.1), dataset="photos")


def test_ready_vectors_keep_their_checkpoints_head(tmp_path, photos, checkpoint):
    source, name, path = Store(tmp_path / "source"), saved("py").name, checkpoint("a.pt", 0)
    source.ingest(photos, backbone=name, checkpoint=path)
    data = source.embeddings()
    for file, vectors in (("v.npz", data.vectors), ("wrong.npz", -data.vectors)):
        np.savez(tmp_path / file, vectors=vectors, id=data.ids.tolist(), label=[one for (one,) in data.labels])
    store = Store(tmp_path / "s")
    with pytest.raises(InputError, match="do not come from"):
        store.ingest(tmp_path / "wrong.npz", backbone=name, checkpoint=path, root=photos)
    store.ingest(tmp_path / "v.npz", backbone=name, checkpoint=path, classes=CLASSES)
    assert store.head().classes == tuple(CLASSES)
    assert_array_equal(store.head().weights, weights_of(path))
    with pytest.warns(EmbedstoreWarning, match="without the model's head"):
        Store(tmp_path / "t").ingest(tmp_path / "v.npz", backbone=name, checkpoint=tmp_path / "gone.pt")


@pytest.mark.parametrize("file_names_its_weights", [False, True])
def test_vectors_imported_under_a_models_name_serve_its_other_heads(tmp_path, photos, file_names_its_weights):
    old, source, file = saved("timm folder"), Store(tmp_path / "source"), tmp_path / "v.npz"
    source.ingest(photos, backbone=old.name)
    if file_names_its_weights:
        source.export(file)
    else:
        np.savez(file, vectors=source.embeddings().vectors, id=source.embeddings().ids.tolist())
    torch.save(old.model.state_dict() | {"head.bias": torch.ones(3)}, tmp_path / "tuned.pt")
    tuned = {"backbone": old.name, "checkpoint": tmp_path / "tuned.pt"}
    asking, adding, importing = (Store(tmp_path / name) for name in "abc")
    for store in (asking, adding):
        store.ingest(file, backbone=old.name)
    for asked in (Store(asking.path, read_only=True), asking):
        found = asked.find_classifier(**tuned)
        assert found.head.bias.tolist() == [1, 1, 1] and len(asked.embeddings("v", found.space)) == 24
    assert adding.ingest(photos, dataset="v", **tuned).embedded == 0
    importing.ingest(file, **tuned)
    for store in (adding, importing):
        assert len(store.spaces()) == 1 and store.head().bias.tolist() == [1, 1, 1]
        assert Store(store.path).load_backbone().space.matches(store.space())


def test_other_code_around_the_same_weights_is_another_space(tmp_path, photos):
    store, file = Store(tmp_path / "s"), tmp_path / "mine.py"
    counts = []
    for activation in ("Tanh", "ReLU", "Tanh", "ReLU"):
        file.write_text(USER_FILE.replace("Tanh", activation))
        counts.append(store.ingest(photos, backbone=f"py:{file}:build").embedded)
    assert counts == [24, 24, 0, 0] and len({space.fingerprint for space in store.spaces()}) == 2


@pytest.mark.parametrize("old_store", [False, True])
def test_gelu_and_quick_gelu_do_not_share_vectors(tmp_path, photos, old_store):
    quick = saved("open_clip vit").name.partition(":")[2]
    plain = shutil.copytree(quick, tmp_path / "plain")
    config = json.loads((plain / "open_clip_config.json").read_text())
    config["model_cfg"]["quick_gelu"] = False
    (plain / "open_clip_config.json").write_text(json.dumps(config))
    ours, theirs = (backbones.load_backbone(f"open_clip:{folder}") for folder in (plain, quick))
    assert not ours.space.matches(theirs.space)
    store = Store(tmp_path / "s")
    if old_store:  # which gave both the same fingerprint
        ours.space = type(ours.space)(**vars(theirs.space) | {"spec": ours.space.spec})
        del ours.signature
    store.ingest(photos, backbone=ours)
    store = as_first_release(store) if old_store else store
    assert store.ingest(photos, backbone=theirs).embedded == 24
    again = shutil.copytree(plain, tmp_path / "moved")
    assert Store(store.path).ingest(photos, backbone=f"open_clip:{again}").embedded == 0


def test_a_store_made_from_the_last_weights_keeps_them(tmp_path, photos, checkpoint):
    averaged = torch.load(checkpoint("ema.pt", 0, shift=0.1))["state_dict"]
    spec = saved("py").spec(checkpoint=checkpoint("both.pt", 0, state_dict_ema=averaged))
    store = Store(tmp_path / "s")
    store.ingest(photos, backbone=backbones.load_backbone(spec, averaged=False))
    with pytest.warns(EmbedstoreWarning) as caught:
        assert as_first_release(store).ingest(photos, backbone=spec.name, checkpoint=spec.checkpoint).embedded == 0
    assert "stay in use" in str(caught[-1].message)
