import io
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from PIL import Image

from embedstore import Store, backbones
from embedstore.backbones.protocols import View
from embedstore.core.bank import ConceptBank
from embedstore.errors import BackboneError, NotFoundError
from pcbm import PCBM, predict
from pcbm.cli import app
from pcbm.concepts.saliency.boxes import saliency_in_boxes
from pcbm.concepts.saliency.gradients import box_mask, boxes_in_view, likeness, peak_second, saliency_maps
from pcbm.concepts.saliency.heat_maps import heat_maps
from pcbm.concepts.saliency.workflow import Settings, _verdict, saliency
from pcbm.reporting.workflow import Report, _add_heat_maps
from pcbm.subjects.models import save_model
from pcbm.training.explain import explain_file, explain_stored
from tests.helpers import run_error, run_json

pytestmark = pytest.mark.filterwarnings("ignore:The model ends in no linear head")

# The first output sees only the left half of a picture, and the second only the right.
HALVES = """
import torch
from torchvision import transforms

class Halves(torch.nn.Module):
    def forward(self, images):
        return torch.stack([half.square().mean((1, 2, 3)) for half in images.chunk(2, dim=3)], dim=1)

def build():
    return Halves(), transforms.Compose([transforms.Resize(8), transforms.CenterCrop(8), transforms.ToTensor()])
"""


@pytest.fixture
def halves(tmp_path):
    """Four pictures with a box `left` on their left half."""
    for number in range(4):
        pixels = np.random.default_rng(number).integers(100, 256, (16, 16, 3), np.uint8)
        Image.fromarray(pixels).save(tmp_path / f"{number}.png")
    (tmp_path / "manifest.csv").write_text("path,label,split\n" + "".join(f"{n}.png,a,test\n" for n in range(4)))
    boxes = "".join(f"{number}.png,left,0,0,8,16\n" for number in range(4))
    (tmp_path / "boxes.csv").write_text("path,label,xmin,ymin,xmax,ymax\n" + boxes)
    (tmp_path / "halves.py").write_text(HALVES)
    store = Store(tmp_path / "store", allow_code=True)
    store.ingest(tmp_path / "manifest.csv", backbone=f"py:{tmp_path / 'halves.py'}:build")
    store.concepts.save(ConceptBank("b", ("left", "right", "twin"), [[1, 0], [0, 1], [2, 0]], [0] * 3, store.space()))
    return store


def test_a_new_deep_picture_is_mapped_and_predicted_as_the_same_picture_in_the_dataset(halves, tmp_path):
    for dataset, tops in (("dim", (200, 1000)), ("deep", (200, 60_000))):
        for top in tops:
            (tmp_path / dataset / str(top)).mkdir(parents=True)
            for number in range(6):
                values = np.random.default_rng(number).integers(top // 2, top, (16, 16), np.uint16)
                Image.fromarray(values).save(tmp_path / dataset / f"{top}/{number}.png")
        halves.ingest(tmp_path / dataset, test_size=0)
    data, new = halves.embeddings("deep"), tmp_path / "dim/200/0.png"
    model = PCBM(halves.concepts.get("b"), lam=0.01).fit(data)
    stored, drawn = (saliency(halves, item, model=model) for item in ("200/0.png", new))
    assert drawn.picture.max() == 1 and np.array_equal(drawn.picture, stored.picture)
    np.testing.assert_array_equal(drawn.maps[0].values, stored.maps[0].values)
    chances = predict(halves, model, new).predictions[0].probabilities
    assert list(chances.values()) == pytest.approx(model.predict_proba(data)[0], abs=1e-6)
    assert explain_file(halves, model, new).logit == explain_stored(halves, model, "200/0.png").logit


def test_gradients_agree_with_finite_differences():
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.Tanh(), torch.nn.Flatten(), torch.nn.Linear(64, 5))
    backbone = backbones.from_module(
        module, lambda image: torch.tensor(np.array(image.resize((6, 6))) / 255).float().permute(2, 0, 1), name="small"
    )
    generator = np.random.default_rng(0)
    view = backbone.view(Image.fromarray(generator.integers(256, size=(6, 6, 3), dtype=np.uint8)))
    directions = generator.normal(size=(2, backbone.space.dim))
    steps = 0.01 * np.eye(view.input.size, dtype=np.float32).reshape(-1, *view.input.shape)
    ahead, behind = (backbone.embed(list(torch.tensor(view.input + sign * steps))) for sign in (1, -1))
    slopes = (directions @ (ahead - behind).T / 0.02).reshape(2, *view.input.shape)
    np.testing.assert_allclose(saliency_maps(backbone, view, directions), (slopes**2).sum(axis=1), rtol=0.01, atol=1e-5)


