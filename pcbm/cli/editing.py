"""`pcbm shortcuts` and `edit`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Unpack

from rich.console import RenderableType
from typer import Option

from embedstore.cli import Output, jsonable, open_store, table
from pcbm.cli.options import FromStore, OnlyModel, flags
from pcbm.cli.pasting import command
from pcbm.cli.views import METRIC_NAMES, applicable, changes_view, points
from pcbm.editing.options import EditRequest
from pcbm.shortcuts.options import ShortcutOptions

if TYPE_CHECKING:
    from pcbm.editing.effects import Group, Preview
    from pcbm.editing.workflow import Edited
    from pcbm.shortcuts import Suspect
    from pcbm.shortcuts.workflow import Shortcuts
    from pcbm.stats.paired import Change

_EXPLAINED = 3
_WEIGHTS_SHOWN, _CLASSES_SHOWN = 8, 12


@flags(ShortcutOptions)
def shortcuts(model: OnlyModel = None, store: FromStore = None, **options: Unpack[ShortcutOptions]) -> Output:
    """Rank the concepts that a class relies on in training, but that do not mark it on the target data.

    One half of the target ranks the suspects, and an edit of each is tried on the other half.
    """
    from pcbm.shortcuts.workflow import shortcuts
    from pcbm.subjects.models import load_model, model_name

    opened = open_store(store)
    model = model_name(opened, model)
    result = shortcuts(opened, load_model(opened, model), **options)
    commands = [None if _hurts(suspect) else edit_command(model, store, suspect) for suspect in result.suspects]
    data = jsonable(result)
    data["suspects"] = [
        {"class": suspect["label"], **suspect, "command": line}
        for suspect, line in zip(data["suspects"], commands, strict=True)
    ]
    return Output({"model": model, **data}, *shortcuts_view(result, commands))


def edit_command(model: str, store: str | None, suspect: "Suspect") -> str:
    from pcbm.model.edits import DEFAULT_METHOD

    method = None if suspect.method == DEFAULT_METHOD else suspect.method
    options = {"--concept": suspect.concept, "--class": suspect.label, "--method": method}
    return command("edit", model, options=options, store=store)


def shortcuts_view(result: "Shortcuts", commands: list[str | None]) -> Iterator[RenderableType]:
    where = f"{result.items:,} items of {result.dataset!r} ({result.split})"
    if not result.suspects:
        yield f"No concept serves worse on the {where} than in training."
        return
    yield f"Suspects on {where}, the likeliest first:"
    yield ""
    columns = ["class", "concept", "weight", "reliance", "shift", "held-out shift"]
    columns += ["loss saved", "edit", "points", "95% interval", ""] if result.labelled else []
    yield table(columns, [_suspect_row(suspect)[: len(columns)] for suspect in result.suspects])
    yield ""
    yield "reliance: how far the class's log-odds move for one standard deviation of the concept or a synonym."
    yield "shift: how much less it sets the class apart on the target than in training, in standard deviations."
    if result.labelled:
        yield "loss saved: how much the loss on the target falls when the model stops using this concept."
        yield "points: what that edit gains on the half of the target that the ranking has not seen."
    if not any(suspect.confirmed for suspect in result.suspects):
        why = "No edit gains for certain" if result.labelled else "Without labels no edit can be scored"
        yield f"{why}, so judge the suspects by their items."
    for number, (suspect, line) in enumerate(zip(result.suspects, commands, strict=True)):
        promising = suspect.gain.change > 0 if suspect.gain else not result.labelled
        if line and (suspect.confirmed or number == 0 or (promising and number < _EXPLAINED)):
            yield ""
            yield from _evidence(suspect, line, result.labelled)


def _hurts(suspect: "Suspect") -> bool:
    return suspect.gain is not None and suspect.gain.high < 0


def _suspect_row(suspect: "Suspect") -> tuple[object, ...]:
    gain = ("", "", "") if suspect.gain is None else (suspect.method, *points(suspect.gain))
    measures = suspect.weight, suspect.lean, suspect.shift, suspect.held_out_shift, suspect.errors
    verdict = "confirmed" if suspect.confirmed else "the edit hurts" if _hurts(suspect) else ""
    return suspect.label, suspect.concept, *measures, *gain, verdict


def _evidence(suspect: "Suspect", line: str, labelled: bool) -> Iterator[str]:
    if suspect.weight:
        yield f"{suspect.label!r} relies on {'' if suspect.lean > 0 else 'the absence of '}{suspect.concept!r}"
    else:
        yield f"{suspect.label!r} has no weight on {suspect.concept!r}, but relies on it indirectly"
    doubt = "" if labelled else "perhaps "
    kinds = {
        "in training": suspect.relied_on,
        f"{doubt}missed": suspect.missed,
        f"{doubt}false alarms": suspect.false_alarms,
    }
    yield from (f"  {kind}: {', '.join(ids)}" for kind, ids in kinds.items() if ids)
    yield f"  {line}"


@flags(EditRequest, without=["examples"])
def edit(
    model: OnlyModel = None,
    store: FromStore = None,
    *,
    methods: Annotated[bool, Option("--methods", help="Describe every method, and edit nothing.")] = False,
    preview: Annotated[bool, Option("--preview", help="Show what would change, and save nothing.")] = False,
    shown: Annotated[int, Option("--examples", min=0, metavar="N", help="Fixed and broken items to list.")] = 5,
    **options: Unpack[EditRequest],
) -> Output:
    """Remove concepts from one class or all, and save the result as a new model.

    The default method also takes the concept out of the concepts that overlap with it and out of a hybrid's residual.
    A method that trains on target data uses half of it, and --preview then scores the other half.
    """
    from pcbm.editing.workflow import edit
    from pcbm.model.edits import METHODS

    if methods:
        return Output({"methods": METHODS}, table(["method", "what it does"], METHODS.items()))
    options["examples"] = shown
    result = edit(open_store(store), model, save=not preview, preview=preview, **options)
    if preview:
        last = "Nothing was saved. To keep the edit, run this again without --preview."
    else:
        last = f"Score it: {command('evaluate', str(result.model), store=store)}"
    return Output(
        applicable(result) | {"model": result.model}, *edit_view(result, ", ".join(options.get("by") or ())), "", last
    )


def edit_view(result: "Edited", by: str = "") -> Iterator[RenderableType]:
    done = "This would edit" if result.model is None else f"Saved the model {result.model!r}, an edit of"
    yield f"{done} {result.parent!r}. All edits since training:"
    for number, entry in enumerate(result.history, 1):
        where = "every class" if entry["label"] is None else repr(entry["label"])
        what = f" {', '.join(map(repr, entry['concepts']))}" if entry["concepts"] else ""
        yield f"  {number}. {entry['method']}{what} in {where}"
    yield ""
    changes = [(label, concept, *pair) for label, row in result.weights.items() for concept, pair in row.items()]
    if result.estimator.task_.kind == "binary":  # the classes share each weight, so list it where it is positive
        changes = [change for change in changes if (change[2] or change[3]) > 0]
    changes.sort(key=lambda change: -abs(change[3] - change[2]))
    rows: list[tuple[object, ...]] = list(changes[:_WEIGHTS_SHOWN])
    if len(changes) > _WEIGHTS_SHOWN:
        rows.append(("", f"({len(changes) - _WEIGHTS_SHOWN} smaller changes)", "", ""))
    yield table(["class", "concept", "weight before", "after"], rows) if rows else "No weight changes."
    if result.preview is not None:
        yield ""
        yield from preview_view(result.preview, f"{result.dataset} ({result.split})", by)


def preview_view(preview: "Preview", title: str, by: str = "") -> Iterator[RenderableType]:
    scores = {METRIC_NAMES[preview.metric]: preview.overall, "balanced accuracy": preview.balanced}
    scores["worst concept slice"] = preview.worst_group
    classes = [(label, change) for label, change in preview.per_class.items() if change.items]
    classes.sort(key=lambda entry: -abs(entry[1].change))
    rows = [_change_row(name, change) for name, change in scores.items() if change is not None]
    rows += [("",) * 6, *(_change_row(label, change) for label, change in classes[:_CLASSES_SHOWN])]
    if len(classes) > _CLASSES_SHOWN:
        rows.append((f"({len(classes) - _CLASSES_SHOWN} that change less)", *[""] * 5))
    yield table([title, "items", "before", "after", "points", "95% interval"], rows)
    yield ""
    if preview.slices and preview.worst_slice:
        yield from changes_view(preview.slices, preview.worst_slice, by)
        yield ""
    first, then = map(_group_name, preview.worst_groups)
    yield f"The worst concept slice is {first}" + ("." if first == then else f" before the edit, and {then} after it.")
    yield f"The edit fixes {preview.fixed:,} item{'' if preview.fixed == 1 else 's'} and breaks {preview.broken:,}."
    flips = [
        (kind, flip.id, *(", ".join(labels) or "-" for labels in (flip.labels, flip.before, flip.after)))
        for kind, listed in (("fixed", preview.fixed_items), ("broken", preview.broken_items))
        for flip in listed
    ]
    if flips:
        yield ""
        yield table(["", "item", "label", "before", "after"], flips)


def _change_row(name: str, change: "Change") -> tuple[object, ...]:
    return name, change.items, change.before, change.after, *points(change)


def _group_name(group: "Group") -> str:
    concept = {None: "", True: " with the concept", False: " without the concept"}[group.has_concept]
    return f"{'' if group.has_label else 'not '}{group.label!r}{concept}"
