"""Try the remedies for an audit's findings, and save the one that helps most."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from embedstore.core import Embeddings
from embedstore.errors import InputError
from embedstore.feedback import warn
from embedstore.spelling import option
from pcbm.audit.findings import FEW_ITEMS, Finding
from pcbm.audit.result import Audit
from pcbm.audit.saved import audited_subject, load_audit
from pcbm.core.bottleneck import Linear
from pcbm.core.options import with_defaults
from pcbm.core.tasks import Task
from pcbm.model.fitted import FittedModel
from pcbm.pages import files
from pcbm.repairing import checkpoint, edits, layers
from pcbm.repairing.deep import Deepened, DeepRepair
from pcbm.repairing.fitting import Features
from pcbm.repairing.objections import Cause, objection
from pcbm.repairing.options import RepairOptions
from pcbm.repairing.problems import Target
from pcbm.repairing.result import Repaired, Tried
from pcbm.repairing.targets import column_targets, finding_target
from pcbm.repairing.trials import FEWEST_FOR_WORST, Bench, Scorer, Trial
from pcbm.repairing.weights import weight_columns, write_weights
from pcbm.stats.cells import cells
from pcbm.stats.paired import Change, hits_change
from pcbm.stats.slices import SliceChange
from pcbm.subjects.columns import categorical_columns, column_names
from pcbm.subjects.data import TRAINING_SPLITS, batches, concatenate
from pcbm.subjects.heads import save_repaired
from pcbm.subjects.models import save_model
from pcbm.subjects.scored import scored_items
from pcbm.subjects.subject import Subject

if TYPE_CHECKING:
    from embedstore import StoreLike

_NO_SLICE = "The audit found no slice to repair."


def repair(
    store: "StoreLike",
    audit: Audit | str | None = None,
    *,
    save: bool = True,
    allow_code: bool = False,
    **given: Unpack[RepairOptions],
) -> Repaired:
    """Fit an audited model again so that its worst slices improve, or decline if nothing helps.

    Args:
        store: local or served.
        audit: an audit or its name. By default, the store's only one.
        save: false to preview the repair and save nothing.
        allow_code: let a `py:` model's code run, to write its checkpoint.
        **given: the findings to repair, the files to write, and the name to save under.

    Returns:
        Every remedy's held-out scores, and the choice. Its `model` is None if nothing was saved.

    Raises:
        InputError: the audit has no such finding, or nothing says which items the model was trained on.
        ConflictError: the name or the destination is taken.
    """
    options = with_defaults(RepairOptions, given)
    audit = audit if isinstance(audit, Audit) else load_audit(store, audit)
    chosen, columns, result = _chosen(audit, options)
    if options["weights"] is not None:
        files.check_destination(Path(options["weights"]), [".csv"])
        if audit.subject_kind == "predictions":
            return only_weights(store, audit, options)[0]
    subject = audited_subject(store, audit, options["trained_on"])
    name = _claim(store, audit, subject, options, allow_code) if save else None
    if not chosen and not columns:
        return replace(result, notes=[_NO_SLICE])
    subject.require_known()
    if "test" in audit.splits:
        warn("The audit read the test split, so scores there no longer judge the repair fairly.")

    data = subject.items(store, _fitted_splits(audit))
    targets = _targets(store, audit, chosen, columns, subject.task, data)
    asked = {None, *options["findings"], *(one.number for one in chosen if one.corrected)}
    required = [one for one in targets if one.finding in asked]
    features = Features(data.vectors, _last_layer(subject))
    bench, before = _bench(subject, data, features, targets, required, options["seed"])
    chosen = [one for one in chosen if one.kind == "class" or one.number in {kept.finding for kept in bench.targets}]
    origin = {"audit": audit.name, "findings": [one.number for one in chosen if one.kind != "class"], "by": columns}
    guarded = _targets(store, audit, audit.trusted, [], subject.task, data)
    guarded += [column_targets(store, [one], subject.task, data)[0] for one in categorical_columns(store, data.dataset)]
    test = scored_items(store, subject, fitted=data) if store.count(subject.dataset, split="test") else None
    test = test if test and test.held_out else None

    with ExitStack() as stack:
        trials = _trials(bench, subject, data, features, origin)
        if options["deep"]:
            deep = stack.enter_context(DeepRepair(store, subject, bench, features, data, test.data if test else None))
            bench, trials = deep.bench, [*trials, deep.trial(options["seed"])]
        result = replace(result, findings=[one.number for one in chosen])
        result, best = _choose(result, subject, bench, before, trials, guarded, _cause(chosen))
        if best is None and options["deep"]:  # where the deep remedy fails, a last layer may still pass
            second, best = _choose(result, subject, bench, before, trials[:-1], guarded, _cause(chosen))
            result = result if best is None else replace(second, tried=result.tried)
        if best is None and bench.has_unseen and bench.seen[bench.judging].any():
            # Unseen items alone can also judge a correction to the subject's own layer. A second try must be sure.
            bench = replace(bench, judging=~bench.seen)
            second, best = _choose(
                result, subject, bench, before, _trials(bench, subject, data, features, origin), guarded, "unproven"
            )
            result = result if best is None else second
        if options["weights"] is not None and save:
            write_weights(Path(options["weights"]), weight_columns(subject.task, data, bench.targets, result.method))
            result = replace(result, weights=str(options["weights"]))
        if best is None:
            return result
        fitted = best.finish()
        if test is not None:
            logits = fitted.logits(deep.test_rows if isinstance(fitted, Deepened) else test.data.vectors)
            there = _targets(store, audit, chosen, columns, subject.task, test.data)
            slices, worst, accuracy = _changes(subject.task, test.truth, there, test.logits, logits, test.data.groups)
            result = replace(result, test_slices=slices, test_worst=worst, test_accuracy=accuracy)
            if worst.high < 0:
                result.notes.append("The worst slice clearly fell on the test split. Keep the model that you have.")
        if name is None:
            return result
        out, overwrite = options["out"], options["replace"]
        if isinstance(fitted, Deepened):
            path = deep.write(fitted, Path(str(out)), overwrite=overwrite, allow_code=allow_code)
            return replace(result, checkpoint=str(path))
    name = _save(store, name, subject, fitted, data, {"method": best.method, **origin}, options)
    written = out and str(checkpoint.export_checkpoint(store, name, out, replace=overwrite, allow_code=allow_code))
    return replace(result, model=name, checkpoint=written or None)


def _chosen(audit: Audit, options: RepairOptions) -> tuple[list[Finding], list[str], Repaired]:
    """The findings and columns to repair, and the result before anything is tried."""
    columns = column_names(options["by"])
    chosen = [audit.finding(number) for number in options["findings"]] or ([] if columns else audit.worth_repairing)
    # An item belongs to the first slice that holds it, and a worse slice is often only a fragment of a strong shortcut.
    chosen.sort(key=lambda finding: (not finding.corrected, not _is_strong_shortcut(finding)))
    return chosen, columns, Repaired(None, None, str(audit.name), audit.subject_kind, [one.number for one in chosen])


def _is_strong_shortcut(finding: Finding) -> bool:
    """On both of its sides, at most a quarter of the items go against it."""
    rare = all(3 * side.items <= side.other_items for side in finding.sides)
    return finding.confirmed and finding.kind == "relies" and rare


def _cause(findings: Sequence[Finding]) -> Cause:
    confirmed = [one for one in findings if one.confirmed]
    return "shortcut" if any(one.kind == "relies" for one in confirmed) else "confirmed" if confirmed else "unproven"


def _claim(store: "StoreLike", audit: Audit, subject: Subject, options: RepairOptions, allow_code: bool) -> str:
    """The name to save under, once it is known that all that was asked for can be written."""
    name, out = options["name"], options["out"]
    if name is not None and name == subject.name and subject.kind == "pcbm":
        raise InputError(f"A repair makes a new model, and {name!r} stays as it is. Choose another name.")
    if options["deep"] and out is None:
        raise InputError(f"{option('deep', True)} makes a new checkpoint. Name a folder for it with {option('out')}.")
    if out is not None:
        if subject.classifier is None:
            raise InputError(f"{subject.name} is a concept model, and has no checkpoint. Leave out {option('out')}.")
        checkpoint.check_destination(subject.classifier, Path(out), replace=options["replace"], allow_code=allow_code)
    return store.artifacts.claim("model", name, f"{audit.dataset}-repaired", replace=options["replace"])


def _fitted_splits(audit: Audit) -> Sequence[str]:
    return [one for one in audit.splits if one != "test"] or TRAINING_SPLITS


def _targets(
    store: "StoreLike", audit: Audit, findings: Sequence[Finding], columns: Sequence[str], task: Task, data: Embeddings
) -> list[Target]:
    """Every remedy balances the classes, so a class that fails as a whole needs no target, unless it is a label."""
    sliced = [one for one in findings if one.kind != "class" or task.kind == "multilabel"]
    return [
        *(finding_target(store, audit, one, task, data) for one in sliced),
        *column_targets(store, columns, task, data),
    ]


def only_weights(
    store: "StoreLike", audit: Audit, options: RepairOptions
) -> tuple[Repaired, dict[str, list[Any]] | None]:
    """The repair of a subject that cannot be fitted here: a weight for each item, also in any file that is named."""
    chosen, columns, result = _chosen(audit, options)
    if not chosen and not columns:
        return replace(result, notes=[_NO_SLICE]), None
    data = concatenate(list(batches(store, audit.dataset, audit.space, _fitted_splits(audit))))
    task = Task.from_labels(data.labels)
    data = data if task.kind == "multilabel" else data.take(np.array(list(map(bool, data.labels))))
    weights, path = (
        weight_columns(task, data, _targets(store, audit, chosen, columns, task, data), None),
        options["weights"],
    )
    if path is not None:
        write_weights(Path(path), weights)
    note = f"Only the answers of {audit.subject} are here, so these weights could not be tried. Compare after training."
    return replace(result, weights=None if path is None else str(path), notes=[note]), weights


def _last_layer(subject: Subject) -> Linear:
    """A concept model has none, but a fresh one still tells which attributes help."""
    if isinstance(subject.source, Linear):
        return subject.source
    return Linear(np.zeros((subject.task.rows, subject.space.dim), np.float32), np.zeros(subject.task.rows, np.float32))


def _bench(
    subject: Subject, data: Embeddings, features: Features, targets: list[Target], required: list[Target], seed: int
) -> tuple[Bench, Trial]:
    """The bench with the targets that help, and what a remedy has to beat."""
    seen, before, task = subject.seen(data), subject.logits(data), subject.task
    assert seen is not None
    bench = Bench.of(task, data.vectors, task.encode(data.labels), seen, data.groups, targets, seed)
    model, refit = subject.model, before
    if seen.any():
        refit = edits.plain_refit(bench, model, model.rows(data)) if model else layers.plain_refit(bench, features)
        bench = bench.judged_fairly(before, refit)
    bench = replace(bench, targets=layers.useful_targets(bench, features, required))
    # Training items flatter the subject, so a refit stands in for it on those, unless it is worse even so.
    stand_in = np.where(seen[:, None], refit, before)
    flattered = bench.cost(stand_in) > bench.cost(before)
    return bench, Trial(
        layers.REFIT.name if flattered else subject.name, stand_in if flattered else before, lambda: features.subject
    )


def _trials(
    bench: Bench, subject: Subject, data: Embeddings, features: Features, origin: dict[str, Any]
) -> list[Trial]:
    if subject.model is not None:
        return list(edits.edit_trials(bench, subject.model, subject.model.rows(data), origin))
    return list(layers.layer_trials(bench, features))


def _choose(
    result: Repaired,
    subject: Subject,
    bench: Bench,
    baseline: Trial,
    trials: Sequence[Trial],
    guarded: Sequence[Target],
    cause: Cause,
) -> tuple[Repaired, Trial | None]:
    """Every remedy's held-out scores, and the best of them if it helps."""
    why = "You asked for the deep remedy, and no other was clearly better."
    if cause == "shortcut" and not any(trial.favoured for trial in trials):
        trials = [replace(trial, favoured=trial.method != layers.CONTROL.name) for trial in trials]
        why = "The control would leave the shortcut in place, and it was not clearly better."
    best, judging, before = bench.best(trials), bench.judging, baseline.logits
    cause = "unproven" if best.method == layers.CONTROL.name else cause  # it makes no use of what was found
    reason = objection(bench, before, best.logits, guarded, cause)
    judged = [
        replace(one, regions=[replace(at, inside=at.inside[judging]) for at in one.regions]) for one in bench.targets
    ]
    slices, worst, accuracy = _changes(
        subject.task, bench.truth[judging], judged, before[judging], best.logits[judging], bench.groups[judging]
    )

    def scored(method: str, logits: np.ndarray) -> Tried:
        return Tried(method, *bench.accuracies(logits), bench.cost(logits))

    tried = [scored(trial.method, trial.logits) for trial in trials]
    notes = [] if reason is None else [f"The best remedy is {best.method}, but {reason}, so nothing was saved."]
    if reason is None and best.method != min(tried, key=lambda one: one.cost).method:
        notes.append(why)
    if baseline.method == layers.REFIT.name and bench.seen[judging].any():
        notes.append(
            f"{subject.name} was trained on {bench.seen[judging].sum():,} of the judging items, which flatters its "
            "scores, so on those a plain refit stands in for it."
        )
    few = [part for part in bench.parts if len(part) < FEW_ITEMS and part.value not in ("all", "otherwise")]
    notes += [f"There are only {len(part)} items of {part.label} {part.value}. Collect more." for part in few[:5]]
    items = "items" if bench.seen[judging].any() else f"items that {subject.name} has never seen"
    return replace(
        result,
        method=None if reason else best.method,
        judged_on=f"{judging.sum():,} {items}, each scored by a fit without it",
        before=scored(baseline.method if bench.seen[judging].all() else subject.name, before),
        tried=tried,
        slices=slices,
        worst=worst,
        accuracy=accuracy,
        notes=notes,
    ), None if reason else best


def _changes(
    task: Task, truth: np.ndarray, targets: Sequence[Target], before: np.ndarray, after: np.ndarray, groups: np.ndarray
) -> tuple[list[SliceChange], Change, Change]:
    old, new = task.decide(before), task.decide(after)
    parts = cells(task, truth, [region for target in targets for region in target.regions])
    changes = parts.changes(old, new, fewest=FEWEST_FOR_WORST, groups=groups)
    return changes.slices, changes.worst, hits_change((old == truth).all(axis=1), (new == truth).all(axis=1), groups)[0]


def _save(
    store: "StoreLike",
    name: str,
    subject: Subject,
    fitted: Scorer,
    data: Embeddings,
    origin: dict[str, Any],
    options: RepairOptions,
) -> str:
    how = {"replace": options["replace"], "renumber": options["name"] is None}
    if isinstance(fitted, FittedModel):
        fitted.seen_ = subject.exposure.after_fitting(data).record
        return save_model(store, fitted, name, **how)
    assert isinstance(fitted, Linear)
    return save_repaired(subject, fitted, data, name, origin, **how)
