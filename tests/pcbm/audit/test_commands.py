"""audit, repair, evaluate, compare and check on a planted shortcut."""

from dataclasses import replace

import numpy as np
import pytest

import pcbm
from embedstore import Artifact, Client, Head, Store
from embedstore.core import Classifier
from embedstore.errors import InputError
from pcbm.cli import app
from pcbm.server import create_app
from tests.helpers import run, run_error, run_json
from tests.pcbm.audit import world
from tests.serving import client_of

pytestmark = pytest.mark.slow
HEAD = "--backbone", world.SPEC


def pcbm_json(store, *arguments):
    return run_json(app, *arguments, "--store", store.path)


def head_answers(items):
    logits = world.PlantedBackbone().head.logits(np.array([item.vector for item in items]))
    return np.array(["cat", "dog"])[logits.argmax(axis=1)], logits[:, 1] - logits[:, 0]


@pytest.fixture(scope="module")
def repaired(pets):
    return pcbm_json(pets, "repair", "first", "--name", "fixed")


def test_the_audit_names_the_setting_with_true_figures(pets):
    items = [item for item in world.planted_items() if item.split != "test"]
    wrong = head_answers(items)[0] != [item.labels[0] for item in items]
    (first,) = pcbm.load_audit(pets, "first").confirmed
    sides = {side.label: side for side in first.sides}
    for label, place, shows, lacks in (
        ("cat", "sea", world.SEA, world.FOREST),
        ("dog", "forest", world.FOREST, world.SEA),
    ):
        finding = sides[label]
        away = np.array([item.labels == (label,) and item.metadata["place"] == place for item in items])
        assert set() < {*finding.fails_with} <= {*shows} and set() < {*finding.needs} <= {*lacks}
        assert finding.items == pytest.approx(away.sum(), rel=0.02)
        assert finding.error_rate == pytest.approx(wrong[away].mean(), abs=0.02)
        assert set(finding.examples) <= {item.id for item, inside in zip(items, away, strict=True) if inside}


def test_a_column_speaks_for_the_slice_that_it_marks(pets, tmp_path):
    audit = pcbm_json(pets, "audit", *HEAD, "--dataset", "pets", "--out", tmp_path / "a.html")
    items = [item for item in world.planted_items() if item.split != "test"]
    wrong = head_answers(items)[0] != [item.labels[0] for item in items]
    (first,) = [finding for finding in audit["findings"] if finding["confirmed"]]
    confirmed = {finding["class"]: finding for finding in (first, first["reverse"])}
    assert first["relies"]
    for label, place in (("cat", "sea"), ("dog", "forest")):
        finding = confirmed[label]
        away = np.array([item.labels == (label,) and item.metadata["place"] == place for item in items])
        assert finding["where"] == f"where place = {place}"
        assert (finding["items"], finding["error_rate"]) == (away.sum(), pytest.approx(wrong[away].mean()))
        assert set(finding["examples"]) <= {item.id for item, inside in zip(items, away, strict=True) if inside}
        assert finding["sentence"] in (tmp_path / "a.html").read_text()


def test_the_repair_lifts_the_worst_group_without_the_column(pets, repaired):
    before, after = (
        pcbm_json(pets, "evaluate", *subject, "--dataset", "pets", "--by", "place") for subject in (HEAD, ["fixed"])
    )
    test = [item for item in world.planted_items() if item.split == "test"]
    cats = [item for item in test if item.labels == ("cat",) and item.metadata["place"] == "sea"]
    scores = {(one["label"], one["value"]): one["score"] for one in before["slices"]}
    assert scores["cat", "sea"] == pytest.approx(np.mean(head_answers(cats)[0] == "cat"))
    assert before["worst_slice"] < 0.45 and after["worst_slice"] > 0.95
    assert "balance-classes" in [tried["method"] for tried in repaired["tried"]] and repaired["model"] == "fixed"
    assert pcbm_json(pets, "evaluate", *HEAD, "--dataset", "pets", "--audit", "first")["worst_slice"] < 0.45


def test_a_model_in_the_place_of_the_items_is_pointed_out(pets, repaired):
    assert f"--model {repaired['model']}" in run_error(app, "audit", repaired["model"], "--store", pets.path)


def test_a_repaired_head_labels_new_items(pets, repaired, tmp_path):
    fresh = world.planted_items(5, counts=[("test", 40)])
    np.savez(tmp_path / "new.npz", vectors=[item.vector for item in fresh], id=[item.id for item in fresh])
    found = pcbm_json(pets, "predict", "fixed", tmp_path / "new.npz")["predictions"]
    assert [tuple(one["labels"]) for one in found] == [item.labels for item in fresh]


