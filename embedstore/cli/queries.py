"""`embedstore search` and `similar`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from embedstore.cli.options import AllowCode, Backbone, Bank, Dataset, Device, Split, StorePath, open_store
from embedstore.cli.output import Output, table
from embedstore.errors import InputError
from embedstore.feedback import note

Text = Annotated[str | None, Argument(help="A word or phrase.")]
Concept = Annotated[str | None, Option(metavar="NAME", help="A concept of a bank.")]
Like = Annotated[str | None, Option(metavar="FILE_OR_ID", help="A stored item, or a file.")]
Count = Annotated[int, Option("-k", metavar="N", help="How many results.")]


def search(
    text: Text = None,
    concept: Concept = None,
    like: Like = None,
    phrase: Annotated[
        list[str] | None, Option(metavar="WEIGHT:TEXT", help="Add a weighted phrase, as in 0.5:snow. May be repeated.")
    ] = None,
    item: Annotated[
        list[str] | None, Option(metavar="WEIGHT:FILE_OR_ID", help="Add a weighted item or file. May be repeated.")
    ] = None,
    without: Annotated[
        list[str] | None, Option(metavar="TEXT", help="Rank items that show this lower. May be repeated.")
    ] = None,
    k: Count = 10,
    split: Split = None,
    label: Annotated[str | None, Option(metavar="NAME", help="Only items with this label.")] = None,
    where: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=VALUE", help="Only items with this metadata. Values of one column are alternatives."),
    ] = None,
    exact: Annotated[bool, Option("--exact", help="Use no approximate index.")] = False,
    html: Annotated[Path | None, Option(metavar="FILE", help="Write a contact sheet as a page.")] = None,
    png: Annotated[Path | None, Option(metavar="FILE", help="Write a contact sheet as a picture.")] = None,
    store: StorePath = None,
    dataset: Dataset = None,
    backbone: Backbone = None,
    bank: Bank = None,
    device: Device = None,
    allow_code: AllowCode = False,
) -> Output:
    """Find the top items for a text, a concept, an example, or a weighted sum of phrases and examples."""
    from embedstore.core.queries import Term, parse_where

    terms = [Term(words, weight) for weight, words in map(_weighted, phrase or ())]
    terms += [Term(like=example, weight=weight) for weight, example in map(_weighted, item or ())]
    opened = open_store(store, backbone, allow_code, device)
    if dataset is None and (backbone or bank):
        dataset = opened.resolve(None, backbone or opened.concepts.get(bank).space)[0]
    hits = opened.search(
        text,
        concept=concept,
        like=like,
        terms=terms,
        without=without or (),
        k=k,
        dataset=dataset,
        backbone=backbone,
        bank=bank,
        split=split,
        label=label,
        where=parse_where(where or ()),
        exact=exact,
    )
    if html or png:
        from embedstore.io.hits import write_html, write_png

        title = " ".join(filter(None, [text or concept or (like and f"Like {like}"), *map(str, terms)]))
        title += f", without {', '.join(without)}" if without else ""
        if dataset is None and concept is not None:  # the concept's space chose the dataset
            banks = map(opened.concepts.get, opened.concepts.names())
            spaces = (one.space for one in banks if concept in one and any(map(one.space.matches, opened.spaces())))
            dataset = opened.resolve(None, next(spaces))[0]
        thumbnails = opened.thumbnails([hit.id for hit in hits], dataset)
        for path, write in ((html, write_html), (png, write_png)):
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
                write(path, title, hits, thumbnails)
                note(f"Wrote {path}")
    rows = [(hit.score, hit.id, ", ".join(hit.labels), hit.split) for hit in hits]
    return Output(
        {"hits": hits}, table(["Score", "Item", "Labels", "Split"], rows) if hits else "No item passes the filters."
    )


def _weighted(argument: str) -> tuple[float, str]:
    weight, _, rest = argument.partition(":")
    with suppress(ValueError):
        if rest:
            return float(weight), rest
    raise InputError(f"{argument[:60]!r} does not start with a weight and a colon. Write it as 1:dog or -0.5:snow.")


def similar(
    text: Text = None,
    concept: Concept = None,
    like: Like = None,
    k: Count = 10,
    store: StorePath = None,
    dataset: Dataset = None,
    backbone: Backbone = None,
    bank: Bank = None,
    device: Device = None,
    allow_code: AllowCode = False,
) -> Output:
    """Find the concepts nearest to a text, a concept or an item."""
    opened = open_store(store, backbone, allow_code, device)
    hits = opened.similar(text, concept=concept, like=like, k=k, dataset=dataset, backbone=backbone, bank=bank)
    return Output(
        {"hits": hits}, table(["Cosine", "Concept", "Bank"], [(hit.score, hit.concept, hit.bank) for hit in hits])
    )
