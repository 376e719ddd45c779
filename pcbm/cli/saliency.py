"""`pcbm saliency`."""

from collections.abc import Iterator
from os.path import exists
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from rich.console import RenderableType
from typer import Argument, Option

from embedstore.cli import AllowCode, Backbone, Dataset, Device, Output, Seed, open_store, table
from embedstore.errors import InputError
from pcbm.cli import analysis_options as shared
from pcbm.cli.options import FromStore
from pcbm.cli.views import applicable, written
from pcbm.pages.files import default_path

if TYPE_CHECKING:
    from embedstore import StoreLike
    from pcbm.concepts.saliency.boxes import BoxSurvey
    from pcbm.concepts.saliency.workflow import Saliency
    from pcbm.model.fitted import FittedModel

_DRAWN = 5  # concepts of a decision


def saliency(
    item: Annotated[str | None, Argument(metavar="[FILE_OR_ID]", help="A file, or a stored item's id.")] = None,
    store: FromStore = None,
    concepts: Annotated[
        list[str] | None, Option("--concept", metavar="NAME", help="Repeatable. Default: the item's strongest five.")
    ] = None,
    banks: Annotated[list[str] | None, Option("--bank", metavar="NAME", help="Repeat for a row a bank.")] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="Take the concepts of this model's decision.")] = None,
    dataset: Dataset = None,
    backbone: Backbone = None,
    method: Annotated[
        Literal["features", "smoothgrad", "gradient"] | None,
        Option(help="Default: features, from the last feature map. smoothgrad is the paper's."),
    ] = None,
    samples: Annotated[int, Option(min=1, metavar="N", help="SmoothGrad's noisy copies.")] = 25,
    noise: Annotated[float, Option(min=0, metavar="SHARE", help="Their σ, as a share of the input's range.")] = 0.15,
    at: Annotated[float, Option(min=0, metavar="SECOND", help="Picks the window of a long clip.")] = 0.0,
    boxes: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Instead of one item, score N items against their boxes."),
    ] = None,
    split: Annotated[str, Option(metavar="SPLIT", help="Where --boxes draws its items.")] = "test",
    mapping: shared.MappingFile = None,
    plots: Annotated[
        list[Path] | None, Option("--plot", "--out", metavar="FILE", help="A .png or .svg. Default: saliency.png.")
    ] = None,
    seed: Seed = 0,
    allow_code: AllowCode = False,
    device: Device = None,
) -> Output:
    """Draw where each concept looks in an image or clip, and say whether the maps differ at all."""
    from pcbm.concepts.saliency.boxes import saliency_in_boxes
    from pcbm.concepts.saliency.workflow import Settings, saliency, with_model
    from pcbm.subjects.models import load_model

    if (item is None) == (boxes is None) or (boxes and plots):
        raise InputError("Give a file or an id to draw, or else --boxes N, which measures and draws nothing.")
    shared.check_outputs(plots)
    opened, settings = open_store(store, backbone, allow_code, device), Settings(method, samples, noise, seed)
    loaded, pairs = load_model(opened, model) if model else None, shared.mapping_in(mapping)
    if item is None:
        survey = saliency_in_boxes(
            opened,
            with_model(loaded, banks or (), used_only=not concepts),
            concepts or (),
            dataset=dataset or (loaded and loaded.lineage_.dataset) or None,
            backbone=backbone,
            split=split,
            items=boxes or 0,
            settings=settings,
            mapping=pairs,
        )
        return Output(survey, *_survey_view(survey))

    from pcbm.concepts.saliency.figure import saliency_figure
    from pcbm.pages.figures import save

    result = saliency(
        opened,
        _file_or_id(item),
        banks or (),
        concepts or (),
        model=loaded,
        dataset=dataset,
        backbone=backbone,
        settings=settings,
        at=at,
        mapping=pairs,
    )
    files = [save(saliency_figure(result), plot) for plot in plots or [default_path("saliency", ".png", "plot")]]
    return Output(applicable(result, files=files), *_view(result), *written(files))


def draw_decision(
    store: "StoreLike", model: "FittedModel", item: str, dataset: str | None, concepts: list[str], plot: Path
) -> Path:
    """For `pcbm explain`: write the maps of the concepts that it lists first."""
    from pcbm.concepts.saliency.figure import saliency_figure
    from pcbm.concepts.saliency.workflow import saliency
    from pcbm.pages.figures import save

    shared.check_outputs([plot])
    found = saliency(store, _file_or_id(item), concepts=concepts[:_DRAWN], model=model, dataset=dataset)
    return save(saliency_figure(found), plot)


def _file_or_id(item: str) -> Path | str:
    return Path(item) if exists(item) else item  # noqa: PTH110 (Path.exists raises on an id too long to be a file name)


def _view(result: "Saliency") -> Iterator[RenderableType]:
    fields = {"bank": "bank", "concept": "concept", "like a random map": "like_random"}
    if any(one.boxes for one in result.maps):
        fields |= {"in its box": "in_box", "box's area": "box_area", "random, in the box": "random_in_box"}
    if result.seconds:
        fields["peak at second"] = "peak_second"
    yield table(list(fields), [[getattr(one, name) for name in fields.values()] for one in result.maps])
    yield ""
    yield result.verdict


def _survey_view(survey: "BoxSurvey") -> Iterator[RenderableType]:
    measures = {
        "peak in box": "peak_in_box",
        "random peak": "random_peak_in_box",
        "share in box": "in_box",
        "random share": "random_in_box",
        "box's area": "box_area",
    }
    rows = [
        (one.bank, one.concept or "(all)", one.pairs, *(getattr(one, name).mean for name in measures.values()))
        for one in (*survey.concepts, *survey.banks)
    ]
    yield table(["bank", "concept", "maps", *measures], rows, f"Maps of {survey.items} items of {survey.dataset!r}")
    yield ""
    yield "A concept is located only so far as it beats both the box's area and a random direction."
