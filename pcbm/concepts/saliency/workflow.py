"""Saliency maps for one item or file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack, get_args

import numpy as np

from embedstore import media
from embedstore.backbones import Differentiable, View
from embedstore.concepts import name_key, random_bank
from embedstore.core import ConceptBank, Item
from embedstore.errors import BackboneError, InputError, LimitError, not_found
from embedstore.feedback import Advance, progress
from embedstore.spelling import option
from pcbm.concepts.banks import banks_with, load_banks, own_name
from pcbm.concepts.options import MOST_CONCEPTS, NOISE, SAMPLES, Method, SaliencyOptions
from pcbm.concepts.saliency import gradients as maps
from pcbm.concepts.saliency.heat_maps import differentiable
from pcbm.concepts.separation import Spread
from pcbm.core.brief import brief
from pcbm.core.options import with_defaults
from pcbm.model.fitted import FittedModel
from pcbm.model.saving import bank_of
from pcbm.subjects.data import own_dataset

if TYPE_CHECKING:
    from embedstore import StoreLike


ALIKE = 0.8  # a mean correlation from which maps count as the same
_SHOWN = 5  # concepts a bank, where none are named

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Settings:
    """How maps are made.

    Attributes:
        method: "features" scores the backbone's last feature map; "smoothgrad" and "gradient" square the gradient at
            the input. None takes "features", unless the backbone has no such map or SmoothGrad's settings are changed.
        samples: SmoothGrad's number of noisy copies.
        noise: Their standard deviation, as a share of the input's range.
        seed: Fixes the noise and the random direction.
    """

    method: Method | None = None
    samples: int = SAMPLES
    noise: float = NOISE
    seed: int = 0

    def __post_init__(self) -> None:
        if self.method not in (None, *get_args(Method)):
            raise not_found("method", str(self.method), get_args(Method))
        if self.samples < 1 or not 0 <= self.noise <= 10:
            raise InputError(f"SmoothGrad takes 1 sample or more and noise from 0 to 10, not {self}.")

    @property
    def passes(self) -> int:
        return 1 if self.method in ("features", "gradient") else self.samples


DEFAULT = Settings()


@dataclass(frozen=True)
class ConceptMap:
    bank: str
    concept: str
    like_random: float  # the correlation with a random direction's map
    in_box: float | None  # the share of saliency inside the concept's boxes
    box_area: float | None  # their share of the picture
    random_in_box: float | None
    boxes: list[Box]  # on the picture's grid
    peak_second: float | None  # of a clip
    values: np.ndarray = field(repr=False)  # height × width
    peak_in_box: bool | None = None  # whether the map's strongest point lies in one of the boxes
    random_peak_in_box: bool | None = None


@brief
@dataclass(frozen=True)
class Saliency:
    """What `pcbm saliency --json` prints, with the arrays to draw."""

    item: str
    method: Method
    maps: list[ConceptMap]
    likeness: np.ndarray  # the correlation of every two maps
    mean_likeness: float  # NaN for a single map
    verdict: str
    seconds: tuple[float, float] | None  # the window of a clip
    picture: np.ndarray = field(repr=False)
    random: np.ndarray = field(repr=False)  # a random direction's map


def saliency(
    store: "StoreLike",
    item: str | Path | bytes,
    banks: Sequence[str | ConceptBank] = (),
    concepts: Sequence[str] = (),
    *,
    model: FittedModel | None = None,
    settings: Settings = DEFAULT,
    **given: Unpack[SaliencyOptions],
) -> Saliency:
    """Show where in one item the backbone finds some concepts. Each gets a map from every bank that has it.

    Args:
        store: The store that holds the banks.
        item: A stored id, a `Path`, or a file's bytes.
        banks: Banks or their names. By default, the model's own or the store's only one.
        concepts: By default, those that weigh most in the model's decision, or each bank's highest features.
        model: A model whose concepts to use.
        settings: The method.
        **given: Where the item lies, and the labels of each concept's boxes.

    Returns:
        The maps, with a random direction's map as a control and a verdict on whether they differ.

    Raises:
        BackboneError: The backbone cannot be loaded, or is not a torch model.
        NotFoundError: There is no such item or concept, or the item's file has gone.
    """
    options = with_defaults(SaliencyOptions, given)
    dataset, at, mapping = options["dataset"], options["at"], options["mapping"]
    found = load_banks(store, with_model(model, banks), dataset, options["backbone"])
    space, parts = found[0].space, [part for _, part in banks_with(found, concepts)]
    if sum(map(len, parts)) > MOST_CONCEPTS:
        raise LimitError(f"A grid holds at most {MOST_CONCEPTS} maps, not {sum(map(len, parts))}. Name fewer concepts.")
    stored = None
    if isinstance(item, str):
        dataset = store.resolve(dataset or (model.lineage_.dataset if model else None) or None, space)[0]
        (stored,), data = store.items(dataset, ids=[item]), store.media(item, dataset)
    else:
        data = item if isinstance(item, bytes) else media.read_file(item)
        data = store.with_picture_range(data, dataset or (own_dataset(store, model) if model else None))
    decoded, network = media.decode(data, space.modality), differentiable(store, space)
    if not parts:
        vector = (
            store.embeddings(dataset, space, ids=[stored.id]).vectors if stored else store.embed_media([data], space)
        )
        parts = [_strongest(bank, vector, model if bank is found[0] else None) for bank in found]
    view = network.view(decoded, at)
    with progress("Drawing maps", settings.passes) as advance:
        boxes = box_finder(stored, view, mapping)
        method, drawn, random, likeness = draw_maps(network, view, parts, boxes, settings, advance)
    pairs = likeness[np.triu_indices(len(drawn), 1)]
    alike = Spread.of(pairs[np.isfinite(pairs)]).mean
    name = "upload" if isinstance(item, bytes) else str(item)
    verdict = _verdict(alike, Spread.of([one.like_random for one in drawn]).mean)
    return Saliency(name, method, drawn, likeness, alike, verdict, view.seconds, view.picture, random)


def with_model(
    model: FittedModel | None, banks: Sequence[str | ConceptBank], *, used_only: bool = False
) -> list[str | ConceptBank]:
    """The model's own copy of its bank, before `banks`. An edit may have changed it, so it never shares their names."""
    if model is None:
        return list(banks)
    own = bank_of(model)
    if used_only and len(used := model.bottleneck_.used):
        own = own.select(own.names[at] for at in used)
    taken = own.name in [bank if isinstance(bank, str) else bank.name for bank in banks]
    return [replace(own, name=f"{own.name} (model)") if taken else own, *banks]


