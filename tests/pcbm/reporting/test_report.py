import csv
import io
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from embedstore.io import Sheet
from pcbm.cli import app
from pcbm.pages.figures import render
from pcbm.reporting.page import report_page
from pcbm.reporting.plots import weights_figure
from pcbm.reporting.workflow import report
from pcbm.stats import metrics
from pcbm.subjects.models import save_model
from pcbm.training.workflow import train
from tests.helpers import run_error, run_json
from tests.pcbm.planted import as_source
from tests.pcbm.shifted import snowy, weather_store

HOSTILE = '=<script>alert("$\\x$")</script>'
RELABEL = {
    "multiclass": lambda item: item.labels,
    "binary": lambda item: ("horse" if item.labels == ("horse",) else "other",),
    "multilabel": lambda item: (*item.labels, *item.metadata["attributes"][:1]),
}


@pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")
@pytest.mark.parametrize("kind", RELABEL)
def test_mistakes_are_real_and_their_parts_add_up(farm, kind):
    farm.derive("task", "farm", [replace(item, labels=RELABEL[kind](item)) for item in farm.items()])
    model = train(farm, dataset="task", nec=2, hybrid=True, name="m").estimator
    result, task = report(farm, "m"), model.task_
    assert task.kind == kind and result.mistakes and not result.notes
    for one in result.mistakes:
        data = farm.embeddings("task", ids=[one.id])
        assert not metrics.correct(task, task.encode(data.labels), model.logits(data))[0]
        logits = dict(zip(task.classes, task.by_class(model.logits(data))[0], strict=True))
        margin = (logits.get(one.wrong, 0) - logits.get(one.missed, 0)) / (2 if kind == "binary" else 1)
        assert one.bias + one.residual + sum(one.contributions.values()) == pytest.approx(margin, abs=1e-3)
    page = report_page(result).decode()
    assert f"flips {model.results_['flipped']:.1%}" in page and f"{model.results_['scores']['probe']:.3f}" in page
    assert set(re.findall(r'href="#([^"]+)"', page)) <= set(re.findall(r'id="([^"]+)"', page))


def test_an_edited_model_gets_fresh_controls_and_shows_its_history(farm):
    model = train(farm, nec=3, save=False).estimator
    edited = model.edit("saddle", label="horse", method="prune")
    result = report(farm, save_model(farm, edited), quick=True)
    assert result.results["scores"]["pcbm"] == pytest.approx(edited.score(farm.embeddings(split="test")))
    assert result.results["scores"]["probe"] == model.results_["scores"]["probe"]
    assert "prune saddle for horse" in report_page(result).decode()


def test_a_model_whose_data_has_gone_still_has_weights_and_lineage(farm):
    farm.derive("copy", "farm", farm.items())
    train(farm, dataset="copy", nec=2, name="m")
    with pytest.warns(match="no longer|No |'m'"):
        farm.remove(dataset="copy")
        page = report_page(report(farm, "m")).decode()
    assert "no longer in the store" in page and "saddle" in page and 'id="scores"' not in page


