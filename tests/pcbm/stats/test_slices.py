import numpy as np
import pytest

from pcbm.core.tasks import Task
from pcbm.stats.slices import MISSING, Slice, Slices, worst


def drawn(task, generator, items=300):
    if task.kind == "multilabel":
        return generator.random((items, len(task.classes))) < 0.4
    return np.eye(len(task.classes), dtype=bool)[generator.integers(len(task.classes), size=items)]


@pytest.mark.parametrize("task", [Task.of("ab"), Task.of("abc"), Task.of("abc", multilabel=True)], ids=str)
def test_scores_and_changes_match_a_direct_count(task):
    generator = np.random.default_rng(0)
    truth, old, new = (drawn(task, generator) for _ in range(3))
    place = generator.choice(["land", "water"], len(truth))
    slices = Slices.by_value(task, truth, place, absent=True)

    def counted(predicted, one):
        at = task.index(one.label)
        return (predicted[:, at] == truth[:, at])[(truth[:, at] == one.has_label) & (place == one.value)].mean()

    scores, changes = slices.scores(old), slices.changes(old, new)
    assert len(scores) == len(task.classes) * (4 if task.kind == "multilabel" else 2)
    assert [one.score for one in scores] == [counted(old, one) for one in scores]
    assert [one.change for one in changes.slices] == pytest.approx(
        [counted(new, one) - counted(old, one) for one in changes.slices]
    )
    assert worst(scores).score == changes.worst.before == min(counted(old, one) for one in scores)
    assert changes.worst.after == min(counted(new, one) for one in scores)


def test_values_are_named_as_a_table_would_show_them():
    task, values = Task.of("ab"), [1, 1.0, "1", np.int64(1), None, "", float("nan"), True, 0.5]
    slices = Slices.by_value(task, np.tile([True, False], (len(values), 1)), values)
    assert {one.value: len(one) for one in slices} == {"1": 4, MISSING: 3, "true": 1, "0.5": 1}


def test_a_small_slice_is_listed_but_need_not_be_the_worst():
    task, predicted = Task.of("ab"), np.eye(2, dtype=bool)[[1, 1, 1, 0, 0, 0, 0, 0]]
    parts = [Slice("a", "few", np.arange(8) < 2), Slice("a", "many", range(2, 8)), Slice("b", "none", [])]
    slices = Slices(task, parts)
    scores = slices.scores(predicted)
    assert [worst(scores, fewest).value for fewest in (1, 5, 100)] == ["few", "many", "many"]
    assert slices.changes(predicted, predicted, fewest=5).worst.before == 5 / 6
    assert len(slices) == 2 and worst([]) is None
