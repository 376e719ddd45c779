"""Reading a configuration. Every mistake is reported with its place in the file, before any work starts."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from embedstore.backbones import parse_spec
from embedstore.concepts import ESC10_ATTRIBUTES
from embedstore.core import BackboneSpec
from embedstore.errors import EmbedstoreError, InputError, NotFoundError, listing, not_found
from pcbm.paper.reproduce import schema

SHIPPED = Path(__file__).with_name("configs")
_PACKAGED = {"packaged:esc10-attributes": ESC10_ATTRIBUTES}
_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")  # these become the names of files and stored things

S = TypeVar("S", bound=schema.Section)


@dataclass(frozen=True)
class Experiment:
    kind: str
    cases: list[schema.Case]


@dataclass(frozen=True)
class Config:
    source: Path
    data: Path  # where relative paths start
    document: schema.Document
    banks: dict[str, schema.Bank]
    experiments: dict[str, Experiment]
    precision: str = "float32"  # of every backbone

    @property
    def name(self) -> str:
        return slug(self.source.stem)

    @property
    def shipped(self) -> bool:
        return self.source.parent == SHIPPED

    @property
    def differences(self) -> list[str]:
        """From the paper: the file's own, and those that the data at hand and the precision add."""
        found = list(self.document.differences)
        for name, file in self.document.files.items():
            if isinstance(file.path, list) and self.file(name) != self.locate(file.path[0]):
                found.append(f"The file {name!r} is {self.file(name).name}, and not {file.path[0]}.")
        if self.precision != "float32":
            found.append(f"The backbones run in {self.precision}.")
        return found

    def locate(self, path: str | list[str]) -> Path:
        """Of several paths, the first that exists, or else the first."""
        choices = [path] if isinstance(path, str) else path
        places = [_PACKAGED.get(one) or self.data / Path(one).expanduser() for one in choices]
        return next(filter(Path.exists, places), places[0])

    def file(self, name: str) -> Path:
        return self.locate(self.document.files[name].path)

    def spec(self, name: str) -> BackboneSpec:
        """Code is found beside the configuration, and a model's folder among the data."""
        backbone = self.document.backbones[name]
        scheme, _, target = backbone.spec.partition(":")
        if scheme == "py" or target.startswith("."):
            target = str((self.source.parent if scheme == "py" else self.data) / Path(target).expanduser())
        checkpoint = self.file(backbone.checkpoint) if backbone.checkpoint else None
        text = f"{scheme}:{target}" if target else backbone.spec
        return parse_spec(text, checkpoint=checkpoint, layer=backbone.layer, precision=self.precision)


def slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:40] or "unnamed"


def read_config(name: str | Path, data: str | Path | None = None, precision: str = "float32") -> Config:
    """A shipped configuration or a TOML file. `data` defaults to ./data for the first, and to the file's folder."""
    shipped = {file.stem: file for file in SHIPPED.glob("*.toml")}
    source = shipped.get(str(name)) or Path(name).expanduser().absolute()
    if not source.is_file():
        raise NotFoundError(f"There is no configuration {str(name)!r}. Give {listing(sorted(shipped))} or a TOML file.")
    try:
        content = tomllib.loads(source.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{source.name} is not valid TOML in UTF-8: {error}. Correct it there.") from error
    document = _parse(schema.Document, content, source, "")
    for section in ("files", "backbones", "datasets", "banks", "experiments", "exhibits"):
        for key in getattr(document, section):
            with at(source, section):
                if not _NAME.fullmatch(key):
                    raise InputError(f"{key!r} cannot be a name. Use up to 40 small letters, digits, - and _.")
    banks = {
        key: _parse(schema.BANKS[_kind(table, schema.BANKS, source, f"banks.{key}")], table, source, f"banks.{key}")
        for key, table in document.banks.items()
    }
    experiments = {key: _experiment(table, source, f"experiments.{key}") for key, table in document.experiments.items()}
    folder = Path(data or ("data" if source.parent == SHIPPED else source.parent)).expanduser().absolute()
    return Config(source, folder, document, banks, experiments, precision)


@contextmanager
def at(source: Path, place: str) -> Iterator[None]:
    """Gives an error the place in the file that caused it."""
    try:
        yield
    except EmbedstoreError as error:
        raise InputError(f"{source.name}, at {place or 'the top'}: {error}") from error


def _kind(table: Mapping[str, Any], known: Mapping[str, Any], source: Path, place: str) -> str:
    with at(source, place):
        if "kind" not in table:
            raise InputError(f"The key 'kind' is missing. Choose from {listing(known)}.")
        if str(table["kind"]) not in known:
            raise not_found("kind", str(table["kind"]), known)
    return str(table["kind"])


def _experiment(table: dict[str, Any], source: Path, place: str) -> Experiment:
    """An experiment's own keys are the defaults of its cases."""
    kind = _kind(table, schema.CASES, source, place)
    shared, rows = {key: table[key] for key in table if key not in ("kind", "cases")}, table.get("cases", [{}])
    with at(source, place):
        if not (isinstance(rows, list) and rows and all(isinstance(row, dict) for row in rows)):
            raise InputError("cases must be a list of tables, such as [{ name = 'CUB', dataset = 'cub' }].")
    cases = [
        _parse(schema.CASES[kind], shared | row, source, f"{place}, case {number}")
        for number, row in enumerate(rows, 1)
    ]
    with at(source, place):
        if len({case.name for case in cases}) < len(cases):
            raise InputError("Two cases have the same name. Give each its own.")
    return Experiment(kind, cases)


def _parse(section: type[S], table: Mapping[str, Any], source: Path, place: str) -> S:
    try:
        return section.model_validate(table)
    except ValidationError as invalid:
        error = invalid.errors()[0]
    keys = [str(key) for key in error["loc"] if isinstance(key, str)]
    if error["type"] == "missing":
        problem = f"The key {keys.pop()!r} is missing. Add it."
    elif error["type"] == "value_error":
        problem = str(error["ctx"]["error"])
    else:
        wanted = "Input should be a table" if error["type"] in ("model_type", "dict_type") else error["msg"]
        problem = (
            f"{wanted.replace('Input', 'The value').replace(' after validation', '')}. It is {error['input']!r:.60}."
        )
    with at(source, ", ".join(filter(None, [place, ".".join(keys)]))):
        raise InputError(problem)
