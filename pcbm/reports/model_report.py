"""A model's report as a page, and as separate plots and tables."""

import io
from collections import Counter
from dataclasses import astuple, dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from embedstore.media import mime_type
from pcbm.analysis.cards import VERDICTS
from pcbm.reports.figures import save_both
from pcbm.reports.names import metric_title
from pcbm.reports.pages import data_uri, render_page
from pcbm.reports.plots import strongest, tradeoff_figure, weights_figure
from pcbm.reports.spreadsheets import Sheet
from pcbm.reports.tables import card_sheet, sweep_sheet, weight_sheet
from pcbm.stored.saving import bank_of
from pcbm.workflows.report import REFITS, Report

_MODELS = {
    "pcbm": ("PCBM", "concepts only"),
    "hybrid": ("PCBM-h", "with a residual that no concept describes"),
    "original": ("Original model", "the backbone's own head"),
    "probe": ("Linear probe", "the whole embedding, no concepts"),
    "random": ("Random directions", "as many weights, no meaning"),
}
_LARGEST_MATRIX = 20  # classes
_CLASSES_A_PLOT = 24
_PICTURE_SIDE = 160


@dataclass(frozen=True)
class _Score:
    model: str
    score: float
    low: float
    high: float


def report_page(report: Report) -> bytes:
    model, scores = report.model, _scores(report)
    ends = [end for one in scores for end in (one.low, one.high) if np.isfinite(end)] or [0, 1]
    verdicts = Counter(card.verdict for card in report.cards)
    return render_page(
        "report.html",
        report=report,
        model=model,
        bank=bank_of(model),
        metric=metric_title(model.task_.metric),
        models=_MODELS,
        scores=scores,
        axis=(np.floor(20 * min(ends) - 0.01) / 20, np.ceil(20 * max(ends)) / 20),
        matrix=_confusion_matrix(report),
        weights=model.weights_,
        strongest=strongest,
        refits=REFITS,
        verdicts={verdict: verdicts[verdict] for verdict in reversed(VERDICTS) if verdicts[verdict]},
        anchors={card.name: f"concept-{number}" for number, card in enumerate(report.cards, 1)},
        pictures={id: _picture(thumbnail) for id, thumbnail in report.thumbnails.items()},
        clips={id: data_uri(clip, mime_type(clip)) for id, clip in report.clips.items()},
        tradeoff=_tradeoff(report),
        made=f"{datetime.now(UTC):%Y-%m-%d} by pcbm {version('pcbm')}",
    )


def write_assets(report: Report, folder: Path) -> list[Path]:
    """Each table as CSV, and each plot as PNG and SVG."""
    weights, evaluation = report.model.weights_, report.evaluation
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
    if report.sweep:
        sheets["tradeoff"] = sweep_sheet(report.sweep)
    files = [sheet.save(folder / f"{name}.csv") for name, sheet in sheets.items()]
    for page, start in enumerate(range(0, len(weights), _CLASSES_A_PLOT), 1):
        figure = weights_figure(dict(list(weights.items())[start : start + _CLASSES_A_PLOT]))
        files += save_both(figure, folder, f"weights-{page}" if page > 1 else "weights")
    return files + (save_both(tradeoff, folder, "tradeoff") if (tradeoff := _tradeoff(report)) else [])


def _scores(report: Report) -> list[_Score]:
    if results := report.results:
        found = [key for key in _MODELS if key in results["scores"]]
        return [_Score(key, *np.array([results["scores"][key], *results["intervals"][key]], float)) for key in found]
    if evaluation := report.evaluation:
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
