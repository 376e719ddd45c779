"""Correct the slice of an audit's finding, with other words or with marked items."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from embedstore import backbones
from embedstore.core import Artifact, Embeddings, Space, unit
from embedstore.errors import InputError, counted, listing
from embedstore.feedback import warn
from pcbm.audit.carrying import Carrier
from pcbm.audit.cases import Cases, cases_of, choose_sample, pooled
from pcbm.audit.correcting import moved_boundary
from pcbm.audit.describing import describe
from pcbm.audit.evidence import FEWEST_IN_SLICE, best_threshold
from pcbm.audit.findings import Finding
from pcbm.audit.result import Audit
from pcbm.audit.saved import audited_subject, load_audit
from pcbm.audit.search import Candidate
from pcbm.audit.selection import EXAMPLES
from pcbm.core.brief import brief
from pcbm.subjects.data import dataset_info
from pcbm.subjects.subject import Subject

if TYPE_CHECKING:
    from embedstore import StoreLike

__all__ = ["Corrected", "correct_slice", "describer_space"]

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
        InputError: the audit is of a table of predictions, a mark cannot be used, or the slice or its rest is too
            small to score.
        ConflictError: the name is taken.
    """
    original = load_audit(store, audit)
    old, reworded = original.finding(finding), bool(fails_with or needs)
    _check(original, old, reworded, inside, outside, save)
    name = store.artifacts.claim("audit", name, f"{original.name}-corrected") if save else None
    subject = audited_subject(store, original)
    data = subject.items(store, original.splits)
    logits = subject.logits(data)
    by_class = cases_of(subject.task, subject.task.encode(data.labels), logits, data.splits == "train")
    cases = _cases_of(old, by_class)

    boundary, new = original.boundaries[finding - 1], old
    if reworded:
        boundary = _worded_boundary(store, original, subject, data, by_class, cases, fails_with, needs)
        new = replace(old, fails_with=list(fails_with), needs=list(needs), by_absence=not fails_with, condition=None)
        new = replace(new, kind="fails", relies=False)
    marked, belongs = _rows_of([*inside, *outside], data), np.repeat([True, False], [len(inside), len(outside)])
    if len(marked):
        boundary = moved_boundary(boundary, data.vectors[cases.rows], data.vectors[marked], belongs)
    depths = data.vectors @ boundary[:-1] + boundary[-1]
    unmet = data.ids[marked[(depths[marked] >= 0) != belongs]].tolist()
    if unmet:
        warn(f"The new boundary goes against {counted(len(unmet), 'mark')}. Mark more items like those.")

    ids, depths = data.ids[cases.rows], depths[cases.rows]
    answers = subject.task.decode(subject.task.decide(logits[cases.rows]))
    new = _measured(new, cases, ids, depths, answers)
    if name is not None:
        new = _save(store, name, original, new, boundary)
    return Corrected(name, new, _offered(ids, depths, depths >= 0), _offered(ids, depths, depths < 0), unmet)


def describer_space(store: "StoreLike", audit: Audit) -> Space | None:
    """The stored space of the joint model that gave an audit its words. None if they came through a text map."""
    named = (space for space in store.spaces(cached=True) if space.name == audit.describer)
    return next((space for space in named if backbones.has_text_encoder(space.spec)), None)


def _check(
    audit: Audit, finding: Finding, reworded: bool, inside: Sequence[str], outside: Sequence[str], save: bool
) -> None:
    if audit.subject_kind == "predictions":
        raise InputError(
            f"The store does not keep the table {audit.subject}, so a new slice cannot be scored. Audit the table "
            "again, with your own words added."
        )
    if finding.condition is not None and not reworded:
        raise InputError(f"This slice is a rule ({finding.where}), which marks cannot move. Give it words first.")
    if save and not (reworded or inside or outside):
        raise InputError("There is nothing to correct. Change the words, or mark an item.")
    both = sorted(set(inside) & set(outside))
    if both:
        raise InputError(f"These items are marked both ways: {listing(both)}. Keep one mark for each.")


def _cases_of(finding: Finding, by_class: list[Cases]) -> Cases:
    for cases in (*by_class, pooled(by_class)):
        if (cases.label, cases.absent) == (finding.label, finding.absent):
            return cases
    raise InputError(f"No audited item is of {finding.subject} any more. Audit the model again.")


def _rows_of(ids: Sequence[str], data: Embeddings) -> np.ndarray:
    rows = {id: row for row, id in enumerate(data.ids.tolist())}
    unknown = [id for id in ids if id not in rows]
    if unknown:
        raise InputError(f"The audit did not read {listing(unknown)}. Mark only items of the splits that it read.")
    return np.array([rows[id] for id in ids], np.intp)


