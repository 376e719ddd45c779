"""`store.concepts`: every way to get a bank."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from embedstore.concepts import exchange, filters
from embedstore.concepts.cav import attributes, pools
from embedstore.concepts.cav.attribute_files import CUB_TABLE, as_marks, read_marks
from embedstore.concepts.cav.bank import EXAMPLES, cav_bank
from embedstore.concepts.cav.recognition import Recognizer
from embedstore.concepts.conceptnet import conceptnet_terms
from embedstore.concepts.controls import random_bank
from embedstore.concepts.ontology import ontology_terms
from embedstore.concepts.options import Backbone, CavOptions, Saving, Target, TextOptions
from embedstore.concepts.text import anchors
from embedstore.concepts.text.bank import distinct_words
from embedstore.concepts.text.lexicon import ExtraWords, label_concepts, vocabulary_entries, word_details
from embedstore.concepts.text.routes import Alignment, TextRoutes
from embedstore.concepts.text.textmap import Route, TextMap
from embedstore.concepts.words import phrase
from embedstore.core.bank import ConceptBank
from embedstore.core.records import Embeddings
from embedstore.core.spaces import Space
from embedstore.errors import InputError, NotFoundError, listing, only_choice
from embedstore.feedback import warn
from embedstore.readers import read_examples

if TYPE_CHECKING:
    from embedstore.core.results import DatasetInfo
    from embedstore.protocol import VectorStore


class Concepts:
    """Builds, saves and finds the banks of one store."""

    def __init__(self, store: "VectorStore") -> None:
        self._store, self._routes = store, TextRoutes(store)

    def names(self, backbone: Backbone = None) -> list[str]:
        return self._store.artifacts.names("bank", None if backbone is None else self._store.space(backbone))

    def get(self, name: str | None = None, backbone: Backbone = None) -> ConceptBank:
        name = name or only_choice("bank", self.names(backbone), "Build one with `embedstore concepts`.")
        bank = ConceptBank.from_artifact(self._store.artifacts.load("bank", name))
        if backbone is not None:
            bank.space.require(self._store.space(backbone), f"the bank {name!r}", "the data")
        return bank

    def save(self, bank: ConceptBank, *, replace: bool = False) -> ConceptBank:
        self._store.artifacts.save("bank", bank.to_artifact(), replace=replace)
        return bank

    def text_vectors(
        self, texts: Sequence[str], backbone: Backbone = None, dataset: str | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """A unit direction and an intercept for each text, in any space. Builds a text map if one is needed."""
        return self._routes.vectors(texts, self._space(dataset, backbone), dataset, None, (), bare=True)[:2]

    def text_center(self, backbone: Backbone = None) -> np.ndarray | None:
        """What to subtract from items before comparing them by cosine with `text_vectors`, if those were mapped."""
        text_map = self._routes.stored(self._store.space(backbone))
        return None if text_map is None else text_map.center

    def build_map(
        self,
        route: Route | None = None,
        *,
        dataset: str | None = None,
        backbone: Backbone = None,
        joint: str | None = None,
        sample: int | None = None,
        seed: int = 0,
    ) -> TextMap:
        """Build or rebuild the text map of a backbone with no text encoder. Banks made earlier stay as they are."""
        text_map = self._routes.build(self._space(dataset, backbone), dataset, route, Alignment(joint, sample, seed))
        self._routes.announce(text_map)
        return text_map

    def from_text(self, words: Iterable[str], **options: Unpack[TextOptions]) -> ConceptBank:
        name = self._claim("text", options, TextOptions)
        return self._text_bank(name, {word: {} for word in distinct_words(words)}, {"source": "words"}, options)

    def from_vocabulary(self, *, extra: ExtraWords = (), **options: Unpack[TextOptions]) -> ConceptBank:
        """From the built-in words for the backbone's modality, and `extra` ones or a file of them."""
        name = self._claim("vocabulary", options, TextOptions)
        modality = self._space(options.get("dataset"), options.get("backbone")).modality
        terms = word_details(vocabulary_entries(modality, extra), modality)
        return self._text_bank(name, terms, {"source": "vocabulary"}, options)

    def from_conceptnet(
        self,
        classes: Iterable[str] | None = None,
        *,
        source: str | Path | None = None,
        hops: int = 1,
        aliases: Mapping[str, str | Sequence[str]] | None = None,
        **options: Unpack[TextOptions],
    ) -> ConceptBank:
        """From the neighbours of these classes, or of the dataset's. See `conceptnet_terms`."""
        name = self._claim("conceptnet", options, TextOptions)
        dataset, space = options.get("dataset"), self._space(options.get("dataset"), options.get("backbone"))
        classes = self._classes(dataset, space) if classes is None else list(classes)
        terms = {
            term: {
                "class": links[0].label,
                "relation": links[0].relation,
                "links": list(map(dataclasses.asdict, links)),
            }
            for term, links in conceptnet_terms(classes, source, hops=hops, aliases=aliases).items()
        }
        return self._text_bank(name, terms, {"source": "conceptnet", "classes": classes, "hops": hops}, options)

    def from_ontology(
        self, ontology: str = "audioset", *, source: str | Path | None = None, **options: Unpack[TextOptions]
    ) -> ConceptBank:
        """From the names in "audioset" or "urbansound", less those that contain one of the dataset's classes."""
        name = self._claim(ontology, options, TextOptions)
        terms = ontology_terms(ontology, source, self._classes(options.get("dataset"), options.get("backbone")))
        if (space := self._space(options.get("dataset"), options.get("backbone"))).modality != "audio":
            warn(f"These concepts are sounds, but {space.name} embeds images.")
        return self._text_bank(name, terms, {"source": ontology}, options)

    def from_labels(self, dataset: str | None = None, **options: Unpack[CavOptions]) -> ConceptBank:
        """A CAV for each label of a dataset."""
        name, data = self._claim("cav", options, CavOptions), self._store.embeddings(dataset, options.get("backbone"))
        if self._info(data.dataset).role == "examples":
            return self._example_bank(name, data, options)
        if not data.classes:
            raise InputError(f"The dataset {data.dataset!r} has no labels. Use --examples or --attributes.")
        return self._cav_bank(
            name, data, pools.within(pools.label_pools(data), data.splits != "test"), "labels", options
        )

    def from_examples(
        self, folder: str | Path, *, dataset: str | None = None, **options: Unpack[CavOptions]
    ) -> ConceptBank:
        """A CAV for each folder `<concept>/{positives,negatives}/*` or `<concept>/*`, in the space of `dataset`."""

        name, space = self._claim("examples", options, CavOptions), self._space(dataset, options.get("backbone"))
        source = read_examples(folder)
        taken = {info.name for info in self._store.datasets() if info.role != "examples"}
        stored_as = f"{source.name}-examples" if source.name in taken else source.name
        # Pruned, so that a file taken out of the folders no longer shapes its concept.
        self._store.ingest(source, dataset=stored_as, backbone=self._store.load_backbone(space), prune=True)
        return self._example_bank(name, self._store.embeddings(stored_as, space), options)

    def from_attributes(
        self,
        table: str | Path | Mapping[str, Any] | None = None,
        *,
        dataset: str | None = None,
        min_classes: int | None = None,
        **options: Unpack[CavOptions],
    ) -> ConceptBank:
        """A CAV for each attribute of a table by class or by item, or else of the items' own metadata.

        With `min_classes` each class gets what most of its items have, and rare attributes go. CUB has that by default.
        """
        name, data = (
            self._claim("attributes", options, CavOptions),
            self._store.embeddings(dataset, options.get("backbone")),
        )
        if table is None:
            found = attributes.metadata_pools(data, self._store.items(data.dataset))
            is_cub = self._info(data.dataset).layout == "cub"
        elif isinstance(table, Mapping):
            found, is_cub = attributes.table_pools(data, as_marks(table, "The table")), False
        else:
            found = attributes.table_pools(data, read_marks(Path(table).expanduser()))
            is_cub = Path(table).name == CUB_TABLE
        if min_classes is None and is_cub:
            min_classes = attributes.koh_minimum(len(data.classes))
        if min_classes:
            found = attributes.by_majority(data, pools.within(found, data.splits != "test"), min_classes)
        return self._cav_bank(name, data, pools.within(found, data.splits != "test"), "attributes", options)

    def from_items(
        self,
        marked: Mapping[str, tuple[Sequence[str], Sequence[str]]],
        dataset: str | None = None,
        **options: Unpack[CavOptions],
    ) -> ConceptBank:
        """A CAV for each `concept: (positive ids, negative ids)`. One positive is enough; negatives are optional."""
        name = self._claim("marked", options, CavOptions)
        ids = sorted({id for sides in marked.values() for side in sides for id in side})
        needs_others = not all(negatives for _, negatives in marked.values())
        data = self._store.embeddings(dataset, options.get("backbone"), ids=None if needs_others else ids)
        found = {concept: pools.marked_pool(data, concept, *sides) for concept, sides in marked.items()}
        options.setdefault("examples", max([EXAMPLES, *(len(side) for sides in marked.values() for side in sides)]))
        return self._cav_bank(name, data, pools.within(found, data.splits != "test"), "items", options)

    def random(
        self, size: int = 100, *, dataset: str | None = None, seed: int = 0, **options: Unpack[Target]
    ) -> ConceptBank:
        space = self._space(dataset, options.get("backbone"))
        return self._finish(random_bank(space, size, seed, self._claim("random", options, Target)), options)

    def from_file(
        self, path: str | Path, *, names: Sequence[str] = (), dataset: str | None = None, **options: Unpack[Target]
    ) -> ConceptBank:
        """A bank that `export` wrote, or a pickle of the paper's original code. `names` names its integer keys."""
        path, backbone = Path(path).expanduser(), options.get("backbone")
        if not path.is_file():
            raise NotFoundError(f"There is no file {path}. Give an exported bank (.npz) or a pickle.")
        if exchange.is_exported(data := path.read_bytes()):
            bank = exchange.read_exported(data, path)
            if dataset or backbone or not any(space.matches(bank.space) for space in self._store.spaces()):
                bank.space.require(self._space(dataset, backbone), f"the bank in {path}", "the store's data")
        else:
            bank = exchange.read_pickled(data, path, self._space(dataset, backbone), names)
            if backbone is None:
                warn(f"{path.name} does not record its backbone, and is taken to be in {bank.space.name}.")
        return self._finish(dataclasses.replace(bank, name=self._claim(bank.name, options, Target)), options)

    def export(self, bank: str | ConceptBank, path: str | Path) -> None:
        """Write the bank to a .npz file, or its names to a .txt file."""
        exchange.write_bank(self._bank(bank), Path(path).expanduser())

    def merge(self, banks: Iterable[str | ConceptBank], **options: Unpack[Saving]) -> ConceptBank:
        parts = [self._bank(bank) for bank in banks]
        if not parts:
            raise InputError("There are no banks to merge. Name two or more.")
        return self._finish(ConceptBank.merge(parts, self._claim("merged", options)), options)

    def filter(
        self,
        bank: str | ConceptBank | None = None,
        *,
        keep: Sequence[str] = (),
        drop: Sequence[str] = (),
        drop_labels: bool = False,
        min_auroc: float | None = None,
        max_class_similarity: float | None = None,
        max_similarity: float | None = None,
        dataset: str | None = None,
        **options: Unpack[Saving],
    ) -> ConceptBank:
        """A new bank of the concepts that pass. Similarities are cosines: to a class name, or to an earlier concept."""
        bank = self._bank(bank)
        name = self._claim(f"{bank.name}-filtered", options)
        classes = self._classes(dataset, bank.space) if drop_labels or max_class_similarity is not None else []
        if keep:
            bank = bank.select(dict.fromkeys(keep))
        bank = filters.without(bank, drop, "unwanted")
        if drop_labels:
            bank = filters.without(bank, label_concepts(bank, classes), "the task's own labels")
        if min_auroc is not None:
            bank = filters.without(bank, filters.weak(bank, min_auroc), f"under an AUROC of {min_auroc}")
        if max_class_similarity is not None and classes:
            alike: TextOptions = {"backbone": bank.space, "dataset": dataset, "bare": not bank.origin.get("centred")}
            directions = self._embed_words(list(dict.fromkeys(map(phrase, classes))), alike).vectors
            close = filters.close_to(bank, directions, max_class_similarity)
            bank = filters.without(bank, close, f"closer than {max_class_similarity} to a class name")
        if max_similarity is not None:
            repeats = filters.repeats(bank, max_similarity)
            bank = filters.without(bank, repeats, f"closer than {max_similarity} to an earlier concept")
        return self._finish(dataclasses.replace(bank, name=name), options)

    def _text_bank(
        self, name: str, terms: Mapping[str, Mapping[str, Any]], origin: dict[str, Any], options: TextOptions
    ) -> ConceptBank:
        texts = [term if options.get("bare") else facts.get("phrase", term) for term, facts in terms.items()]
        embedded = self._embed_words(list(dict.fromkeys(texts)), options)
        rows = [embedded.index(text) for text in texts]
        vectors, intercepts = embedded.vectors[rows], embedded.intercepts[rows]
        details = {term: facts for term, facts in terms.items() if facts}
        origin = {**embedded.origin, **origin}
        return self._finish(
            ConceptBank(name, tuple(terms), vectors, intercepts, embedded.space, origin, details), options
        )

    def _embed_words(self, texts: list[str], options: TextOptions) -> ConceptBank:
        """An unsaved bank of distinct texts. A served store has its server do this."""
        dataset, route, templates = options.get("dataset"), options.get("route"), list(options.get("templates", ()))
        space, bare = self._space(dataset, options.get("backbone")), options.get("bare", False)
        if route is None:
            self._routes.upgrade(space, dataset)
        vectors, intercepts, text_map = self._routes.vectors(texts, space, dataset, route, templates, bare)
        origin = {"kind": "text", "templates": templates, "centred": not bare, "map": text_map and text_map.summary()}
        # Loading the backbone has bound the space if it was only declared.
        return ConceptBank("text", tuple(texts), vectors, intercepts, self._store.space(space), origin)

    def _example_bank(self, name: str, data: Embeddings, options: CavOptions) -> ConceptBank:
        tasks = [other for other in anchors.datasets_in(self._store, data.space) if self._info(other).role == "data"]
        examples, usable = Recognizer(data), np.ones(len(data), bool)
        for task in tasks:
            for tested in self._store.iter_embeddings(task, data.space, split="test"):
                usable &= ~examples.shared(tested)
        if not usable.all():
            warn(f"Test items never shape a concept, so these examples are left out: {listing(data.ids[~usable], 3)}.")
        found = pools.example_pools(data, self._store.items(data.dataset))
        return self._cav_bank(name, data, pools.within(found, usable), "examples", options)

    def _cav_bank(
        self, name: str, data: Embeddings, found: Mapping[str, pools.Pool], source: str, options: CavOptions
    ) -> ConceptBank:
        method, examples, seed = options.get("method", "svm"), options.get("examples", EXAMPLES), options.get("seed", 0)
        bank = cav_bank(data, found, name=name, source=source, method=method, examples=examples, seed=seed)
        return self._finish(bank, options)

    def _claim(self, stem: str, options: Saving, kind: type = Saving) -> str:
        """The bank's name, checked before the work starts. So are the keywords, which Python leaves to us."""
        if unknown := sorted(set(options) - set(kind.__annotations__)):
            raise TypeError(f"Unexpected keyword {listing(unknown)}. Choose from {listing(kind.__annotations__)}.")
        if not options.get("save", True):
            return options.get("name") or stem
        return self._store.artifacts.claim("bank", options.get("name"), stem, replace=options.get("replace", False))

    def _finish(self, bank: ConceptBank, options: Saving) -> ConceptBank:
        return self.save(bank, replace=options.get("replace", False)) if options.get("save", True) else bank

    def _bank(self, bank: str | ConceptBank | None) -> ConceptBank:
        return bank if isinstance(bank, ConceptBank) else self.get(bank)

    def _space(self, dataset: str | None, backbone: Backbone) -> Space:
        return self._store.space(backbone) if dataset is None else self._store.resolve(dataset, backbone)[1]

    def _info(self, dataset: str) -> "DatasetInfo":
        return next(info for info in self._store.datasets() if info.name == dataset)

    def _classes(self, dataset: str | None, backbone: Backbone) -> list[str]:
        return sorted(self._info(self._store.resolve(dataset, backbone)[0]).labels)
