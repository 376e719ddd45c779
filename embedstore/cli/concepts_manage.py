"""The commands that list, combine, thin and move banks."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from embedstore.cli import options
from embedstore.cli.options import open_store
from embedstore.cli.output import Output, table
from embedstore.errors import counted, listing

if TYPE_CHECKING:
    from embedstore.core.bank import ConceptBank

BankName = Annotated[str | None, Argument(metavar="[BANK]", help="The bank, where there is more than one.")]
_COLUMNS = {
    "bank": "Bank",
    "phrase": "Embedded as",
    "class": "Class",
    "relation": "Relation",
    "positives": "Positives",
    "negatives": "Negatives",
}
_COLUMNS |= {"auroc": "Held-out AUROC", "accuracy": "Held-out accuracy", "parents": "Under"}


def saved(bank: "ConceptBank") -> Output:
    lines = [
        f"Saved the bank {bank.name!r}: {counted(len(bank), 'concept')} in {bank.space.name}.",
        listing(bank.names),
    ]
    if scores := [facts["auroc"] for facts in bank.details.values() if facts.get("auroc") is not None]:
        lines.append(f"Held-out AUROC: mean {sum(scores) / len(scores):.3f}, lowest {min(scores):.3f}.")
    return Output(_described(bank), *lines)


def _described(bank: "ConceptBank") -> dict[str, Any]:
    summary = {"name": bank.name, "size": len(bank), "backbone": bank.space.name}
    return {**summary, "concepts": bank.names, "origin": bank.origin}


def _built_from(bank: "ConceptBank") -> str:
    origin = bank.origin
    route = origin["map"]["route"] + " map" if origin.get("map") else None
    facts = [origin.get("kind"), origin.get("source"), origin.get("dataset"), origin.get("file"), route]
    return ", ".join(filter(None, [*facts, *origin.get("banks", ())]))


def show(
    bank: Annotated[str | None, Argument(help="The bank to show. Default: list them all.")] = None,
    backbone: options.Backbone = None,
    store: options.StorePath = None,
) -> Output:
    """List the banks, or one bank's concepts with their origin and quality."""
    concepts = open_store(store).concepts
    if bank is None:
        banks = [concepts.get(name) for name in concepts.names(backbone)]
        rows = [(one.name, len(one), one.space.name, _built_from(one)) for one in banks]
        view = table(["Bank", "Concepts", "Backbone", "From"], rows) if banks else "There are no banks yet."
        return Output({"banks": [_described(one) for one in banks]}, view)
    found = concepts.get(bank, backbone)
    details = [found.details.get(name, {}) for name in found.names]
    keys = [key for key in _COLUMNS if any(key in facts for facts in details)]
    cells = [
        [name, *(_cell(key, facts.get(key)) for key in keys)] for name, facts in zip(found.names, details, strict=True)
    ]
    return Output(
        {**_described(found), "details": found.details},
        f"{found.name}: {counted(len(found), 'concept')} in {found.space.name} ({_built_from(found)})",
        table(["Concept", *(_COLUMNS[key] for key in keys)], cells),
    )


def _cell(key: str, value: Any) -> Any:
    if not isinstance(value, list):
        return value
    return "; ".join(value) if key == "parents" else len(value)


def find(
    text: Annotated[
        str, Argument(help="Part of a name, or a word whose synonyms and kinds to find. Default: all.")
    ] = "",
    limit: Annotated[int, Option(min=1, help="How many to show.")] = 50,
    backbone: options.Backbone = None,
    store: options.StorePath = None,
) -> Output:
    """List or search the concepts of all banks."""
    found = open_store(store).concepts.find(text, backbone)
    shown = found[:limit]
    rows = [(one.name, one.bank, one.kind, one.backbone, one.auroc) for one in shown]
    view = [table(["Concept", "Bank", "Kind", "Backbone", "Held-out AUROC"], rows) if rows else "No concept matches."]
    if len(found) > limit:
        view.append(f"The first {limit} of {len(found):,}. Raise --limit to see more.")
    return Output({"concepts": list(map(asdict, shown)), "total": len(found)}, *view)


