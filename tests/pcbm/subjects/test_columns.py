"""Scores by a metadata column, in every command that offers them."""

import pytest

import pcbm
from embedstore import Item
from embedstore.errors import InputError, NotFoundError
from pcbm.cli import app
from pcbm.subjects.columns import column_values
from tests.helpers import run, run_error, run_json
from tests.pcbm.shifted import weather_store


@pytest.mark.parametrize("kind", ["binary", "multiclass", "multilabel"])
def test_evaluate_scores_each_label_and_value(tmp_path, kind):
    store, test, sky = weather_store(tmp_path, kind)
    model = pcbm.load(store)
    given = model.task_.decide(model.logits(test))
    expected = {
        (label, value): given[test.has_label(label) & (sky == value), at].mean()
        for at, label in enumerate(model.classes_)
        for value in ("snow", "sun")
    }
    result = run_json(app, "evaluate", "--dataset", "weather", "--by", "sky", "--store", store.path)
    assert {(one["label"], one["value"]): one["score"] for one in result["slices"]} == pytest.approx(expected)
    assert result["worst_slice"] == pytest.approx(min(expected.values()))
    assert ("absent_slices" in result) == (kind == "multilabel")


def test_a_preview_gives_the_slices_of_both_models(tmp_path):
    store, _, _ = weather_store(tmp_path)
    where = "--dataset", "weather", "--store", store.path
    edit = "edit", "--concept", "snow", "--class", "cat", "--by", "sky", *where
    preview = run_json(app, *edit, "--preview")["preview"]
    for side, model in (("before", "m"), ("after", pcbm.load(store).edit("snow", "cat"))):
        scores = pcbm.evaluate(store, model, dataset="weather", by="sky")
        assert preview["worst_slice"][side] == scores.worst_slice
        assert sorted(one[side] for one in preview["slices"]) == [one.score for one in scores.slices]
    assert "worst slice" in run(app, *edit, "--preview").stdout
    assert "Add --preview" in run_error(app, *edit[:7], "--store", store.path)

    shown = run(app, "evaluate", "--by", "sky", "--by", "id", *where)
    assert "sky=sun" not in shown.stdout and "slices score higher" in shown.stdout and "400 values" in shown.stderr
    assert "The worst slice is cat, sun" in run(app, "evaluate", "--by", "sky", *where).stdout
    assert "Did you mean 'sky'" in run_error(app, "evaluate", "--by", "Sky", *where)


def test_numbers_are_cut_into_parts_only_when_asked():
    ages = [*map(str, range(1, 9)), None]
    items = [Item(str(at), metadata={"age": age, "a:2": "x"}, group="g") for at, age in enumerate(ages)]
    assert column_values(items, "age") == [*ages[:8], "(none)"]
    assert column_values(items, "age:2") == ["1 to 4"] * 4 + ["5 to 8"] * 4 + ["(none)"]
    assert set(column_values(items, "a:2")) == {"x"} and set(column_values(items, "group")) == {"g"}
    with pytest.raises(InputError, match="not a number"):
        column_values(items, "group:2")
    with pytest.raises(NotFoundError, match="'agee'"):
        column_values(items, "agee:2")
