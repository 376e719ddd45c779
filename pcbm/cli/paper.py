"""The paper's experiments: `pcbm reproduce`, `scenario` and `study`."""

import os
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Unpack

from rich.console import Console, RenderableType
from typer import Argument, Option

from embedstore.cli import Device, Output, Replace, add_command, is_served, new_app, open_store, printable, table
from embedstore.errors import InputError, counted, listing
from pcbm.cli.options import FromStore, OnlyModel, flags
from pcbm.cli.pasting import command
from pcbm.cli.views import bar, with_error
from pcbm.core.options import part
from pcbm.paper.options import BuildOptions, ReproduceOptions, StudyOptions, TableOptions, TaskOptions
from pcbm.training.options import ModelOptions

if TYPE_CHECKING:
    from pcbm.paper.reproduce.workflow import Checked, Coverage, Reproduced
    from pcbm.paper.scenarios import Summary
    from pcbm.paper.study.answers import Question
    from pcbm.paper.study.workflow import StudyResults

scenario = new_app("Build tasks with a known shortcut from multi-label data, and compare the edits on them.")

_SPEC = "Such as 'bed(dog)', which tests on beds without a dog, or 'bed(dog) -> bed(cat)'."
_SCORE_NAMES = {"balanced": "balanced accuracy", "accuracy": "accuracy", "shifted": "the shifted class's accuracy"}


@flags(ReproduceOptions)
def reproduce(
    config: Annotated[str, Argument(metavar="CONFIG", help="paper, small, or a TOML file.")],
    *,
    check: Annotated[bool, Option("--check", help="Only say what is missing and where to get it.")] = False,
    store: Annotated[
        str | None,
        Option("--from-store", "--store", metavar="PATH", help="Default: $EMBEDSTORE_PATH, then store/ in --out."),
    ] = None,
    device: Device = None,
    **options: Unpack[ReproduceOptions],
) -> Output:
    """Run the paper's experiments, and write its tables and figures. Finished runs are skipped."""
    from pcbm.paper.reproduce.workflow import Reproduction

    reproduction = Reproduction(config, **options)
    if check:
        checked = reproduction.check()
        return Output(checked, *_check_view(checked))
    if is_served(store):
        raise InputError("A reproduction writes datasets, which a served store does not take. Give a folder.")
    path = store or os.environ.get("EMBEDSTORE_PATH") or str(reproduction.folder / "store")
    result = reproduction.run(open_store(path, allow_code=reproduction.allow_code, device=device))
    return Output(result, *_result_view(result))


def _check_view(checked: "Checked") -> Iterator[RenderableType]:
    for need in sorted(checked.needs, key=lambda need: need.status != "present"):
        yield f"{need.status:<13}{need.kind} {need.name}: {need.location}"
        if need.where and need.status != "present":
            yield f"{'':<15}{need.where}"
    if checked.differences:
        yield "\nDifferences from the paper:"
        yield from (f"- {difference}" for difference in checked.differences)
    yield ""
    yield _coverage(checked.exhibits, "can run")
    missing = sum(need.status == "missing" for need in checked.needs)
    yield "\nNothing is missing." if checked.ready else f"\nMissing: {missing}. Without --check, whatever can run does."


def _result_view(result: "Reproduced") -> Iterator[RenderableType]:
    yield _coverage(result.exhibits, "finished")
    yield ""
    for one in result.skipped:
        yield f"Skipped {counted(one.runs, 'run')} of {one.experiment} ({listing(one.cases)}). {one.reason}"
    yield f"Ran {result.ran}, reused {result.reused}, and embedded {result.embedded:,} items."
    yield f"Open {result.page}. Markdown, CSV files and pictures are beside it."


def _coverage(exhibits: list["Coverage"], verb: str) -> RenderableType:
    return table(["exhibit", verb, "of", "title"], [(one.name, one.runs, one.of, one.title) for one in exhibits])


@flags(TaskOptions, BuildOptions)
def build(
    text: Annotated[str, Argument(metavar="SCENARIO", help=_SPEC)], store: FromStore = None, **options: Any
) -> Output:
    """Save one scenario as a dataset, without embedding anything again.

    Its bank is --bank, or the built-in vocabulary, without the task's own labels and with a CAV of the context.
    """
    from pcbm.paper.scenarios import Scenario
    from pcbm.paper.scenarios.workflow import build_scenario

    parsed = Scenario.parse(text, **part(TaskOptions, options))
    built = build_scenario(open_store(store), parsed, **part(BuildOptions, options))
    training = command("train", options={"--dataset": built.dataset, "--bank": built.bank}, store=store)
    counts = table(
        ["class", "train", "test"], [(label, count, built.test[label]) for label, count in built.train.items()]
    )
    return Output(built, f"Saved {built.scenario} as {built.dataset!r}.", "", counts, "", f"Train on it: {training}")


@flags(TaskOptions, TableOptions, ModelOptions, without=["projection", "l1_ratio", "positive"])
def editing_table(
    scenarios: Annotated[list[str], Argument(metavar="SCENARIO...", help=_SPEC)],
    store: FromStore = None,
    *,
    ready: Annotated[
        list[str] | None,
        Option(metavar="DATASET", help="A dataset with its own shifted splits. Give one for each scenario, in order."),
    ] = None,
    score: Annotated[Literal["balanced", "accuracy", "shifted"], Option(help="--json has all three.")] = "balanced",
    **options: Any,
) -> Output:
    """Train on each scenario, and score every edit and the oracles on the same test items. Saves nothing."""
    from pcbm.paper.scenarios import Scenario
    from pcbm.paper.scenarios.workflow import ReadyMade, editing_table

    parsed = [Scenario.parse(text, **part(TaskOptions, options)) for text in scenarios]
    if ready and len(ready) != len(parsed):
        raise InputError(f"There are {len(parsed)} scenarios and {len(ready)} --ready datasets. Give one for each.")
    stored = [ReadyMade(name, one.label, one.context) for name, one in zip(ready or (), parsed, strict=False)]
    result = editing_table(
        open_store(store), stored or parsed, part(ModelOptions, options), **part(TableOptions, options)
    )
    return Output(result, *table_view(result.summaries, score))


def table_view(summaries: "list[Summary]", score: str) -> Iterator[RenderableType]:
    cells = {(row.scenario, row.method): with_error(row.scores[score]) for row in summaries}
    overall = [row for row in summaries if row.scenario is None]
    scenarios = [name for name in dict.fromkeys(row.scenario for row in summaries) if name]
    if len(scenarios) > 1:
        rows = [(name, *(cells.get((name, row.method), "-") for row in overall)) for name in scenarios]
        yield table([_SCORE_NAMES[score], *(row.method for row in overall)], rows)
        yield ""
    shown = [score, *({"shifted"} - {score})]
    columns = [
        "method",
        *(title for name in shown for title in (_SCORE_NAMES[name], "gain")),
        "weights a class",
        "runs",
    ]
    means = [
        (
            row.method,
            *(text for name in shown for text in (with_error(row.scores[name]), with_error(row.gains[name], "+"))),
            f"{row.nec:.1f}",
            row.runs,
        )
        for row in overall
    ]
    yield table(columns, means)
    yield ""
    yield "± is the standard error: over seeds for one scenario, over scenarios for their mean."
    yield "Oracles: fine-tune has seen the other half of the test items, and retrained has never met the shortcut."


add_command(scenario, build)
add_command(scenario, editing_table, "table")


study = new_app("Let people choose concepts to prune, and compare their choices with random and greedy ones.")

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


add_command(study, ask)
add_command(study, import_answers, "import")
add_command(study, results)
