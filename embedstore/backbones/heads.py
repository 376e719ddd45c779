"""Name the outputs of a model's classifier head: by the user, by the model, or as ImageNet's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from embedstore.core.records import Head
from embedstore.core.spaces import BackboneSpec
from embedstore.errors import InputError, listing
from embedstore.spelling import option

if TYPE_CHECKING:
    from embedstore.backbones.network import Naming


def named_head(head: Head | None, network: "Naming", classes: Sequence[str] | None, spec: BackboneSpec) -> Head | None:
    """The head with the user's classes, or else with those that the model names."""
    if head is None:
        if classes is not None:
            raise InputError(
                f"{spec} has no linear head on its vectors to name. Leave out {option('classes')}, "
                f"or {option('layer')}."
            )
        return None
    count = len(head.weights)
    if classes is not None:
        if len(classes) != count and (count, len(classes)) != (1, 2):
            raise InputError(f"{spec} has {count} outputs, but {len(classes)} classes are named. Name one for each.")
        if twice := [name for name, uses in Counter(classes).items() if uses > 1]:
            raise InputError(f"The classes name {listing(twice)} more than once. Give each output its own name.")
        own = list(network.classes or ())
        if own != list(classes) and sorted(own) == sorted(classes):
            raise InputError(
                f"{spec.checkpoint or spec} says that its outputs are {listing(own)}, but {option('classes')} has "
                f"them in the order {listing(classes)}. Leave out {option('classes')}."
            )
    elif network.classes is not None and len(network.classes) in ((1, 2) if count == 1 else (count,)):
        times = Counter(network.classes)  # ImageNet has two cranes and two maillots
        classes = [name if times[name] == 1 else f"{name} ({row})" for row, name in enumerate(network.classes)]
    if classes is not None and len(classes) > count:  # one logit for the second of two classes
        head = replace(head, weights=np.outer([-0.5, 0.5], head.weights).astype(np.float32))
        head = replace(head, bias=(np.array([-0.5, 0.5]) * head.bias).astype(np.float32))
    return replace(
        head,
        classes=None if classes is None else tuple(classes),
        multilabel=head.multilabel or network.multilabel,
        imagenet=network.imagenet,
    )


def imagenet_classes() -> list[tuple[str, str]]:
    """Each class's name, such as "tench, Tinca tinca", and its definition, in the order of a head's outputs."""
    from timm.data import ImageNetInfo

    info = ImageNetInfo()
    descriptions = (info.index_to_description(index, detailed=True) for index in range(info.num_classes()))
    return [(name, definition) for name, _, definition in (text.partition(": ") for text in descriptions)]


def short_names(names: Sequence[str]) -> list[str]:
    """The first of each name's synonyms."""
    return [name.partition(",")[0] for name in names]


def is_imagenet(names: Sequence[str]) -> bool:
    landmarks = {0: "tench", 1: "goldfish", 500: "cliff dwelling", 999: "toilet"}
    return len(names) == 1000 and all(names[position].startswith(name) for position, name in landmarks.items())
