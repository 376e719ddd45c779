"""`pcbm shortcuts`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Unpack

from rich.console import RenderableType

from embedstore.cli import Output, jsonable, open_store, table
from pcbm.cli.options import FromStore, OnlyModel, flags
from pcbm.cli.pasting import command
from pcbm.cli.views import points
from pcbm.shortcuts.options import ShortcutOptions

if TYPE_CHECKING:
    from pcbm.shortcuts import Suspect
    from pcbm.shortcuts.workflow import Shortcuts

_EXPLAINED = 3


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
    yield table(columns, [_row(suspect)[: len(columns)] for suspect in result.suspects])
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


def _row(suspect: "Suspect") -> tuple[object, ...]:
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
