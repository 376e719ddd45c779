"""From experiments to single runs, what each depends on, and where to get what is missing. Nothing is loaded."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any, Literal, Protocol

from embedstore.backbones import file_on_disk, runs_code
from embedstore.spelling import option
from pcbm.paper.reproduce import schema
from pcbm.paper.reproduce.config import Config

# A run's result does not depend on these keys of its case, or does so through what they name.
_INDIRECT = ("name", "seeds", "differs", "recipes", "paper", "ours", "penalties")
_NAMES = ("backbone", "dataset", "scenarios", "banks", "file")
Status = Literal["present", "missing", "on first use"]


@dataclass(frozen=True, eq=False)
class Job:
    """One run. Beside the kinds of experiment there is "original", the baseline of a train case."""

    experiment: str
    kind: str
    case: schema.Case
    dataset: str
    backbone: str
    seed: int
    recipe: schema.Recipe | None = None
    scenario: str | None = None
    penalty: float | None = None

    @property
    def settings(self) -> dict[str, Any]:
        """`PCBM`'s keywords, but for the seed."""
        if self.recipe is None:
            return {}
        settings = getattr(self.case, self.recipe).given() | ({"recipe": "paper"} if self.recipe == "paper" else {})
        return settings | ({"lam_raw": self.penalty} if self.penalty else {})

    @property
    def title(self) -> str:
        recipe = "original model" if self.kind == "original" else self.recipe
        parts = self.experiment, self.case.name, self.scenario, recipe, self.penalty, f"seed {self.seed}"
        return ", ".join(str(part) for part in parts if part)


class Inputs(Protocol):
    """Stands for a dataset or a file in a run's description: by its content, its definition or its absence."""

    def dataset(self, name: str, backbone: str) -> Any: ...

    def file(self, name: str) -> Any: ...


def jobs_of(config: Config, experiment: str, seeds: int) -> Iterator[Job]:
    kind, document = config.experiments[experiment].kind, config.document
    for case in config.experiments[experiment].cases:
        for scenario, seed in product(getattr(case, "scenarios", [None]), range(min(seeds, case.seeds or seeds))):
            dataset = getattr(document.scenarios[scenario] if scenario else case, "dataset", "")
            backbone = case.backbone or document.datasets[dataset].backbone
            if kind == "train":
                yield Job(experiment, "original", case, dataset, backbone, seed)
            for recipe, penalty in product(
                getattr(case, "recipes", [None]), getattr(case, "penalties", None) or [None]
            ):
                yield Job(experiment, kind, case, dataset, backbone, seed, recipe, scenario, penalty)


def describe(config: Config, job: Job, inputs: Inputs) -> dict[str, Any]:
    """All that the result depends on, but for the seed."""
    description = {"kind": job.kind, "dataset": inputs.dataset(job.dataset, job.backbone)}
    if job.kind == "original":
        return description | {"original": config.document.datasets[job.dataset].original}
    description |= job.case.given(*_INDIRECT, *_NAMES) | {"settings": job.settings}
    description["banks"] = [describe_bank(config, name, job.backbone, inputs) for name in job.case.banks]
    if job.scenario:
        description["scenario"] = {"name": job.scenario, **config.document.scenarios[job.scenario].given("dataset")}
    file = getattr(job.case, "file", None)
    if file:
        description["file"] = inputs.file(file)
    return description


def describe_bank(config: Config, name: str, backbone: str, inputs: Inputs) -> dict[str, Any]:
    description = {"name": name, **config.banks[name].given()}
    if "dataset" in description:
        description["dataset"] = inputs.dataset(description["dataset"], backbone)
    if "file" in description:
        description["file"] = inputs.file(description["file"])
    if "names_of" in description:
        description["names_of"] = describe_bank(config, description["names_of"], backbone, inputs)
    text_map = description.get("map")
    if text_map:
        text_map["dataset"] = inputs.dataset(text_map["dataset"], backbone)
        joint = text_map.get("joint")
        if joint:
            text_map["joint"] = inputs.dataset(joint, config.document.datasets[joint].backbone)
        if "backbone" in text_map:
            text_map["backbone"] = config.document.backbones[text_map["backbone"]].spec
    return description


def digest(description: Any) -> str:
    return hashlib.sha256(json.dumps(description, sort_keys=True).encode()).hexdigest()[:16]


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
