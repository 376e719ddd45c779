"""Building banks from words."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from embedstore.concepts.conceptnet import conceptnet_terms
from embedstore.concepts.options import Backbone, TextOptions
from embedstore.concepts.saved_banks import SavedBanks
from embedstore.concepts.text.bank import Wording, distinct_words
from embedstore.concepts.text.lexicon import ExtraWords, vocabulary_entries, word_details
from embedstore.concepts.text.routes import Alignment, TextRoutes
from embedstore.concepts.text.textmap import Route, TextMap
from embedstore.concepts.words import ontology_terms
from embedstore.core.bank import ConceptBank
from embedstore.feedback import warn
from embedstore.protocol import VectorStore


class WordBanks(SavedBanks):
    """Each builder takes the keywords of `TextOptions`, and returns the new bank."""

    def __init__(self, store: VectorStore) -> None:
        super().__init__(store)
        self._routes = TextRoutes(store)

    def from_text(self, words: Iterable[str], **options: Unpack[TextOptions]) -> ConceptBank:
        """A concept for each word or phrase.

        Args:
            words: Blank and repeated ones are left out.
            **options: See `TextOptions`.

        Raises:
            InputError: There are no words, or a template has no `{}`.
            BackboneError: The backbone has no text encoder, and no text map can be built for it.
        """
        name = self._claim("text", options, TextOptions)
        return self._text_bank(name, {word: {} for word in distinct_words(words)}, {"source": "words"}, options)

    def from_vocabulary(self, *, extra: ExtraWords = (), **options: Unpack[TextOptions]) -> ConceptBank:
        """A concept for each word of the built-in vocabulary of images, or of sounds.

        Args:
            extra: Words for your own field, as text or as `Word`s, or a file that `read_words` reads.
            **options: See `TextOptions`.

        Raises:
            BackboneError: The backbone has no text encoder, and no text map can be built for it.
        """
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
        """A concept for each of the class names' neighbours in ConceptNet.

        Args:
            classes: By default the dataset's.
            source: A dump, a file of triples, "api" or an API's address. By default the 5.7 dump is downloaded once.
            hops: How many edges to follow from a class, up to 3.
            aliases: Further names to look a class up by.
            **options: See `TextOptions`.

        Raises:
            InputError: ConceptNet has nothing for any class.
            DownloadError: The dump or the API cannot be reached.
        """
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
        """A concept for each name in a taxonomy of sounds, less those that contain one of the dataset's classes.

        Args:
            ontology: "audioset" or "urbansound".
            source: AudioSet's ontology.json. By default it is downloaded.
            **options: See `TextOptions`.
        """
        name = self._claim(ontology, options, TextOptions)
        terms = ontology_terms(ontology, source, self._classes(options.get("dataset"), options.get("backbone")))
        space = self._space(options.get("dataset"), options.get("backbone"))
        if space.modality != "audio":
            warn(f"These concepts are sounds, but {space.name} embeds images.")
        return self._text_bank(name, terms, {"source": ontology}, options)

    def text_vectors(
        self, texts: Sequence[str], backbone: Backbone = None, dataset: str | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """A unit direction and an intercept for each text as it is typed, in any space, for searching by cosine.

        This builds a text map if one is needed. To detect a word, use `from_text`, which centres it.
        """
        return self._routes.vectors(texts, self._space(dataset, backbone), dataset, None, Wording(bare=True))[:2]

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
        """Build or rebuild the map that takes another model's words to a backbone. Earlier banks stay as they are.

        A backbone with its own text encoder needs `joint`, and uses the map only for banks made with `route="aligned"`.

        Args:
            route: "aligned" to a joint model, or through the classifier's "head". By default the best that is at hand.
            dataset: Whose training items to fit on.
            backbone: The space that text should reach.
            joint: The model to align to. By default one that the store holds, or else CLIP ViT-B/32 or CLAP.
            sample: How many training items to embed with it, from 20 to 5,000. By default 500.
            seed: Draws those items.

        Raises:
            InputError: The backbone has its own text encoder, and `joint` is not given.
            BackboneError: Neither route is possible.
        """
        text_map = self._routes.build(self._space(dataset, backbone), dataset, route, Alignment(joint, sample, seed))
        self._routes.announce(text_map)
        return text_map

    def _text_bank(
        self, name: str, terms: Mapping[str, Mapping[str, Any]], origin: dict[str, Any], options: TextOptions
    ) -> ConceptBank:
        texts = [term if options.get("bare") else facts.get("phrase", term) for term, facts in terms.items()]
        embedded = self._embed_words(list(dict.fromkeys(texts)), options)
        rows = [embedded.index(text) for text in texts]
        vectors, intercepts = embedded.vectors[rows], embedded.intercepts[rows]
        details = {term: facts for term, facts in terms.items() if facts}
        bank = ConceptBank(
            name, tuple(terms), vectors, intercepts, embedded.space, {**embedded.origin, **origin}, details
        )
        return self._finish(bank, options)

    def _embed_words(self, texts: list[str], options: TextOptions) -> ConceptBank:
        """An unsaved bank of distinct texts. A served store has its server do this."""
        dataset, route = options.get("dataset"), options.get("route")
        space = self._space(dataset, options.get("backbone"))
        wording = Wording(tuple(options.get("templates", ())), options.get("bare", False))
        if route is None:
            self._routes.upgrade(space, dataset)
        vectors, intercepts, text_map = self._routes.vectors(texts, space, dataset, route, wording)
        templates = wording.templates_for(text_map.joint_space if text_map else space)
        origin = {"kind": "text", "templates": list(templates), "centred": not wording.bare}
        origin["map"] = text_map and text_map.summary()
        # Loading the backbone has bound the space if it was only declared.
        return ConceptBank("text", tuple(texts), vectors, intercepts, self._store.space(space), origin)
