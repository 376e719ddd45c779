"""Concept names from taxonomies of sound."""

from collections.abc import Iterable
from pathlib import Path

from embedstore.concepts.words import packaged, stems
from embedstore.errors import InputError, listing, not_found
from embedstore.feedback import note
from embedstore.io.downloads import download
from embedstore.readers.names import tidy_name
from embedstore.readers.tables.text import load_json
from embedstore.spelling import option

AUDIOSET_URL = "https://raw.githubusercontent.com/audioset/ontology/master/ontology.json"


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
