"""A configuration's datasets, files and banks: brought into the store on first use, and known by their content."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from embedstore.concepts import phrase
from embedstore.core import ConceptBank, Item, Space
from embedstore.errors import BackboneError, EmbedstoreError, InputError, not_found
from embedstore.feedback import note, warn
from embedstore.readers import ReadOptions, read_examples, read_lines, read_source
from pcbm.paper.reproduce import schema
from pcbm.paper.reproduce.config import Config
from pcbm.paper.reproduce.plan import describe_bank, digest

if TYPE_CHECKING:
    from embedstore import StoreLike


@dataclass(frozen=True)
class Stored:
    name: str  # in the store
    space: Space
    items: int
    digest: str


class Datasets:
    """As `plan.Inputs` it gives digests. A dataset or backbone that has failed is not tried again."""

    def __init__(self, config: Config, store: "StoreLike") -> None:
        self._config, self._store = config, store
        self._stored: dict[tuple[str, str], Stored] = {}
        self._failures: dict[tuple[str | None, str], EmbedstoreError] = {}
        self._files: dict[str, str] = {}
        self.embedded = 0

    def dataset(self, name: str, backbone: str) -> str:
        return self.stored(name, backbone).digest

    def file(self, name: str) -> str:
        if name not in self._files:
            with self._config.file(name).open("rb") as file:
                self._files[name] = hashlib.file_digest(file, "sha256").hexdigest()[:16]
        return self._files[name]

    def stored(self, name: str, backbone: str) -> Stored:
        if (name, backbone) not in self._stored:
            failure = self._failures.get((name, backbone)) or self._failures.get((None, backbone))
            if failure:
                raise failure
            try:
                self._stored[name, backbone] = self._prepare(name, backbone)
            except EmbedstoreError as error:
                self._failures[None if isinstance(error, BackboneError) else name, backbone] = error
                raise
        return self._stored[name, backbone]

    def _prepare(self, name: str, backbone: str) -> Stored:
        # The prefix keeps a shared store's own datasets from being overwritten.
        dataset, stored_as = self._config.document.datasets[name], f"{self._config.name}.{name}"
        if dataset.parent:
            parent = self.stored(dataset.parent, backbone)
            items = _derived(dataset, self._store.items(parent.name))
            self._store.derive(stored_as, parent.name, items, replace=True)
            space = parent.space
        else:
            space = self._ingest(name, stored_as, backbone)
        count = self._store.count(stored_as)
        if dataset.items not in (None, count):
            warn(f"The dataset {name!r} has {count:,} items, where a whole copy has {dataset.items:,}.")
        return Stored(stored_as, space, count, self._digest(stored_as, space))

    def _ingest(self, name: str, stored_as: str, backbone: str) -> Space:
        document, spec = self._config.document, self._config.spec(backbone)
        dataset = document.datasets[name]
        read = read_examples if dataset.examples else read_source
        source = read(self._config.locate(dataset.path or ""), ReadOptions(**self._read_options(dataset)))
        if source.ready_vectors and backbone != dataset.backbone:
            raise InputError(f"{name!r} holds vectors of {dataset.backbone!r}, so it cannot be used with {backbone!r}.")
        classes = document.backbones[backbone].classes
        options = {"backbone": spec.name, "checkpoint": spec.checkpoint, "layer": spec.layer}
        options["precision"] = None if source.ready_vectors else spec.precision
        result = self._store.ingest(source, dataset=stored_as, classes=classes, prune=True, **options)  # type: ignore[arg-type]
        self.embedded += result.embedded
        note(f"{name}: {result.items:,} items, {result.embedded:,} newly embedded with {backbone}.")
        if result.failed:
            warn(f"{len(result.failed):,} items of {name!r} are left out. The first: {result.failed[0].reason}")
        return self._store.resolve(stored_as, result.backbone)[1]

    def _read_options(self, dataset: schema.Dataset) -> dict:
        paths = {key: self._config.locate(dataset.read[key]) for key in ("root", "manifest") if key in dataset.read}
        return dataset.read | paths

    def _digest(self, name: str, space: Space) -> str:
        """Of the vectors themselves, so it follows the weights and stays the same in a new store."""
        digest = hashlib.sha256()
        for batch in self._store.iter_embeddings(name, space):
            items = self._store.items(name, ids=batch.ids.tolist())
            facts = [(item.id, item.labels, item.split, item.group, dict(item.metadata)) for item in items]
            digest.update(json.dumps(facts, sort_keys=True).encode() + batch.vectors.tobytes())
        return digest.hexdigest()[:16]


def _derived(dataset: schema.Dataset, items: list[Item]) -> Iterator[Item]:
    label = dataset.label
    if label:
        known = {name for item in items for name in item.labels}
        if label not in known:
            raise not_found("label", label, known)
        items = [replace(item, labels=(label if label in item.labels else f"no {label}",)) for item in items]
    taken: Counter[tuple[str, ...]] = Counter()
    for position in np.random.default_rng(0).permutation(len(items)):
        item = items[position]
        taken[item.labels] += item.split == "train"
        if item.split != "train" or taken[item.labels] <= (dataset.train_per_class or len(items)):
            yield item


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
