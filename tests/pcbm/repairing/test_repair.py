"""A repair never hands back a worse model, and its weights and offsets are what they claim to be."""

import csv
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

import pcbm
from benchmarks import _heads
from embedstore import Classifier, Head, Store
from embedstore.errors import InputError
from pcbm.audit.findings import Finding
from pcbm.core.bottleneck import Linear
from pcbm.core.tasks import Task
from pcbm.repairing.fitting import Features, Fitter, Recipe
from pcbm.repairing.objections import objection
from pcbm.repairing.problems import Target, problems_of
from pcbm.repairing.trials import Bench, Trial
from pcbm.repairing.workflow import _chosen
from pcbm.stats.cells import Region
from tests.pcbm.audit import world

TASK = Task("multiclass", ("a", "b", "c"))


def test_weights_and_offsets_follow_the_cells():
    generator, everything = np.random.default_rng(0), np.ones(3000, bool)
    classes = generator.choice(3, 3000, p=[0.6, 0.3, 0.1])
    has = generator.random(3000) < np.array([0.9, 0.1, 0.3])[classes]
    (problem,) = problems_of(
        TASK, np.eye(3, dtype=bool)[classes], [Target(np.column_stack([~has, has]), [])], ~everything
    )
    weights, sizes = problem.weights(everything, 0.5), np.bincount(2 * classes + has)
    totals = np.bincount(2 * classes + has, weights)
    np.testing.assert_allclose(totals / totals[0], np.sqrt(sizes / sizes[0]), rtol=0.02)
    given = totals.reshape(3, 2) / totals.reshape(3, 2).sum(axis=0)
    np.testing.assert_allclose(softmax(problem.offsets(everything, weights), axis=1), given.T[has * 1], atol=0.005)


def bench_of(classes, inside):
    target = Target(np.column_stack([~inside, inside]), [Region("a", "inside", inside)])
    rows = np.arange(len(classes))
    return Bench.of(TASK, np.zeros((len(rows), 1)), np.eye(3, dtype=bool)[classes], rows < 0, rows, [target], 0)


def answering(classes, wrong):
    return np.eye(3, dtype=np.float32)[(classes + wrong) % 3]


def test_a_rare_class_is_not_sacrificed_for_a_slice():
    classes, rows = np.repeat([0, 1, 2], [500, 490, 7]), np.arange(997)
    bench, before = bench_of(classes, rows < 100), answering(classes, (rows < 60) | (rows >= 995))
    assert objection(bench, before, answering(classes, rows >= 995), []) is None
    assert objection(bench, before, answering(classes, rows >= 993), []) == "it would sacrifice the class c"


def test_a_slice_that_was_not_repaired_is_not_sacrificed_either():
    classes, rows = np.repeat([0, 1, 2], 500), np.arange(1500)
    bench, other = bench_of(classes, rows < 100), (rows >= 500) & (rows < 530)
    guarded = [Target(np.column_stack([~other, other]), [Region("b", "at night", other)])]
    before, after = answering(classes, rows < 50), answering(classes, other)
    assert objection(bench, before, after, []) is None
    assert objection(bench, before, after, guarded) == "it would sacrifice b at night"


def test_the_best_of_many_useless_trials_scores_no_better_than_chance():
    classes, generator = np.arange(300) % 3, np.random.default_rng(0)
    bench, chosen, luckiest = bench_of(classes, np.arange(300) < 60), [], []
    for _ in range(20):
        trials = [Trial("noise", answering(classes, generator.random(300) < 0.5), None) for _ in range(30)]
        chosen.append(bench.mean_error(bench.best(trials).logits))
        luckiest.append(bench.mean_error(min((one.logits for one in trials), key=bench.cost)))
    assert np.mean(luckiest) < 0.46 and np.mean(chosen) == pytest.approx(0.5, abs=0.02)


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setattr("embedstore.backbones.load_backbone", world.PlantedBackbone().load)
    return Store(tmp_path / "store")


def save_head(store, head):
    return _heads.save_head(store, head, store.embeddings("pets", split="train"))