def test_test_items_have_no_part_in_the_repair(pets, repaired):
    swapped = {"cat": ("dog",), "dog": ("cat",)}
    items = [replace(one, labels=swapped[one.labels[0]]) if one.split == "test" else one for one in pets.items("pets")]
    pets.derive("spoilt", "pets", world.without_place(items))
    again = pcbm.repair(pets, pcbm.audit_model(pets, dataset="spoilt", backbone=world.SPEC), name="again")
    ours, theirs = (pets.artifacts.load("model", name).arrays["head.weights"] for name in ("fixed", again.model))
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_a_sound_model_has_no_finding_and_no_repair(pets, repaired):
    audit = pcbm.audit_model(pets, model="fixed")
    assert not audit.confirmed and audit.headline.startswith("No slice")
    assert pcbm_json(pets, "repair", audit.name, "--by", "camera", "--name", "needless")["model"] is None
    assert "needless" not in pets.artifacts.names("model")


def test_a_pcbm_is_repaired_into_a_pcbm_whose_edit_replays(pets):
    words = ["cat", "dog", "sea", "forest"]
    model = pcbm.PCBM(pets.concepts.from_text(words, dataset="pets", save=False), lam_raw=0.001, positive=False)
    biased = world.planted_items(1, counts=[("train", 300)], away=0)
    world.ingest(pets, biased, "biased")
    fitted = model.fit(pets.embeddings("biased"))
    weights = np.array([[-0.5, 0.5, 0.6, -0.6]]) * np.sign(fitted.bottleneck_.scale)
    leaning = fitted.successor(replace(fitted.bottleneck_, weights=weights, bias=np.zeros(1)))
    leaning.lineage_ = replace(leaning.lineage_, dataset="pets", version=pets.version("pets"))
    pcbm.save(pets, leaning, "concepts")
    result = pcbm.repair(pets, pcbm.audit_model(pets, model="concepts"), name="concepts-fixed")
    assert {"balance-classes", "balance", "project"} <= {tried.method for tried in result.tried}
    assert result.test_worst.before < 0.6 and result.test_worst.after > 0.9
    replayed = pcbm.edit(pets, "concepts", replay="concepts-fixed", save=False).estimator
    np.testing.assert_allclose(replayed.coef_, pcbm.load(pets, "concepts-fixed").coef_, rtol=0.05, atol=0.02)


def test_balancing_on_a_concept_needs_no_audit(pets):
    bank = pets.concepts.from_text(["cat", "dog", "sea"], dataset="pets", save=False)
    model = pcbm.PCBM(bank, lam_raw=0.02, l1_ratio=0).fit(pets.embeddings("pets", split="train"))
    with pytest.warns(UserWarning, match="does not keep this balance"):
        balanced = model.edit("sea", method="balance")
    assert abs(balanced.weights_["dog"].get("sea", 0)) < 0.3 * model.weights_["dog"]["sea"]
    with pytest.raises(InputError, match="needs slices"):
        model.edit([], method="balance")


@pytest.mark.parametrize("form", ["labels", "probabilities", "one column"])
def test_a_table_of_predictions_is_audited_like_the_head(pets, tmp_path, form):
    items = world.planted_items()
    answers, leads = head_answers(items)
    dog = 1 / (1 + np.exp(-leads))
    columns = {
        "labels": {"Prediction": answers},
        "probabilities": {"dog": dog, "cat": 1 - dog},
        "one column": {"p_cat": 1 - dog},
    }[form]
    table = world.write_table(
        tmp_path / "p.csv", ["id", *columns], zip([item.id for item in items], *columns.values(), strict=True)
    )
    audit = pcbm.audit_model(pets, dataset="blind", predictions=table)
    (first,) = audit.confirmed
    assert {side.label: side.fails_with[0] in world.SEA for side in first.sides} == {
        "cat": True,
        "dog": False,
    }
    ours, head = (
        pcbm.evaluate(pets, dataset="pets", **one) for one in ({"predictions": table}, {"backbone": world.SPEC})
    )
    assert ours.accuracy == head.accuracy and ours.metric == ("accuracy" if form == "labels" else "auroc")
    assert "no model here to repair" in run_error(app, "repair", audit.name, "--store", pets.path)


@pytest.mark.parametrize(
    ("columns", "row", "message"),
    [
        (["id", "guess", "truth"], ["cat", "dog"], "--prediction-column"),
        (["id", "prediction"], ["1"], "the dataset's labels are 'cat', 'dog'"),
        (["id", "cat", "dog"], ["0.4", ""], "line 2"),
        (["id", "dog"], ["85"], "probabilities from 0 to 1"),
    ],
)
def test_an_unclear_table_is_refused(pets, tmp_path, columns, row, message):
    table = world.write_table(tmp_path / "p.csv", columns, [[f"train/{number:04}", *row] for number in range(3)])
    assert message in run_error(app, "audit", "--dataset", "pets", "--predictions", table, "--store", pets.path)


