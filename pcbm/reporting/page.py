"""A model's report as a page, and as separate plots and tables."""

import io
from collections import Counter
from collections.abc import Callable
from dataclasses import astuple, dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from embedstore import __version__
from embedstore.io import Sheet
from embedstore.media import mime_type
from pcbm.model.reasons import settings_of
from pcbm.model.saving import bank_of
from pcbm.pages.figures import save_both
from pcbm.pages.files import PLOT_SUFFIXES, check_folder
from pcbm.pages.names import metric_title
from pcbm.pages.rendering import data_uri, render_page
from pcbm.reporting.plots import strongest, tradeoff_figure, weights_figure
from pcbm.reporting.tables import card_sheet, sweep_sheet, weight_sheet
from pcbm.reporting.workflow import REFITS, Report
from pcbm.shortcuts import Suspect

_MODELS = {
    "pcbm": ("PCBM", "concepts only"),
    "hybrid": ("PCBM-h", "with a residual that no concept describes"),
    "unedited": ("Before the edits", "concepts only"),
    "original": ("Original model", "the backbone's own head"),
    "probe": ("Linear probe", "the whole embedding, no concepts"),
    "random": ("Random directions", "as many weights, no meaning"),
}
_LARGEST_MATRIX = 20  # classes
_MOST_CLASSES = 40  # that get a chart of weights each; more get a line each
_MOST_ROWS = 100  # of classes or slices
_CLASSES_A_PLOT, _MOST_PLOTS = 24, 5
_PICTURE_SIDE = 160


@dataclass(frozen=True)
class _Score:
    model: str
    score: float
    low: float
    high: float


def report_page(report: Report, edit_command: Callable[[Suspect], str] | None = None) -> bytes:
    """The report as one HTML file. `edit_command` gives what to run to remove a suspected shortcut."""
    model, scores = report.model, _scores(report)
    ends = [end for one in scores for end in (one.low, one.high) if np.isfinite(end)] or [0, 1]
    weights = model.bottleneck_.listed_weights()
    values = [0, *(weight for row in weights.values() for weight in row.values())]
    per_class = report.evaluation.per_class if report.evaluation else {}
    items = report.evaluation.class_items if report.evaluation else {}
    # Among many classes many score zero, and those with the most items come first.
    scored = sorted((one for one in per_class if per_class[one] >= 0), key=lambda one: (per_class[one], -items[one]))
    return render_page(
        "pcbm.reporting",
        "report.html",
        report=report,
        model=model,
        bank=bank_of(model),
        metric=metric_title(model.task_.metric),
        models=_MODELS,
        scores=scores,
        axis=(np.floor(20 * min(ends) - 0.01) / 20, np.ceil(20 * max(ends)) / 20),
        scored=scored,
        weakest=list(dict.fromkeys([*scored, *weights])),
        most_classes=_MOST_CLASSES,
        most_rows=_MOST_ROWS,
        matrix=_confusion_matrix(report),
        weights=weights,
        settings=settings_of(model),
        weight_range=(min(values), max(values)),
        users=_users(weights),
        strongest=strongest,
        refits=REFITS,
        suspects=report.shortcuts.suspects if report.shortcuts else [],
        edit_command=edit_command,
        cards={card.name: card for card in report.cards},
        faces=_faces(report),
        verdicts={card.verdict for card in report.cards},
        anchors={card.name: f"concept-{number}" for number, card in enumerate(report.cards, 1)},
        heat_maps={name: {id: _picture(one) for id, one in own.items()} for name, own in report.heat_maps.items()},
        pictures={id: _picture(thumbnail) for id, thumbnail in report.thumbnails.items()},
        clips={id: data_uri(clip, mime_type(clip)) for id, clip in report.clips.items()},
        tradeoff=_tradeoff(report),
        made=f"{datetime.now(UTC):%Y-%m-%d} by pcbm {__version__}",
    )


def _faces(report: Report) -> dict[str, str]:
    """For each concept, one of its top items that has a picture and stands for no other concept."""
    faces: dict[str, str] = {}
    for card in report.cards:
        free = [hit.id for hit in card.top if hit.id in report.thumbnails and hit.id not in faces.values()]
        if free:
            faces[card.name] = free[0]
    return faces


