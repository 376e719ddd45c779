"""The word lists that ship with the package, and how names are compared."""

import re
import unicodedata
from functools import lru_cache
from pathlib import Path
from typing import Any

__all__ = ["DATA", "ESC10_ATTRIBUTES", "name_key", "packaged", "phrase", "plural", "stems"]

DATA = Path(__file__).parent / "data"
ESC10_ATTRIBUTES = DATA / "esc10_attributes.yaml"  # a table for `from_attributes`

_NUMBERING = re.compile(r"^\d+\.(?=[^\W\d])")  # CUB's "001.Black_footed_Albatross"
_ARTICLE = re.compile(r"^(?:an?|the) (?=\S)")
_SINGULAR_RULES = ((r"(?<=\w\w)ies$", "y"), (r"(?<=\w\w)ie$", "y"), (r"(?<=\w\w[^s])s$", ""), (r"(s|x|ch|sh)e$", r"\1"))
_IRREGULAR = {"people": "person", "men": "man", "women": "woman", "children": "child", "feet": "foot", "mice": "mouse"}
_IRREGULAR |= {"teeth": "tooth", "geese": "goose", "leaves": "leaf", "hooves": "hoof", "wolves": "wolf"}


def packaged(name: str) -> Any:
    """The content of one of the package's YAML files, with every scalar as text."""
    import yaml

    return yaml.load((DATA / f"{name}.yaml").read_bytes(), getattr(yaml, "CBaseLoader", yaml.BaseLoader))


def phrase(name: str) -> str:
    """A label as the words that it stands for: `A_Pickup_truck` is "pickup truck"."""
    spaced = " ".join(_NUMBERING.sub("", unicodedata.normalize("NFC", name)).replace("_", " ").casefold().split())
    return _ARTICLE.sub("", spaced)


@lru_cache(maxsize=2**15)  # every training run compares the whole vocabulary with its labels
def name_key(name: str) -> str:
    """Equal for names that differ only in case, spacing, punctuation, a leading article or a plural."""
    return "".join(stems(name)) or name


def stems(name: str) -> list[str]:
    """The words of a name, each in a form that its singular and plural share."""
    return [_stem(word) for word in re.findall(r"[^\W_]+", phrase(name))]


def _stem(word: str) -> str:
    word = _IRREGULAR.get(word, word)
    for pattern, replacement in _SINGULAR_RULES:
        word = re.sub(pattern, replacement, word)
    return word


def plural(words: str) -> str:
    """The regular plural of a phrase."""
    if re.search(r"[^aeiou]y$", words):
        return words[:-1] + "ies"
    return words + ("es" if words.endswith(("s", "x", "ch", "sh")) else "s")
