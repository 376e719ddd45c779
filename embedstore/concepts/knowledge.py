"""What is true of a class: a table of the properties that can be seen, or heard, in common nouns.

A table is YAML. Each noun lies under the broader term whose properties it inherits, or under `other`. After the colon
come its parts, looks and poses, and after a bar its settings and the things that appear with it:

    other:
      bird: beak, feathers, flying, maybe red feathers | branches
    bird:
      gull = seagull, kittiwake: white head, grey back | beach
      penguin: flippers, not flying
      crane (bird): long neck

Commas part nouns that share a line, and `=` synonyms. `not` drops an inherited property, and `maybe` marks one that
only some kinds of the noun have. Brackets tell the senses of one word apart. A noun with no broader term may also stand
at the top, and its properties may be a list.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from embedstore.concepts.words import DATA, name_key, packaged, stems
from embedstore.core.spaces import Modality
from embedstore.errors import InputError, quoted
from embedstore.readers import read_yaml
from embedstore.readers.names import tidy_name

_NO_BROADER_TERM = "other"
_NOT, _MAYBE = "not ", "maybe "
_SENSE = re.compile(r"\s*\(.*\)$")
_QUALIFIER = re.compile(r",|/|\(|_{2,}")  # "tench, Tinca tinca", "church/indoor", "Tomato___Late_blight"
_SHORTEST_NOUN = 3  # letters; a shorter end of a longer name is more likely a code


@dataclass(frozen=True)
class Properties:
    """What is known of one sense of a noun, with all that it inherits.

    Attributes:
        noun: The table's name for it.
        own: Its parts, looks and poses.
        settings: Where it is found, and what appears with it.
        varying: The looks that only some kinds of it have.
    """

    noun: str
    own: tuple[str, ...]
    settings: tuple[str, ...]
    varying: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Entry:
    names: tuple[str, ...]
    broader: str | None
    own: tuple[str, ...]
    settings: tuple[str, ...]


class Knowledge:
    """The built-in, model-written table of properties, with your own.

    Args:
        modality: "image" or "audio".
        extra: A table of your own, as a YAML or JSON file or a mapping. Its nouns replace built-in ones.

    Raises:
        NotFoundError: The file does not exist.
        InputError: The table has another shape, or names a broader term that is nowhere defined.
    """

    def __init__(self, modality: Modality = "image", extra: str | Path | Mapping[str, Any] | None = None) -> None:
        source = "The table of properties" if extra is None or isinstance(extra, Mapping) else str(extra)
        table = read_yaml(Path(extra).expanduser()) if isinstance(extra, str | Path) else extra
        own = [] if extra is None else list(_entries(table, source))
        self._entries = {name_key(entry.names[0]): entry for entry in (*_built_in(modality), *own)}
        self._senses, self._own = _by_word(_built_in(modality)) | _by_word(own), own
        for entry in own:
            if entry.broader and not self._broader(entry):
                raise InputError(
                    f"{source} has nouns under {quoted(entry.broader)}, which no table describes. Describe it too, "
                    f"or put them under `{_NO_BROADER_TERM}`."
                )

    def __len__(self) -> int:
        return len(self._entries)

    def words(self) -> set[str]:
        """Every property that any noun has."""
        listed = (word for entry in self._entries.values() for word in (*entry.own, *entry.settings))
        return {word.removeprefix(_MAYBE) for word in listed if not word.startswith(_NOT)}

    def of(self, label: str, *, exact: bool = False) -> list[Properties]:
        """Each sense of a class's name, or none if the table lacks it.

        A name that is not there whole is looked up by its last words, unless `exact`: a "Laysan albatross" is an
        albatross. A "maple tree" is a maple, since that is a kind of tree.
        """
        return [self._inherited(entry) for entry in self._found(label, exact)]

    def yours(self, labels: Iterable[str]) -> dict[str, list[str]]:
        """For each noun of your own table, those of the labels that it describes, if only as their broader term."""
        lines = {label: [step for entry in self._found(label) for step in self._line(entry)] for label in labels}
        return {entry.names[0]: [label for label, line in lines.items() if entry in line] for entry in self._own}

    def _found(self, label: str, exact: bool = False) -> list[_Entry]:
        for words in [stems(label)] if exact else _readings(label):
            if senses := self._senses.get("".join(words)):
                first = self._senses.get("".join(stems(label)[: -len(words)]), ())
                return [entry for entry in first if set(senses) & set(self._line(entry))] or senses
        return []

    def _broader(self, entry: _Entry) -> _Entry | None:
        key = name_key(entry.broader or "")
        return self._entries.get(key) or next(iter(self._senses.get(key, ())), None)

    def _line(self, entry: _Entry) -> list[_Entry]:
        line = [entry]
        while (broader := self._broader(line[-1])) and broader not in line:
            line.append(broader)
        return line

    def _inherited(self, entry: _Entry) -> Properties:
        own: list[str] = []
        settings: list[str] = []
        for step in reversed(self._line(entry)):
            denied = [word.removeprefix(_NOT) for word in (*step.own, *step.settings) if word.startswith(_NOT)]
            dropped = {prefix + word for word in denied for prefix in ("", _NOT, _MAYBE)}
            own, settings = (
                [word for word in dict.fromkeys([*new, *old]) if word not in dropped]
                for new, old in ((step.own, own), (step.settings, settings))
            )
        sure = tuple(word for word in own if not word.startswith(_MAYBE))
        varying = tuple(word.removeprefix(_MAYBE) for word in own if word.startswith(_MAYBE))
        return Properties(entry.names[0], sure, tuple(settings), varying)


def _readings(label: str) -> Iterator[list[str]]:
    yield stems(label)
    parts = [stems(part) for part in _QUALIFIER.split(label)]
    for words in reversed(parts) if "__" in label else parts:
        endings = (words[start:] for start in range(len(words)))
        yield from (ending for ending in endings if len("".join(ending)) >= _SHORTEST_NOUN)


def _by_word(entries: Sequence[_Entry]) -> dict[str, list[_Entry]]:
    senses = defaultdict(list)
    for entry in entries:
        for key in {name_key(spelling) for name in entry.names for spelling in (name, _SENSE.sub("", name))}:
            senses[key].append(entry)
    return dict(senses)


@cache
def _built_in(modality: Modality) -> tuple[_Entry, ...]:
    files = sorted((DATA / "properties" / modality).glob("*.yaml"))
    return tuple(
        entry for file in files for entry in _entries(packaged(f"properties/{modality}/{file.stem}"), file.name)
    )


def _entries(table: Any, source: str) -> Iterator[_Entry]:
    if not isinstance(table, Mapping) or not table:
        raise _misshapen(source, table)
    for title, content in table.items():
        nested = isinstance(content, Mapping)
        broader = str(title) if nested and title != _NO_BROADER_TERM else None
        for nouns, listed in (content if nested else {title: content}).items():
            if isinstance(listed, list | tuple) and all(isinstance(word, str) for word in listed):
                listed = ",".join(listed)
            if not isinstance(listed, str):
                raise _misshapen(source, listed)
            own, _, settings = listed.partition("|")
            for noun in _parts(str(nouns), ","):
                yield _Entry(_parts(noun, "=") or (noun,), broader, _parts(own, "[,;]"), _parts(settings, "[,;]"))


def _parts(text: str, separator: str) -> tuple[str, ...]:
    return tuple(filter(None, map(tidy_name, re.split(separator, text))))


def _misshapen(source: str, part: Any) -> InputError:
    found = repr(str(part)[:60]) if part else "nothing"
    return InputError(
        f"{source} has {found} where properties belong. Write each class and what is true of it, as in "
        "`gull: white head, grey back | beach`."
    )
