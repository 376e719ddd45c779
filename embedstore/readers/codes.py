"""Names for the codes that stand for labels and splits, such as 0 and 1."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from embedstore.errors import InputError, listing, quoted
from embedstore.readers.names import label_text
from embedstore.readers.tables import read_lines
from embedstore.spelling import option

CodeNames = Mapping[Any, str] | Sequence[str] | str | Path


def code(cell: object) -> str:
    """1, "1" and "1.0" are one code."""
    text = label_text(str(cell).strip().replace("−", "-"))
    with suppress(ValueError):
        if float(text).is_integer() and abs(float(text)) < 2**53:
            return str(int(float(text)))
    return text


def names_by_code(given: CodeNames | None, option_name: str) -> dict[str, str]:
    """From a mapping, a list of the names of 0, 1, 2 and so on, text such as "0=cat,1=dog" or "cat,dog", or a file."""
    if isinstance(given, Path) or (isinstance(given, str) and not {",", "="} & set(given)):
        given = read_lines(given)
    elif isinstance(given, str):
        given = given.split(",")
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        entries = [] if given is None else [str(entry) for entry in given]
        has_codes = any("=" in entry for entry in entries)
        pairs = [entry.partition("=")[::2] for entry in entries] if has_codes else list(enumerate(entries))
    names = {code(cell): label_text(str(name).strip()) for cell, name in pairs}
    if len(names) < len(pairs) or "" in names.values():
        raise InputError(f"Give each code one name, as in {option(option_name, '0=first,1=second')}.")
    return names


class LabelNames:
    """Leaves labels as they are if the user gave no names."""

    def __init__(self, given: CodeNames | None) -> None:
        self._names = names_by_code(given, "label_names")

    def of(self, labels: tuple[str, ...]) -> tuple[str, ...]:
        if not self._names:
            return labels
        return tuple(dict.fromkeys(self._names.get(code(label), label) for label in labels))

    def require_for(self, labels: Iterable[str], path: Path) -> None:
        unnamed = sorted(label for label in labels if code(label) not in self._names) if self._names else []
        if unnamed:
            raise InputError(
                f"{path} has the label {quoted(unnamed[0])}, but {option('label_names')} names only "
                f"{listing(self._names)}. Name every label, as in {option('label_names', '1=cat,2=dog')}."
            )