def _strongest(bank: ConceptBank, vectors: np.ndarray, model: FittedModel | None) -> ConceptBank:
    if model and (contributions := model.explain(vectors)[0].contributions):
        return bank.select(list(contributions)[:_SHOWN])
    return bank.select(bank.names[at] for at in np.argsort(-bank.project(vectors)[0], kind="stable")[:_SHOWN])


def listed_boxes(item: Item | None) -> Sequence[Mapping[str, Any]]:
    return item.metadata.get("boxes", ()) if item else ()


def box_keys(concept: str, mapping: Mapping[str, Sequence[str]] | None) -> set[str]:
    mapped = [name for key, names in (mapping or {}).items() if name_key(key) == name_key(concept) for name in names]
    return set(map(name_key, mapped or [concept]))


def box_finder(
    item: Item | None, view: View, mapping: Mapping[str, Sequence[str]] | None
) -> Callable[[str], list[Box]]:
    """A function from a concept to its boxes on the picture's grid."""

    def of(concept: str) -> list[Box]:
        keys = box_keys(concept, mapping)
        return maps.boxes_in_view(view, [box["box"] for box in listed_boxes(item) if name_key(box["label"]) in keys])

    return of


def draw_maps(
    network: Differentiable,
    view: View,
    banks: Sequence[ConceptBank],
    boxes_of: Callable[[str], list[Box]],
    settings: Settings,
    advance: Advance = lambda steps: None,
) -> tuple[Method, list[ConceptMap], np.ndarray, np.ndarray]:
    """The method that was used, the concepts' maps, a random direction's, and the likeness between the concepts'."""
    directions = np.concatenate([bank.affine()[0] for bank in [*banks, random_bank(banks[0].space, 1, settings.seed)]])
    method, values = _values(network, view, directions, settings, advance)
    likeness, random, drawn = maps.likeness(values), values[-1], []
    named = [(bank, concept) for bank in banks for concept in bank.names]
    for row, (bank, concept) in enumerate(named):
        boxes, own = boxes_of(own_name(bank, concept)), values[row]
        mask = maps.box_mask(own.shape, boxes)
        inside, area, chance = (
            maps.share_inside(one, mask) if boxes else None for one in (own, np.ones_like(own), random)
        )
        peak = maps.peak_second(own, view.seconds) if view.seconds else None
        found = ConceptMap(bank.name, concept, float(likeness[row, -1]), inside, area, chance, boxes, peak, own)
        if boxes:
            hit, lucky = (bool(mask[int(y), int(x)]) for x, y in map(maps.peak, (own, random)))
            found = replace(found, peak_in_box=hit, random_peak_in_box=lucky)
        drawn.append(found)
    return method, drawn, random, likeness[:-1, :-1]


def _values(
    network: Differentiable, view: View, directions: np.ndarray, settings: Settings, advance: Advance
) -> tuple[Method, np.ndarray]:
    undecided = settings.method is None and (settings.samples, settings.noise) == (SAMPLES, NOISE)
    if undecided or settings.method == "features":
        values = maps.feature_maps(network, view, directions)
        if values is not None:
            return "features", values
        if not undecided:
            raise BackboneError(f"The backbone has no feature map to score. Use {option('method', 'smoothgrad')}.")
    if settings.method == "gradient":
        return "gradient", maps.saliency_maps(network, view, directions)
    return "smoothgrad", maps.saliency_maps(
        network, view, directions, samples=settings.samples, noise=settings.noise, seed=settings.seed, advance=advance
    )


def _verdict(alike: float, like_random: float) -> str:
    if np.isnan(like_random):
        return "The maps are flat here, so they show nothing."
    figures = f"{like_random:.2f} with a random direction's map"
    figures = f"(correlation {figures})" if np.isnan(alike) else f"(correlation {alike:.2f} with each other, {figures})"
    if np.fmax(alike, like_random) >= ALIKE:
        return f"The maps look alike {figures}: they show what the backbone attends to, not where each concept is."
    return f"The maps differ {figures}. That does not show that they are right: see whether each falls on its concept."
