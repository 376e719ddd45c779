"""`pcbm gap` and `saliency`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from os.path import exists
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from rich.console import RenderableType
from typer import Argument, Option

from embedstore.cli import AllowCode, Device, Output, open_store, table
from embedstore.errors import InputError, listing
from pcbm.cli.options import Csv, FromStore, Plots, check_outputs, flags
from pcbm.cli.views import applicable, interval, spread, written
from pcbm.concepts.options import GapOptions, MapOptions, SaliencyOptions, SaliencyRequest
from pcbm.core.options import part, with_defaults
from pcbm.pages.files import default_path

if TYPE_CHECKING:
    from embedstore import StoreLike
    from pcbm.concepts.gap import Gaps
    from pcbm.concepts.saliency.boxes import BoxSurvey
    from pcbm.concepts.saliency.workflow import Saliency
    from pcbm.concepts.verdicts import Card
    from pcbm.model.fitted import FittedModel

_DRAWN = 5  # concepts of a decision


@flags(GapOptions)
def gap(
    store: FromStore = None,
    *,
    top: Annotated[int, Option(min=1, metavar="N", help="Concepts to show a bank. --json has them all.")] = 25,
    plots: Plots = None,
    csv: Csv = None,
    cards_csv: Annotated[Path | None, Option(metavar="FILE", help="Write the report cards.")] = None,
    allow_code: AllowCode = False,
    **options: Unpack[GapOptions],
) -> Output:
    """Measure whether concepts detect what their names say, and give each a report card.

    A concept is measured wherever a label or attribute has its name, and never on the items that it was fitted on.
    With --concept the whole card is shown.
    """
    from pcbm.concepts.gap import gap
    from pcbm.reporting.tables import card_sheet, gap_sheet

    check_outputs(plots, csv, cards_csv)
    if cards_csv and not options["cards"]:
        raise InputError("--cards-csv needs the cards. Leave out --no-cards.")
    result = gap(open_store(store, str(options.get("backbone") or ""), allow_code), **options)
    files = [gap_sheet(result).save(csv)] if csv else []
    files += [card_sheet(result.cards or ()).save(cards_csv)] if cards_csv else []
    if plots:
        from pcbm.pages.figures import save
        from pcbm.reporting.plots import gap_figure

        files += [save(gap_figure(result), plot) for plot in plots]
    details = (
        map(card_view, result.cards or ())
        if "concepts" in options and options["cards"]
        else [_concepts_view(result, top)]
    )
    view = [*_banks_view(result), *(part for parts in details for part in parts), *written(files)]
    return Output(applicable(result, files=files), *view)


def _banks_view(result: "Gaps") -> Iterator[RenderableType]:
    rows = [
        (
            "(random directions)" if bank is result.control else bank.bank,
            bank.kind,
            f"{bank.measured} of {bank.concepts}",
            *(spread(one.mean, one.deviation) for one in (bank.gap, bank.standardized_gap, bank.auroc)),
        )
        for bank in [*result.banks, *filter(None, [result.control])]
    ]
    columns = ["bank", "kind", "measured", "gap", "standardised gap", "held-out AUROC"]
    yield table(columns, rows, f"{result.items:,} items of {result.dataset!r}: mean ± deviation over concepts")


def _concepts_view(result: "Gaps", top: int) -> Iterator[RenderableType]:
    for bank in result.banks:
        if bank.kind == "random":
            continue
        yield ""
        if result.cards is None:
            own = sorted((one for one in result.concepts if one.bank == bank.bank), key=lambda one: one.auroc)
            rows = [(one.name, one.gap, one.standardized_gap, one.auroc) for one in own[:top]]
            yield table(["concept", "gap", "standardised", "AUROC"], rows, f"{bank.bank}: the weakest first")
        else:
            yield from _cards_view([card for card in result.cards if card.bank == bank.bank], top)
        names = [one.name for one in result.unmatched if one.bank == bank.bank]
        if names:
            yield f"No label or attribute matches {listing(names)}. Pair names up with --mapping FILE."
        skipped = [one for one in result.skipped if one.bank == bank.bank]
        if skipped:
            yield f"Too few items for {listing(one.name for one in skipped)}. {skipped[0].name!r}: {skipped[0].reason}"
    if result.cards:
        yield ""
        yield "See one concept's whole card with --concept NAME."


def _cards_view(cards: Sequence["Card"], top: int) -> Iterator[RenderableType]:
    from pcbm.concepts.verdicts import VERDICTS

    ordered = sorted(cards, key=lambda card: (VERDICTS.index(card.verdict), 1 if card.auroc is None else card.auroc))
    counts = ", ".join(f"{verdict}: {count}" for verdict, count in Counter(one.verdict for one in ordered).items())
    rows = [
        (
            card.name,
            card.separation and card.separation.standardized_gap,
            card.auroc,
            card.within_class and card.within_class.auroc,
            card.verdict,
            "" if card.verdict == "sound" else card.summary,
        )
        for card in ordered[:top]
    ]
    yield table(["concept", "std. gap", "AUROC", "within class", "verdict", ""], rows, f"{cards[0].bank} ({counts})")
    if len(cards) > top:
        yield f"and {len(cards) - top} more, none of them worse."


def card_view(card: "Card") -> Iterator[RenderableType]:
    rows: list[tuple[str, str]] = [(one.verdict, f"{one.text} {one.step}".strip()) for one in card.findings]
    rows.append(("", ""))
    found = card.separation
    if found:
        sides = f"{found.positives:,} items with {listing(card.matched)}, {found.negatives:,} without"
        rows.append(("AUROC", f"{found.auroc:.3f} ({interval(*found.interval)}) on {sides}"))
    within = card.within_class
    if within:
        each = ", ".join(f"{label} {area:.2f}" for label, area in within.by_class.items())
        rows.append(("within class", f"{within.auroc:.3f} ({interval(*within.interval)}){each and ': '}{each}"))
    if card.follows:
        rows.append(("follows", f"{card.follows.label} (AUROC {card.follows.auroc:.2f})"))
    if card.class_text:
        rows.append(("class name", f"{card.class_text.name} (correlation {card.class_text.correlation:.2f})"))
    rows.append(("neighbours", ", ".join(f"{one.name} {one.correlation:.2f}" for one in card.neighbours) or "-"))
    for side, hits in (("top items", card.top), ("bottom items", card.bottom)):
        rows.append((side, ", ".join(f"{hit.id} ({'|'.join(hit.labels) or 'no label'})" for hit in hits[:5])))
    yield ""
    yield table(["verdict", card.verdict], rows, f"{card.name!r} in {card.bank!r}")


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
    return Output(applicable(result, files=files), *_saliency_view(result), *written(files))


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


def _saliency_view(result: "Saliency") -> Iterator[RenderableType]:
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
