"""The study's results: the saved answers, and random and greedy pruning beside them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Unpack

import numpy as np

from embedstore.errors import InputError, counted, listing
from embedstore.feedback import track, warn
from embedstore.spelling import advice
from pcbm.core.brief import brief
from pcbm.core.options import with_defaults
from pcbm.model.edits import needs_training
from pcbm.model.estimator import PCBM
from pcbm.paper.options import StudyOptions
from pcbm.paper.scenarios import Average
from pcbm.paper.study.answers import Answer, current_answers, saved_answers
from pcbm.paper.study.choices import Trial, askable_classes, compare_pruning
from pcbm.subjects.models import load_fitted, load_model
from pcbm.subjects.overlap import target_items
from pcbm.subjects.targets import training_rows

if TYPE_CHECKING:
    from embedstore import StoreLike


STRATEGIES = ("unedited", "random", "user", "scripted", "greedy", "greedy-oracle")


@brief
@dataclass(frozen=True)
class StudyRow:
    """One strategy on one task (Tables 13 and 14), or with no `task` the mean over all of them (Table 4)."""

    task: str | None
    layer: str
    strategy: str
    count: float  # the mean number of pruned concepts
    shifted: Average
    overall: Average
    seconds: float | None  # the mean time taken to choose


@brief
@dataclass(frozen=True)
class StudyResults:
    """People's choices, scored beside random and greedy pruning."""

    method: str
    participants: int  # people; scripts do not count
    rows: list[StudyRow]
    trials: dict[str, list[Trial]]  # by task


def _tasks(store: "StoreLike", models: Sequence[str], labels: Sequence[str]) -> list[tuple[str, str]]:
    """Pairs of a model's name and a class. What is not named is taken from the saved answers."""
    answered = list(dict.fromkeys((answer.model, answer.label) for answer in saved_answers(store)))
    askable = cache(lambda model: askable_classes(load_fitted(store, model)))  # a retrain may have dropped a class
    if not models:
        stored = store.artifacts.names("model")
        gone = sorted({model for model, _ in answered} - set(stored))
        if gone:
            warn(f"Leaving out the answers about {listing(gone)}, which the store no longer has.")
        tasks = [(model, label) for model, label in answered if model in stored and (label in labels or not labels)]
        tasks = [(model, label) for model, label in tasks if label in askable(model)]
        if not tasks:
            how = advice(cli=" with `pcbm study ask`", python="")
            raise InputError(f"There are no answers. Collect some{how}, or name a model.")
        return tasks
    return [
        (model, label)
        for model in models
        for label in labels
        or [one for name, one in answered if name == model and one in askable(model)]
        or askable(model)
    ]


def study_results(store: "StoreLike", models: Sequence[str] = (), **given: Unpack[StudyOptions]) -> StudyResults:
    """For these models; by default, for all that have answers."""
    options = with_defaults(StudyOptions, given)
    method, seed = options["method"], options["seed"]
    saved = saved_answers(store)
    trials, used = {}, {}
    for name, label in track(_tasks(store, models, options["labels"]), "Pruning"):
        model, task = load_model(store, name), f"{name}: {label}"
        answers = used[task] = _current([one for one in saved if (one.model, one.label) == (name, label)], model)
        users, scripted = ([one.concepts for one in answers if one.scripted == side] for side in (False, True))
        target, _ = target_items(store, model, options["dataset"], options["split"])
        rows = training_rows(store, model) if needs_training(model, method) else None
        trials[task] = compare_pruning(model, label, target, users, scripted, method=method, rows=rows, seed=seed)
    people = {task: [answer for answer in answers if not answer.scripted] for task, answers in used.items()}
    times = {task: [one.seconds for one in answers if one.seconds is not None] for task, answers in people.items()}
    participants = len({answer.participant for answers in people.values() for answer in answers})
    return StudyResults(method, participants, _rows(trials, times), trials)


def _current(answers: list[Answer], model: PCBM) -> list[Answer]:
    current = current_answers(answers, model)
    stale = len(answers) - len(current)
    if stale:
        warn(f"Leaving out {counted(stale, 'answer')} about an earlier model of the name {answers[0].model!r}.")
    return current


def _rows(trials: Mapping[str, list[Trial]], times: Mapping[str, list[float]]) -> list[StudyRow]:
    kinds = [(layer, strategy) for layer in ("pcbm", "hybrid") for strategy in STRATEGIES]
    rows = []
    for task, found in trials.items():
        for kind in kinds:
            cell = [trial for trial in found if (trial.layer, trial.strategy) == kind]
            if cell:
                seconds = times.get(task, []) if kind[1] == "user" else [trial.seconds for trial in cell]
                scores = Average.of(trial.shifted for trial in cell), Average.of(trial.overall for trial in cell)
                rows.append(StudyRow(task, *kind, _mean([trial.count for trial in cell]) or 0, *scores, _mean(seconds)))
    if len(trials) == 1:
        return rows
    for kind in kinds:
        # A mean over only some of the tasks could not be compared with the others.
        same = [row for row in rows if row.task and (row.layer, row.strategy) == kind]
        if same and len(same) == len(trials):
            scores = Average.of(row.shifted.mean for row in same), Average.of(row.overall.mean for row in same)
            count, taken = _mean([row.count for row in same]), _mean([row.seconds for row in same])
            rows.append(StudyRow(None, *kind, count or 0, *scores, taken))
    return rows


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None
