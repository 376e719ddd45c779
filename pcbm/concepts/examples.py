"""The stored items behind a CAV."""

from collections.abc import Container, Sequence
from typing import TYPE_CHECKING

import numpy as np

from embedstore.core import ConceptBank
from embedstore.errors import InputError, NotFoundError
from embedstore.feedback import track
from pcbm.concepts.separation import FEWEST
from pcbm.model.fitting.blinding import Examples, blind_bank, example_ids

if TYPE_CHECKING:
    from embedstore import StoreLike

_NEARLY_ALL, _MOST = 0.95, 0.8


def stored_examples(store: "StoreLike", bank: ConceptBank, concept: str) -> Examples | None:
    """None for anything but a CAV whose examples are still in the store."""
    facts = bank.details.get(concept, {})
    sides = example_ids(facts)
    if not sides:
        return None
    try:
        origin = store.concepts.get(facts["bank"]).origin if "bank" in facts else bank.origin
        data = store.embeddings(origin["dataset"], bank.space, ids=[*sides[0], *sides[1]])
    except (NotFoundError, InputError, KeyError):
        return None
    positive = np.arange(len(data)) < len(sides[0])
    return Examples(data.take(positive), data.take(~positive), facts.get("c"))


def one_class(examples: Examples, classes: Container[str]) -> str | None:
    """The class that nearly all the positives have, and few of the negatives."""
    positives, negatives = examples.positives, examples.negatives
    for label in positives.classes if len(positives) >= FEWEST else ():
        shares = positives.has_label(label).mean(), 1 - negatives.has_label(label).mean()
        if label in classes and shares[0] >= _NEARLY_ALL and shares[1] >= _MOST:
            return label
    return None


def spanned_classes(examples: Examples, classes: Container[str]) -> tuple[str, ...]:
    """The classes of the positives, where those are of several and no one class has nearly all of them."""
    positives = examples.positives
    shares = {label: positives.has_label(label).mean() for label in positives.classes if label in classes}
    return tuple(shares) if len(shares) > 1 and max(shares.values()) <= _MOST else ()


def blind_banks(store: "StoreLike", bank: ConceptBank, held_out: Sequence[np.ndarray]) -> list[ConceptBank]:
    """For each set of held-out vectors, the bank with its CAVs refitted without them."""
    examples = {name: found for name in bank.names if (found := stored_examples(store, bank, name))}
    return [blind_bank(bank, examples, held) for held in track(held_out, "Refitting CAVs")]
