"""An audit's table says of each item what the model and the findings say."""

import numpy as np
import pytest

import pcbm
from tests.pcbm.audit import world


def test_a_loaded_audit_has_a_row_for_each_item(pets):
    audit = pcbm.load_audit(pets, "first")
    rows, data = audit.to_frame(), pets.embeddings("blind").split("train", "val")
    logits = world.PlantedBackbone().head.logits(data.vectors)
    lead, dog = logits[:, 1] - logits[:, 0], data.has_label("dog")
    assert rows["id"].tolist() == data.ids.tolist() and set(rows["camera"]) == {"a", "b"}
    assert rows["prediction"].tolist() == np.where(lead > 0, "dog", "cat").tolist()
    np.testing.assert_allclose(rows["margin"], np.where(dog, lead, -lead), atol=1e-5)
    assert (rows["correct"] == (rows["margin"] > 0)).all()

    first = audit.findings[0]
    inside = rows[rows["findings"].map(lambda numbers: 1 in numbers) & (rows["label"] == first.label)]
    assert set(first.examples) <= set(inside["id"]) and not set(first.passing) & set(inside["id"])
    assert len(inside) == pytest.approx(first.items, abs=2)


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_table_keeps_its_answers_when_its_file_has_gone(pets, tmp_path, library):
    items = pets.items("pets", split="val")
    said = [(item.id, "dog" if item.metadata["place"] == "sea" else "cat") for item in items]
    path = world.write_table(tmp_path / "said.csv", ["id", "prediction"], said)
    name = pcbm.audit_model(pets, dataset="pets", predictions=path).name
    path.unlink()
    rows = pcbm.load_audit(pets, name).to_frame(library)
    pets.remove(audit=name)
    assert type(rows).__module__.startswith(library)
    assert np.asarray(rows["prediction"]).tolist() == [label for _, label in said]