def correct(
    concept: Annotated[str, Argument(help="A word or phrase, or with --bank one of that bank's concepts.")],
    yes: Annotated[list[str] | None, Option(metavar="ID", help="An item that shows it. May be repeated.")] = None,
    no: Annotated[list[str] | None, Option(metavar="ID", help="An item that does not. May be repeated.")] = None,
    bank: Annotated[str | None, Option(help="The bank that holds the concept. It stays as it is.")] = None,
    name: options.Name = None,
    dataset: options.Dataset = None,
    backbone: options.Backbone = None,
    replace: options.Replace = False,
    store: options.StorePath = None,
    allow_code: options.AllowCode = False,
    device: options.Device = None,
) -> Output:
    """Correct a concept with items that do and do not show it, and save it as a new bank."""
    corrected = open_store(store, backbone, allow_code, device).concepts.correct(
        concept, yes or (), no or (), bank=bank, name=name, dataset=dataset, backbone=backbone, replace=replace
    )
    return saved(corrected)


def merge(
    banks: Annotated[list[str], Argument(help="The banks, all of one backbone.")],
    name: options.Name = None,
    replace: options.Replace = False,
    store: options.StorePath = None,
) -> Output:
    """Make one bank of several."""
    return saved(open_store(store).concepts.merge(banks, name=name, replace=replace))


def filter_bank(
    bank: BankName = None,
    name: options.Name = None,
    keep: Annotated[list[str] | None, Option(metavar="CONCEPT", help="Keep only these. May be repeated.")] = None,
    drop: Annotated[list[str] | None, Option(metavar="CONCEPT", help="Leave this out. May be repeated.")] = None,
    drop_labels: Annotated[
        bool, Option("--drop-labels", help="Leave out the dataset's labels and their other names.")
    ] = False,
    min_auroc: Annotated[float | None, Option(min=0, max=1, help="Leave out CAVs under this held-out AUROC.")] = None,
    max_class_similarity: Annotated[
        float | None, Option(min=-1, max=1, help="Leave out concepts with a higher cosine to a class name.")
    ] = None,
    max_similarity: Annotated[
        float | None, Option(min=-1, max=1, help="Leave out concepts with a higher cosine to an earlier one.")
    ] = None,
    dataset: options.Dataset = None,
    replace: options.Replace = False,
    store: options.StorePath = None,
    allow_code: options.AllowCode = False,
    device: options.Device = None,
) -> Output:
    """Make a smaller bank of the concepts that pass."""
    filtered = open_store(store, None, allow_code, device).concepts.filter(
        bank,
        keep=keep or (),
        drop=drop or (),
        drop_labels=drop_labels,
        min_auroc=min_auroc,
        max_class_similarity=max_class_similarity,
        max_similarity=max_similarity,
        dataset=dataset,
        name=name,
        replace=replace,
    )
    return saved(filtered)


def export(
    bank: Annotated[str, Argument(help="The bank.")],
    out: Annotated[Path, Argument(help="A .npz file for the whole bank, or a .txt file for its names.")],
    store: options.StorePath = None,
) -> Output:
    """Write a bank to a file."""
    concepts = open_store(store).concepts
    found = concepts.get(bank)
    concepts.export(found, out)
    return Output({**_described(found), "path": out}, f"Wrote {counted(len(found), 'concept')} to {out}.")


def import_bank(
    file: Annotated[Path, Argument(help="An exported bank, or a pickle of the paper's original code.")],
    name: options.Name = None,
    names: Annotated[
        Path | None, Option(metavar="FILE", help="Names, one a line, for a pickle whose keys are 0, 1, 2…")
    ] = None,
    dataset: options.Dataset = None,
    backbone: options.Backbone = None,
    replace: options.Replace = False,
    store: options.StorePath = None,
) -> Output:
    """Add a bank from a file. A pickle is read without running anything in it."""
    from embedstore.readers import read_lines

    concepts, listed = open_store(store).concepts, read_lines(names) if names else ()
    return saved(concepts.from_file(file, names=listed, name=name, dataset=dataset, backbone=backbone, replace=replace))
