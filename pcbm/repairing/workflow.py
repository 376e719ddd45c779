"""Try the remedies for an audit's findings, and save the one that helps most."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from embedstore.core import Embeddings
from embedstore.errors import InputError
from embedstore.feedback import warn
from pcbm.audit.findings import FEW_ITEMS
from pcbm.audit.notebook import changes_html
from pcbm.audit.result import Audit
from pcbm.audit.saved import audited_subject, column_regions, finding_regions, load_audit
from pcbm.core.bottleneck import Linear
from pcbm.core.brief import brief
from pcbm.model.fitted import FittedModel
from pcbm.repairing.edits import edit_trials
from pcbm.repairing.layers import layer_trials
from pcbm.repairing.trials import FEWEST_FOR_WORST, Bench, Scorer, Trial, baseline, choose
from pcbm.stats.cells import Region, cells
from pcbm.stats.paired import Change, share_change, tally
from pcbm.stats.slices import SliceChange
from pcbm.subjects.columns import Columns, column_names
from pcbm.subjects.data import TRAINING_SPLITS
from pcbm.subjects.heads import save_repaired
from pcbm.subjects.models import save_model
from pcbm.subjects.scored import scored_items
from pcbm.subjects.subject import Subject

if TYPE_CHECKING:
    from embedstore import StoreLike

__all__ = ["Repaired", "Tried", "repair"]


@dataclass(frozen=True)
class Tried:
    """A remedy's accuracy on held-out items, overall and in its worst slice."""

    method: str
    score: float
    worst_slice: float


@brief
@dataclass(frozen=True)
class Repaired:
    """What a repair tried, and what it chose.

    Attributes:
        model: the name that the repaired model is saved under. None if nothing helped, or nothing was to be saved.
        method: the remedy that helped most, or None.
        kind: "head" or "pcbm", as the subject is.
        findings: the numbers of the findings that were repaired.
        judged_on: the items that chose the remedy, in words. Test items never do.
        before: the subject on those items, or the plain refit where the subject has been trained on them.
        tried: every remedy on those items.
        slices: what each class and slice gains or pays there, under the chosen remedy or else the best one.
        worst, accuracy: the change in the lowest of those scores, and in the overall one.
        test_slices, test_worst, test_accuracy: the same on the test split, scored once the choice was made.
        notes: why nothing helped, which items to collect, and other caveats.
    """

    model: str | None
    method: str | None
    audit: str
    kind: str
    findings: list[int]
    judged_on: str | None = None
    before: Tried | None = None
    tried: list[Tried] = field(default_factory=list)
    slices: list[SliceChange] = field(default_factory=list)
    worst: Change | None = None
    accuracy: Change | None = None
    test_slices: list[SliceChange] | None = None
    test_worst: Change | None = None
    test_accuracy: Change | None = None
    notes: list[str] = field(default_factory=list)

    def _repr_html_(self) -> str:
        items = "the test split" if self.test_slices else self.judged_on
        chosen = [f"The remedy is {self.method}. Its accuracy on {items}:"] if self.method else []
        return changes_html([*self.notes, *chosen], self.test_slices or self.slices)


def repair(
    store: "StoreLike",
    audit: Audit | str | None = None,
    *,
    findings: Sequence[int] = (),
    by: Columns = None,
    name: str | None = None,
    replace: bool = False,
    save: bool = True,
    seed: int = 0,
) -> Repaired:
    """Fit an audited model's last layer again so that its worst slices improve, or decline if nothing helps.

    Args:
        store: local or served.
        audit: an audit or its name. By default, the store's only one.
        findings: their numbers. By default the audit's `worth_repairing`.
        by: metadata columns whose values are the slices, in place of the findings.
        name: what to save the model as. By default a fresh name.
        replace: overwrite a model of that name.
        save: false to preview the repair and save nothing.
        seed: fixes the folds.

    Returns:
        Every remedy's held-out scores, and the choice. Its `model` is None if nothing was saved.

    Raises:
        InputError: the audit is of a table of predictions, or has no such finding.
        ConflictError: the name is taken.
    """
    audit = audit if isinstance(audit, Audit) else load_audit(store, audit)
    subject, columns = audited_subject(store, audit), column_names(by)
    if name is not None and name == subject.name and subject.kind == "pcbm":
        raise InputError(f"A repair makes a new model, and {name!r} stays as it is. Choose another name.")
    name = store.artifacts.claim("model", name, f"{audit.dataset}-repaired", replace=replace) if save else None
    chosen = [audit.finding(number) for number in findings] or ([] if columns else audit.worth_repairing)
    chosen.sort(key=lambda finding: not finding.corrected)  # an item belongs to the first slice that holds it
    result = Repaired(None, None, str(audit.name), subject.kind, [finding.number for finding in chosen])
    if not chosen and not columns:
        return dataclasses.replace(result, notes=["The audit found no slice to repair."])
    if "test" in audit.splits:
        warn("The audit read the test split, so scores there no longer judge the repair fairly.")

    def regions_in(data: Embeddings) -> list[Region]:
        return [*finding_regions(store, audit, chosen, data), *column_regions(store, columns, data)]

    data = subject.items(store, [one for one in audit.splits if one != "test"] or TRAINING_SPLITS)
    origin = {"audit": audit.name, "findings": result.findings, "by": columns}
    result, best = _choose(result, subject, data, regions_in(data), origin, seed)
    if best is None:
        return result
    fitted = best.finish()
    if store.count(subject.dataset, split="test"):
        test = scored_items(store, subject, fitted=data).data
        truth, logits = subject.task.encode(test.labels), fitted.logits(test.vectors)
        slices, worst, accuracy = _changes(subject, truth, regions_in(test), subject.logits(test), logits)
        result = dataclasses.replace(result, test_slices=slices, test_worst=worst, test_accuracy=accuracy)
    if name is not None:
        _save(store, name, subject, fitted, data, {"method": best.method, **origin}, replace)
    return dataclasses.replace(result, model=name)


