"""Words for the items that a new model fixes or breaks: the audit's search, with a change in place of a mistake."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from embedstore.core import Embeddings
from embedstore.errors import BackboneError
from embedstore.feedback import note
from pcbm.audit.cases import Cases, cases_of, choose_sample, half_of
from pcbm.audit.describing import looks
from pcbm.audit.finder import Found, Items, find
from pcbm.audit.lexicon import Descriptions
from pcbm.core.tasks import Task
from pcbm.stats.paired import share_change
from pcbm.stats.slices import SliceChange
from pcbm.subjects.data import dataset_info

if TYPE_CHECKING:
    from embedstore import StoreLike


def changed_slices(
    store: "StoreLike",
    task: Task,
    data: Embeddings,
    logits: tuple[np.ndarray, np.ndarray],
    describer: str | None,
    seed: int,
) -> list[SliceChange]:
    """The confirmed and named slices in which fixes or breaks gather, where the slice's accuracy clearly changes."""
    truth, unseen = task.encode(data.labels), np.zeros(len(data), bool)
    pairs = list(zip(*(cases_of(task, truth, one, unseen, data.groups) for one in logits), strict=True))
    changed = [old.with_mistakes(old.wrong != new.wrong) for old, new in pairs]

    def sampler(available: np.ndarray, size: int) -> np.ndarray:
        return choose_sample(changed, available, size, seed)

    def unreached(error: BackboneError) -> None:
        note(f"No words could reach these items, so they are compared by class and slice only. {error}")

    info = dataset_info(store, data.dataset)
    for described in looks(store, info, data, task.classes, sampler, unreached, describer=describer):
        if described is None:
            return []
        searches = [
            (old, new, _search(better, worse, described.descriptions, data, seed))
            for old, new in (pairs if described.trusted else ())
            for better, worse in ((old, new), (new, old))
        ]
        known = described.descriptions.described
        if not any(one.finding.confirmed for *_, found in searches for one in found):
            break  # a slice that is found gets its figures from all that can be described
    changes = [one for search in searches for one in _changes(*search, known)]
    return list({(one.label, one.value, one.has_label): one for one in changes}.values())


def _search(better: Cases, worse: Cases, descriptions: Descriptions, data: Embeddings, seed: int) -> list[Found]:
    """The slices in which the items gather that only `worse` gets wrong."""
    cases, known = worse.with_mistakes(worse.wrong & ~better.wrong), descriptions.described
    view = known, descriptions.vectors
    return find([cases], Items(data.ids, data.vectors, known, half_of(cases, seed), {}, {}, descriptions, view))[0]


def _changes(old: Cases, new: Cases, found: list[Found], known: np.ndarray) -> Iterator[SliceChange]:
    kinds = 2 * ~old.wrong + ~new.wrong
    weights = old.with_mistakes(old.wrong != new.wrong).weights(known)  # the sample holds more of the changed items
    for key, rows in (named for one in found for named in _named_slices(one, old)):
        change = share_change(np.bincount(kinds[rows], weights[rows], 4).round().astype(int)[None])
        if change.low > 0 or change.high < 0:
            yield SliceChange(*key, **vars(change))


def _named_slices(found: Found, cases: Cases) -> Iterator[tuple[tuple[str, str, bool], np.ndarray]]:
    """Each class's part of a finding: its label, its words and whether it has that label, and then its items."""
    finding = found.finding
    for side, inside in zip(finding.sides, (found.depths >= 0, found.depths < 0), strict=False):
        if finding.confirmed and finding.kind != "class" and not side.wordless:
            for label in side.classes or ([side.label] if side.label else cases.names):
                members = cases.classes == cases.names.index(side.subject if side.absent else label)
                yield (label, side.where, not side.absent), inside & members
