"""The banks that a store holds, and what every way of building one shares."""

import dataclasses
from dataclasses import dataclass

from embedstore.concepts.options import Backbone, Saving
from embedstore.concepts.text.lexicon import matching
from embedstore.core.bank import ConceptBank
from embedstore.core.results import DatasetInfo
from embedstore.core.spaces import Space
from embedstore.errors import listing, only_choice
from embedstore.protocol import VectorStore
from embedstore.spelling import advice


@dataclass(frozen=True)
class SavedConcept:
    """Where a concept is kept. `kind` is "text", "cav", "corrected", "random" or "imported"."""

    name: str
    bank: str
    kind: str
    backbone: str
    auroc: float | None = None  # on held-out examples, where there were any


class SavedBanks:
    """Lists, loads and saves the banks of one store."""

    def __init__(self, store: VectorStore) -> None:
        self._store = store

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._store.path!r})"

    def names(self, backbone: Backbone = None) -> list[str]:
        """The names of all banks, or of those in one backbone's space."""
        return self._store.artifacts.names("bank", None if backbone is None else self._store.space(backbone))

    def get(self, name: str | None = None, backbone: Backbone = None) -> ConceptBank:
        """Load a bank.

        Args:
            name: May be left out where only one bank fits.
            backbone: The space that the bank must be in.

        Raises:
            NotFoundError: There is no such bank.
            InputError: Several banks fit, or the named one is in another space.
        """
        remedy = advice(cli="Build one with `embedstore concepts`.", python="Build one with `store.concepts`.")
        name = name or only_choice("bank", self.names(backbone), remedy)
        bank = ConceptBank.from_artifact(self._store.artifacts.load("bank", name))
        if backbone is not None:
            bank.space.require(self._store.space(backbone), f"the bank {name!r}", "the data")
        return bank

    def save(self, bank: ConceptBank, *, replace: bool = False, renumber: bool = False) -> ConceptBank:
        """Store a bank under its own name, or with `renumber` under the next free one, and return it.

        Raises:
            ConflictError: The name is taken, and `replace` is not set.
        """
        name = self._store.artifacts.save("bank", bank.to_artifact(), replace=replace, renumber=renumber)
        return bank if name == bank.name else dataclasses.replace(bank, name=name)

    def find(self, text: str = "", backbone: Backbone = None) -> list[SavedConcept]:
        """List the concepts of all banks, or search them by name. This loads no model and no vectors.

        Args:
            text: Part of a name. The vocabulary's synonyms and kinds of it match too: "dog" finds "puppy".
            backbone: Look only in this space.

        Returns:
            The closest matches first. Among equals, those of smaller banks come first, as they were made on purpose.
        """
        space = None if backbone is None else self._store.space(backbone)
        banks = [one for one in self._store.artifacts.describe("bank") if space is None or one.space.matches(space)]
        ranked = []
        for bank in sorted(banks, key=lambda one: (len(one.meta["names"]), one.name)):
            for name, rank in matching(text, bank.meta["names"], bank.space.modality).items():
                facts = bank.meta["details"].get(name, {})
                kind = facts.get("kind") or bank.meta["origin"].get("kind") or "unknown"
                ranked.append((rank, SavedConcept(name, bank.name, kind, bank.space.name, facts.get("auroc"))))
        return [concept for _, concept in sorted(ranked, key=lambda pair: pair[0])]

    def _claim(self, stem: str, options: Saving, kind: type = Saving) -> str:
        """The bank's name, checked before the work starts. So are the keywords, which Python leaves to us."""
        if unknown := sorted(set(options) - set(kind.__annotations__)):
            raise TypeError(f"Unexpected keyword {listing(unknown)}. Choose from {listing(kind.__annotations__)}.")
        if not options.get("save", True):
            return options.get("name") or stem
        return self._store.artifacts.claim("bank", options.get("name"), stem, replace=options.get("replace", False))

    def _finish(self, bank: ConceptBank, options: Saving) -> ConceptBank:
        if not options.get("save", True):
            return bank
        return self.save(bank, replace=options.get("replace", False), renumber=options.get("name") is None)

    def _bank(self, bank: str | ConceptBank | None) -> ConceptBank:
        return bank if isinstance(bank, ConceptBank) else self.get(bank)

    def _space(self, dataset: str | None, backbone: Backbone) -> Space:
        return self._store.space(backbone) if dataset is None else self._store.resolve(dataset, backbone)[1]

    def _info(self, dataset: str) -> DatasetInfo:
        return self._store.datasets(dataset)[0]

    def _classes(self, dataset: str | None, backbone: Backbone) -> list[str]:
        return sorted(self._info(self._store.resolve(dataset, backbone)[0]).labels)
