"""From the audit to a repaired checkpoint that the model's own library loads."""

import copy

import numpy as np
import pytest
from PIL import Image
from sklearn.linear_model import LogisticRegression

import embedstore.cli
from pcbm.cli import app
from tests.helpers import run_json
from tests.pcbm.audit.world import write_table

pytestmark = pytest.mark.slow
RESNET = "timm:resnet18.a1_in1k"


@pytest.mark.hub
def test_a_repaired_checkpoint_differs_only_in_its_last_layer(data, tmp_path, monkeypatch):
    import timm
    import torch

    monkeypatch.chdir(tmp_path)
    birds = dict(np.load(data / "vectors/waterbirds-resnet18.npz"))
    vectors, train, test = birds["vectors"].astype("f4"), birds["split"] == "train", birds["split"] == "test"
    fit = LogisticRegression(C=0.1, max_iter=300).fit(vectors[train], birds["label"][train])
    network = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=2)
    layer = np.column_stack([fit.coef_, fit.intercept_]) * [[0.5], [-0.5]]  # waterbird first, against the sorted order
    network.fc.load_state_dict({"weight": torch.tensor(layer[:, :-1]), "bias": torch.tensor(layer[:, -1])})
    torch.save(network.state_dict(), "birds.pt")
    (tmp_path / "classes.txt").write_text("waterbird\nlandbird\n")

    run_json(embedstore.cli.app, "ingest", data / "vectors/waterbirds-resnet18.npz")
    subject = "--backbone", RESNET, "--checkpoint", "birds.pt", "--classes", "classes.txt"
    monkeypatch.setattr("pcbm.audit.describing.describe", _no_words)  # the column finds the slices here, and is quick
    first = run_json(app, "audit", *subject)["findings"][0]
    assert {first["where"], first["reverse"]["where"]} == {"where place = water", "where place = land"}
    run_json(app, "repair", "--name", "fixed")
    run_json(app, "export", "fixed", "out", "--state-dict")

    old, new = torch.load("birds.pt"), torch.load("out/checkpoint.pt")
    assert [key for key in old if not torch.equal(old[key], new[key])] == ["fc.weight", "fc.bias"]
    network.load_state_dict(new)
    answers = np.array(["waterbird", "landbird"])[network.fc(torch.tensor(vectors[test])).argmax(1)]
    groups = np.char.add(birds["label"][test].astype(str), birds["place"][test].astype(str))
    worst = min(np.mean((answers == birds["label"][test])[groups == group]) for group in set(groups))
    assert worst > 0.8
    assert run_json(app, "evaluate", "fixed", "--by", "place")["worst_slice"] == pytest.approx(worst, abs=0.003)
    compared = run_json(
        app, "compare", "birds.pt", "out/checkpoint.pt", *subject[:2], *subject[4:], "--by", "place", "--no-concepts"
    )
    assert ("waterbird", "land") in [(one["label"], one["value"]) for one in compared["better"]]


@pytest.mark.parametrize(
    ("kind", "apart"), [("hf image classifier", False), ("hf image classifier", True), ("py", True)]
)
def test_other_libraries_load_the_repair_and_answer_as_the_store_does(kind, apart, tmp_path, monkeypatch):
    """`apart`: the weights are given as a checkpoint of their own."""
    import torch

    from tests.embedstore.backbones.models import saved

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pcbm.audit.describing.describe", _no_words)
    classes, generator, rows = ["cat", "dog", "owl"], np.random.default_rng(0), []
    for number in range(180):
        pixels = generator.uniform(0, 90, (32, 32, 3)) + 150 * np.eye(3)[number % 3]
        Image.fromarray(pixels.astype(np.uint8)).save(f"{number}.png")
        rows.append((f"{number}.png", classes[number % 3], ("train", "val", "test")[number // 60], "ab"[number % 2]))
    write_table(tmp_path / "items.csv", ["path", "label", "split", "site"], rows)
    own, subject = saved(kind), []
    if apart:
        torch.save(own.model.state_dict(), "mine.pt")
        (tmp_path / "classes.txt").write_text("\n".join(classes))
        subject = ["--checkpoint", "mine.pt", "--classes", "classes.txt"]

    assert run_json(app, "audit", "items.csv", "--backbone", own.name, *subject)["scores"]["val"]["accuracy"] < 0.7
    run_json(app, "repair", "--by", "site", "--name", "fixed")
    run_json(app, "export", "fixed", "out", "--state-dict", "--allow-code")

    model, pictures = copy.deepcopy(own.model), [Image.open(row[0]) for row in rows[120:]]
    if apart:
        model.load_state_dict(torch.load("out/checkpoint.pt"))
    else:
        model = type(model).from_pretrained("out")
    if kind == "py":
        logits = model(torch.stack(list(map(own.preprocess, pictures))))
    else:
        logits = model(**own.preprocess(pictures, return_tensors="pt")).logits
    accuracy = np.mean(logits.argmax(1).numpy() == np.arange(60) % 3)
    assert accuracy > 0.9 and run_json(app, "evaluate", "fixed")["accuracy"] == pytest.approx(accuracy)


def _no_words(*arguments, **options):
    raise embedstore.errors.BackboneError("This test has no describer.")
