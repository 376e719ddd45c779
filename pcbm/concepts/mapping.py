"""A file that says which labels or attributes stand for each concept."""

from collections.abc import Iterable
from pathlib import Path

from embedstore.errors import InputError, NotFoundError
from embedstore.readers import read_table, read_yaml

_CONCEPT_COLUMNS = ("concept", "name", "from")
_LABEL_COLUMNS = ("label", "labels", "attribute", "attributes", "class", "to")


def read_mapping(path: str | Path) -> dict[str, list[str]]:
    """From a table of two columns, or a JSON or YAML object. Several labels are a list, or joined by "|"."""
    path, mapping = Path(path).expanduser(), dict[str, list[str]]()
    if not path.is_file():
        raise NotFoundError(f"There is no file {path}. Give a table with the columns concept and label.")
    for concept, labels in _document(path) if path.suffix.lower() in (".json", ".yaml", ".yml") else _table(path):
        names = [name for label in labels.split("|") if (name := label.strip())]
        if names:
            mapping.setdefault(concept.strip(), []).extend(names)
    if not mapping:
        raise InputError(f"{path} maps nothing. Write a concept and its label on each line.")
    return mapping


def _document(path: Path) -> Iterable[tuple[str, str]]:
    document = read_yaml(path)
    try:
        return [(name, value if isinstance(value, str) else "|".join(value)) for name, value in document.items()]
    except (AttributeError, TypeError) as error:
        raise InputError(f'{path} is not a mapping. Write it as {{"airplane": "aeroplane"}}.') from error


def _table(path: Path) -> Iterable[tuple[str, str]]:
    table = read_table(path, expect=(*_CONCEPT_COLUMNS, *_LABEL_COLUMNS))
    concept, label = table.find(*_CONCEPT_COLUMNS), table.find(*_LABEL_COLUMNS)
    if concept and label:
        return [(row.cells[concept], row.cells[label]) for row in table]
    if len(table.columns) != 2:
        raise InputError(f"{path} has {len(table.columns)} columns. Give it two, named concept and label.")
    first, second = table.columns
    unnamed = [(first, second)] if table.has_header else []  # the "header" is the first pair
    return unnamed + [(row.cells[first], row.cells[second]) for row in table]