@pytest.mark.slow
def test_a_plain_folder_is_audited_but_its_repair_must_be_told_what_the_model_saw(store):
    world.ingest(store, [replace(item, split=None) for item in world.planted_items(counts=[("val", 400)])])
    audit = pcbm.audit_model(store, backbone=world.SPEC)
    assert audit.confirmed
    with pytest.raises(InputError, match="trained_on"):
        pcbm.repair(store, audit)
    assert "never seen" in pcbm.repair(store, audit, trained_on="none").judged_on


@pytest.mark.slow
def test_a_model_that_no_refit_can_match_is_left_alone(store):
    """It has learnt a faint signal in many dimensions from far more items than the store has."""
    generator, items = np.random.default_rng(0), world.planted_items(counts=[("train", 60), ("val", 150), ("test", 10)])
    signal = generator.choice([-1, 1], world.DIM).astype("f4") / 10
    noisy = [
        replace(
            one, vector=generator.normal(size=world.DIM).astype("f4") + signal * (1 if one.labels == ("dog",) else -1)
        )
        for one in items
    ]
    world.ingest(store, noisy)
    audit = pcbm.audit_model(store, model=save_head(store, Head(signal[None], np.zeros(1, "f4"), ("dog",))))
    result = pcbm.repair(store, audit, by="camera")
    assert result.model is None and result.before.score > max(
        one.score for one in result.tried if one.method != "correct"
    )


@pytest.mark.slow
def test_the_whole_layer_is_scored_and_a_class_without_items_keeps_its_place(store):
    items, own = world.planted_items(), world.PlantedBackbone().head
    world.ingest(store, items)
    head = Head(
        np.vstack([own.weights, 3 * np.eye(1, world.DIM, 5, dtype="f4")]), np.float32([0, 0, -1]), ("cat", "dog", "owl")
    )
    result = pcbm.repair(store, pcbm.audit_model(store, model=save_head(store, head)))
    assert result.model, result.tried
    new = Classifier.from_saved(store.artifacts.load("model", result.model)).head
    vectors = np.array([one.vector for one in items if one.split == "test"])
    truth = [one.labels == ("dog",) for one in items if one.split == "test"]
    scores = [np.mean(one.logits(vectors).argmax(axis=1) == truth) for one in (head, new)]
    assert (result.test_accuracy.before, result.test_accuracy.after) == pytest.approx(scores) and scores[1] > scores[
        0
    ] + 0.2
    owls = np.random.default_rng(0).normal(0, 0.25, (200, world.DIM)) + 1.5 * np.eye(world.DIM)[[2, 5]].sum(axis=0)
    assert np.mean(new.logits(owls).argmax(axis=1) == 2) >= np.mean(head.logits(owls).argmax(axis=1) == 2) - 0.05