def test_multi_label_data_has_misses_and_false_alarms(pets, tmp_path):
    items = [
        replace(one, labels=(*one.labels, "tagged") if one.metadata["camera"] == "a" else one.labels)
        for one in pets.items("pets")
    ]
    pets.derive("tagged", "pets", world.without_place(items))
    answers = dict(
        zip([item.id for item in world.planted_items()], head_answers(world.planted_items())[0], strict=True)
    )
    rows = [(item.id, "|".join((answers[item.id], *item.labels[1:]))) for item in items]
    audit = pcbm.audit_model(
        pets, dataset="tagged", predictions=world.write_table(tmp_path / "p.csv", ["id", "pred"], rows)
    )
    by_sea = {side.subject for one in audit.confirmed for side in one.sides if set(side.fails_with) & set(world.SEA)}
    assert by_sea == {"cat", "not dog"}


def test_a_multi_label_head_is_repaired_in_the_rows_that_need_it(pets):
    items = pets.items("pets")
    vectors = {item.id: item.vector for item in world.planted_items()}
    spotted = [replace(one, labels=(*one.labels, "spotted")) if vectors[one.id][4] > 0 else one for one in items]
    pets.derive("spotted", "pets", spotted)
    dog = world.PlantedBackbone().head.weights[1]
    head = Head(
        np.stack([-dog, dog, np.eye(world.DIM, dtype="f4")[4]]), np.zeros(3, "f4"), ("cat", "dog", "spotted"), True
    )
    meta, arrays = Classifier("", world.PlantedBackbone().space, head, world.PlantedBackbone().space.spec).to_saved()
    meta |= {"format": 1, "kind": "head", "dataset": "spotted", "history": [{}]}
    pets.artifacts.save("model", Artifact("three", world.PlantedBackbone().space, meta, arrays))

    result = pcbm.repair(pets, pcbm.audit_model(pets, model="three"))
    new = Classifier.from_saved(pets.artifacts.load("model", result.model)).head
    test = [one for one in spotted if one.split == "test"]
    truth, scored = [[label in one.labels for label in head.classes] for one in test], [vectors[one.id] for one in test]
    before, after = (((one.logits(np.array(scored)) > 0) == truth).all(axis=1).mean() for one in (head, new))
    assert (result.test_accuracy.before, result.test_accuracy.after) == pytest.approx((before, after))
    assert before < 0.7 and after > 0.95 and np.array_equal(new.weights[2], head.weights[2])


@pytest.fixture
def old(tmp_path):
    items = world.planted_items()
    return world.write_table(
        tmp_path / "old.csv", ["id", "prediction"], zip([one.id for one in items], head_answers(items)[0], strict=True)
    )


def test_compare_names_what_changed_in_either_direction(pets, repaired, old):
    forward, back = (
        pcbm_json(pets, "compare", *pair, "--dataset", "pets", "--by", "place")
        for pair in ((old, "fixed"), ("fixed", old))
    )
    assert forward["worse"] == back["better"] == []
    assert {(one["label"], one["value"]) for one in forward["better"] if one["value"] in ("sea", "forest")} == {
        ("cat", "sea"),
        ("dog", "forest"),
    }
    concept = next(one for one in back["worse"] if one["kind"] == "concept" and one["label"] == "cat")
    assert any(word in concept["value"] for word in world.SEA) and concept["high"] < -0.3


def test_check_fails_with_status_three(pets, repaired, old, tmp_path):
    rules = tmp_path / "rules.toml"

    def status(text, *subject):
        rules.write_text(f'dataset = "pets"\nby = ["place"]\n{text}', encoding="utf-8-sig")
        return run(app, "check", rules, *subject, "--store", pets.path).exit_code

    assert [status("min_worst_slice = 0.9", *subject) for subject in (["fixed"], HEAD)] == [0, 3]
    assert status('baseline = "old.csv"\nmin_score = 0.9', "--model", "fixed") == 0
    assert status('baseline = "fixed"', "--predictions", old) == 3
    assert status('baseline = "fixed"\nmax_drop = 0.99', "--predictions", old) == 0
    assert [status(text, "fixed") for text in ("", "min_scor = 0.9", "min_score = 90")] == [1, 1, 1]


def test_a_served_store_gives_the_same_audit_and_repair(pets, repaired):
    with client_of(create_app(Store(pets.path))) as http, Client(str(http.base_url)) as client:
        audit = pcbm.audit_model(client, dataset="blind", backbone=world.SPEC)
        assert [one.sentence for one in audit.findings] == [
            one.sentence for one in pcbm.load_audit(pets, "first").findings
        ]
        assert pcbm.repair(client, audit.name).method == repaired["method"]


def test_an_audit_shows_in_a_notebook_with_users_text_escaped(pets):
    pets.derive("<b>odd</b>", "pets", pets.items("blind"))
    shown = pcbm.audit_model(pets, dataset="<b>odd</b>", backbone=world.SPEC)._repr_html_()
    assert "wrong with" in shown and "<b>odd" not in shown
