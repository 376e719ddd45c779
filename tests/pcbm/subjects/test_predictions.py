"""Tables of predictions whose labels or numbers are spelt in another way."""

import numpy as np
import pytest

from embedstore import Item
from embedstore.errors import InputError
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
