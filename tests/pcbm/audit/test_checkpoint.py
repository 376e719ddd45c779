"""A real checkpoint and real Waterbirds vectors, from the audit to a checkpoint that timm loads."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import embedstore.cli
from pcbm.cli import app
from tests.helpers import run_json

pytestmark = [pytest.mark.hub, pytest.mark.slow]
RESNET = "timm:resnet18.a1_in1k"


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
    monkeypatch.setattr("pcbm.workflows.audit.describe", _no_words)  # the column finds the slices here, and is quick
    assert "where place = water" in [finding["where"] for finding in run_json(app, "audit", *subject)["findings"]]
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


def _no_words(*arguments, **options):
    raise embedstore.errors.BackboneError("This test has no describer.")
