"""A configuration's banks. Each is built once, and kept in the store under a digest of what made it."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from embedstore.concepts import phrase
from embedstore.core import ConceptBank, Space
from embedstore.errors import EmbedstoreError
from embedstore.readers import read_lines
from pcbm.paper.reproduce import schema
from pcbm.paper.reproduce.config import Config
from pcbm.paper.reproduce.datasets import Datasets
from pcbm.paper.reproduce.plan import describe_bank, digest

if TYPE_CHECKING:
    from embedstore import StoreLike


class Banks:
    def __init__(self, config: Config, store: "StoreLike", datasets: Datasets) -> None:
        self._config, self._store, self._datasets = config, store, datasets
        self._maps: dict[tuple[str, str], object] = {}  # what the store holds now, by backbone and route
        self._failures: dict[str, EmbedstoreError] = {}

    def get(self, name: str, backbone: str, space: Space, seed: int) -> ConceptBank:
        """CAVs draw their examples by the seed, as a map does its sample. Other words are the same for every seed."""
        definition, concepts = self._config.banks[name], self._store.concepts
        text_map = getattr(definition, "map", None)
        seed = seed if isinstance(definition, schema.Cavs) or (text_map and text_map.backbone) else 0
        made_of = describe_bank(self._config, name, backbone, self._datasets), space.name, seed
        stored_as = f"{name}.{digest(made_of)[:10]}"
        if stored_as in self._failures:
            raise self._failures[stored_as]
        if stored_as not in concepts.names(space):
            try:
                bank = self._build(definition, backbone, space, seed)
                bank = concepts.filter(bank, keep=definition.keep or (), drop=definition.drop, save=False)
            except EmbedstoreError as error:
                self._failures[stored_as] = error
                raise
            concepts.save(replace(bank, name=stored_as), replace=True)
        return replace(concepts.get(stored_as), name=name)

    def _build(self, bank: schema.Bank, backbone: str, space: Space, seed: int) -> ConceptBank:
        concepts = self._store.concepts
        options: dict[str, Any] = {"backbone": space, "save": False}
        if dataset := getattr(bank, "dataset", None):
            options["dataset"] = self._datasets.stored(dataset, backbone).name
        file = self._config.file(name) if (name := getattr(bank, "file", None)) else None
        if isinstance(bank, schema.Attributes):
            return concepts.from_attributes(file, examples=bank.examples, seed=seed, **options)
        if isinstance(bank, schema.Cavs):
            return concepts.from_labels(examples=bank.examples, seed=seed, **options)
        assert isinstance(bank, schema.Worded)
        options["bare"] = bank.bare
        if bank.map:
            self._build_map(bank.map, backbone, space, seed)
            options["route"] = bank.map.route
        if isinstance(bank, schema.ConceptNet):
            return concepts.from_conceptnet(bank.classes, source=file, hops=bank.hops, aliases=bank.aliases, **options)
        if isinstance(bank, schema.Ontology):
            return concepts.from_ontology("audioset" if file else "urbansound", source=file, **options)
        if not isinstance(bank, schema.Words):
            return concepts.from_vocabulary(**options)
        if bank.names_of:
            return self._spoken(self.get(bank.names_of, backbone, space, 0).names, options)
        return concepts.from_text(read_lines(file) if file else bank.words or (), **options)

    def _spoken(self, names: tuple[str, ...], options: dict[str, Any]) -> ConceptBank:
        """Embeds `has_wing_color::blue` as plain words, and keeps the name by which a gap finds its attribute."""
        phrases = [phrase(name.replace("::", " ")) for name in names]
        bank = self._store.concepts.from_text(dict.fromkeys(phrases), **options)
        rows = [bank.index(words) for words in phrases]
        return replace(bank, names=names, vectors=bank.vectors[rows], intercepts=bank.intercepts[rows], details={})

    def _build_map(self, text_map: schema.TextMap, backbone: str, space: Space, seed: int) -> None:
        """A store keeps one map a route, which an earlier run may have fitted on other data."""
        if self._maps.get((backbone, text_map.route)) == (text_map, seed):
            return
        joint = self._config.spec(text_map.backbone).name if text_map.backbone else None
        if text_map.joint:
            own = self._config.document.datasets[text_map.joint].backbone
            joint = self._datasets.stored(text_map.joint, own).space.name
        dataset = self._datasets.stored(text_map.dataset, backbone).name
        self._store.concepts.build_map(
            text_map.route, dataset=dataset, backbone=space, joint=joint, sample=text_map.sample, seed=seed
        )
        self._maps[backbone, text_map.route] = text_map, seed
