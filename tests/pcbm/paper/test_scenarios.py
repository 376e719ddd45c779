from dataclasses import replace

import numpy as np
import pytest

from embedstore import Store
from embedstore.errors import InputError, NotFoundError
from pcbm import PCBM
from pcbm.cli import app
from pcbm.editing import REMOVALS
from pcbm.paper.scenarios import Run, Scenario, Shift, run_methods, summarise, tables
from pcbm.paper.scenarios.workflow import ReadyMade, editing_table
from tests.helpers import run, run_error, run_json
from tests.pcbm.planted import SPACE, TRAITS, as_source, planted, planted_bank
from tests.pcbm.shifted import SNOW, snow_bank, snow_store, snowy

pytestmark = pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")
CAT = Scenario("cat", "snow", ("dog", "eel"))


def scenes(split, seed):
    """Animals, each in snow, in sand, in both or in neither."""
    data = planted("multilabel", 1500, seed, visible=2.5, split=split)
    present = np.random.default_rng(seed + 9).random((len(data), 2)) < 0.4
    labels = [(*own, *np.array(["snow", "sand"])[has].tolist()) for own, has in zip(data.labels, present, strict=True)]
    return replace(data, labels=labels, vectors=data.vectors + 4 * (present @ np.eye(SPACE.dim, dtype="f4")[SNOW:][:2]))


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    store = Store(tmp_path_factory.mktemp("scenes") / "store")
    store.ingest(as_source(scenes("train", 0), scenes("test", 1), name="scenes"), backbone=SPACE.name)
    store.concepts.save(planted_bank())
    return store


def test_scenarios_are_written_as_in_the_paper():
    assert Scenario.parse("bed(dog)") == Scenario.parse(" bed (dog) → bed(no dog)") == Scenario("bed", "dog")
    parsed = Scenario.parse("bed(dog)->bed(cat)", ["cow", "bed", "cat", "car", "bus"], ways=3)
    assert (parsed.others, parsed.name) == (("cow", "car"), "bed(dog) -> bed(cat)")
    for text in ("bed", "bed(dog) -> car(dog)", "bed()"):
        with pytest.raises(InputError, match="is no scenario"):
            Scenario.parse(text)


@pytest.mark.parametrize("instead", [None, "sand"])
def test_the_context_marks_the_class_in_training_and_never_in_the_test(source, instead):
    data = source.embeddings("scenes")
    shown = {id: set(labels) for id, labels in zip(data.ids, data.labels, strict=True)}
    shift = replace(CAT, test_context=instead).draw(data, seed=1, each=20)

    for part, split in ((shift.train, "train"), (shift.unbiased, "train"), (shift.test, "test")):
        for id, (label,) in zip(part.ids, part.labels, strict=True):
            assert id.startswith(split) and shown[id] & {"cat", "dog", "eel"} == {label}
            if label == "cat" or split == "train":
                assert ("snow" in shown[id]) == (label == "cat" and part is shift.train)
            if label == "cat" and instead:
                assert ("sand" in shown[id]) == (part is not shift.train)
    assert len(set(shift.train.ids)) == 60
    dogs = [id for id, labels in shown.items() if id.startswith("test") and labels & {"cat", "dog", "eel"} == {"dog"}]
    assert shift.test.ids[shift.test.has_label("dog")].tolist() == dogs
    assert np.array_equal(CAT.draw(data, 1).train.ids, CAT.draw(data, 1).train.ids)
    assert not np.array_equal(CAT.draw(data, 1).train.ids, CAT.draw(data, 2).train.ids)


def test_impossible_scenarios_say_why(source):
    data = source.embeddings("scenes")
    with pytest.raises(InputError, match=r"too few items .* \d of cat\(snow\) in training"):
        CAT.draw(data.take(np.arange(len(data)) % 30 == 0))
    with pytest.raises(NotFoundError, match="Did you mean 'snow'"):
        Scenario("cat", "snwo").draw(data)
    with pytest.raises(InputError, match="two parts"):
        Scenario("cat", "snow", ("snow",)).draw(data)
    with pytest.raises(InputError, match="multi-label"):
        CAT.draw(snowy())


