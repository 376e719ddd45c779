"""The paper's figures, and whether a run's set-up is the one that they came from."""

import tomllib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from pcbm.paper.reproduce.config import Config, read_config
from pcbm.paper.reproduce.inputs import Datasets
from pcbm.paper.reproduce.plan import Job, describe, jobs_of


@cache
def published(exhibit: str) -> dict[str, Any]:
    """Under "figures", a row's and a column's name lead to the mean and perhaps its spread."""
    return tomllib.loads((Path(__file__).parent / "data" / "published.toml").read_text("utf-8")).get(exhibit, {})


def is_as_published(config: Config, exhibit: str, job: Job, datasets: Datasets) -> bool:
    """Whether the shipped `paper` configuration has this very run in this exhibit, on data of the same size."""
    reference = _references(exhibit, config.document.exhibits[exhibit].view).get(_place(job))
    if reference is None or job.recipe == "ours" or reference.case.differs or job.case.differs:
        return False
    ours = _SetUp(config, lambda name, backbone: datasets.stored(name, backbone).items)
    theirs = _SetUp(_paper(), lambda name, _: _paper().document.datasets[name].items)
    return describe(config, job, ours) == describe(_paper(), reference, theirs)


@cache
def _paper() -> Config:
    return read_config("paper")


@cache
def _references(exhibit: str, view: str) -> dict[tuple[object, ...], Job]:
    shown = _paper().document.exhibits.get(exhibit)
    return {_place(job): job for job in jobs_of(_paper(), shown.experiment, 1)} if shown and shown.view == view else {}


def _place(job: Job) -> tuple[object, ...]:
    return job.kind, job.case.name, job.recipe, job.scenario, job.penalty


class _SetUp:
    """Inputs by their definition, wherever they lie."""

    def __init__(self, config: Config, size: Callable[[str, str], int | None]) -> None:
        self._document, self._size = config.document, size

    def dataset(self, name: str, backbone: str) -> dict[str, Any]:
        dataset = self._document.datasets[name]
        facts = {"name": name, "backbone": self._document.backbones[backbone].given("where", "packages")}
        return dataset.given("path", "where") | facts | {"items": dataset.items and self._size(name, backbone)}

    def file(self, name: str) -> str:
        return name
