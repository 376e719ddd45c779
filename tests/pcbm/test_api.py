"""The names that `pcbm` exports, as a Python user meets them."""

import pickle
import re
import subprocess
import sys

import pytest
from sklearn.base import clone

import pcbm
from embedstore import EmbedstoreError
from pcbm.cli import app
from tests.helpers import run
from tests.pcbm.planted import planted, planted_bank
from tests.pcbm.shifted import snow_model, snow_store, snowy

pytestmark = pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")


def test_train_edit_save_load_and_evaluate(tmp_path):
    store = snow_store(tmp_path)
    trained = pcbm.train(store, nec=3, name="first")
    fixed = pcbm.load(store, "first").edit("snow", "cat")
    assert fixed.coef_ == pytest.approx(trained.estimator.edit("snow", "cat").coef_, abs=1e-3)
    scores = pcbm.evaluate(store, pcbm.save(store, fixed))
    assert scores.score == fixed.score(snowy(split="test")) > trained.scores["pcbm"] + 0.1

    edited = pcbm.edit(store, "first", "snow", preview=True, save=False)
    results = [scores, edited, edited.preview, fixed, fixed.bottleneck_, fixed.lineage_, fixed.explain(snowy())[0]]
    assert max(len(repr(result)) for result in results) < 320
    with pytest.raises(EmbedstoreError, match="`training`"):  # a pickle does not carry the store
        pickle.loads(pickle.dumps(fixed)).edit("fins")


def test_no_error_sends_a_python_user_to_the_command_line(tmp_path):
    store = snow_store(tmp_path)
    for call in (
        lambda: pcbm.edit(store, "m"),
        lambda: pcbm.edit(store, "m", "snow", replay="m"),
        lambda: pcbm.edit(store, "m", "snow", split="val"),
        lambda: pcbm.edit(store, "m", "snow", name="m"),
        lambda: pcbm.edit(store, "m", "snow", preview=True, split="val"),
        lambda: pcbm.evaluate(store, split="val"),
        lambda: (store.remove(model="m"), pcbm.load(store)),
    ):
        with pytest.raises(EmbedstoreError) as raised:
            call()
        assert not re.search(r"--\w|`(pcbm|embedstore) ", str(raised.value))


def test_a_notebook_shows_a_fitted_model_as_a_table_of_escaped_names():
    bank = planted_bank()
    model = pcbm.PCBM(type(bank)("b", [f"<{name}>" for name in bank.names], bank.vectors, bank.intercepts, bank.space))
    html = model.fit(planted("binary"))._repr_mimebundle_()["text/html"]
    assert html.count("&lt;whiskers&gt;") == 1 and "<whiskers>" not in html and html == model._repr_html_()
    assert "sk-" in clone(model)._repr_html_()


def test_a_binary_model_lists_each_weight_once(tmp_path):
    shown = run(app, "explain", "--store", snow_store(tmp_path, "binary").path).stdout
    assert [shown.count(f" {concept} ") for concept in snow_model("binary").weights_["cat"]] == [1, 1, 1]


@pytest.mark.slow
def test_explain_and_evaluate_import_nothing_slow(tmp_path):
    program = (
        "import sys; from pcbm.cli import app\n"
        "for command in ('explain', 'evaluate'):\n"
        "    app([command, '--store', sys.argv[1]], standalone_mode=False)\n"
        "slow = {'sklearn', 'scipy', 'torch', 'numba', 'matplotlib'} & set(sys.modules)\n"
        "assert not slow, slow"
    )
    done = subprocess.run([sys.executable, "-c", program, snow_store(tmp_path).path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
