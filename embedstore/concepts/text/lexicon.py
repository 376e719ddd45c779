"""The built-in vocabulary, users' additions to it, and which of its words name a label.

A vocabulary file is YAML. Each topic holds lists of words, each under the broader term that they are kinds of, or under
`other`. Synonyms follow a word after `=`, and a phrase that fixes its sense follows a colon:

    vehicles (thing):
      vehicle: [car = automobile, crane: a construction crane]
      car: [taxi, hatchback]
      other: [vehicle, parachute]

A topic whose words have no broader terms may be a plain list. The role of its words may follow its name in brackets.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, cast, get_args

from embedstore.concepts.words import DATA, name_key, packaged, phrase
from embedstore.core.bank import ConceptBank
from embedstore.core.spaces import Modality
from embedstore.errors import InputError, NotFoundError, not_found
from embedstore.readers import read_lines, read_yaml
from embedstore.readers.names import tidy_name

Role = Literal["part", "look", "pose", "setting", "thing"]
OWN_TOPIC = "your words"
_TOPIC_WITH_ROLE = re.compile(rf"(.+?) *\(({'|'.join(get_args(Role))})s?\)")
_NO_BROADER_TERM = "other"


@dataclass(frozen=True)
class Word:
    """One entry of a vocabulary.

    Attributes:
        name: What the concept is called.
        phrase: What is embedded. It fixes the sense of an ambiguous name, and is by default the name itself.
        topic: Such as "materials" or "marks of the picture itself".
        synonyms: Other names for the same thing.
        broader: What it is a kind of, one step up: "dog" for "puppy".
        role: What the word can say of a class: "part", "look", "pose" or "setting". A "thing" is an object in its own
            right, which never explains a class that only resembles it. A word without a role may explain any class.
    """

    name: str
    phrase: str = ""
    topic: str = OWN_TOPIC
    synonyms: tuple[str, ...] = ()
    broader: tuple[str, ...] = ()
    role: Role | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "phrase", self.phrase or self.name)


ExtraWords = str | Path | Iterable[str | Word]  # a file, or the words themselves


def vocabulary(modality: Modality = "image") -> list[str]:
    """The names of the built-in concepts: thousands for "image", and hundreds for "audio"."""
    return [word.name for word in _built_in(modality)]


def vocabulary_entries(modality: Modality = "image", extra: ExtraWords = ()) -> list[Word]:
    """The built-in vocabulary, with your own words.

    Args:
        modality: "image" or "audio".
        extra: Further words, or a file that `read_words` reads. One that has a built-in word's name takes its place if
            it says more than that name, and otherwise changes nothing.

    Returns:
        The entries, with the new ones last. No two have the same name.

    Raises:
        NotFoundError: The modality is unknown, or the file does not exist.
        InputError: The file is not a list of words.
    """
    entries = {word.name: word for word in _built_in(modality)}
    for given in read_words(extra) if isinstance(extra, str | Path) else extra:
        word = given if isinstance(given, Word) else Word(given.strip())
        if word.name and (word.name not in entries or word != Word(word.name)):
            entries[word.name] = word
    return list(entries.values())


def read_words(path: str | Path) -> list[Word]:
    """The words of a file: one on each line, a table's column, a JSON list, or YAML like the built-in vocabulary's.

    Raises:
        NotFoundError: The file does not exist.
        InputError: It holds no words, or YAML of another shape.
    """
    path = Path(path).expanduser()
    if not path.is_file():
        raise NotFoundError(f"There is no file {path}. Give a file with one word or phrase on each line.")
    if path.suffix.lower() not in (".yaml", ".yml"):
        return [Word(line) for line in read_lines(path)]
    words = list(_words_in(read_yaml(path) or {}, path))
    if not words:
        raise InputError(f"{path} has no words. Write a topic and its words, as in `skin: [scar, freckles]`.")
    return words


def label_words(label: str, modality: Modality = "image", extra: ExtraWords = ()) -> list[str]:
    """The vocabulary's words that name a label: itself, its synonyms, and the kinds of it at any depth.

    For "automobile" these are "car", "taxi" and so on, but neither "vehicle" nor "wheels".

    Args:
        label: A class name, in any case, singular or plural, with spaces or underscores.
        modality: "image" or "audio".
        extra: As for `vocabulary_entries`.
    """
    entries = vocabulary_entries(modality, extra)
    keys = _naming_keys([label], entries)
    return [word.name for word in entries if name_key(word.name) in keys]


def label_concepts(bank: ConceptBank, classes: Iterable[str], *, related: bool = True) -> list[str]:
    """The concepts of a bank that only name one of the task's labels, and so explain nothing.

    Args:
        bank: Any bank. Its concepts are looked up in the vocabulary by name.
        classes: The task's labels.
        related: Whether a label's synonyms and kinds count too, such as "puppy" for "dog".
    """
    names = {name: str(bank.details_of(name).get("concept", name)) for name in bank.names}
    entries = []
    if related:
        own = [
            Word(names[name], synonyms=tuple(facts.get("synonyms", ())), broader=tuple(facts.get("broader", ())))
            for name, facts in bank.details.items()
            if name in names
        ]
        entries = vocabulary_entries(bank.space.modality, own)
    keys = _naming_keys(classes, entries)
    return [name for name in bank.names if name_key(names[name]) in keys]


def matching(text: str, names: Iterable[str], modality: Modality) -> dict[str, int]:
    """The names that a search finds, each with a rank from 0, the best. An empty search finds all."""
    wanted = phrase(text)
    if not wanted:
        return dict.fromkeys(names, 0)
    key, related = name_key(text), _naming_keys([text], _built_in(modality))
    ranks = {}
    for name in names:
        words = phrase(name)
        ways = (name_key(name) == key, f" {wanted}" in f" {words}", name_key(name) in related, wanted in words)
        if any(ways):
            ranks[name] = ways.index(True)
    return ranks


def word_details(entries: Iterable[Word], modality: Modality) -> dict[str, dict[str, Any]]:
    """What a bank records of each word: its phrase, and for a word that is not built in, all that is known of it."""
    built_in = set(_built_in(modality))
    details: dict[str, dict[str, Any]] = {}
    for word in entries:
        details[word.name] = {} if word.phrase == word.name else {"phrase": word.phrase}
        if word not in built_in:
            details[word.name].update(topic=word.topic, synonyms=list(word.synonyms), broader=list(word.broader))
            details[word.name].update({"role": word.role} if word.role else {})
    return details


def _naming_keys(labels: Iterable[str], entries: Iterable[Word]) -> set[str]:
    """The `name_key` of every term that names one of the labels."""
    leads_to = defaultdict(list)
    for word in entries:
        for term in (word.name, *word.synonyms, *word.broader):
            leads_to[name_key(term)].append(word)
    keys = {name_key(label) for label in labels}
    pending = list(keys)
    while pending:
        for word in leads_to[pending.pop()]:
            new = {name_key(term) for term in (word.name, *word.synonyms)} - keys
            keys |= new
            pending += new
    return keys


@cache
def _built_in(modality: Modality) -> tuple[Word, ...]:
    if modality not in ("image", "audio"):
        raise not_found("modality", modality, ["image", "audio"])
    files = sorted((DATA / modality).glob("*.yaml"))
    return tuple(word for file in files for word in _words_in(packaged(f"{modality}/{file.stem}"), file))


def _words_in(content: Any, path: Path) -> Iterator[Word]:
    for title, lists in _by_name(content, OWN_TOPIC, path).items():
        with_role = _TOPIC_WITH_ROLE.fullmatch(title)
        topic, role = (with_role[1], cast(Role, with_role[2])) if with_role else (title, None)
        for broader, entries in _by_name(lists, _NO_BROADER_TERM, path).items():
            if not isinstance(entries, list):
                raise _misshapen(path, entries)
            for entry in entries:
                yield _word(entry, topic, role, () if broader == _NO_BROADER_TERM else (broader,), path)


def _by_name(content: Any, default: str, path: Path) -> dict[str, Any]:
    if not isinstance(content, list | dict):
        raise _misshapen(path, content)
    return content if isinstance(content, dict) else {default: content}


def _word(entry: Any, topic: str, role: Role | None, broader: tuple[str, ...], path: Path) -> Word:
    names, sense = next(iter(entry.items())) if isinstance(entry, dict) and len(entry) == 1 else (entry, "")
    if not isinstance(names, str) or not isinstance(sense, str):
        raise _misshapen(path, entry)
    name, *synonyms = map(tidy_name, names.split("="))
    if not (name and all(synonyms)):
        raise _misshapen(path, entry)
    return Word(name, sense, topic, tuple(synonyms), broader, role)


def _misshapen(path: Path, part: Any) -> InputError:
    return InputError(
        f"{path} has {str(part)[:60]!r} where words belong. Write a topic and a list of its words, as in "
        "`skin: [scar, mole = naevus: a mole on the skin]`."
    )
