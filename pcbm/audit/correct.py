"""Correct the slice of an audit's finding, with other words or with marked items."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from embedstore import backbones
from embedstore.core import Artifact, Embeddings, Space
from embedstore.errors import InputError, counted, listing
from embedstore.feedback import warn
from pcbm.audit.attributes import FEWEST_IN_SLICE
from pcbm.audit.carrying import boundary_of, completed
from pcbm.audit.cases import Cases, choose_sample
from pcbm.audit.describing import Described, describe
from pcbm.audit.finder import DEEPEST
from pcbm.audit.findings import Finding, either
from pcbm.audit.lexicon import SHOWN, mean_direction
from pcbm.audit.result import Audit
from pcbm.audit.saved import audited_subject, finding_depths, load_audit
from pcbm.audit.sources.contrasts import contrast
from pcbm.audit.sources.marks import moved_boundary
from pcbm.audit.wording import is_shared, measured
from pcbm.audit.workflow import cases_for, with_mistakes
from pcbm.core.brief import brief
from pcbm.core.seen import content_keys
from pcbm.core.tasks import Task
from pcbm.subjects.data import dataset_info
from pcbm.subjects.subject import Subject

if TYPE_CHECKING:
    from embedstore import StoreLike

_OFFERED = 18  # items to mark, on each side of the boundary
_CAVEAT = (
    "A corrected slice counts as not confirmed, because it was drawn by someone who had seen the mistakes on these "
    "items."
)


@brief
@dataclass(frozen=True)
class Corrected:
    """A finding with its new slice.

    Attributes:
        audit: the name of the corrected audit, or None if it was not saved.
        finding: its figures count every audited item of the class. It is never confirmed.
        inside, outside: ids on each side of the new boundary, from the nearest to the farthest, to check it by.
        unmet: marked ids that still lie on the wrong side.
    """

    audit: str | None
    finding: Finding
    inside: list[str]
    outside: list[str]
    unmet: list[str]


def correct_slice(
    store: "StoreLike",
    audit: str | None,
    finding: int,
    *,
    fails_with: Sequence[str] = (),
    needs: Sequence[str] = (),
    inside: Sequence[str] = (),
    outside: Sequence[str] = (),
    name: str | None = None,
    save: bool = True,
) -> Corrected:
    """Draw a finding's slice again, and save a copy of the audit that has it. The audit itself stays as it is.

    Args:
        store: local or served.
        audit: the audit's name, or None for the store's only one.
        finding: the finding's number.
        fails_with, needs: words for what the slice's items show, and for what they lack. With neither, the slice
            keeps its words.
        inside, outside: ids of audited items that belong in the slice, and that do not.
        name: what to save the copy as. By default a fresh name.
        save: false to preview the slice.

    Returns:
        The corrected finding. In the copy it comes first after the confirmed ones, so its number may change.

    Raises:
        InputError: the audit is of a table of predictions, a mark cannot be used, the items do not show the
            words, or the slice or its rest is too small to score.
        ConflictError: the name is taken.
    """
    original = load_audit(store, audit)
    old, reworded = original.finding(finding), bool(fails_with or needs)
    _check(original, old, reworded, inside, outside, save)
    claimed = store.artifacts.claim("audit", name, f"{original.name}-corrected") if save else None
    subject = audited_subject(store, original)
    data = subject.items(store, original.splits)
    seen = subject.exposure.surely_seen(data)
    all_cases = cases_for(subject, data, subject.logits(data), seen)
    cases = all_cases[subject.task.index(str(old.label)) if subject.task.kind == "multilabel" else 0]
    members = _members(old, cases)
    of_class = members[cases.classes]

    boundary, worded = original.boundaries[finding - 1], old
    if reworded:
        depths = _worded_depths(store, original, subject, data, all_cases, fails_with, needs, old)
        boundary = boundary_of(cases.classes, data.vectors, depths)
        depths = completed(cases, data.vectors, depths, boundary)
        worded = replace(old, fails_with=list(fails_with), needs=list(needs), by_absence=not fails_with, condition=None)
    else:
        depths = finding_depths(store, original, old, data)
    marked, belongs = _rows_of([*inside, *outside], data), np.repeat([True, False], [len(inside), len(outside)])
    if len(marked):
        moved = moved_boundary(boundary, data.vectors[of_class], data.vectors[marked], depths[marked], belongs)
        depths, boundary = depths + data.vectors @ (moved - boundary)[:-1] + (moved - boundary)[-1], moved
    unmet = data.ids[marked[(depths[marked] >= 0) != belongs]].tolist()
    if unmet:
        warn(f"The new boundary goes against {counted(len(unmet), 'mark')}. Mark more items like those.")

    new = _remeasured(worded, cases, data.ids, depths)
    if min(new.items, new.other_items) < FEWEST_IN_SLICE:
        raise InputError(
            f"The slice would hold {new.items:,} of {counted(new.items + new.other_items)}, which leaves nothing to "
            "compare. Try other words, or mark items on both sides."
        )
    if old.reverse is not None and not reworded:
        new = replace(new, reverse=_remeasured(old.reverse, cases, data.ids, -depths))
    if claimed is not None:
        copy, new = _with_finding(
            replace(original, name=claimed), new, boundary, content_keys(data.ids.tolist()), depths
        )
        saved = store.artifacts.load("audit", str(original.name))  # which also holds the audited head
        meta, arrays = with_mistakes(store, copy, subject, data, seen).to_saved()
        artifact = Artifact(claimed, original.space, saved.meta | meta, saved.arrays | arrays)
        claimed = store.artifacts.save("audit", artifact, renumber=name is None)
    ids, depths = data.ids[of_class], depths[of_class]
    return Corrected(claimed, new, _offered(ids, depths, depths >= 0), _offered(ids, depths, depths < 0), unmet)


def describer_space(store: "StoreLike", audit: Audit) -> Space | None:
    """The stored space of the joint model that gave an audit its words. None if they came through a text map."""
    named = (space for space in store.spaces(cached=True) if space.name == audit.describer)
    return next((space for space in named if backbones.has_text_encoder(space.spec)), None)


def describer_name(store: "StoreLike", audit: Audit) -> str | None:
    """What asks for an audit's describer again, where a spec can."""
    joint = describer_space(store, audit)
    return joint.name if joint and joint.name == joint.spec.name else None


