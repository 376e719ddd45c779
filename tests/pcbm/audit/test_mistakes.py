"""An audit's ordinary error analysis, against scikit-learn's."""

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

import pcbm
from pcbm.audit.page import audit_page
from tests.pcbm.audit import world


def test_unseen_items_give_the_classes_scores_confusions_and_share_explained(pets):
    audit, data = pcbm.load_audit(pets, "first"), pets.embeddings("pets", split="val")
    truth = np.array([labels[0] for labels in data.labels])
    said = np.array(["cat", "dog"])[world.PlantedBackbone().head.logits(data.vectors).argmax(axis=1)]
    found, (precision, recall, _, sizes) = audit.mistakes, precision_recall_fscore_support(truth, said)
    assert (found.splits, found.items, found.seen, found.wrong) == (["val"], 200, 0, np.sum(truth != said))
    scores = [(one.items, one.recall, one.precision) for one in sorted(found.classes, key=lambda one: one.label)]
    assert np.array(scores) == pytest.approx(np.column_stack([sizes, recall, precision]))
    matrix = confusion_matrix(truth, said)
    assert {one.label: one.items for one in found.confusions} == {"cat": matrix[0, 1], "dog": matrix[1, 0]}

    away = (truth == "dog") != [item.metadata["place"] == "sea" for item in pets.items("pets", split="val")]
    assert (found.covered, found.explained) == (away.sum(), np.sum(away & (truth != said)))
    assert {one.id for one in found.examples} <= set(data.ids[truth != said])
    assert {one.labels[0] for one in found.examples[:2]} == {"cat", "dog"}
    page = audit_page(pets, audit).decode()
    assert page.index(audit.findings[0].sentence) < page.index("commonest confusions") < page.index("(finding 1)")