def test_fine_tuning_is_scored_on_the_same_items_as_the_rest_and_never_on_its_own(monkeypatch):
    test, calls, apply_edit = snowy(split="test"), [], tables.apply_edit

    def spy(model, edit, target=None):
        tuned = apply_edit(model, edit, target=target)
        calls.append((tuned, set(target.ids)))
        return tuned

    monkeypatch.setattr(tables, "apply_edit", spy)
    _, tuned = run_methods(Shift("s", "cat", "snow", snowy(), test), PCBM(snow_bank(), nec=3).fit, 0, ["fine-tune"])
    (first, seen), (second, rest) = calls
    assert not seen & rest and seen | rest == set(test.ids)
    predicted = np.where(np.isin(test.ids, list(seen)), second.predict(test), first.predict(test))
    assert tuned.accuracy == pytest.approx((predicted == np.array(test.labels).ravel()).mean())


def test_summaries_pair_each_run_with_its_own_unedited_model():
    scores = {("a", 0): (0.5, 0.6), ("a", 1): (0.7, 1.0), ("b", 0): (0.4, 0.4)}
    runs = [
        Run(*key, method, value, value, value, 1)
        for key, values in scores.items()
        for method, value in zip(("unedited", "prune"), values, strict=True)
    ]
    gains = {row.scenario: row.gains["balanced"] for row in summarise(runs) if row.method == "prune"}
    assert (gains["a"].mean, gains["a"].error) == pytest.approx((0.2, 0.1))
    assert (gains[None].mean, gains[None].error) == pytest.approx((0.1, 0.1))


def test_a_table_runs_on_a_read_only_store_with_any_trainer(source):
    store, options = Store(source.path, read_only=True), {"dataset": "scenes", "banks": ["parts"], "seeds": 1}
    table = editing_table(store, [CAT], {"nec": 2}, **options)
    gains = {row.method: row.gains["balanced"].mean for row in table.summaries}
    assert list(gains) == ["unedited", *REMOVALS, "fine-tune", "retrained"] and table.runs[0].suspect_rank == 1
    assert min(gains["project"], gains["fine-tune"], gains["retrained"]) > 0.05

    def fit(bank, data, seed):
        return PCBM(bank, recipe="paper", seed=seed).fit(data)

    own = editing_table(store, [CAT], **options, methods=["prune"], fit=fit)
    assert own.runs == editing_table(store, [CAT], {"recipe": "paper"}, **options, methods=["prune"]).runs


def test_ready_made_splits_are_used_as_they_are(tmp_path):
    store = snow_store(tmp_path / "store")
    ready = [ReadyMade("planted", "cat", "snow")]
    unedited, _ = editing_table(store, ready, {"nec": 3}, banks=["parts"], seeds=1, methods=["prune", "retrained"]).runs
    assert unedited.accuracy == pytest.approx(PCBM(snow_bank(), nec=3).fit(snowy()).score(snowy(split="test")))
    options = "--ready", "planted", "--bank", "parts", "--nec", 3, "--seeds", 1, "--store", store.path
    assert run_json(app, "scenario", "table", "cat(snow)", *options)["runs"][0]["accuracy"] == unedited.accuracy


def test_the_commands_save_a_scenario_and_print_the_tables(source):
    common = "--class", "dog", "--class", "eel", "--dataset", "scenes", "--bank", "parts", "--store", source.path
    built = run_json(app, "scenario", "build", "cat(snow)", *common)
    assert built["train"] == {"cat": 50, "dog": 50, "eel": 50} and built["dataset"] == built["bank"] == "cat-snow"
    assert np.array_equal(
        source.embeddings("cat-snow", split="train").ids, CAT.draw(source.embeddings("scenes")).train.ids
    )
    examples = source.concepts.get("cat-snow").details["snow"]
    unrelated = source.items("scenes", ids=examples["positives"] + examples["negatives"])
    assert all(item.split == "train" and not set(item.labels) & set(list(TRAITS)[:3]) for item in unrelated)
    assert "exists" in run_error(app, "scenario", "build", "cat(snow)", "--name", "cat-snow", *common)
    assert "drawn from" in run_error(app, "scenario", "build", "cat(snow)", "--name", "scenes", "--replace", *common)

    scenarios = "cat(snow)", "cat(snow) -> cat(sand)"
    shown = run(app, "scenario", "table", *scenarios, "--nec", 2, "--seeds", 2, "--method", "prune", *common).stdout
    assert "cat(snow) -> cat(no snow)" in shown and scenarios[1] in shown and "±" in shown
