"""How text reaches a space: through its own encoder, or through a map that is built once and stored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from embedstore import backbones
from embedstore.concepts.text import anchors
from embedstore.concepts.text.bank import Wording
from embedstore.concepts.text.joint import JointModels, build_a_map
from embedstore.concepts.text.textmap import POOR_QUALITY, Refiner, Route, TextMap, fit_aligned, fit_head
from embedstore.core.records import Embeddings
from embedstore.core.spaces import Space
from embedstore.errors import BackboneError, InputError, not_found
from embedstore.feedback import note, warn
from embedstore.protocol import VectorStore
from embedstore.spelling import advice, option

_SAMPLE = 500
_ROUTES: tuple[Route, ...] = ("aligned", "head")  # the better one first
_FEWEST_PAIRS = 20
_AMPLE_PAIRS = 200  # with these, alignment is taken unasked over the other options


@dataclass(frozen=True)
class Alignment:
    """How to align, where a map has to be built that way."""

    joint: str | None = None  # None takes one that the store holds, or else the modality's default describer
    sample: int | None = None  # how many pairs; None is content with fewer where the store holds them
    seed: int = 0


class TextRoutes:
    def __init__(self, store: VectorStore) -> None:
        self._store, self._joint = store, JointModels(store)
        self._unsaved: list[tuple[Space, TextMap]] = []  # the maps of a read-only store
        self._loaded: dict[str, tuple[dict[str, Any], TextMap]] = {}
        self._refiner: tuple[tuple[str, Space, int], Refiner] | None = None

    def vectors(
        self, texts: Sequence[str], space: Space, dataset: str | None, route: Route | None, wording: Wording
    ) -> tuple[np.ndarray, np.ndarray, TextMap | None]:
        """Unit directions, intercepts that put the mean item at zero, and the map if it took one."""
        has_encoder = backbones.has_text_encoder(space.spec)
        text_map = None if has_encoder and route is None else self.stored(space, route)
        if text_map is None and route is None and has_encoder is not False:
            try:
                vectors = wording.embed(partial(self._store.encode_texts, backbone=space), texts, space)
                return vectors, np.zeros(len(vectors), np.float32), None
            except BackboneError:
                if self._has_encoder(space):
                    raise
        text_map = text_map or self.build(space, dataset, route, Alignment())
        self.announce(text_map)
        fitted_on = text_map.origin.get("dataset")
        if text_map.route == "aligned" and dataset is not None and fitted_on not in (None, dataset):
            note(
                f"That map was fitted on {fitted_on!r}, and knows only what those items show. If {dataset!r} shows "
                f"other things, {build_a_map()} with {option('dataset', dataset)}."
            )
        vectors = text_map.directions(wording.embed(partial(self._encode, text_map), texts, text_map.joint_space))
        if text_map.route == "head" and not wording.bare:
            vectors = self._refined(vectors, space, dataset, text_map)
        return vectors, -vectors @ text_map.center, text_map

    def _refined(self, vectors: np.ndarray, space: Space, dataset: str | None, text_map: TextMap) -> np.ndarray:
        held = [dataset] if dataset else anchors.datasets_in(self._store, space)
        if not held:
            return vectors
        dataset = text_map.origin["dataset"] if text_map.origin["dataset"] in held else held[0]
        key, latest = (dataset, space, self._store.version(dataset)), self._refiner
        if latest is None or latest[0] != key:
            latest = self._refiner = key, Refiner(anchors.training_sample(self._store, space, dataset))
        return latest[1](vectors)

    def stored(self, space: Space, route: Route | None = None) -> TextMap | None:
        """The map of this route, or else the best that there is. A poor one goes after any other.

        A map beside a backbone's own text encoder is used only where its route is named.
        """
        maps = [text_map for other, text_map in self._unsaved if other.matches(space)][::-1]
        for saved in self._store.artifacts.describe("map"):
            if saved.space.matches(space):
                if saved.name not in self._loaded or self._loaded[saved.name][0] != saved.meta:
                    text_map = TextMap.from_artifact(self._store.artifacts.load("map", saved.name))
                    self._loaded[saved.name] = saved.meta, text_map
                maps.append(self._loaded[saved.name][1])
        fitting = [one for one in maps if one.route == route or not (route or one.origin.get("on_request"))]
        return min(fitting, key=lambda one: (one.quality < POOR_QUALITY, _ROUTES.index(one.route)), default=None)

    def upgrade(self, space: Space, dataset: str | None) -> None:
        """Align a space that has gone through its head so far, if the store has since gained the pairs for it."""
        if self.stored(space, "head") and not self.stored(space, "aligned"):
            pairs = anchors.held_pairs(self._store, space, self._datasets(space, dataset), None, 0)
            if pairs and len(pairs[0]) >= _AMPLE_PAIRS:
                self._keep(space, _aligned(pairs))

    def build(self, space: Space, dataset: str | None, route: Route | None, alignment: Alignment) -> TextMap:
        """Fit a map and keep it, in place of an earlier one of its route."""
        has_encoder = self._has_encoder(space)
        if has_encoder and alignment.joint is None:
            raise InputError(
                f"{space.name} has its own text encoder and needs no map. Use words with it directly, or to take "
                f"them from a stronger model, {build_a_map()} with {option('joint')}."
            )
        if alignment.sample is not None and not _FEWEST_PAIRS <= alignment.sample <= anchors.MOST_PAIRS:
            raise InputError(
                f"{option('sample')} must be {_FEWEST_PAIRS} to {anchors.MOST_PAIRS}, not {alignment.sample}."
            )
        if alignment.joint is not None and route == "head":
            raise InputError(f"{option('joint')} is for the aligned route. Leave out it or {option('route', 'head')}.")
        if route is not None and route not in _ROUTES:
            raise not_found("route", route, _ROUTES)
        route = route or ("aligned" if alignment.joint or alignment.sample else None)
        text_map = self._fit(space, self._datasets(space, dataset), route, alignment)
        if has_encoder:
            text_map = replace(text_map, origin={**text_map.origin, "on_request": True})
            note(f"{space.name} goes on using its own text encoder, unless you give {option('route', 'aligned')}.")
        self._keep(space, text_map)
        return text_map

    def _fit(self, space: Space, datasets: list[str], route: Route | None, alignment: Alignment) -> TextMap:
        store, pairs = self._store, None
        if route != "head":
            pairs = anchors.held_pairs(store, space, datasets, alignment.joint, alignment.seed, alignment.sample or 0)
            if pairs and len(pairs[0]) >= max(_AMPLE_PAIRS, alignment.sample or 0):
                return _aligned(pairs)
            count = alignment.sample or _SAMPLE
            samples = {name: anchors.embeddable(store, name, count, alignment.seed) for name in datasets}
            dataset = max(samples, key=lambda name: len(samples[name]))
            if len(samples[dataset]) >= max(_FEWEST_PAIRS, len(pairs[0]) + 1 if pairs else 0):
                joint = alignment.joint or anchors.usual_joint(store, space)
                try:
                    pairs = self._embedded_pairs(store.embeddings(dataset, space, ids=samples[dataset]), joint)
                except BackboneError:
                    if route == "aligned" or not anchors.named_head(store, space):
                        raise
                    warn(f"{joint} cannot be loaded, so words go through the head's classes, and are less exact.")
            if pairs and len(pairs[0]) >= _FEWEST_PAIRS:
                return _aligned(pairs)
        head = None if route == "aligned" else anchors.named_head(store, space)
        if head is None:
            raise _no_route(space, route)
        note(f"{space.name} has no text encoder: mapping text through the classes of its head, once.")
        origin = {"encoder": backbones.SENTENCE_ENCODER, "dataset": datasets[0]}
        return fit_head(anchors.class_texts(head), head.weights, anchors.mean_item(store, space, datasets[0]), origin)

    def _embedded_pairs(self, own: Embeddings, joint: str) -> anchors.Pairs:
        note(f"Aligning {own.space.name} to the words of {joint} on {len(own)} training items, once.")
        try:
            theirs = self._joint.embed_items(own, joint)
        except BackboneError as error:
            by_head = f" or {option('route', 'head')}" if anchors.has_named_classes(self._store.head(own.space)) else ""
            raise BackboneError(
                f"{error} Text needs it for {own.space.name}: you can also {build_a_map()} with another "
                f"{option('joint')}{by_head}, {_or_cavs()}."
            ) from error
        return self._store.embeddings(own.dataset, own.space, ids=theirs.ids.tolist()), theirs

    def _has_encoder(self, space: Space) -> bool:
        known = backbones.has_text_encoder(space.spec)
        return isinstance(self._store.load_backbone(space), backbones.TextEncoder) if known is None else known

    def _datasets(self, space: Space, dataset: str | None) -> list[str]:
        datasets = [dataset] if dataset else anchors.datasets_in(self._store, space)
        if not datasets:
            raise InputError(f"No dataset is in {space.name}, and a text map needs one. Ingest one with that backbone.")
        return datasets

    def _keep(self, space: Space, text_map: TextMap) -> None:
        if not self._store.writable:
            self._unsaved.append((space, text_map))
            return
        # The space's fingerprint changes when imported vectors are bound to their weights; the map's name must not.
        earlier = [
            saved.name
            for saved in self._store.artifacts.describe("map")
            if saved.space.matches(space) and saved.meta["route"] == text_map.route
        ]
        name = earlier[0] if earlier else f"{text_map.route}-{space.fingerprint}"
        artifact = text_map.to_artifact(name, space)
        self._store.artifacts.save("map", artifact, replace=True)
        self._loaded[name] = artifact.meta, text_map

    def _encode(self, text_map: TextMap, texts: list[str]) -> np.ndarray:
        name = text_map.origin["encoder"]
        if text_map.joint_space:
            return self._joint.embed_texts(texts, text_map.joint_space)
        return self._store.cached_texts(name, texts, lambda new: backbones.load_sentence_encoder(name).embed_text(new))

    def announce(self, text_map: TextMap) -> None:
        """Say which map is in use. Every caller is told; front ends drop repeats."""
        count = len(text_map.anchors)
        if text_map.route == "aligned":
            way = f"an alignment to {text_map.origin['encoder']} on {count} items"
            remedy = option("sample", min(4 * count, anchors.MOST_PAIRS))
        else:
            way, remedy = f"the {count} classes of the head", option("route", "aligned")
        note(f"Text is mapped through {way} (held-out quality {text_map.quality:.2f}, where 0 is chance).")
        if text_map.quality < POOR_QUALITY:
            warn(
                f"The text map is poor: its quality is under {POOR_QUALITY}, so concepts may not mean what their names "
                f"say. You can {build_a_map()} with {remedy}, {_or_cavs()}."
            )


def _or_cavs() -> str:
    return advice(
        cli="or build CAVs with `embedstore concepts cav`",
        python="or build CAVs with `store.concepts.from_examples`",
        browser="or make concepts by marking items",
    )


def _aligned(pairs: anchors.Pairs) -> TextMap:
    own, joint = pairs
    origin = {"encoder": joint.space.name, "space": joint.space.to_dict(), "dataset": own.dataset}
    return fit_aligned(own.vectors, joint.vectors, origin)


def _no_route(space: Space, route: Route | None) -> BackboneError:
    if space.spec.scheme == "vectors":
        return BackboneError(
            f"Nothing says which backbone made {space.name}, so text cannot reach it. Ingest the vectors again with "
            f"{option('backbone')}, or add the same items in a joint model's space, {_or_cavs()}."
        )
    needs = {
        "aligned": f"the files of {_FEWEST_PAIRS} or more training items, or the same items in a joint model's space",
        "head": f"a classifier head with named classes (ingest with {option('classes')})",
    }
    missing = "; or ".join(need for way, need in needs.items() if route in (None, way))
    return BackboneError(f"{space.name} has no text encoder, and a text map needs {missing}. Add that, {_or_cavs()}.")
