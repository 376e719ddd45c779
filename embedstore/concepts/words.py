"""The word lists and taxonomies that ship with the package, and how names are compared."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

from embedstore.errors import InputError, listing, not_found
from embedstore.feedback import note
from embedstore.io.downloads import download
from embedstore.readers.names import tidy_name
from embedstore.readers.tables.text import load_json
from embedstore.spelling import option

DATA = Path(__file__).parent / "data"
ESC10_ATTRIBUTES = DATA / "esc10_attributes.yaml"  # a table for `from_attributes`

_NUMBERING = re.compile(r"^\d+\.(?=[^\W\d])")  # CUB's "001.Black_footed_Albatross"
_ARTICLE = re.compile(r"^(?:an?|the) (?=\S)")
_SINGULAR_RULES = ((r"(?<=\w\w)ies$", "y"), (r"(?<=\w\w)ie$", "y"), (r"(?<=\w\w[^s])s$", ""), (r"(s|x|ch|sh)e$", r"\1"))
_IRREGULAR = {"people": "person", "men": "man", "women": "woman", "children": "child", "feet": "foot", "mice": "mouse"}
AUDIOSET_URL = "https://raw.githubusercontent.com/audioset/ontology/master/ontology.json"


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


def ontology_terms(
    ontology: str = "audioset", source: str | Path | None = None, classes: Iterable[str] = ()
) -> dict[str, dict[str, object]]:
    """The names in "audioset" or "urbansound" with what is known of each, less those that contain a class name."""
    if ontology == "audioset":
        offline_route = f"To work offline, fetch it elsewhere and pass it with {option('source')}."
        terms = _audioset(
            Path(source or download(AUDIOSET_URL, None, offline_route=offline_route, name="audioset.json"))
        )
    elif ontology != "urbansound":
        raise not_found("ontology", ontology, ["audioset", "urbansound"])
    elif source is None:
        terms = {name: {} for name in packaged("urbansound_taxonomy")}
    else:
        raise InputError(f"UrbanSound's taxonomy is built in. Leave out {option('source')}.")
    labels = [_spaced(label) for label in classes]
    dropped = [name for name in terms if any(label in _spaced(name) for label in labels)]
    if dropped:
        note(f"Left out the names that contain a class name: {listing(dropped, 5)}.")
    return {name: facts for name, facts in terms.items() if name not in dropped}


def _spaced(name: str) -> str:
    """Padded, so that only whole words match: "train" does not contain "rain"."""
    return f" {' '.join(stems(name))} "


def _audioset(path: Path) -> dict[str, dict[str, object]]:
    nodes = load_json(path.expanduser())
    try:
        parents: dict[str, list[str]] = {}
        for node in nodes:
            for child in node.get("child_ids", ()):
                parents.setdefault(child.strip(), []).append(tidy_name(node["name"]))
        ids = {tidy_name(node["name"]): node["id"].strip() for node in nodes}
        return {name: {"id": identifier, "parents": parents.get(identifier, [])} for name, identifier in ids.items()}
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"{path} is not AudioSet's ontology.json: a list of nodes with `id` and `name`.") from error
