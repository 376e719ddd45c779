from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score

from embedstore.concepts import fit_cav, random_bank
from pcbm import PCBM
from pcbm.cli import app
from pcbm.concepts.examples import blind_banks
from pcbm.editing.workflow import edit
from pcbm.subjects.models import load_model
from pcbm.training.suggest import candidate_bank, suggest
from pcbm.training.sweep import sweep
from pcbm.training.workflow import train
from tests.helpers import run, run_error, run_json
from tests.pcbm.shifted import snow_bank, snow_store


@pytest.mark.parametrize("recipe", ["default", "paper"])
def test_each_point_is_the_model_that_its_lambda_trains(farm, recipe):
    result = sweep(farm, banks=["real"], lams=[0.1, 1.5], recipe=recipe)
    assert [point.lam for point in result.points] == pytest.approx([1.5, 0.1])
    for point in result.points:
        model = PCBM(farm.concepts.get("real"), lam=point.lam, recipe=recipe).fit(farm.embeddings(split="train"))
        assert point.score.mean == pytest.approx(model.score(farm.embeddings(split="test")), abs=0.01)
        assert point.nonzero.mean == np.count_nonzero(model.coef_)
        assert point.weight_sum.mean == pytest.approx(np.abs(model.bottleneck_.weights).sum(), 0.03)


def test_seeds_give_a_deviation_and_repeat(farm, tmp_path):
    arguments = "sweep", "--store", farm.path, "--seeds", 3, "--steps", 4
    result = run_json(app, *arguments, "--plot", tmp_path / "s.png", "--csv", tmp_path / "s.csv")
    assert result["points"] == run_json(app, *arguments)["points"]
    last = result["points"][-1]
    assert last["weight_sum"]["deviation"] > 0
    assert result["probe"]["mean"] > last["score"]["mean"] > result["random"][-1]["score"]["mean"]
    assert (tmp_path / "s.png").read_bytes().startswith(b"\x89PNG")
    assert len((tmp_path / "s.csv").read_text("utf-8").splitlines()) == 1 + 4 + 4 + 1
    assert "above 0" in run_error(app, "sweep", "--store", farm.path, "--lam", 0)


def test_a_sweep_with_no_weights_still_draws(farm, tmp_path):
    assert run_json(app, "sweep", "--store", farm.path, "--lam", 1e6, "--plot", tmp_path / "s.svg")["files"]


@pytest.fixture
def candidates(farm, axis_bank):
    """For a model `m` whose bank cannot see what makes a sheep."""
    train(farm, banks=[axis_bank({"moo": 0, "noise": 15})], name="m", nec=2)
    noise = {f"noise {axis}": axis for axis in range(6, 15)}
    return farm.concepts.save(axis_bank({**noise, "bleat": 2, "baa": 2, "Moo": 0, "horses": 1}, "more"))


def test_the_missing_concept_ranks_first_whatever_the_test_items_say(farm, candidates):
    model = load_model(farm, "m")
    offered = candidate_bank(farm, model, [candidates])
    assert "Moo" not in offered and "horses" not in offered
    result = suggest(farm, model, banks=[offered]).ranking
    best, *rest = result.suggestions
    # The horses' axis is withheld, so no candidate can close more than about four fifths of the gap.
    data = farm.embeddings(split="train")
    own, added, probe = (
        cross_val_score(LogisticRegression(), data.vectors[:, axes], np.ravel(data.labels)).mean()
        for axes in ([0, 15], [0, 15, 2], slice(None))
    )
    assert best.concept == "bleat" and best.closes == pytest.approx((added - own) / (probe - own), abs=0.03)
    assert all(one.closes < 0.2 for one in rest)
    assert best.closes == pytest.approx((best.score - result.score) / (result.probe - result.score))
    scrambled = [replace(item, labels=("cow",)) if item.split == "test" else item for item in farm.items()]
    farm.derive("scrambled", "farm", scrambled)
    other = train(farm, dataset="scrambled", banks=[model.bank], nec=2, save=False).estimator
    assert suggest(farm, other, banks=[offered]).ranking == result


def test_meaningless_candidates_gain_no_more_than_their_control(farm, candidates):
    result = suggest(farm, load_model(farm, "m"), banks=[random_bank(farm.space(), 30, seed=0)], k=1).ranking
    assert result.suggestions[0].gain == result.random.gain > 0


def test_validation_uses_cavs_that_never_saw_the_held_out_items(farm):
    bank = farm.concepts.from_attributes(name="cav", examples=20).select(["wool"])
    facts = bank.details["wool"]
    positives, negatives = (farm.embeddings(ids=facts[side]).vectors for side in ("positives", "negatives"))
    blind, untouched = blind_banks(farm, bank, [positives[:8], farm.embeddings(split="test").vectors])
    np.testing.assert_allclose(blind.vectors[0], fit_cav(positives[8:], negatives, c=facts["c"]).vector, atol=1e-5)
    assert np.array_equal(untouched.vectors, bank.vectors) and not np.allclose(blind.vectors, bank.vectors)


def test_adding_takes_one_step(farm, candidates):
    result = run_json(app, "suggest", "m", "--store", farm.path, "--bank", "more", "--add", 1, "--name", "m2")
    assert result["added"] == ["bleat"]
    assert result["trained"]["scores"]["pcbm"] > load_model(farm, "m").results_["scores"]["pcbm"] + 0.15
    assert farm.concepts.get(result["trained"]["bank"]).names == ("moo", "noise", "bleat")


def test_nothing_is_missing_from_a_full_bank(farm, axis_bank):
    train(farm, banks=[axis_bank({f"c{axis}": axis for axis in range(6)})], name="m", nec=6)
    farm.concepts.save(axis_bank({"sky": 9}, "more"))
    assert "nothing is missing" in run(app, "suggest", "m", "--store", farm.path, "--bank", "more").stdout


@pytest.mark.parametrize("method", ["project", "neutralize"])
def test_an_edited_model_is_extended_and_keeps_its_edits(tmp_path, method):
    """The bank lacks the cat's own trait. `frost` is the shortcut again, which only an erasing edit can keep out."""
    store, bank = snow_store(tmp_path), snow_bank()
    train(store, banks=[bank.select(bank.names[1:])], name="poor", nec=3)
    edit(store, "poor", "snow", label="cat", method=method, name="fixed")
    store.concepts.save(replace(bank.select(["whiskers", "snow"]), name="more", names=("whiskers", "frost")))
    common = "suggest", "fixed", "--store", store.path, "--bank", "more"
    if method == "project":
        assert [one["concept"] for one in run_json(app, *common)["suggestions"] if one["gain"] > 0.01] == ["whiskers"]

    trained = run_json(app, *common, "--concept", "whiskers", "--name", "better")["trained"]
    better, test = load_model(store, "better"), store.embeddings(split="test")
    assert better.history_ == load_model(store, "fixed").history_
    assert "whiskers" in better.weights_["cat"] and "snow" not in better.weights_["cat"]
    assert trained["scores"]["pcbm"] == better.score(test) > load_model(store, "fixed").score(test)
    assert (trained["bank"] in store.concepts.names()) == (method == "neutralize")


def test_a_sweep_says_when_it_fits_only_a_sample(farm, monkeypatch):
    monkeypatch.setattr("pcbm.subjects.data._FEWEST_HELD", 200)
    monkeypatch.setattr("pcbm.subjects.data.HELD_VALUES", 0)
    shown = run(app, "sweep", "--store", farm.path, "--steps", 1, "--seeds", 1).stderr
    assert f"a sample of 200 of the {farm.count(split='train') + farm.count(split='val'):,} training items" in shown
