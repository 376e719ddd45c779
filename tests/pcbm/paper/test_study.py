"""Every answer here is scripted. No person has taken part."""

from dataclasses import asdict, replace

import numpy as np
import pytest

from embedstore.core import Artifact
from pcbm.cli import app
from pcbm.paper.study.answers import KIND, answer_to, question, save_answers, saved_answers
from pcbm.paper.study.choices import compare_pruning, top_concepts
from pcbm.subjects.models import load_model, save_model
from tests.helpers import run, run_error, run_json
from tests.pcbm.shifted import snow_model, snow_store, snowy

pytestmark = pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")


@pytest.fixture
def study(tmp_path):
    return snow_store(tmp_path / "store", hybrid=True)


def test_choices_and_baselines_match_pruning_by_hand():
    model, test = snow_model(nec=8), snowy(split="test")
    offered = list(top_concepts(model, "cat"))
    scores = {concept: model.edit(concept, "cat", "prune").score(test) for concept in offered}
    trials = {trial.strategy: trial for trial in compare_pruning(model, "cat", test, scripted=[["whiskers"]])}

    assert offered[0] == "snow" and trials["unedited"].overall == model.score(test)
    assert trials["scripted"].overall == scores["whiskers"] and "user" not in trials
    pruned = model.edit("whiskers", "cat", "prune").predict(test)
    assert trials["scripted"].shifted == pytest.approx((pruned[test.has_label("cat")] == "cat").mean())
    assert trials["greedy-oracle"].overall == max(scores.values()) >= trials["greedy"].overall
    assert trials["random"].overall == pytest.approx(np.mean(list(scores.values())), abs=0.04)
    assert {trial.count for trial in trials.values()} == {0, 1}


def test_without_answers_the_baselines_prune_one_to_six_of_the_top_ten():
    model = snow_model()
    model = model.successor(model.bottleneck_.with_raw(np.tile(np.arange(14.0), (4, 1)), np.zeros(4)))
    assert len(top_concepts(model, "cat")) == 10
    trials = compare_pruning(model, "cat", snowy(split="test"))
    assert [trial.count for trial in trials if trial.strategy == "greedy"] == [1, 2, 3, 4, 5, 6]


def test_the_terminal_records_choices_and_time(study):
    ask = "study", "ask", "m", "--participant", "script", "--scripted", "--store", study.path
    result = run(app, *ask, "--class", "cat", "--class", "dog", input="\n9 x\n2, 1\n0\n")
    cat, dog = saved_answers(study)
    assert result.exit_code == 0 and result.stderr.count("Type numbers") == 2
    assert cat.concepts == tuple(question(study, "m", "cat").concepts)[1::-1] and dog.concepts == ()
    assert cat.scripted and 0 < cat.seconds < 60
    assert "has answered" in run_error(app, *ask, "--class", "cat")
    stopped = run(app, *ask, "--class", "eel", "--class", "hen", input="1\n")
    assert stopped.exit_code == 1 and len(saved_answers(study)) == 3

    results = run_json(app, "study", "results", "--store", study.path)
    assert results["participants"] == 0 and "user" not in {row["strategy"] for row in results["rows"]}
    assert {row["task"] for row in results["rows"]} == {"m: cat", "m: dog", "m: eel", None}
    assert "Participants: none" in run(app, "study", "results", "--store", study.path).stdout


def test_an_answer_of_the_first_release_is_changed_and_not_doubled(study):
    answer = answer_to(question(study, "m", "cat"), "script", ["snow"], scripted=True)
    study.artifacts.save(KIND, Artifact("an-older-key", study.space(), asdict(answer), {}))
    save_answers(study, [replace(answer, concepts=())], replace=True)
    assert [one.concepts for one in saved_answers(study)] == [()]


def test_answers_are_imported_whole_or_not_at_all(study, tmp_path):
    path, header = tmp_path / "answers.csv", "participant,class,concepts,seconds\n"
    command = "study", "import", path, "--model", "m", "--store", study.path
    for row, message in [
        ("script 2,cat,snwo,3", "Did you mean 'snow'"),
        ("script 2,cat,snow,soon", "no number"),
        ("script 2,cat,snow,-1", "from 0 up"),
        ("script 1,cat,,3", "twice"),
        (",cat,snow,3", "needs a participant"),
    ]:
        path.write_text(f"{header}script 1,cat,snow,10\n{row}\n")
        error = run_error(app, *command)
        assert "line 3" in error and message in error
    assert saved_answers(study) == []

    # These stand in for people's rows, to reach the code that counts them.
    path.write_text(f"{header}script 1,cat,snow,10\nscript 2,cat,snow; whiskers,30\nscript 3,cat,,\n")
    assert [answer["concepts"] for answer in run_json(app, *command)["answers"]] == [["snow"], ["snow", "whiskers"], []]
    results = run_json(app, "study", "results", "m", "--method", "neutralize", "--store", study.path)
    rows = {row["strategy"]: row for row in results["rows"] if row["layer"] == "hybrid"}
    assert results["participants"] == 3 and rows["user"]["seconds"] == 20
    assert rows["user"]["count"] == rows["random"]["count"] == rows["greedy"]["count"] == 1

    save_model(study, load_model(study, "m").edit("snow", "cat", "prune"), "m", replace=True)
    stale = run(app, "study", "results", "--store", study.path)
    assert "Leaving out 3 answers" in stale.stderr and "Participants: none" in stale.stdout
