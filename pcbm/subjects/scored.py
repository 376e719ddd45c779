"""A subject's answers on the items that a score may count."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from embedstore.core import Embeddings
from embedstore.errors import InputError, counted, listing, quoted
from embedstore.feedback import progress, warn
from embedstore.spelling import option
from pcbm.core.brief import brief
from pcbm.subjects.columns import group_column
from pcbm.subjects.data import Scorer, batches, concatenate, split_names
from pcbm.subjects.overlap import overlaps
from pcbm.subjects.screening import screen
from pcbm.subjects.seen import how_to_say
from pcbm.subjects.subject import Subject, Unjudged

if TYPE_CHECKING:
    from embedstore import StoreLike


@dataclass(frozen=True)
class LeftOut:
    """How many items of a split a score does not count, by cause."""

    copies: int  # items that the model was trained on, or copies of them
    deleted: int  # their files have gone
    unanswered: int  # a table has no row for them
    unknown_label: int  # the model has no output for their label


@brief
@dataclass(frozen=True, eq=False)
class ScoredItems:
    subject: Subject
    split: str
    data: Embeddings
    truth: np.ndarray
    logits: np.ndarray
    others: dict[str, np.ndarray]  # further scorers' logits for the same items
    left_out: LeftOut
    held_out: bool | None  # the model has seen none of these items; None where that is unknown
    caveats: list[str]

    def require_fair(self) -> None:
        """Stop a verdict that would rest on items which the model has seen, or may have, unless they were asked for."""
        self.subject.require_known()
        if self.split == "test" and not self.held_out:
            raise InputError(
                f"{self.subject.name} was trained on the test split of {self.subject.dataset!r}, so its score there "
                f"shows nothing. Ingest items that it has never seen with {option('split', 'test')}."
            )


def scored_items(
    store: "StoreLike",
    subject: Subject,
    split: str = "test",
    *,
    fitted: Embeddings | None = None,
    others: Mapping[str, Scorer] | None = None,
    labelled: Callable[[Embeddings], Embeddings] | None = None,
    vectors: bool = True,
) -> ScoredItems:
    """Score a split without deleted files, and the test split without copies of training items. Caveats are warned of.

    Args:
        store: local or served.
        subject: what is scored.
        split: a split, or "all".
        fitted: more items whose copies must stay out, such as those that a repair is fitted on.
        others: more functions from vectors to logits, to score in the same pass.
        labelled: gives labels to items that have none.
        vectors: false to drop each batch's vectors once it is scored, so that a split of any size fits in memory.

    Raises:
        InputError: no item is left.
    """
    screened = screen(subject.exposure if fitted is None else subject.exposure.after_fitting(fitted), split)
    unjudged, parts, logits = Unjudged(), [], []
    more: dict[str, list[np.ndarray]] = {name: [] for name in others or {}}
    with progress("Scoring") as advance:
        for batch in batches(store, subject.dataset, subject.space, split_names(split)):
            data = subject.judged(screened.kept(labelled(batch) if labelled else batch), unjudged)
            if len(data):
                logits.append(subject.logits(data))
                for name, scorer in (others or {}).items():
                    more[name].append(scorer(data.vectors))
                parts.append(data if vectors else replace(data, vectors=np.zeros((len(data), 0), np.float32)))
            advance(len(batch))
    subject.require_items(parts, [split], unjudged)
    data = concatenate(parts)
    seen = len(screened.seen.intersection(data.ids.tolist()))
    caveats = [*unjudged.caveats(subject), *screened.caveats, *_flattering(store, subject, split, data, seen)]
    caveats += [] if seen or split == "all" else _crossing(store, subject, split, data)
    for caveat in caveats:
        warn(caveat)
    return ScoredItems(
        subject=subject,
        split=split,
        data=data,
        truth=subject.task.encode(data.labels),
        logits=np.concatenate(logits),
        others={name: np.concatenate(found) for name, found in more.items()},
        left_out=LeftOut(len(screened.copies), len(screened.deleted), unjudged.unanswered, unjudged.labels.total()),
        held_out=False if seen else None if subject.trained_on is None else True,
        caveats=caveats,
    )


def _crossing(store: "StoreLike", subject: Subject, split: str, data: Embeddings) -> list[str]:
    """Groups, such as patients, that have items both among these and in training."""
    column = group_column(store, subject.dataset)
    splits = [one for one in subject.trained_on or ["train"] * bool(subject.exposure.record) if one != split]
    if column is None or not splits:
        return []
    scored = {item.group for item in store.items(subject.dataset, ids=data.ids.tolist()) if item.group}
    shared = scored & {item.group for one in splits for item in store.items(subject.dataset, split=one)}
    if not shared:
        return []
    return [
        f"{len(shared):,} of the {len(scored):,} values of {quoted(column)} in {split} also have items in "
        f"{' or '.join(splits)}: {listing(sorted(map(str, shared)), 3)}. Expect a lower score on new ones."
    ]


def _flattering(store: "StoreLike", subject: Subject, split: str, data: Embeddings, seen: int) -> list[str]:
    if subject.model is not None and not subject.trained_on:
        return list(overlaps(store, subject.model, subject.dataset, split, data.ids))
    if seen:
        share = "all" if seen == len(data) else f"{seen:,} of"
        return [f"{subject.name} has seen {share} the {counted(len(data))} scored, so the score is too high."]
    if subject.trained_on is None:
        return [f"If {subject.name} was trained on these items, the score is too high. {how_to_say()}"]
    return []
