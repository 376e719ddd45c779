"""What the runs need, what of it is missing, and where to get it. Nothing here loads a model or uses the network."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from embedstore.backbones import file_on_disk, runs_code
from embedstore.spelling import option
from pcbm.paper.reproduce.config import Config
from pcbm.paper.reproduce.plan import Job, describe

Status = Literal["present", "missing", "on first use"]


@dataclass(frozen=True)
class Need:
    kind: Literal["dataset", "file", "backbone"]
    name: str
    status: Status
    location: str
    where: str  # to get it


def needs_of(config: Config, jobs: Iterable[Job], allow_code: bool) -> list[Need]:
    finder = _Finder(config, allow_code)
    for job in jobs:
        describe(config, job, finder)
    return list(finder.found.values())


class _Finder:
    def __init__(self, config: Config, allow_code: bool) -> None:
        self._config, self._allow_code = config, allow_code
        self.found: dict[tuple[str, str], Need] = {}

    def dataset(self, name: str, backbone: str) -> None:
        dataset = self._config.document.datasets[name]
        if dataset.parent:
            return self.dataset(dataset.parent, backbone)
        path = self._config.locate(dataset.path or "")
        self.found["dataset", name] = Need("dataset", name, _status(path), str(path), dataset.where)
        if ("backbone", backbone) not in self.found:
            self.found["backbone", backbone] = self._backbone(backbone)
        return None

    def file(self, name: str) -> None:
        path, where = self._config.file(name), self._config.document.files[name].where
        self.found["file", name] = Need("file", name, _status(path), str(path), where)

    def _backbone(self, name: str) -> Need:
        backbone, spec = self._config.document.backbones[name], self._config.spec(name)
        if backbone.checkpoint:
            self.file(backbone.checkpoint)
        scheme, _, target = spec.name.partition(":")
        status: Status = "present"
        where = backbone.where
        if runs_code(spec) and not self._allow_code:
            status, where = "missing", f"It runs that file's code. If you trust it, pass {option('allow_code', True)}."
        elif absent := [package for package in backbone.packages if not find_spec(package.partition(".")[0])]:
            status, where = "missing", where or f"Install {', '.join(absent)}."
        elif Path(target).is_absolute():
            status = _status(Path(target.rpartition(":")[0] if runs_code(spec) else target))
        elif scheme != "vectors" and not file_on_disk(f"timm/{target}" if scheme == "timm" else target, "config.json"):
            status, where = "on first use", where or "It comes from the model hub."
        return Need("backbone", name, status, backbone.spec, where)


def _status(path: Path) -> Status:
    return "present" if path.is_file() or (path.is_dir() and any(path.iterdir())) else "missing"
