"""`pcbm gap`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from rich.console import RenderableType
from typer import Option

from embedstore.cli import AllowCode, Output, open_store, table
from embedstore.errors import InputError, listing
from pcbm.cli.options import Csv, FromStore, Plots, check_outputs, flags
from pcbm.cli.views import applicable, interval, spread, written
from pcbm.concepts.options import GapOptions

if TYPE_CHECKING:
    from pcbm.concepts.gap import Gaps
    from pcbm.concepts.verdicts import Card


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
    rows: list[tuple[str, str]] = [(finding.verdict, finding.text) for finding in card.findings]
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
