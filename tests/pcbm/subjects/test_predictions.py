"""Tables of predictions in the forms that programs write them."""

import csv

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from embedstore import Item
from embedstore.errors import InputError
from embedstore.spelling import spelled_for
from pcbm.subjects.predictions import read_predictions


def decisions(tmp_path, labels, text):
    (tmp_path / "p.csv").write_text(text, encoding="utf-8")
    read = read_predictions(tmp_path / "p.csv", [Item(f"i{row}", None, (label,)) for row, label in enumerate(labels)])
    return [read.task.classes[best] for best in np.argmax(read.logits, axis=1)]


def test_another_unicode_spelling_is_the_same_label(tmp_path):
    table = "id,prediction\ni0,cafe\u0301\ni1,ｄｏｇ\ni2,Red\u00a0fox\n"
    assert decisions(tmp_path, ["café", "dog", "red fox"], table) == ["café", "dog", "red fox"]


def test_labels_that_differ_only_in_punctuation_keep_their_own_scores(tmp_path):
    rows = "i0,9,−1,0\ni1,0,9,0\ni2,0,0,9\n"
    assert decisions(tmp_path, ["-1", "0", "1"], "id,p_-1,p_0,p_1\n" + rows) == ["-1", "0", "1"]
    with pytest.raises(InputError, match="which scores are for '-1', '1'"):
        decisions(tmp_path, ["-1", "0", "1"], "id,P(-1),P(0),P(1)\n" + rows)


PETS = ["cat", "dog", "eel"]


def read(tmp_path, labels, header, rows, name="p.csv", **options):
    with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
        lines = [["id", *header], *([f"i{at}", *row] for at, row in enumerate(rows))]
        csv.writer(file, delimiter=options.pop("delimiter", ",")).writerows(lines)
    items = [Item(f"i{row}", None, tuple(label.split("|"))) for row, label in enumerate(labels)]
    return read_predictions(tmp_path / name, items, **options)


def said(found):
    return ["|".join(labels) for labels in found.task.decode(found.task.decide(found.logits))]


@pytest.mark.parametrize(
    ("header", "rows", "options"),
    [
        (
            ["eel", "cat", "dog", "fold", "loss"],
            [[0.1, 0.2, 0.7, 1, 0.3], [0.1, 0.8, 0.1, 2, 0.1], [0.6, 0.2, 0.2, 1, 0.9]],
            {},
        ),
        (["index", "prob"], [[2, 0.7], [1, 0.8], [0, 0.6]], {"column": "index", "classes": ["eel", "cat", "dog"]}),
        (
            ["logits"],
            [["[-1.  0.5  2. ]"], ["[0.1, 3, 0.2]"], ["tensor([1e1, 0, 1])"]],
            {"classes": ["eel", "cat", "dog"]},
        ),
        (["p_0", "p_1", "p_2"], [[0.1, 0.2, 0.7], [0, 1, 0], [0.6, 0.2, 0.2]], {"classes": ["eel", "cat", "dog"]}),
        (["top1_label", "top1_score"], [["dog", 0.2], ["cat", 0.9], ["eel", 0.5]], {}),
        (["prediction", "cat", "dog", "eel"], [["dog", 0.5, 0.3, 0.2], ["cat", 1, 0, 0], ["eel", 0.1, 0.1, 0.8]], {}),
        (["cat", "dog", "eel"], [["0,2", "0,7", "0,1"], [1, 0, 0], [0, 0, 1]], {"delimiter": ";"}),
    ],
)
def test_every_form_gives_the_tables_own_decisions(tmp_path, header, rows, options):
    found = read(tmp_path, PETS, header, rows, **options)
    assert said(found) == ["dog", "cat", "eel"] and list(found.task.classes) == PETS


def test_ranks_are_not_taken_for_classes_that_are_numbers(tmp_path):
    header = ["index_0", "index_1", "index_2", "prob_0", "prob_1", "prob_2"]
    found = read(tmp_path, "012", header, [[*order, 0.7, 0.2, 0.1] for order in ("201", "102", "021")])
    assert said(found) == ["2", "1", "0"]
    assert found.task.probabilities(found.logits)[0] == pytest.approx([0.2, 0.1, 0.7])


@pytest.mark.parametrize(("prefix", "scale"), [("", lambda p: p), ("p_", lambda p: p), ("logit_", np.log)])
def test_a_class_without_items_can_still_be_the_answer(tmp_path, prefix, scale):
    rows = scale(np.array([[0.2, 0.1, 0.7], [0.1, 0.8, 0.1]]))
    assert said(read(tmp_path, PETS[:2], [prefix + name for name in ("cat", "dog", "fox")], rows)) == ["fox", "dog"]


def test_a_column_that_may_be_a_class_is_asked_about(tmp_path):
    table = PETS[:2], ["cat", "dog", "fox"], [[-1.5, 2, 3.5], [4, 0.5, 0.5]]
    with pytest.raises(InputError, match="whether 'fox' holds the scores of a class"):
        read(tmp_path, *table)
    assert said(read(tmp_path, *table, classes=["cat", "dog"])) == ["dog", "cat"]


@pytest.mark.parametrize("cut", [0, 0.2, 0.9, 1])
def test_an_own_threshold_decides_and_the_scores_still_rank(tmp_path, cut):
    generator = np.random.default_rng(0)
    labels, shares = generator.choice(["bad", "good"], 60), generator.random(60).round(2) ** 20
    answers = np.where(shares > cut, "bad", "good")
    found = read(tmp_path, labels, ["prediction", "bad_score"], zip(answers, shares, strict=True))
    assert said(found) == answers.tolist() and found.graded
    assert roc_auc_score(labels, found.logits[:, 0]) == pytest.approx(roc_auc_score(labels, -shares))


def test_decisions_that_no_cut_explains_go_before_the_scores(tmp_path):
    found = read(tmp_path, PETS[:2], ["prediction", "p_dog"], [["dog", 0.1], ["cat", 0.9]])
    assert said(found) == ["dog", "cat"] and not found.graded


def test_one_probability_needs_its_class(tmp_path):
    table = PETS[:2], ["label"], [[0.9], [0.2]]
    with pytest.raises(InputError, match=r"Whose probability.*positive_class='dog'"):
        read(tmp_path, *table)
    assert said(read(tmp_path, *table, positive_class="dog")) == ["dog", "cat"]
    assert said(read(tmp_path, *table, positive_class="cat")) == ["cat", "dog"]


def test_the_quick_and_the_tolerant_reader_agree(tmp_path):
    shares = np.random.default_rng(0).dirichlet([1, 1, 1], 9)
    quick, tolerant = (read(tmp_path, PETS * 3, PETS, shares, delimiter=mark) for mark in ",;")
    assert np.array_equal(quick.logits, tolerant.logits) and quick.rows == tolerant.rows
    assert quick.task.probabilities(quick.logits) == pytest.approx(shares, abs=1e-6)


@pytest.mark.parametrize(
    "text",
    ["id,prediction,prediction\ni0,a,a\n", "id,prediction\ni0,a\ni1,b\ni2,a,b,c\n", 'id,prediction\ni0,a\ni1,"b"c\n'],
)
def test_a_browser_is_told_only_what_to_change_in_the_file(tmp_path, text):
    with spelled_for("browser"), pytest.raises(InputError) as error:
        decisions(tmp_path, ["a", "b", "a"], text)
    assert "“" not in str(error.value)
    with spelled_for("cli"), pytest.raises(InputError, match="or when ingesting give --"):
        decisions(tmp_path, ["a", "b", "a"], text)