def _users(weights: dict[str, dict[str, float]]) -> dict[str, list[tuple[str, float]]]:
    """For each concept, the classes that weigh it, from the most positive weight down."""
    users: dict[str, list[tuple[str, float]]] = {}
    for label, row in weights.items():
        for concept, weight in row.items():
            users.setdefault(concept, []).append((label, weight))
    return {concept: sorted(found, key=lambda use: -use[1]) for concept, found in users.items()}


def check_assets(folder: Path) -> None:
    tables = [f"{name}.csv" for name in ("scores", "weights", "cards", "classes", "confusions", "slices", "tradeoff")]
    plots = [name + suffix for name in ("weights", "weights-[0-9]*", "tradeoff") for suffix in PLOT_SUFFIXES]
    check_folder(folder, [*tables, *plots], ours=["scores.csv", "weights.csv", "cards.csv"])


def write_assets(report: Report, folder: Path) -> list[Path]:
    """Each table as CSV, and each plot as PNG and SVG."""
    weights, evaluation = report.model.bottleneck_.listed_weights(), report.evaluation
    sheets = {
        "scores": Sheet(["model", report.model.task_.metric, "low", "high"], map(astuple, _scores(report))),
        "weights": weight_sheet(weights),
        "cards": card_sheet(report.cards),
    }
    if evaluation:
        rows = [(label, score, evaluation.class_items[label]) for label, score in evaluation.per_class.items()]
        sheets["classes"] = Sheet(["class", "score", "items"], rows)
        if evaluation.confusions is not None:
            sheets["confusions"] = Sheet(["class", "predicted", "items"], map(astuple, evaluation.confusions))
    if evaluation and evaluation.slices:
        slices = [(one.label, one.value, one.items, one.score, *one.interval) for one in evaluation.slices]
        sheets["slices"] = Sheet(["class", "value", "items", "score", "low", "high"], slices)
    if report.sweep:
        sheets["tradeoff"] = sweep_sheet(report.sweep)
    files = [sheet.save(folder / f"{name}.csv") for name, sheet in sheets.items()]
    for page, start in enumerate(range(0, len(weights), _CLASSES_A_PLOT)[:_MOST_PLOTS], 1):
        figure = weights_figure(dict(list(weights.items())[start : start + _CLASSES_A_PLOT]))
        files += save_both(figure, folder, f"weights-{page}" if page > 1 else "weights")
    tradeoff = _tradeoff(report)
    return files + (save_both(tradeoff, folder, "tradeoff") if tradeoff else [])


def _scores(report: Report) -> list[_Score]:
    results, evaluation = report.results, report.evaluation
    if results:
        found = [key for key in _MODELS if key in results["scores"]]
        return [_Score(key, *np.array([results["scores"][key], *results["intervals"][key]], float)) for key in found]
    if evaluation:
        return [_Score("hybrid" if report.model.hybrid else "pcbm", evaluation.score, *evaluation.interval)]
    return []


def _confusion_matrix(report: Report) -> list[list[int]] | None:
    evaluation, classes = report.evaluation, report.model.task_.classes
    if evaluation is None or evaluation.confusions is None or len(classes) > _LARGEST_MATRIX:
        return None
    counts = Counter({(one.label, one.predicted): one.items for one in evaluation.confusions})
    for label, items in evaluation.class_items.items():
        counts[label, label] = items - sum(counts[label, other] for other in classes)
    return [[counts[label, predicted] for predicted in classes] for label in classes]


def _tradeoff(report: Report) -> Figure | None:
    if report.sweep is None:
        return None
    bottleneck = report.model.bottleneck_
    marker = {
        "score": report.results["scores"]["pcbm"],
        "lam": (bottleneck.rule.penalty or 0) / bottleneck.task.penalty(1, len(bottleneck.concepts)),
        "nonzero": np.count_nonzero(bottleneck.weights),
        "weight_sum": np.abs(bottleneck.weights).sum(),
    }
    return tradeoff_figure(report.sweep, marker)


def _picture(thumbnail: bytes) -> str:
    """As WebP, which keeps a report of hundreds of pictures small enough to mail."""
    picture, content = Image.open(io.BytesIO(thumbnail), formats=["JPEG"]), io.BytesIO()
    picture.thumbnail((_PICTURE_SIDE, _PICTURE_SIDE))
    picture.save(content, "WEBP", quality=70 if max(picture.size) == _PICTURE_SIDE else 95)
    return data_uri(content.getvalue(), "image/webp")
