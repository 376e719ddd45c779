"""Class names as training code keeps them: a list, or a mapping in either direction."""

from collections.abc import Mapping, Sequence
from typing import Any

NAMES_KEYS = (
    *("class_to_idx", "idx_to_class", "id2label", "label2id", "class_indices"),
    *("classes", "class_names", "label_names", "names"),
)


def names_in_order(value: Any) -> list[str] | None:
    """The names by their numbers, which start at 0 or 1 and have no gap. None for anything else."""
    if isinstance(value, list | tuple):
        return [str(name) for name in value] if value and all(isinstance(name, str | int) for name in value) else None
    if not isinstance(value, Mapping):
        return None
    if all(isinstance(number, int) for number in value.values()) or not all(str(key).isdecimal() for key in value):
        pairs = [(str(number), name) for name, number in value.items()]
    else:  # Keras puts a WordNet id before each name
        pairs = [(str(key), name[-1] if name and isinstance(name, list) else name) for key, name in value.items()]
    names = {int(number): name for number, name in pairs if number.isdecimal()}
    first = 0 if 0 in names else 1
    if sorted(names) != list(range(first, first + len(value))):
        return None
    return names_in_order([names[number] for number in sorted(names)])


def output_named(label: str, names: Sequence[str]) -> int | None:
    """The one output with this name: exactly, or else spelt alike."""
    if label in names:
        return names.index(label)
    wanted = _spelling(label)
    alike = [at for at, name in enumerate(names) if _spelling(name) == wanted]
    return alike[0] if len(alike) == 1 else None


def _spelling(name: str) -> str:
    return " ".join(name.casefold().replace("_", " ").replace("-", " ").split())