def test_the_page_stands_alone_and_text_stays_text(store, tmp_path):
    store.derive("odd", None, [replace(item, labels=(HOSTILE + item.labels[0],)) for item in store.items()])
    bank = store.concepts.from_text(["red", "blue", "green"], save=False)
    train(store, dataset="odd", banks=[replace(bank, names=("red", "blue", HOSTILE))], nec=3, name="m")
    out, assets = tmp_path / "new/report.html", tmp_path / "assets"
    run_json(app, "report", "m", "--store", store.path, "--out", out, "--assets", assets)
    page = out.read_text("utf-8")
    assert "<script" not in page and "&lt;script&gt;" in page and "data:image/webp" in page
    assert all(address.startswith(("data:", "#")) for address in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert {"weights.png", "weights.svg", "tradeoff.png", "tradeoff.svg"} < {path.name for path in assets.iterdir()}
    cells = [
        cell for path in assets.glob("*.csv") for row in csv.reader(path.open(encoding="utf-8-sig")) for cell in row
    ]
    assert "'" + HOSTILE in cells and not any(cell.startswith("=") for cell in cells)
    run_json(app, "report", "m", "--store", store.path, "--out", out, "--no-pictures", "--quick")
    assert "data:image" not in out.read_text("utf-8")


def test_no_cell_can_act_as_a_formula():
    risky = ["=1+1", "+1", "-1+2", "@SUM(A1)", " =1", "\t=1", "\r=1", "＝1", "a;=1"]
    content = Sheet(["=head"], [[cell] for cell in [*risky, -0.5, "a-b", float("nan")]]).csv().decode("utf-8-sig")
    cells = [row[0] for row in csv.reader(io.StringIO(content, newline=""))]
    assert cells[-3:] == ["-0.5", "a-b", ""]
    assert [cell.replace("'", "") for cell in cells[:-3]] == ["=head", *risky]
    assert not any(part.strip()[:1] in set("=+-@＝") for cell in cells[:-3] for part in re.split("[;\t\r]", cell))


def test_threads_draw_the_same_plot():
    with ThreadPoolExecutor(3) as pool:
        pictures = set(pool.map(lambda _: render(weights_figure({"a": {"b": 1.0, "c": -2.0}})), range(3)))
    assert len(pictures) == 1


def test_gap_and_report_need_neither_torch_nor_pyplot(farm, tmp_path):
    train(farm, nec=2, name="m")
    program = (
        "import sys; from pcbm.cli import app\n"
        "for words in (['gap'], ['report', 'm', '--quick']):\n"
        "    app([*words, '--store', sys.argv[1]], standalone_mode=False)\n"
        "assert not {'torch', 'matplotlib.pyplot'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, farm.path], cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "m.html").is_file()


def first_screen(page):
    return page[page.index('id="summary"') : page.index("<details")]


@pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")
def test_the_first_screen_names_the_shortcut_and_the_worst_slice(tmp_path):
    store, _, _ = weather_store(tmp_path)
    unsought = report(store, dataset="weather", quick=True)
    assert unsought.shortcuts is None and "takes val items" in first_screen(report_page(unsought).decode())
    spare = snowy(split="test", seed=5)
    store.ingest(as_source(spare), dataset="spare", backbone=spare.space.name)
    store.derive("weather", "spare", [replace(item, split="val") for item in store.items("spare")], add=True)
    result = report(store, dataset="weather")
    assert result.shortcuts.split == "val"
    screen = first_screen(report_page(result).decode())
    assert result.evaluation.by == ["sky"] and result.shortcuts.suspects[0].confirmed
    assert "<b>cat</b> relies on <b>snow</b>" in screen
    assert screen.index("cat, sun") < screen.index("cat, snow") and f"{result.evaluation.worst_slice:.3f}" in screen
    assert "Did you mean 'sky'" in run_error(
        app, "report", "--dataset", "weather", "--by", "skyy", "--store", store.path
    )


@pytest.mark.filterwarnings("ignore::embedstore.feedback.EmbedstoreWarning")
def test_a_column_with_one_value_among_the_test_items_cuts_no_slice(tmp_path):
    store, _, _ = weather_store(tmp_path)
    store.derive("folds", "planted", [replace(one, metadata={"fold": one.split}) for one in store.items("planted")])
    assert not report(store, dataset="folds", quick=True).evaluation.by


def test_a_large_model_is_not_fitted_again_unless_asked(farm, monkeypatch):
    train(farm, nec=2, name="m")
    monkeypatch.setattr("pcbm.shortcuts.workflow._LARGE", 100)
    monkeypatch.setattr("pcbm.reporting.page._MOST_CLASSES", 2)
    result = report(farm)
    page = report_page(result).decode()
    assert result.sweep is None and not result.kept and "leaves out trial edits" in page and "Largest weights" in page
    assert "were not sought" in first_screen(page) and "unverified" not in first_screen(page)
    assert report(farm, quick=False).sweep is not None
