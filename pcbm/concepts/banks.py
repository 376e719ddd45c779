"""The banks that a command names, and what they record of a concept."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from embedstore.core import ConceptBank, Space
from embedstore.errors import not_found

if TYPE_CHECKING:
    from embedstore import StoreLike


def load_banks(
    store: "StoreLike", banks: Sequence[str | ConceptBank], dataset: str | None, backbone: str | Space | None
) -> list[ConceptBank]:
    """The named banks, which must share a space, or else the only one that fits."""
    if not banks:
        return [store.concepts.get(None, store.resolve(dataset, backbone)[1] if dataset else backbone)]
    first, *others = (store.concepts.get(bank) if isinstance(bank, str) else bank for bank in dict.fromkeys(banks))
    for other in others:
        first.space.require(other.space, f"the bank {first.name!r}", f"the bank {other.name!r}")
    return [first, *others]


def banks_with(banks: Sequence[ConceptBank], concepts: Sequence[str]) -> list[tuple[ConceptBank, ConceptBank]]:
    """Each bank that has any of the concepts, and its part that holds just those."""
    for concept in concepts:
        if not any(concept in bank for bank in banks):
            raise not_found("concept", concept, {name for bank in banks for name in bank.names})
    parts = [(bank, [name for name in dict.fromkeys(concepts) if name in bank]) for bank in banks]
    return [(bank, bank.select(names)) for bank, names in parts if names]


def bank_and_dataset(
    store: "StoreLike", banks: Sequence[str | ConceptBank], dataset: str | None, backbone: str | Space | None
) -> tuple[ConceptBank, str, Space]:
    """The banks merged into one, and the dataset and space to use it on."""
    bank = ConceptBank.merge(load_banks(store, banks, dataset, backbone))
    dataset, space = store.resolve(dataset, backbone or bank.space)
    bank.space.require(space, f"the bank {bank.name!r}", f"the dataset {dataset!r}")
    return bank, dataset, space


def kind_of(bank: ConceptBank, concept: str) -> str:
    """Such as "text" or "cav", also for a concept that has been merged into another bank."""
    return str(bank.details_of(concept).get("kind") or bank.origin.get("kind") or "unknown")


def own_name(bank: ConceptBank, concept: str) -> str:
    """Without the suffix that merging gives to a repeated name."""
    return str(bank.details_of(concept).get("concept", concept))