def test_smoothgrad_adds_noise_of_the_stated_size():
    class Square:
        def gradients(self, view, inputs, directions):
            return (inputs - view.input)[:, None]

    view = View(np.zeros((20, 20, 3), np.uint8), np.linspace(-1, 3, 400, dtype="f4").reshape(1, 20, 20))
    found = saliency_maps(Square(), view, np.ones((1, 1)), samples=25, noise=0.15)
    assert found.mean() == pytest.approx((0.15 * 4) ** 2, 0.05)
    assert np.array_equal(found, saliency_maps(Square(), view, np.ones((1, 1)), samples=25, noise=0.15))


def test_boxes_follow_the_crop_and_overlaps_count_once():
    view = View(np.zeros((10, 10, 3), np.uint8), np.zeros((3, 10, 10)), box=(10, 0, 30, 20))
    boxes = boxes_in_view(view, [(0, 0, 20, 10), (14, 0, 24, 10), (0, 0, 9, 20)])
    assert boxes == [(0, 0, 5, 5), (2, 0, 7, 5)] and box_mask((10, 10), boxes).sum() == 35


def test_the_peak_of_a_clip_is_its_strongest_stretch_not_a_spike():
    values = np.zeros((10, 200))
    values[:, 48:53], values[0, 150] = 1, 1000
    assert peak_second(values, (10, 14)) == pytest.approx(11.01)


def test_a_flat_map_is_like_no_other():
    assert np.isnan(likeness(np.stack([np.zeros((4, 4)), np.eye(4)]))[0, 1])


def test_maps_fall_where_the_concept_looks(halves, tmp_path):
    result = saliency(halves, "0.png", concepts=["left", "right"], mapping={"right": ["left"]})
    assert [(one.in_box, one.box_area) for one in result.maps] == [(pytest.approx(1), 0.5), (0, 0.5)]
    assert result.mean_likeness < -0.8 and "differ" in result.verdict
    twins = saliency(halves, tmp_path / "0.png", concepts=["left", "twin"], settings=Settings("gradient"))
    assert twins.mean_likeness == pytest.approx(1) and "look alike" in twins.verdict


def test_a_file_that_has_gone_is_named_and_the_rest_still_counts(halves, tmp_path):
    (tmp_path / "2.png").unlink()
    with pytest.raises(NotFoundError, match="has gone"):
        saliency(halves, "2.png")
    with pytest.warns(match="has gone"):
        survey = saliency_in_boxes(halves, settings=Settings("gradient"))
    assert survey.items == 3 and [one.id for one in survey.failed] == ["2.png"]
    assert survey.banks[0].in_box.mean == pytest.approx(1) and survey.banks[0].box_area.mean == 0.5


def test_the_command(halves, tmp_path):
    common = "--store", halves.path, "--allow-code"
    result = run_json(app, "saliency", "1.png", *common, "--samples", 2, "--out", tmp_path / "grid.png")
    assert len(result["maps"]) == 3 and Image.open(tmp_path / "grid.png").width > 1000
    assert "Did you mean 'left'" in run_error(app, "saliency", "1.png", *common, "--concept", "lft")
    assert "--boxes" in run_error(app, "saliency", *common)


def test_boxes_are_measured_for_the_concepts_that_a_model_uses(halves, tmp_path):
    vectors = np.random.default_rng(0).normal(size=(40, 2))
    model = PCBM(halves.concepts.get("b").select(["left", "right"]), nec=1).fit(vectors, vectors[:, 0] > 0)
    save_model(halves, model, "m")
    (tmp_path / "map.csv").write_text("concept,label\nright,left\n")
    common = "saliency", "--store", halves.path, "--allow-code", "--boxes", 3, "--method", "gradient"

    def shares(*more):
        survey = run_json(app, *common, "--model", "m", "--mapping", tmp_path / "map.csv", *more)
        return [(one["bank"], one["concept"], one["pairs"], one["in_box"]["mean"]) for one in survey["concepts"]]

    assert shares() == [("b", "left", 3, 1)]
    assert shares("--concept", "right") == [("b", "right", 3, 0)]
    assert shares("--bank", "b") == [("b", "left", 3, 1), ("b", "right", 3, 0), ("b (model)", "left", 3, 1)]


def test_a_backbone_without_gradients_says_so(store):
    with pytest.raises(BackboneError, match="no gradients"):
        saliency(store, "red/000.png", [store.concepts.random(2)])


