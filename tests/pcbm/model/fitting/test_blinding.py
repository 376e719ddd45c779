"""Settings are chosen on folds whose CAVs never saw the held-out items."""

from dataclasses import replace

import numpy as np
import pytest

from embedstore.concepts import label_pools
from embedstore.concepts.cav.bank import cav_bank
from embedstore.core.records import Embeddings
from embedstore.core.spaces import BackboneSpec, Space
from pcbm import PCBM
from pcbm.model.fitting import Validation

pytestmark = pytest.mark.filterwarnings("ignore:Held-out AUROC is under")


def noise(items=80):
    """Labels that nothing predicts, in so many dimensions that a CAV still separates its own examples."""
    ids, labels = np.array([f"{number:03}" for number in range(items)]), [("a",), ("b",)] * (items // 2)
    vectors = np.random.default_rng(0).normal(size=(items, 400)).astype("f4")
    space = Space(BackboneSpec("hf:test/noise"), 400)
    return Embeddings(ids, vectors, labels, np.full(items, "train"), np.arange(items), ids, space, "noise")


@pytest.mark.parametrize("method", ["svm", "mean"])
def test_cavs_that_memorised_the_labels_score_at_chance_on_validation_items(monkeypatch, method):
    data, scores, judge = noise(), [], Validation.judge
    monkeypatch.setattr(Validation, "judge", lambda *given: scores.append(judge(*given)) or scores[-1])
    bank = cav_bank(data, label_pools(data), name="cav", source="labels", method=method, examples=40)
    assert PCBM(bank, nec=1, hybrid=True).fit(data).score(data) == 1
    assert scores and max(score for score, _ in scores) < 0.7


def test_cavs_that_cannot_be_refitted_get_a_warning():
    data = noise()
    copies = replace(data, ids=np.char.add("examples/", data.ids), dataset="examples")
    bank = cav_bank(copies, label_pools(copies), name="cav", source="folders", examples=40)
    with pytest.warns(match="fitted on 80 of the 80 training items"):
        PCBM(bank).fit(data)
