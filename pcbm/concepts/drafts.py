"""One concept from whatever a person has given so far: words or a saved concept, and marked items."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from embedstore.core import ConceptBank, Space
from embedstore.errors import InputError, NotFoundError

if TYPE_CHECKING:
    from embedstore import StoreLike


def draft_concept(
    store: "StoreLike",
    name: str,
    dataset: str,
    space: Space,
    *,
    start: str | ConceptBank | None = None,
    positives: Sequence[str] = (),
    negatives: Sequence[str] = (),
) -> ConceptBank:
    """An unsaved bank of the one concept `name`. Only marked items ever score it.

    `start` is a phrase, or a bank of one concept. The marks correct it, and never take its place.
    """
    options: dict[str, Any] = {"dataset": dataset, "backbone": space, "save": False}
    if isinstance(start, str):
        start = store.concepts.from_text([start], **options)
    if start is None:
        if not positives:
            raise InputError("A concept needs words, or an item that shows it. Type words, or mark an item yes.")
        return store.concepts.from_items({name: (positives, negatives)}, **options)
    (concept,) = start.names
    if not (positives or negatives):
        return replace(start, names=(name,), details={name: start.details.get(concept, {})})
    examples = _known_examples(store, start, dataset)
    if examples is None:
        return store.concepts.correct(concept, positives, negatives, bank=start, rename=name, **options)
    sides = _overruled(examples[0], positives, negatives), _overruled(examples[1], negatives, positives)
    return draft_concept(store, name, dataset, space, positives=sides[0], negatives=sides[1])


def _known_examples(store: "StoreLike", bank: ConceptBank, dataset: str) -> tuple[list[str], list[str]] | None:
    """A CAV's examples, if this dataset still has them all. Negatives that were drawn at random are not known."""
    details = bank.details_of(bank.names[0])
    if "positives" not in details or bank.origin.get("dataset") != dataset:
        return None
    positives, negatives = details["positives"], [] if details.get("assumed_negatives") else details["negatives"]
    try:
        store.items(dataset, ids=[*positives, *negatives])
    except NotFoundError:
        return None
    return positives, negatives


def _overruled(ids: Sequence[str], added: Sequence[str], removed: Sequence[str]) -> list[str]:
    return sorted({*ids, *added} - {*removed})