def describe_again(store: "StoreLike", audit: Audit, task: Task, data: Embeddings, all_cases: list[Cases]) -> Described:
    """The audited items as the audit described them. The store has kept their vectors."""
    return describe(
        store,
        dataset_info(store, audit.dataset),
        data,
        task.classes,
        lambda available, size: choose_sample(all_cases, available, size, 0),
        describer=describer_name(store, audit),
        sample=audit.described or None,
    )


def _check(
    audit: Audit, finding: Finding, reworded: bool, inside: Sequence[str], outside: Sequence[str], save: bool
) -> None:
    if audit.subject_kind == "predictions":
        raise InputError(
            f"The store does not keep the table {audit.subject}, so a new slice cannot be scored. Audit the table "
            "again, with your own words added."
        )
    if (finding.condition is not None or finding.kind == "class") and not reworded:
        raise InputError(f"This slice is a rule ({finding.where}), which marks cannot move. Give it words first.")
    if save and not (reworded or inside or outside):
        raise InputError("There is nothing to correct. Change the words, or mark an item.")
    both = sorted(set(inside) & set(outside))
    if both:
        raise InputError(f"These items are marked both ways: {listing(both)}. Keep one mark for each.")


def _members(finding: Finding, cases: Cases) -> np.ndarray:
    """Marks the finding's classes."""
    named = finding.classes or ([finding.subject] if finding.label else cases.names)
    members = np.isin(cases.names, named) & (cases.sizes > 0)
    if not members.any():
        raise InputError(f"No audited item is of {finding.subject} any more. Audit the model again.")
    return members


