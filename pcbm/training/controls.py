"""A model's test score beside what it should be measured against."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from embedstore.concepts import random_bank
from embedstore.errors import InputError
from embedstore.feedback import warn
from pcbm.core.bottleneck import Linear
from pcbm.core.brief import brief
from pcbm.core.frames import Library, frame
from pcbm.core.tasks import Task
from pcbm.model.estimator import PCBM
from pcbm.model.fitting import fit_probe
from pcbm.model.saving import bank_of
from pcbm.stats import metrics
from pcbm.stats.metrics import Estimate
from pcbm.subjects.data import Scored, Scorer, batches, score_batches, split_names
from pcbm.subjects.models import load_model, unedited_name
from pcbm.subjects.overlap import exposure_of, overlaps
from pcbm.subjects.screening import screen
from pcbm.subjects.targets import Targets, training_data

if TYPE_CHECKING:
    from embedstore import StoreLike


Outcome = Literal["better", "no better", "worse"]


@dataclass(frozen=True)
class Verdict:
    """Whether the concepts beat a random bank at the same sparsity, judged on the same test items."""

    outcome: Outcome
    advantage: Estimate
    text: str


@brief
@dataclass(frozen=True)
class Comparison:
    """Test results. The keys are "pcbm" (concepts only) and, if present, "probe", "random", "hybrid" and "original"."""

    metric: str
    test_items: int
    scores: dict[str, float]
    intervals: dict[str, tuple[float, float]]
    verdict: Verdict | None = None  # None where the test items define no score, or there is no control
    flipped: float | None = None  # the share of decisions that a hybrid's residual changes
    fidelity: float | None = None  # the share of items on which the concepts alone decide as the original does
    fidelities: dict[str, Estimate] | None = None

    def to_frame(self, library: Library | None = None) -> Any:
        """A row for the model and for each control. The library is as for `Audit.to_frame`."""
        low, high = ([self.intervals[name][end] for name in self.scores] for end in (0, 1))
        return frame(
            {"model": list(self.scores), "score": list(self.scores.values()), "low": low, "high": high}, library
        )


@brief
@dataclass(frozen=True, kw_only=True)
class Refitted(Comparison):
    random_nec: float


def compare_stored(store: "StoreLike", model: PCBM, dataset: str, split: str = "test") -> Refitted:
    """The scores that training gives, for a model that has been edited or meets other items.

    The random control has had no edits, so an edited model's verdict is that of the model before them, whose score
    is added as "unedited". There is no verdict where that model has left the store.
    """
    data, targets = training_data(store, model)
    labelled = targets.labelled(data)
    earlier = unedited_name(store, model)
    unedited = load_model(store, earlier, concepts_only=True) if earlier else None
    control = random_control(unedited or model).fit(labelled, probabilities=targets.probabilities(data))
    if control.task_ != model.task_:
        raise InputError(f"The classes of {data.dataset!r} have changed since training. Train again.")
    probe = fit_probe(model.rows(labelled), model.seed)
    comparison = score_with_controls(store, model, control, probe, targets, dataset, split, unedited)
    if model.history_:
        found = comparison.verdict if unedited else None
        comparison = replace(comparison, verdict=found and replace(found, text=f"Before the edits: {found.text}"))
    return Refitted(**vars(comparison), random_nec=control.nec_)


def random_control(model: PCBM) -> PCBM:
    """An unfitted model like this one, on a random bank of the same shape, with as many weights a class.

    Its weights are never constrained. Limits that only make sense for named concepts would make it easy to beat.
    """
    bank = bank_of(model)
    control = random_bank(bank.space, len(bank), model.seed)
    # Less than one weight in all is no weight: the control of a model that has none.
    nec = max(model.nec_, 0.5 / model.task_.rows)
    return PCBM(control, nec=nec, l1_ratio=model.l1_ratio or 0.99, seed=model.seed)


def score_with_controls(
    store: "StoreLike",
    model: PCBM,
    control: PCBM | None,
    probe: Linear | None,
    targets: Targets,
    dataset: str,
    split: str = "test",
    unedited: PCBM | None = None,
) -> Comparison:
    """Score the model, its fitted controls and any original model in one pass over a split of the dataset."""
    scorers: dict[str, Scorer] = {"pcbm": lambda vectors: model.logits(vectors, concepts_only=True)}
    if model.hybrid:
        scorers["hybrid"] = model.logits
    if probe:
        scorers["probe"] = probe.logits
    if control:
        scorers["random"] = control.logits
    if unedited:
        scorers["unedited"] = unedited.logits
    if targets.original:
        scorers["original"] = targets.original.logits
        if targets.head and model.task_.kind == "multiclass" and len(targets.head.bias) > model.task_.rows:
            scorers["strays"] = targets.strays
    screened = screen(exposure_of(store, model, dataset), split)
    source = map(screened.kept, batches(store, dataset, bank_of(model).space, split_names(split)))
    source = map(targets.labelled, source) if dataset == model.lineage_.dataset else source
    scored = score_batches(source, model.task_, scorers)
    for caveat in (*screened.caveats, *overlaps(store, model, dataset, split, scored.ids)):
        warn(caveat)
    return compare(model.task_, scored, mimic=targets.mimic)


def compare(task: Task, scored: Scored, *, mimic: bool = False) -> Comparison:
    labelled = scored.labelled(task)
    truth, logits = task.encode(labelled.labels), dict(labelled.logits)
    strays = logits.pop("strays", None)
    estimates = {name: metrics.estimate(task, truth, values, labelled.groups) for name, values in logits.items()}
    if strays is not None:  # the original chooses among all its outputs
        right = metrics.correct(task, truth, logits["original"]) & (strays[:, 0] == 0)
        estimates["original"] = metrics.proportion(right, labelled.groups)
    fidelities: dict[str, Estimate] | None = None
    if mimic and len(scored.ids):
        imitators = [name for name in ("pcbm", "hybrid", "random") if name in logits]
        fidelities = {name: agreement(task, scored, name, "original") for name in imitators}
    judged = None
    if "random" in logits:
        ours = logits.get("unedited", logits["pcbm"])
        judged = verdict(metrics.difference(task, truth, ours, logits["random"], labelled.groups))
    return Comparison(
        metric=task.metric,
        test_items=len(truth),
        scores={name: estimate.value for name, estimate in estimates.items()},
        intervals={name: (estimate.low, estimate.high) for name, estimate in estimates.items()},
        verdict=judged,
        flipped=1 - agreement(task, scored, "pcbm", "hybrid").value if "hybrid" in logits else None,
        fidelity=fidelities["pcbm"].value if fidelities else None,
        fidelities=fidelities,
    )


def agreement(task: Task, scored: Scored, first: str, second: str) -> Estimate:
    return metrics.proportion(metrics.agreement(task, scored.logits[first], scored.logits[second]))


def verdict(advantage: Estimate) -> Verdict | None:
    if np.isnan(advantage.value):
        return None
    points, low, high = (100 * value for value in (advantage.value, advantage.low, advantage.high))
    figures = f"{points:+.1f} points (95% interval {low:+.1f} to {high:+.1f})"
    if low > 0:
        return Verdict("better", advantage, f"The concepts beat random directions: {figures}.")
    doubt = "So the score alone does not confirm these concept names. Check each concept's top items."
    if high < 0:
        return Verdict("worse", advantage, f"The concepts do no better than random, and even worse: {figures}. {doubt}")
    text = f"As far as these test items can tell, the concepts do no better than random directions: {figures}."
    return Verdict("no better", advantage, f"{text} {doubt}")
