"""The names of a classifier's outputs, in the forms in which training code saves them."""

import re
from pathlib import Path

from embedstore.core.classes import NAMES_KEYS, names_in_order
from embedstore.errors import InputError
from embedstore.readers.names import tidy_name
from embedstore.readers.tables import read_lines
from embedstore.readers.tables.text import load_json, read_yaml

_NUMBERED = re.compile(r"(\d+)(?:\s*[:=]\s*|[.)]?\s+)(\S.*)")


def read_classes(path: str | Path) -> list[str]:
    """The name of each output, in order.

    Args:
        path: A name on each line, with or without its number; a table; or JSON or YAML that lists the names, or maps
            names to numbers or numbers to names. The list may lie under a key such as `names` or `id2label`.

    Raises:
        NotFoundError: There is no such file.
        InputError: The file does not give one name for each number.
    """
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix not in (".json", ".yaml", ".yml") or not path.is_file():
        lines = read_lines(path)
        numbered = [match for line in lines if (match := _NUMBERED.fullmatch(line))]
        by_number = {match[1]: match[2] for match in numbered}
        return (len(by_number) == len(lines) and names_in_order(by_number)) or lines
    document = load_json(path, None) if suffix == ".json" else read_yaml(path)
    inner = [document[key] for key in NAMES_KEYS if key in document] if isinstance(document, dict) else []
    if names := next(filter(None, map(names_in_order, [*inner, document])), None):
        return [tidy_name(name) for name in names]
    raise InputError(
        f'{path} does not name each output once. Write a list such as ["cat", "dog"], or number the names without '
        'gaps, as in {"cat": 0, "dog": 1}.'
    )
