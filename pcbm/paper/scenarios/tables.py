"""Every edit of a shifted model on the same test items: the paper's Tables 3 and 12."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from embedstore.core import Embeddings
from pcbm.core.halves import halves
from pcbm.editing.effects import labelled
from pcbm.model.edits import RECORDS, REMOVALS, Edit, apply_edit
from pcbm.model.estimator import PCBM
from pcbm.paper.scenarios.shifts import Shift
from pcbm.shortcuts import rank
from pcbm.stats import metrics

UNEDITED, RETRAINED = "unedited", "retrained"
_TUNERS = tuple(name for name, method in RECORDS.items() if method.needs_target)
COLUMNS = (*REMOVALS, *_TUNERS, RETRAINED)
SCORES = ("accuracy", "balanced", "shifted")


@dataclass(frozen=True)
class Run:
    scenario: str
    seed: int
    method: str  # or "unedited", or "retrained" without the shortcut
    accuracy: float
    balanced: float  # the mean of the classes' accuracies
    shifted: float  # the accuracy of the shifted class
    nec: float
    suspect_rank: int | None = None  # of the context among the shifted class's suspects, in the unedited model


@dataclass(frozen=True)
class Average:
    """A mean, with how well it is known."""

    mean: float
    error: float  # the standard error; NaN from one value

    @classmethod
    def of(cls, values: Iterable[float]) -> "Average":
        found = np.array(list(values))
        return cls(float(found.mean()), float(found.std(ddof=1) / len(found) ** 0.5) if len(found) > 1 else np.nan)


@dataclass(frozen=True)
class Summary:
    """One method in one scenario, with errors over seeds; or in all of them, with errors over scenarios."""

    scenario: str | None
    method: str
    runs: int
    scores: dict[str, Average]  # accuracy, balanced and shifted
    gains: dict[str, Average]  # over the unedited model of the same run
    nec: float


def run_methods(
    shift: Shift, fit: Callable[[Embeddings], PCBM], seed: int = 0, methods: Sequence[str] = COLUMNS
) -> list[Run]:
    """Fit a model on the shift's training items, and score it before and after each method."""
    model = fit(shift.train)
    task = model.task_
    test, truth = labelled(task, shift.test)

    def run(method: str, logits: np.ndarray, nec: float, suspect_rank: int | None = None) -> Run:
        recalls = metrics.per_class(task, truth, logits)
        scores = metrics.correct(task, truth, logits).mean(), np.nanmean(list(recalls.values())), recalls[shift.label]
        return Run(shift.name, seed, method, float(scores[0]), float(scores[1]), scores[2], nec, suspect_rank)

    suspects = [suspect.concept for suspect in rank(model, model.rows(), halves(test, seed)[0], shift.label)]
    place = suspects.index(shift.concept) + 1 if shift.concept in suspects else None
    runs = [run(UNEDITED, model.logits(test), model.nec_, place)]
    for method in methods:
        if method in _TUNERS:
            runs.append(run(method, *_tuned(model, method, test, seed)))
        elif method != RETRAINED:
            edited = apply_edit(model, Edit((shift.concept,), shift.label, method))
            runs.append(run(method, edited.logits(test), edited.nec_))
        elif shift.unbiased is not None:
            oracle = fit(shift.unbiased)
            runs.append(run(method, oracle.logits(test), oracle.nec_))
    return runs


def _tuned(model: PCBM, method: str, test: Embeddings, seed: int) -> tuple[np.ndarray, float]:
    """Each half is scored by the model that was tuned on the other, so all test items count, as for any method."""
    logits, necs = np.zeros((len(test), model.task_.rows), np.float32), []
    first, second = halves(test, seed)
    for seen, unseen in ((first, second), (second, first)):
        tuned = apply_edit(model, Edit((), method=method), target=seen)
        logits[np.isin(test.ids, unseen.ids)] = tuned.logits(unseen)
        necs.append(tuned.nec_)
    return logits, float(np.mean(necs))


def summarise(runs: Sequence[Run]) -> list[Summary]:
    """A row for each scenario and method, then one for each method over all scenarios."""
    unedited = {(run.scenario, run.seed): run for run in runs if run.method == UNEDITED}
    cells: dict[tuple[str, str], list[Run]] = {}
    for run in runs:
        cells.setdefault((run.scenario, run.method), []).append(run)
    rows = []
    for (scenario, method), cell in cells.items():
        pairs = [(run, unedited[scenario, run.seed]) for run in cell]
        scores = {name: Average.of(getattr(run, name) for run in cell) for name in SCORES}
        gains = {name: Average.of(getattr(new, name) - getattr(old, name) for new, old in pairs) for name in SCORES}
        rows.append(Summary(scenario, method, len(cell), scores, gains, float(np.mean([run.nec for run in cell]))))
    methods = dict.fromkeys(row.method for row in rows)
    return rows + [_overall([row for row in rows if row.method == method]) for method in methods]


def _overall(rows: list[Summary]) -> Summary:
    if len(rows) == 1:
        return Summary(None, rows[0].method, rows[0].runs, rows[0].scores, rows[0].gains, rows[0].nec)
    scores = {name: Average.of(row.scores[name].mean for row in rows) for name in SCORES}
    gains = {name: Average.of(row.gains[name].mean for row in rows) for name in SCORES}
    nec = float(np.mean([row.nec for row in rows]))
    return Summary(None, rows[0].method, sum(row.runs for row in rows), scores, gains, nec)