@pytest.mark.slow
@pytest.mark.parametrize("table", [False, True])
def test_the_weights_serve_in_another_training_loop(store, tmp_path, table):
    items = world.planted_items(counts=[("train", 800), ("test", 10)])
    world.ingest(store, items)
    items = items[:800]
    vectors, dog = np.array([one.vector for one in items]), np.array([one.labels == ("dog",) for one in items])
    answers = np.array(["cat", "dog"])[world.PlantedBackbone().head.logits(vectors).argmax(axis=1)]
    path = world.write_table(
        tmp_path / "p.csv", ["id", "prediction"], zip([one.id for one in items], answers, strict=True)
    )
    audit = pcbm.audit_model(store, **({"predictions": path} if table else {"backbone": world.SPEC}))
    assert pcbm.repair(store, audit, weights=tmp_path / "w.csv").weights == str(tmp_path / "w.csv")

    with (tmp_path / "w.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["id"] for row in rows] == [one.id for one in items]
    weights = np.array([float(row["weight"]) for row in rows])
    offsets = np.array([float(row["offset_dog"]) - float(row["offset_cat"]) for row in rows])
    place = np.array([[one.metadata["place"] == "sea"] for one in items])
    expected = LogisticRegression(C=1e4).fit(place, dog, weights).decision_function(place)
    np.testing.assert_allclose(offsets, expected, atol=0.05)


def test_slices_of_wrong_labels_are_not_evened_out_by_guessing():
    generator, classes = np.random.default_rng(0), np.arange(3000) % 2
    flipped, task = generator.random(3000) < 0.06, Task("binary", ("a", "b"))
    target = Target(np.column_stack([~flipped, flipped]), [Region(None, "flipped", flipped)])
    rows, signs = np.arange(3000), (2.0 * classes - 1)[:, None]
    bench = Bench.of(task, np.zeros((3000, 1)), np.eye(2, dtype=bool)[classes], rows < 0, rows, [target], 0)
    before, guessing = signs * np.where(flipped, -1, 1)[:, None], generator.normal(size=(3000, 1))
    assert "unlearn" in objection(bench, before, guessing + 0.2 * before, [], "shortcut")
    assert objection(bench, before, signs + guessing, [], "shortcut") is None


def test_a_favoured_trial_loses_only_to_one_that_is_clearly_better():
    classes, rows = np.arange(900) % 3, np.arange(900)
    bench, deep = bench_of(classes, rows < 90), Trial("deep", answering(classes, rows < 45), None, favoured=True)
    assert bench.best([Trial("last", answering(classes, rows < 42), None), deep]).method == "deep"
    assert bench.best([Trial("last", answering(classes, rows < 6), None), deep]).method == "last"


@pytest.mark.parametrize("count, width", [(3000, 20), (30_000, 20), (3000, 700)], ids=["whole", "thinned", "wide"])
def test_a_layer_is_scikit_learns_weighted_fit(count, width):
    generator, classes = np.random.default_rng(1), np.arange(count) % 3
    inside = generator.random(count) < np.array([0.02, 0.5, 0.9])[classes]
    points = generator.normal(size=(count, 20)) + 2 * np.eye(20)[classes] + 2 * np.outer(inside, np.eye(20)[5])
    vectors = (points @ generator.normal(size=(20, width)) + 3).astype(np.float32)
    bench, everything = replace(bench_of(classes, inside), vectors=vectors), np.ones(count, bool)
    features = Features(vectors, Linear(np.zeros((3, width), np.float32), np.zeros(3, np.float32)))
    layer = Fitter(bench, features, Recipe("weights", 1, offset=False)).path(everything)(0.1)
    cells, scaled = 2 * classes + inside, (vectors - vectors.mean(axis=0)) / np.sqrt(vectors.var(axis=0).mean())
    weights = 1 / (np.bincount(cells)[cells] + 1)
    reference = LogisticRegression(C=1 / (0.1 * weights.sum()), tol=1e-6).fit(scaled, classes, weights)
    assert np.abs(softmax(layer.logits(vectors), axis=1) - reference.predict_proba(scaled)).mean() < 0.01


def test_more_items_than_memory_holds_are_refused_before_any_is_read(store, monkeypatch):
    world.ingest(store, world.planted_items(counts=[("train", 60), ("val", 60)]))
    name = save_head(store, Head(np.ones((1, world.DIM), "f4"), np.zeros(1, "f4"), ("dog",)))
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=10_000))
    monkeypatch.setattr("pcbm.subjects.subject.batches", None)
    with pytest.raises(InputError, match="GB of memory"):
        pcbm.audit_model(store, model=name)


def test_a_strong_shortcut_is_tried_before_a_worse_fragment_of_it():
    def finding(number, kind, items):
        figures = {"items": items, "other_items": 1000 - items, "confirmed": True, "p_value": 0, "number": number}
        rates = dict.fromkeys(("error_rate", "other_error_rate", "hard_rate", "other_hard_rate"), 0.1)
        return Finding("a", kind, [], [], examples=[], passing=[], wrong_examples=[], **figures, **rates)

    findings = [finding(1, "fails", 40), finding(2, "relies", 400), finding(3, "relies", 50)]
    audit = SimpleNamespace(name="audit", subject_kind="head", worth_repairing=findings)
    assert _chosen(audit, {"by": (), "findings": ()})[2].findings == [3, 1, 2]


def test_the_cheapest_of_several_favoured_trials_wins():
    classes, rows = np.arange(900) % 3, np.arange(900)
    wrong = {"control": 40, "balance": 60, "offset": 42}
    trials = [Trial(name, answering(classes, rows < count), None, name != "control") for name, count in wrong.items()]
    assert bench_of(classes, rows < 90).best(trials).method == "offset"
