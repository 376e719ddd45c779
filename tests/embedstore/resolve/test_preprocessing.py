"""A store finds a checkpoint's preprocessing again, doubts what nobody stated, and knows a file by its contents."""

import os
import shutil

import numpy as np
import pytest
import timm
import torch
from numpy.testing import assert_allclose
from PIL import Image
from sklearn.linear_model import LogisticRegression
from torchvision import transforms

from embedstore import Client, Store
from embedstore.errors import InputError, NotFoundError
from embedstore.resolve.preprocessing import clearly_better
from tests.embedstore.backbones.models import as_if_trained

NAME, CLASSES = "timm:test_resnet", ["coarse", "fine", "medium"]
RIGHT = {"size": 64, "resize": "squash"}
PREPARE = transforms.Compose([transforms.Resize((64, 64)), transforms.ToTensor(), transforms.Normalize(0.5, 0.5)])


@pytest.fixture(scope="module")
def stripes(tmp_path_factory):
    """Pictures whose class is the width of their stripes, and a model that was fitted to them at 64 pixels."""
    folder, random = tmp_path_factory.mktemp("stripes"), np.random.default_rng(0)
    for name, period in zip(CLASSES, (24, 6, 12), strict=True):
        (folder / "photos" / name).mkdir(parents=True)
        for number in range(30):
            wave = 128 + 90 * np.sin(2 * np.pi * (np.arange(96) / period + random.random()))
            pixels = (wave[:, None, None] + random.normal(0, 10, (96, 96, 3))).clip(0, 255).astype(np.uint8)
            Image.fromarray(pixels).save(folder / "photos" / name / f"{number:02}.png")
    torch.manual_seed(0)
    model = as_if_trained(timm.create_model("test_resnet", num_classes=3))
    inputs = torch.stack([PREPARE(Image.open(path)) for path in sorted(folder.glob("photos/*/*"))])
    vectors = model.forward_head(model.forward_features(inputs), pre_logits=True).numpy()
    centre, scale = vectors.mean(0), vectors.std()
    fit = LogisticRegression(C=100, max_iter=1000).fit((vectors - centre) / scale, np.arange(90) // 30)
    model.fc.weight.copy_(torch.tensor(fit.coef_ / scale))
    model.fc.bias.copy_(torch.tensor(fit.intercept_ - fit.coef_ @ centre / scale))
    torch.save(model.state_dict(), folder / "model.pt")
    return folder, model(inputs).numpy()


@pytest.fixture
def ingest(stripes, tmp_path):
    shutil.copy(stripes[0] / "model.pt", tmp_path)

    def run(**options):
        store, model = Store(tmp_path / "s"), {"backbone": NAME, "checkpoint": tmp_path / "model.pt"}
        store.ingest(stripes[0] / "photos", classes=CLASSES, **model | options)
        return store

    return run


def logits(store, found):
    return found.head.logits(store.embeddings(found.dataset, found.space).vectors)


def with_bias(path, target, added):
    state = torch.load(path)
    torch.save(state | {"fc.bias": state["fc.bias"] + added}, target)
    return target


def test_a_wrong_assumption_stops_before_anything_is_stored(ingest, tmp_path):
    with pytest.raises(InputError, match=r"assumed `size='160'`.* with `size='64'`"):
        ingest()
    assert not (tmp_path / "s").exists() or not Store(tmp_path / "s").spaces(cached=True)
    assert ingest(size=160, resize="crop", mean=0.5, std=0.5).datasets()  # what the user states is not doubted


@pytest.mark.parametrize("served", [False, True])
def test_later_commands_find_the_preprocessing(stripes, ingest, tmp_path, serve, served):
    store = ingest(**RIGHT)
    asked = Client(str(serve(store).base_url)) if served else Store(store.path)
    copy = shutil.copy(tmp_path / "model.pt", tmp_path / "copy.pt")
    repaired = with_bias(copy, tmp_path / "repaired.pt", 1)
    for checkpoint, added in ((None, 0), (tmp_path / "model.pt", 0), (copy, 0), (repaired, 1)):
        found = asked.find_classifier(NAME if checkpoint else None, checkpoint=checkpoint)
        assert found.name == os.path.basename(checkpoint or "model.pt") and found.spec.size == "64"  # noqa: PTH119
        assert_allclose(logits(asked, found), stripes[1] + added, atol=0.02)
    assert len(ingest().spaces()) == len(ingest(checkpoint=repaired).spaces()) == 1


@pytest.mark.parametrize("served", [False, True])
def test_a_head_on_vectors_of_other_preprocessing_is_not_scored_on_them(ingest, tmp_path, serve, served):
    wrong = {"size": 160, "resize": "crop", "mean": 0.5, "std": 0.5}
    store = ingest(checkpoint=with_bias(tmp_path / "model.pt", tmp_path / "other.pt", 1), **wrong)
    asked = Client(str(serve(store).base_url)) if served else store
    with pytest.raises(InputError, match="does not fit"):
        asked.find_classifier(NAME, checkpoint=tmp_path / "model.pt")


def test_two_earlier_answers_are_not_chosen_between(ingest):
    ingest(**RIGHT)
    ingest(size=32, resize="crop", mean=0.5, std=0.5)
    with pytest.raises(InputError, match=r"has run .* `size='32'`.* and with `size='64'`"):
        ingest()


def test_a_changed_file_is_noticed_whatever_its_size_and_time(stripes, ingest, tmp_path):
    store, path = ingest(**RIGHT), tmp_path / "model.pt"
    with_bias(path, path, 0)
    store.find_classifier(NAME, checkpoint=path)
    before = path.stat()
    with_bias(path, path, 2)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert_allclose(logits(store, Store(store.path).find_classifier()), stripes[1] + 2, atol=0.02)
    state = torch.load(path)
    torch.save(state | {"bn1.bias": state["bn1.bias"] + 1}, path)
    with pytest.raises(NotFoundError, match="Ingest its files"):
        store.find_classifier()
    with pytest.raises(NotFoundError, match="trained like the stored one, add `size='64'` `resize='squash'`"):
        store.find_classifier(NAME, checkpoint=path)


def test_the_default_classifier_is_the_users_own_under_its_own_name(ingest, stripes, tmp_path):
    ingest(**RIGHT)
    second = with_bias(tmp_path / "model.pt", tmp_path / "second.pt", 3)
    store = ingest(checkpoint=second)
    found = store.find_classifier()
    assert found.name == "second.pt" and found.space.spec.checkpoint.endswith("model.pt")
    assert_allclose(logits(store, found), stripes[1] + 3, atol=0.02)


def test_only_a_real_gain_is_clear():
    def decisions(random, truth, accuracy):
        return np.where(random.random(len(truth)) < accuracy, truth, random.integers(3, size=len(truth)))

    truth, streams = np.arange(120) % 3, [np.random.default_rng(seed) for seed in range(300)]
    alike = [clearly_better(truth, decisions(one, truth, 0.4), decisions(one, truth, 0.4)) for one in streams]
    better = [clearly_better(truth, decisions(one, truth, 0.3), decisions(one, truth, 0.8)) for one in streams]
    assert sum(alike) <= 1 and sum(better) >= 290
    assert not clearly_better(truth, (truth + 1) % 3, np.zeros(120, int))  # the classes are in the wrong order
    skewed = (np.arange(120) < 6).astype(int)
    assert not clearly_better(skewed, skewed | (np.arange(120) % 4 == 0), np.zeros(120, int))  # it gives up a class