def _choose(
    result: Repaired, subject: Subject, data: Embeddings, regions: list[Region], origin: dict[str, Any], seed: int
) -> tuple[Repaired, Trial | None]:
    """Every remedy's held-out scores, and the best of those that help."""
    truth = subject.task.encode(data.labels)
    bench = Bench.of(subject.task, data.vectors, truth, data.splits == "train", data.groups, regions, seed)
    if isinstance(subject.source, FittedModel):
        trials = list(edit_trials(bench, subject.source, subject.source.rows(data), regions, origin))
    else:
        assert isinstance(subject.source, Linear)
        trials = list(layer_trials(bench, subject.source, regions))
    before, stands_in = baseline(bench, subject.logits(data), trials)
    best = choose(bench, before, trials)

    shown, judging = best or min(trials, key=lambda trial: bench.cost(trial.logits)), bench.judging
    judged = [Region(one.label, one.name, one.inside[judging], one.absent) for one in regions]
    slices, worst, accuracy = _changes(subject, truth[judging], judged, before[judging], shown.logits[judging])
    return dataclasses.replace(
        result,
        method=best.method if best else None,
        judged_on=f"{judging.sum():,} {'val' if bench.unseen else 'training'} items, each scored by a fit without it",
        before=Tried("refit" if stands_in else subject.name, *bench.accuracies(before)),
        tried=[Tried(trial.method, *bench.accuracies(trial.logits)) for trial in trials],
        slices=slices,
        worst=worst,
        accuracy=accuracy,
        notes=_notes(subject, bench, stands_in, helped=best is not None),
    ), best


def _changes(
    subject: Subject, truth: np.ndarray, regions: Sequence[Region], before: np.ndarray, after: np.ndarray
) -> tuple[list[SliceChange], Change, Change]:
    old, new = subject.task.decide(before), subject.task.decide(after)
    changes = cells(subject.task, truth, regions).changes(old, new, fewest=FEWEST_FOR_WORST)
    return changes.slices, changes.worst, share_change(tally((old == truth).all(axis=1), (new == truth).all(axis=1)))


def _notes(subject: Subject, bench: Bench, stands_in: bool, *, helped: bool) -> list[str]:
    notes = []
    if not helped:
        notes.append("No remedy clearly helped the worst slice without harming the others more, so nothing was saved.")
    if stands_in:
        notes.append(
            f"{subject.name} is taken to have been trained on these items, which flatters its scores, so the plain "
            "refit stands in for it. If it never saw them, ingest them as the val split and audit again."
        )
    few = [part for part in bench.parts if len(part) < FEW_ITEMS and part.value not in ("all", "otherwise")]
    notes += [f"There are only {len(part)} items of {part.label} {part.value}. Collect more." for part in few[:5]]
    return notes


def _save(
    store: "StoreLike",
    name: str,
    subject: Subject,
    fitted: Scorer,
    data: Embeddings,
    origin: dict[str, Any],
    replace: bool,
) -> None:
    if isinstance(fitted, FittedModel):
        fitted.seen_ = subject.exposure.after_fitting(data).record
        save_model(store, fitted, name, replace=replace)
        return
    assert isinstance(fitted, Linear)
    save_repaired(subject, fitted, data, name, origin, replace=replace)