def _worded_boundary(
    store: "StoreLike",
    audit: Audit,
    subject: Subject,
    data: Embeddings,
    by_class: list[Cases],
    cases: Cases,
    fails_with: Sequence[str],
    needs: Sequence[str],
) -> np.ndarray:
    """As the audit draws one: the words score the described sample, and a regression carries that to every item."""
    joint = describer_space(store, audit)
    described = describe(
        store,
        dataset_info(store, audit.dataset),
        data,
        subject.task.classes,
        lambda available, size: choose_sample(by_class, available, size, 0),
        describer=joint.name if joint and joint.name == joint.spec.name else None,
        sample=audit.described or None,
    )
    mapped = None if backbones.has_text_encoder(described.space.spec) else audit.dataset
    scores = np.zeros(len(described.vectors), np.float32)
    for words, sign in ((fails_with, 1), (needs, -1)):
        if words:
            bank = store.concepts.from_text(list(words), backbone=described.space, dataset=mapped, save=False)
            scores += sign * unit(described.vectors) @ unit(bank.vectors).mean(axis=0)
    descriptions = described.descriptions
    sample = cases.sampled(descriptions.described[cases.rows])
    sample_scores = scores[descriptions.positions[sample.rows]]
    threshold, _ = best_threshold(sample, sample_scores)
    candidate = Candidate(sample, sample_scores, threshold, p_value=1.0)
    return Carrier(data.vectors, descriptions.described).boundary(candidate, scores, cases.rows)


def _measured(
    finding: Finding, cases: Cases, ids: np.ndarray, depths: np.ndarray, answers: list[tuple[str, ...]]
) -> Finding:
    """The finding with the figures and examples of a new slice, and with none of the old one's evidence."""
    inside = depths >= 0
    if min(inside.sum(), (~inside).sum()) < FEWEST_IN_SLICE:
        raise InputError(
            f"The slice would hold {inside.sum():,} of {counted(len(inside))}, which leaves nothing to compare. "
            "Try other words, or mark items on both sides."
        )
    deepest = np.argsort(-(depths + cases.wrong), kind="stable")
    examples = deepest[inside[deepest]][:EXAMPLES]
    passing = deepest[::-1][(~inside & ~cases.hard)[deepest[::-1]]][:EXAMPLES]
    mistaken_for = finding.mistaken_for if finding.kind == "resembles" else None
    if mistaken_for is None and cases.exclusive and cases.label is not None:
        rivals = Counter(answers[row][0] for row in np.flatnonzero(inside & cases.wrong))
        mistaken_for = rivals.most_common(1)[0][0] if rivals else None
    return replace(
        finding,
        confirmed=False,
        corrected=True,
        p_value=1.0,
        items=int(inside.sum()),
        other_items=int((~inside).sum()),
        error_rate=cases.error_rate(inside),
        other_error_rate=cases.error_rate(~inside),
        hard_rate=float(cases.hard[inside].mean()),
        other_hard_rate=float(cases.hard[~inside].mean()),
        examples=ids[examples].tolist(),
        passing=ids[passing].tolist(),
        wrong_examples=ids[examples[cases.wrong[examples]]].tolist(),
        mistaken_for=mistaken_for,
        estimated=False,
        agrees_with=[],
    )


def _offered(ids: np.ndarray, depths: np.ndarray, side: np.ndarray) -> list[str]:
    """Items of one side, most of them near the boundary, where a mark tells most."""
    nearest = ids[side][np.argsort(np.abs(depths[side]), kind="stable")]
    ranks = np.linspace(0, 1, _OFFERED) ** 2 * (len(nearest) - 1)
    return nearest[np.unique(ranks.round().astype(int))].tolist()


def _save(store: "StoreLike", name: str, audit: Audit, finding: Finding, boundary: np.ndarray) -> Finding:
    others = [one for one in audit.findings if one.number != finding.number]
    place = sum(one.confirmed for one in others)
    ordered = [*others[:place], finding, *others[place:]]
    boundaries = audit.boundaries[[one.number - 1 for one in ordered]]
    boundaries[place] = boundary
    findings = [replace(one, number=number) for number, one in enumerate(ordered, 1)]
    copy = replace(audit, name=name, findings=findings, notes=list(dict.fromkeys([*audit.notes, _CAVEAT])))

    saved = store.artifacts.load("audit", str(audit.name))  # which also holds the audited head
    meta = saved.meta | {key: value for key, value in copy.to_dict().items() if key != "audit"}
    store.artifacts.save("audit", Artifact(name, audit.space, meta, saved.arrays | {"boundaries": boundaries}))
    return findings[place]
