"""`pcbm saliency`."""

from collections.abc import Iterator
from os.path import exists
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from rich.console import RenderableType
from typer import Argument, Option

from embedstore.cli import AllowCode, Device, Output, open_store, table
from embedstore.errors import InputError
from pcbm.cli.options import FromStore, check_outputs, flags
from pcbm.cli.views import applicable, written
from pcbm.concepts.options import MapOptions, SaliencyOptions, SaliencyRequest
from pcbm.core.options import part, with_defaults
from pcbm.pages.files import default_path

if TYPE_CHECKING:
    from embedstore import StoreLike
    from pcbm.concepts.saliency.boxes import BoxSurvey
    from pcbm.concepts.saliency.workflow import Saliency
    from pcbm.model.fitted import FittedModel

_DRAWN = 5  # concepts of a decision


@flags(SaliencyRequest)
def saliency(
    item: Annotated[str | None, Argument(metavar="[FILE_OR_ID]", help="A file, or a stored item's id.")] = None,
    store: FromStore = None,
    *,
    model: Annotated[str | None, Option(metavar="NAME", help="Take the concepts of this model's decision.")] = None,
    boxes: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Instead of one item, score N items against their boxes."),
    ] = None,
    split: Annotated[str, Option(metavar="SPLIT", help="Where --boxes draws its items.")] = "test",
    plots: Annotated[
        list[Path] | None, Option("--plot", "--out", metavar="FILE", help="A .png or .svg. Default: saliency.png.")
    ] = None,
    allow_code: AllowCode = False,
    device: Device = None,
    **given: Unpack[SaliencyRequest],
) -> Output:
    """Draw where each concept looks in an image or clip, and say whether the maps differ at all."""
    from pcbm.concepts.saliency.boxes import saliency_in_boxes
    from pcbm.concepts.saliency.workflow import Settings, saliency, with_model
    from pcbm.subjects.models import load_model

    if (item is None) == (boxes is None) or (boxes and plots):
        raise InputError("Give a file or an id to draw, or else --boxes N, which measures and draws nothing.")
    check_outputs(plots)
    options = with_defaults(SaliencyRequest, given)
    banks, concepts, settings = options["banks"], options["concepts"], Settings(**part(MapOptions, options))
    opened = open_store(store, str(options["backbone"] or ""), allow_code, device)
    loaded = load_model(opened, model) if model else None
    if item is None:
        survey = saliency_in_boxes(
            opened,
            with_model(loaded, banks, used_only=not concepts),
            concepts,
            dataset=options["dataset"] or (loaded and loaded.lineage_.dataset) or None,
            backbone=options["backbone"],
            split=split,
            items=boxes or 0,
            settings=settings,
            mapping=options["mapping"],
        )
        return Output(survey, *_survey_view(survey))

    from pcbm.concepts.saliency.figure import saliency_figure
    from pcbm.pages.figures import save

    result = saliency(
        opened, _file_or_id(item), banks, concepts, model=loaded, settings=settings, **part(SaliencyOptions, options)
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

    check_outputs([plot])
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
