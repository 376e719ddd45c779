"""ImageNet-1k's classes, from the WordNet tables that timm ships."""

from collections.abc import Sequence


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
