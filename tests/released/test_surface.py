"""Programs written against a release keep working: its names, parameters, flags, routes, JSON keys and pickles."""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

from tests.released import outputs, surface

HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def released_and_current():
    released = set((HERE / "surface-1.txt").read_text().splitlines())
    names = {match[1] for line in released if (match := re.fullmatch(r"python ([\w.]+:\w+)", line))}
    return released, surface.surface(names)


def test_nothing_that_was_released_has_gone(released_and_current):
    released, current = released_and_current
    relaxed = {line.replace(" optional)", " required)") for line in current}
    assert sorted(released - current - relaxed) == []


def test_no_released_call_needs_a_new_argument(released_and_current):
    released, current = released_and_current
    required = [line for line in current - released if line.endswith(" required)")]
    assert sorted(line for line in required if line.partition("(")[0] in released) == []


def test_commands_still_print_the_released_json_keys(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    released = set((HERE / "keys-1.txt").read_text().splitlines())
    assert sorted(released - outputs.json_keys()) == []


def test_a_released_pickle_predicts_and_can_be_edited():
    model = pickle.loads((HERE / "model-1.pickle").read_bytes())
    expected = json.loads((HERE / "model-1.json").read_text())
    vectors = np.array(expected["vectors"], np.float32)
    np.testing.assert_allclose(model.predict_proba(vectors), expected["probabilities"], atol=1e-6)
    assert "b" in model.weights_["b"]
    assert "b" not in model.edit("b", label="b", method="prune").weights_["b"]
    assert model.get_params()["nec"] == 2
