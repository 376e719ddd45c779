"""`pcbm study`: people choose concepts to prune, and are compared with random and greedy pruning."""

import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Unpack

from rich.console import Console, RenderableType
from typer import Argument, Option

from embedstore.cli import Output, Replace, add_command, new_app, open_store, printable, table
from embedstore.errors import InputError
from pcbm.cli.options import FromStore, OnlyModel, flags
from pcbm.cli.pasting import command
from pcbm.cli.views import bar, with_error
from pcbm.paper.options import StudyOptions

if TYPE_CHECKING:
    from pcbm.paper.study.answers import Question
    from pcbm.paper.study.workflow import StudyResults

app = new_app("Let people choose concepts to prune, and compare their choices with random and greedy ones.")

_Classes = Annotated[list[str] | None, Option("--class", metavar="LABEL", help="Repeatable. Default: every class.")]
_INTRODUCTION = (
    "This model recognises each class by adding up concepts that it sees. Some of them may only have happened to "
    "appear with the class in its training data. Choose the concepts that it should not rely on. Your choices and "
    "the time that you take are saved."
)


def ask(
    participant: Annotated[str, Option(metavar="NAME", help="A name or code to save the answers under.")],
    model: OnlyModel = None,
    labels: _Classes = None,
    scripted: Annotated[bool, Option("--scripted", help="A program answers. It never counts as a user.")] = False,
    store: FromStore = None,
    replace: Replace = False,
) -> Output:
    """Show a participant each class's top ten concepts, and save what they choose and how long they take."""
    from pcbm.paper.study import answers
    from pcbm.subjects.models import load_model, model_name

    opened = open_store(store)
    model = model_name(opened, model)
    asked = [answers.question(opened, model, label) for label in labels or load_model(opened, model).task_.classes]
    answers.require_free(opened, [answers.answer_to(one, participant, ()) for one in asked], replace=replace)
    print(_INTRODUCTION, file=sys.stderr)
    given = []
    for question in asked:
        start = time.monotonic()
        chosen = _prompt(question)
        given.append(answers.answer_to(question, participant, chosen, time.monotonic() - start, scripted))
        answers.save_answers(opened, given[-1:], replace=replace)  # at once, in case they stop halfway
    results = command("study results", model, store=store)
    return Output({"answers": given}, f"Answers saved: {len(given)}. Compare them: {results}")


def _prompt(question: "Question") -> list[str]:
    names, largest = list(question.concepts), max(question.concepts.values())
    rows = [(at, name, weight, bar(weight, largest)) for at, (name, weight) in enumerate(question.concepts.items(), 1)]
    print(f"\nThe model takes these as signs of {printable(repr(question.label))}:\n", file=sys.stderr)
    Console(stderr=True, highlight=False).print(table(["", "concept", "weight", ""], rows))
    numbers = {str(at): name for at, name in enumerate(names, 1)}
    while True:
        print("\nNumbers to remove, as in 1 3, or 0 for none: ", end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        if not line:
            raise InputError(f"The input ended before {question.label!r} had an answer. Earlier answers are saved.")
        typed = re.findall(r"[^\s,;]+", line)
        if typed == ["0"] or (typed and set(typed) <= set(numbers)):
            return [numbers[number] for number in typed if number != "0"]
        print(f"Type numbers from 1 to {len(names)}, or 0 alone.", file=sys.stderr)


def import_answers(
    path: Annotated[Path, Argument(metavar="FILE", help="Columns: participant, model, class, concepts, seconds.")],
    model: Annotated[str | None, Option(metavar="NAME", help="For rows that name no model.")] = None,
    label: Annotated[str | None, Option("--class", metavar="LABEL", help="For rows that name no class.")] = None,
    store: FromStore = None,
    replace: Replace = False,
) -> Output:
    """Add answers from a CSV file or a spreadsheet, with the concepts of a row joined by |."""
    from pcbm.paper.study.answers import import_answers

    given = import_answers(open_store(store), path, model=model, label=label, replace=replace)
    results = command("study results", store=store)
    return Output({"answers": given}, f"Answers saved: {len(given)}. Compare them: {results}")


@flags(StudyOptions)
def results(
    models: Annotated[list[str] | None, Argument(metavar="[MODEL...]", help="Default: all that have answers.")] = None,
    store: FromStore = None,
    **options: Unpack[StudyOptions],
) -> Output:
    """Score the answers beside random and greedy pruning of as many concepts, or of 1 to 6 where there are none."""
    from pcbm.paper.study.workflow import study_results

    result = study_results(open_store(store), models or (), **options)
    return Output(result, *results_view(result))


def results_view(result: "StudyResults") -> Iterator[RenderableType]:
    rows, last = [], None
    for row in result.rows:
        heading = row.task or "mean", {"pcbm": "PCBM", "hybrid": "PCBM-h"}[row.layer]
        seconds = "" if row.seconds is None else f"{row.seconds:.2f}"
        scores = with_error(row.shifted), with_error(row.overall)
        rows.append((*(("", "") if heading == last else heading), row.strategy, f"{row.count:.1f}", *scores, seconds))
        last = heading
    yield table(["task", "model", "choice", "concepts", "the class's score", "overall", "seconds"], rows)
    yield ""
    yield f"Method: {result.method}. Participants: {result.participants or 'none'}. ± is the standard error."
    yield "greedy chooses on one half of the items and is scored on the other; greedy-oracle sees them all."


add_command(app, ask)
add_command(app, import_answers, "import")
add_command(app, results)