def _rows_of(ids: Sequence[str], data: Embeddings) -> np.ndarray:
    rows = {id: row for row, id in enumerate(data.ids.tolist())}
    unknown = [id for id in ids if id not in rows]
    if unknown:
        raise InputError(f"The audit did not read {listing(unknown)}. Mark only items of the splits that it read.")
    return np.array([rows[id] for id in ids], np.intp)


def _worded_depths(
    store: "StoreLike",
    audit: Audit,
    subject: Subject,
    data: Embeddings,
    all_cases: list[Cases],
    fails_with: Sequence[str],
    needs: Sequence[str],
    old: Finding,
) -> np.ndarray:
    """The contrast of the words on the described items. A side with new words must be true of its items by itself."""
    described = describe_again(store, audit, subject.task, data, all_cases)
    descriptions, sides = described.descriptions, [list(words) for words in (fails_with, needs) if words]
    bank = described.embed(list(dict.fromkeys([*fails_with, *needs])))
    scores = descriptions.along(descriptions.described, np.array([mean_direction(bank, words) for words in sides])).T
    for words, own in zip(sides, scores, strict=True):
        if set(words) - {*old.fails_with, *old.needs} and contrast(descriptions.described, own, None, ("", "")) is None:
            how = "Nearly all the items show" if np.median(own) >= SHOWN else "The items do not clearly show"
            raise InputError(f"{how} {either(words)}, so that draws no slice. Try other words, or mark items.")
    attribute = contrast(descriptions.described, scores[0], scores[1] if len(sides) > 1 else None, ("", ""))
    if attribute is None and len(sides) == 1:
        raise InputError(f"{either(sides[0])} draws no slice by itself. Add words for the other side.")
    if attribute is None:
        raise InputError(f"{either(sides[0])} and {either(sides[-1])} fit the same items. Leave out one side.")
    return attribute.depths if fails_with else -attribute.depths


def _remeasured(finding: Finding, cases: Cases, ids: np.ndarray, depths: np.ndarray) -> Finding:
    """The figures and examples of a new slice under a finding's words, with none of the old one's evidence."""
    words = {name: getattr(finding, name) for name in ("fails_with", "needs", "by_absence", "number")}
    shared = is_shared(cases.classes, depths >= 0, depths < 0)
    return replace(measured(cases, ids, _members(finding, cases), depths), **words, corrected=True, contextual=shared)


def _offered(ids: np.ndarray, depths: np.ndarray, side: np.ndarray) -> list[str]:
    """Items of one side, most of them near the boundary, where a mark tells most."""
    nearest = ids[side][np.argsort(np.abs(depths[side]), kind="stable")]
    ranks = np.linspace(0, 1, _OFFERED) ** 2 * (len(nearest) - 1)
    return nearest[np.unique(ranks.round().astype(int))].tolist()


def _with_finding(
    audit: Audit, finding: Finding, boundary: np.ndarray, keys: np.ndarray, depths: np.ndarray
) -> tuple[Audit, Finding]:
    """The audit with the corrected finding first after the confirmed ones, and that finding with its new number."""
    others = [one for one in audit.findings if one.number != finding.number]
    place = sum(one.confirmed for one in others)
    ordered = [*others[:place], finding, *others[place:]]
    rows = [one.number - 1 for one in ordered]
    boundaries, all_depths = audit.boundaries[rows], np.full((len(rows), len(keys)), np.nan, np.float16)
    _, now, then = np.intersect1d(keys, audit.keys, return_indices=True)
    all_depths[:, now] = audit.depths[rows][:, then]
    boundaries[place], all_depths[place] = boundary, depths.clip(-DEEPEST, DEEPEST)
    findings, notes = [one.numbered(number) for number, one in enumerate(ordered, 1)], [*audit.notes, _CAVEAT]
    changed = replace(audit, findings=findings, boundaries=boundaries, keys=keys, depths=all_depths)
    return replace(changed, notes=list(dict.fromkeys(notes))), findings[place]