@pytest.mark.parametrize(("alike", "like_random"), [(0.7, 0.9), (0.9, 0.2), (np.nan, 0.9)])
def test_maps_that_resemble_each_other_or_a_random_one_say_nothing(alike, like_random):
    assert "look alike" in _verdict(alike, like_random) and "differ" in _verdict(0.7, 0.7)


REDNESS = """
from torch import nn, tensor
from torchvision import transforms

def build():
    cells = nn.Conv2d(3, 2, 1, bias=False)
    cells.weight.data = tensor([[1.0, 0, -1], [-1, 0, 1]])[..., None, None]
    model = nn.Sequential(nn.AvgPool2d(4), cells, nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten())
    return model, transforms.Compose([transforms.Resize(16), transforms.CenterCrop(16), transforms.ToTensor()])
"""


@pytest.fixture
def patches(tmp_path):
    """Blue pictures, each with a box `red` around a red square in another corner."""
    rows, boxes = ["path,label,split"], ["path,label,xmin,ymin,xmax,ymax"]
    for number, (x, y) in enumerate([(0, 0), (8, 0), (0, 8), (8, 8)]):
        image = Image.new("RGB", (16, 16), "blue")
        image.paste("red", (x, y, x + 8, y + 8))
        image.save(tmp_path / f"{number}.png")
        rows.append(f"{number}.png,a,test")
        boxes.append(f"{number}.png,red,{x},{y},{x + 8},{y + 8}")
    for name, text in (("manifest.csv", "\n".join(rows)), ("boxes.csv", "\n".join(boxes)), ("red.py", REDNESS)):
        (tmp_path / name).write_text(text)
    store = Store(tmp_path / "store", allow_code=True)
    store.ingest(tmp_path / "manifest.csv", backbone=f"py:{tmp_path / 'red.py'}:build")
    store.concepts.save(ConceptBank("b", ("red", "blue"), np.eye(2), [0] * 2, store.space()))
    return store


def test_feature_maps_are_the_default_and_point_at_the_concept(patches):
    survey = saliency_in_boxes(patches, mapping={"blue": ["red"]})
    assert survey.method == "features"
    assert {one.concept: one.peak_in_box.mean for one in survey.concepts} == {"red": 1, "blue": 0}
    assert saliency(patches, "0.png", settings=Settings(samples=2)).method == "smoothgrad"


def test_any_direction_has_a_heat_map_on_a_stored_item(patches, tmp_path):
    (tmp_path / "0.png").unlink()
    with pytest.warns(match="1 item whose file is gone"):
        found = heat_maps(patches, ["0.png", "1.png"], np.array([[1.0, 0]]))
    ((heat,),) = found.values()
    x, y = heat.peak
    assert heat.id == "1.png" and x > 8 > y
    assert heat.overlay()[3, 12].sum() > 2 * heat.overlay()[12, 3].sum() and heat.jpeg().startswith(b"\xff\xd8")


def test_without_a_feature_map_the_default_is_smoothgrad(halves):
    assert saliency(halves, "0.png").method == "smoothgrad"
    with pytest.raises(BackboneError, match="no feature map"):
        saliency(halves, "0.png", settings=Settings("features"))


def test_explain_draws_the_concepts_of_a_decision(patches, tmp_path):
    vectors = np.random.default_rng(0).normal(size=(40, 2))
    save_model(patches, PCBM(patches.concepts.get("b"), nec=1).fit(vectors, vectors[:, 0] > 0), "m")
    place = "--store", patches.path, "--allow-code", "--plot", tmp_path / "why.png"
    assert run_json(app, "explain", "m", "2.png", *place)["files"] == [str(tmp_path / "why.png")]
    assert Image.open(tmp_path / "why.png").width > 600
    assert "an item" in run_error(app, "explain", "m", *place)


@pytest.mark.slow
def test_the_report_shows_where_its_concepts_are(patches):
    vectors = np.random.default_rng(0).normal(size=(40, 2))
    model = PCBM(patches.concepts.get("b"), nec=1).fit(vectors, vectors[:, 0] > 0)
    found = Report("m", model, patches.resolve()[0], thumbnails={"3.png": b""})
    found.cards = [SimpleNamespace(name="red", top=[SimpleNamespace(id=name) for name in ("bare", "3.png")])]
    _add_heat_maps(patches, found)
    lit = np.array(Image.open(io.BytesIO(found.heat_maps["red"]["3.png"])), int)
    assert list(found.heat_maps["red"]) == ["3.png"] and lit[12, 12].sum() > 2 * lit[3, 3].sum()
