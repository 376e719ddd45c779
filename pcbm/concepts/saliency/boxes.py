"""How much saliency falls inside labelled boxes, over many items."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from embedstore import media
from embedstore.concepts import Recognizer, name_key
from embedstore.core import ConceptBank, Failure, Space
from embedstore.errors import InputError, MediaError, NotFoundError, listing
from embedstore.feedback import track, warn
from embedstore.spelling import option
from pcbm.concepts.banks import banks_with, load_banks, own_name
from pcbm.concepts.options import Method
from pcbm.concepts.saliency.heat_maps import differentiable
from pcbm.concepts.saliency.workflow import (
    DEFAULT,
    ConceptMap,
    Settings,
    box_finder,
    box_keys,
    draw_maps,
    listed_boxes,
)
from pcbm.concepts.separation import Spread
from pcbm.core.brief import brief
from pcbm.subjects.data import batches, split_names

if TYPE_CHECKING:
    from embedstore import StoreLike


_MEASURES = ("in_box", "box_area", "random_in_box", "peak_in_box", "random_peak_in_box")


@dataclass(frozen=True)
class BoxShares:
    """Means over pairs of an item and a concept that has a box in it."""

    bank: str
    concept: str | None  # None for the whole bank
    pairs: int
    in_box: Spread
    box_area: Spread
    random_in_box: Spread
    peak_in_box: Spread  # the pointing game: how often a map's strongest point lies in a box
    random_peak_in_box: Spread


@brief
@dataclass(frozen=True)
class BoxSurvey:
    dataset: str
    method: Method
    items: int
    banks: list[BoxShares]
    concepts: list[BoxShares]
    failed: list[Failure]


def saliency_in_boxes(
    store: "StoreLike",
    banks: Sequence[str | ConceptBank] = (),
    concepts: Sequence[str] = (),
    *,
    dataset: str | None = None,
    backbone: str | Space | None = None,
    split: str = "test",
    items: int = 50,
    settings: Settings = DEFAULT,
    mapping: Mapping[str, Sequence[str]] | None = None,
) -> BoxSurvey:
    """Measure how well maps fall on labelled boxes, on a seeded draw of items that no CAV was fitted on.

    Args:
        store: The store that holds the items, with their boxes as metadata.
        banks: Banks or their names. By default, the store's only one.
        concepts: By default, all those that have a box.
        dataset: The dataset, if several fit.
        backbone: The space, if several fit.
        split: Where the items are drawn.
        items: How many to draw.
        settings: The method.
        mapping: The labels of each concept's boxes, where they are not named alike.

    Returns:
        For each concept and bank, the share of a map inside the boxes and how often its peak is, beside chance.

    Raises:
        InputError: No item has a box that is named like a concept.
    """
    found = load_banks(store, banks, dataset, backbone)
    found = [part for _, part in banks_with(found, concepts)] or found
    dataset, space = store.resolve(dataset, backbone or found[0].space)
    fitted = {
        id
        for batch in batches(store, dataset, space, split_names(split))
        for bank in found
        for id in batch.ids[Recognizer(batch).fitted(bank)]
    }
    wanted = {key for bank in found for name in bank.names for key in box_keys(own_name(bank, name), mapping)}
    candidates = [
        item
        for name in split_names(split)
        for item in store.items(dataset, split=name)
        if item.id not in fitted and any(name_key(box["label"]) in wanted for box in listed_boxes(item))
    ]
    if not candidates:
        raise InputError(
            f"No item in the split {split!r} of {dataset!r} has a box named like a concept. Ingest a manifest with "
            f"a boxes.csv beside it, or pair the names up with {option('mapping')}."
        )
    network, drawn, failed, used = differentiable(store, space), list[ConceptMap](), [], 0
    method = settings.method or "features"
    for at in track(np.random.default_rng(settings.seed).permutation(len(candidates))[:items], "Drawing maps"):
        item = candidates[at]
        try:
            view = network.view(media.decode(store.media(item.id, dataset), space.modality))
        except (NotFoundError, MediaError) as error:
            failed.append(Failure(item.id, str(error)))
            continue
        boxes = box_finder(item, view, mapping)
        boxed = [(bank, [name for name in bank.names if boxes(own_name(bank, name))]) for bank in found]
        if parts := [bank.select(names) for bank, names in boxed if names]:
            own = replace(settings, seed=settings.seed + int(at))  # each item meets another random direction
            method, maps, _, _ = draw_maps(network, view, parts, boxes, own)
            drawn += maps
            used += 1
    if failed:
        warn(f"Left out {listing((one.id for one in failed), 3)}. {failed[0].reason}")
    each = [_shares(bank, concept, drawn) for bank, concept in sorted({(one.bank, one.concept) for one in drawn})]
    return BoxSurvey(dataset, method, used, [_shares(bank.name, None, drawn) for bank in found], each, failed)


def _shares(bank: str, concept: str | None, drawn: Sequence[ConceptMap]) -> BoxShares:
    own = [one for one in drawn if one.bank == bank and concept in (None, one.concept)]
    spreads = [Spread.of([float(getattr(one, measure)) for one in own]) for measure in _MEASURES]
    return BoxShares(bank, concept, len(own), *spreads)
