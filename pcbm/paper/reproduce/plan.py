"""From experiments to single runs, and what each run depends on."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any, Protocol

from pcbm.paper.reproduce import schema
from pcbm.paper.reproduce.config import Config

# A run's result does not depend on these keys of its case, or does so through what they name.
_INDIRECT = ("name", "seeds", "differs", "recipes", "paper", "ours", "penalties")
_NAMES = ("backbone", "dataset", "scenarios", "banks", "file")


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
