"""The commands that look after a store: `info`, `export`, `relabel`, `remove`, `verify`, `compact` and `index`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from embedstore.cli.options import AllowCode, Backbone, Dataset, Device, Split, StorePath, open_local_store, open_store
from embedstore.cli.output import Output, table
from embedstore.errors import InputError, counted


def info(store: StorePath = None) -> Output:
    """List the datasets, backbones, banks, models and audits."""
    opened = open_store(store)
    found = opened.info()
    sections: dict[tuple[str, ...], list[tuple[Any, ...]]] = {
        ("Dataset", "Items", "Labels", "Splits", "Backbones"): [
            (
                one["name"] + (" (examples)" if one["role"] == "examples" else ""),
                one["items"],
                len(one["labels"]),
                ", ".join(f"{count} {split}" for split, count in one["splits"].items()),
                ", ".join(one["backbones"]),
            )
            for one in found["datasets"]
        ],
        ("Backbone", "Modality", "Width", "Weights"): [
            (one["name"], one["modality"], one["dim"], "declared" if one["declared"] else one["fingerprint"])
            for one in found["backbones"]
        ],
        ("Bank", "Concepts", "Kind", "Backbone"): [tuple(one.values()) for one in found["banks"]],
        ("Model", "Backbone"): [tuple(one.values()) for one in found["models"]],
        ("Audit", "Backbone"): [tuple(one.values()) for one in found["audits"]],
    }
    view: list[Any] = [f"{opened.path} (format {found['format']})"]
    for columns, rows in sections.items():
        view += ["", table(columns, rows)] if rows else []
    if len(view) == 1:
        view.append("It is empty. Add data with `embedstore ingest FOLDER`.")
    return Output(found, *view)


def export(
    out: Annotated[Path, Argument(help="The file to write: .npz or .parquet.")],
    store: StorePath = None,
    dataset: Dataset = None,
    backbone: Backbone = None,
    split: Split = None,
) -> Output:
    """Write a dataset's vectors, with their ids, labels, splits and metadata."""
    rows = open_store(store).export(out, dataset, backbone, split=split)
    return Output({"path": out, "items": rows}, f"Wrote {counted(rows, 'vector')} to {out}")


def remove(
    name: Annotated[str | None, Argument(metavar="[DATASET]", help="The same as --dataset.")] = None,
    store: StorePath = None,
    dataset: Annotated[
        str | None, Option(metavar="NAME", help="A dataset, or the one that --id or --backbone is of.")
    ] = None,
    ids: Annotated[list[str] | None, Option("--id", metavar="ID", help="An item. May be repeated.")] = None,
    backbone: Annotated[str | None, Option(metavar="SPEC", help="A backbone's vectors.")] = None,
    bank: Annotated[str | None, Option(metavar="NAME", help="A bank. Models keep their own copy.")] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="A model.")] = None,
    audit: Annotated[str | None, Option(metavar="NAME", help="An audit.")] = None,
) -> Output:
    """Remove a dataset, items, a backbone, a bank, a model or an audit. Your own files are never touched."""
    if None not in (name, dataset) and name != dataset:
        raise InputError(f"Both {name!r} and {dataset!r} are named as the dataset. Remove one at a time.")
    dataset = name if dataset is None else dataset
    done = open_store(store).remove(
        dataset=dataset, ids=ids or None, backbone=backbone, bank=bank, model=model, audit=audit
    )
    what = f"{counted(done['items'])} of" if done["removed"] == "items" else f"the {done['removed']}"
    return Output(done, f"Removed {what} {done['name']}")


def relabel(
    ids: Annotated[list[str] | None, Argument(metavar="[ID]...", help="The items to relabel.")] = None,
    label: Annotated[list[str] | None, Option(metavar="NAME", help="Their new label. May be repeated.")] = None,
    undo: Annotated[int | None, Option(metavar="NUMBER", help="Take this change back.")] = None,
    export: Annotated[Path | None, Option(metavar="FILE.csv", help="Write each item's old and new label.")] = None,
    store: StorePath = None,
    dataset: Dataset = None,
) -> Output:
    """Correct the labels of some items. With no arguments, list the changes so far."""
    if bool(ids) != bool(label) or sum([bool(ids), undo is not None, export is not None]) > 1:
        raise InputError("Give the ids of items with their new --label, or --undo NUMBER, or --export FILE.csv.")
    opened = open_store(store)
    if ids and label:
        step = opened.relabel(dict.fromkeys(ids, label), dataset)
        done = f"Relabelled {counted(len(step.changes))}. That is change {step.number}, which --undo takes back."
        return Output(step, done if step.changes else "Those items have these labels already.")
    if undo is not None:
        step = opened.undo_relabel(undo, dataset)
        return Output(step, f"Restored the earlier labels of {counted(len(step.changes))}.")
    if export is not None:
        count = opened.export_label_changes(export, dataset)
        return Output({"path": export, "items": count}, f"Wrote the changes of {counted(count)} to {export}")
    steps = opened.relabellings(dataset)
    rows = [
        (step.number, one.id, ", ".join(one.before), ", ".join(one.after)) for step in steps for one in step.changes
    ]
    view = table(["Change", "Item", "Was", "Is"], rows) if rows else "No label has been changed."
    return Output({"relabellings": steps}, view)


def verify(
    store: StorePath = None,
    repair: Annotated[bool, Option("--repair", help="Set damage aside, and embed those items again.")] = False,
    device: Device = None,
    allow_code: AllowCode = False,
) -> Output:
    """Check every vector, item list, bank and model against its checksum. Exits with 1 where something is wrong."""
    found = open_local_store(store, "verify", allow_code, device).verify(repair=repair)
    lines = [f"Repaired: {problem.cause}" for problem in found.repaired]
    lines += [f"Embedded {counted(found.embedded)} again."] if found.embedded else []
    lines += [f"Problem: {problem.message}" for problem in found.problems]
    if found.ok:
        lines.append(f"The store is sound: {found.vectors:,} vectors checked.")
    elif not repair:
        lines.append("Run `embedstore verify --repair`. It deletes nothing.")
    return Output(found, *lines, exit_code=0 if found.ok else 1)


def compact(
    store: StorePath = None,
    unused: Annotated[
        bool, Option("--unused", help="Also drop vectors that no item has, such as those of an unfinished ingest.")
    ] = False,
    now: Annotated[bool, Option("--now", help="Free replaced versions at once. Nobody else may be reading.")] = False,
) -> Output:
    """Merge small files, and free the versions that were replaced over ten minutes ago."""
    sizes = open_local_store(store, "compact").compact(unused=unused, now=now)
    before, after = sizes["bytes_before"], sizes["bytes_after"]
    lines = ["Compacted."]
    if before is not None and after is not None:
        lines = [f"Compacted from {before / 1e6:,.1f} to {after / 1e6:,.1f} MB."]
    if "reason" in sizes:
        lines.append(sizes["reason"])
    return Output(sizes, *lines)


def index(
    store: StorePath = None,
    dataset: Dataset = None,
    backbone: Backbone = None,
    recall: Annotated[float, Option(help="The share of the exact top ten to aim for, from 0.95 to 1.")] = 0.99,
) -> Output:
    """Build approximate indexes for a large dataset, and measure their recall."""
    reports = open_local_store(store, "index").index(dataset, backbone, recall=recall)
    rows = [(one.kind, one.rows, one.candidates, one.recall, "yes" if one.used else "no") for one in reports]
    return Output({"indexes": reports}, table(["Queries", "Items", "Re-ranked", "Recall@10", "Used"], rows))
