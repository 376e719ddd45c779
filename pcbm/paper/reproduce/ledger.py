"""One JSON file for each finished run, named by a digest of its settings and inputs."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from embedstore.feedback import note
from embedstore.io import drafting
from pcbm.paper.reproduce.config import Config, slug
from pcbm.paper.reproduce.inputs import Banks, Datasets
from pcbm.paper.reproduce.plan import Job, describe, digest
from pcbm.paper.reproduce.runs import RUNNERS, Result, Run
from pcbm.paper.study.answers import saved_answers

if TYPE_CHECKING:
    from embedstore import StoreLike


@dataclass(frozen=True)
class Outcome:
    job: Job
    result: Result
    file: Path
    as_published: bool = False  # the set-up is the paper's


class Ledger:
    def __init__(self, config: Config, store: "StoreLike", folder: Path) -> None:
        self._config, self._store, self._folder = config, store, folder
        self.datasets = Datasets(config, store)
        self._banks = Banks(config, store, self.datasets)
        self._version = version("pcbm")
        self.written: set[Path] = set()

    def outcome(self, job: Job, position: str) -> Outcome:
        """Read the run's file, or else do the run and write it."""
        inputs = describe(self._config, job, self.datasets) | {"seed": job.seed, "version": self._version}
        question, answers = None, []
        if job.kind == "study" and job.seed == 0:
            # The digest in its name keeps answers from ever meeting another model.
            question = f"{slug(job.scenario or '')}-{job.recipe}-{digest(inputs)[:6]}"
            answers = [answer for answer in saved_answers(self._store, question) if not answer.scripted]
            inputs["answers"] = [(answer.label, answer.concepts) for answer in answers]
        file = self._folder / f"{job.kind}-{digest(inputs)}.json"
        if question is None or question in self._store.artifacts.names("model"):
            with suppress(FileNotFoundError, ValueError, LookupError, TypeError):  # a damaged file is run again
                return Outcome(job, json.loads(file.read_bytes(), object_hook=_with_nans)["result"], file)

        note(f"[{position}] {job.title}")
        data = self.datasets.stored(job.dataset, job.backbone)
        names = [] if job.kind == "original" else job.case.banks
        banks = [self._banks.get(name, job.backbone, data.space, job.seed) for name in names]
        start = time.process_time()
        result = RUNNERS[job.kind](Run(job, self._config, self._store, data, banks, question, answers), job.case)
        record = {"run": job.title, "inputs": inputs, "cpu_seconds": time.process_time() - start, "result": result}
        text = _to_json(record)
        with drafting(file) as draft:
            draft.write_text(text)
        self.written.add(file)
        return Outcome(job, json.loads(text, object_hook=_with_nans)["result"], file)


def _to_json(record: dict[str, Any]) -> str:
    """JSON has no NaN or infinity, so they become null."""
    loose = json.dumps(record, default=lambda scalar: scalar.item())
    return json.dumps(json.loads(loose, parse_constant=lambda _: None), indent=1)


def _with_nans(table: dict[str, Any]) -> dict[str, Any]:
    return {key: float("nan") if value is None else value for key, value in table.items()}
