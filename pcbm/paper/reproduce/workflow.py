"""Check what a configuration needs, or run whatever is present and write the results."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from embedstore.errors import EmbedstoreError, InputError, NotFoundError, counted, listing, not_found
from embedstore.feedback import note, track, warn
from embedstore.spelling import advice, option
from pcbm.core.brief import brief
from pcbm.core.options import with_defaults
from pcbm.pages.files import check_folder
from pcbm.paper.options import ReproduceOptions
from pcbm.paper.reproduce.config import read_config
from pcbm.paper.reproduce.figures import FIGURES
from pcbm.paper.reproduce.plan import Job, Need, jobs_of, needs_of
from pcbm.paper.reproduce.published import is_as_published, published
from pcbm.paper.reproduce.runs import Ledger, Outcome
from pcbm.paper.reproduce.tables import TABLES
from pcbm.paper.reproduce.validation import validate
from pcbm.paper.reproduce.writing import Section, write_questions, write_results
from pcbm.paper.study.answers import import_answers

if TYPE_CHECKING:
    from embedstore import StoreLike


@dataclass(frozen=True)
class Coverage:
    """How many of an exhibit's runs can be done, or were."""

    name: str
    title: str
    runs: int
    of: int


@dataclass(frozen=True)
class Skipped:
    experiment: str
    cases: list[str]
    runs: int
    reason: str


@brief
@dataclass(frozen=True)
class Checked:
    """What a configuration needs, and which of it is present."""

    ready: bool
    data: Path
    needs: list[Need]
    exhibits: list[Coverage]
    differences: list[str]


@brief
@dataclass(frozen=True)
class Reproduced:
    """The runs of a reproduction, and the files written."""

    complete: bool
    page: Path
    store: str
    seeds: int
    ran: int
    reused: int
    embedded: int  # backbone passes
    exhibits: list[Coverage]
    skipped: list[Skipped]


class Reproduction:
    """The runs behind a configuration's exhibits, or behind `only` some of them."""

    def __init__(self, name: str, **given: Unpack[ReproduceOptions]) -> None:
        options = with_defaults(ReproduceOptions, given)
        config, only = read_config(name, options["data"], options["precision"]), options["only"]
        validate(config)
        exhibits = config.document.exhibits
        unknown = [name for name in only if name not in exhibits]
        if unknown:
            raise not_found("exhibit", unknown[0], exhibits)
        self._config, self._seeds = config, options["seeds"] or config.document.seeds
        self.allow_code = options["allow_code"] or config.shipped
        self.folder, self._answers = options["out"] or Path("results", config.name), options["answers"]
        planned = {name: list(jobs_of(config, name, self._seeds)) for name in config.experiments}
        self._exhibits = {
            name: [job for job in planned[one.experiment] if not one.classes or job.case.name in one.classes]
            for name, one in exhibits.items()
            if name in only or not only
        }
        # Seed by seed, so that an interrupted run leaves whole seeds behind.
        wanted = dict.fromkeys(job for jobs in self._exhibits.values() for job in jobs)
        self._jobs = sorted(wanted, key=lambda job: job.seed)

    def check(self) -> Checked:
        needs = needs_of(self._config, self._jobs, self.allow_code)
        coverage = self._coverage(job for job in self._jobs if not self._missing(job))
        ready = all(need.status != "missing" for need in needs)
        return Checked(ready, self._config.data, needs, coverage, self._config.differences)

    def run(self, store: "StoreLike") -> Reproduced:
        folder, answers = self.folder, self._answers
        check_folder(folder, ["index.html", "README.md"], ours=["runs"])
        if answers and not answers.is_file():
            raise NotFoundError(
                f"There is no file {answers}. Give a table of answers, or leave out {option('answers')}."
            )
        if all(map(self._missing, self._jobs)):
            raise InputError(
                f"Nothing can run with what is in {self._config.data}. Name the data's folder with {option('data')}. "
                f"{advice(cli='--check', python='A check')} lists what it should hold."
            )
        ledger = Ledger(self._config, store, folder / "runs")
        outcomes, reasons = self._execute(ledger, self._jobs)
        if not outcomes:
            raise InputError(f"No run finished. The first was stopped by this: {next(iter(reasons.values()))}")
        if answers:  # only now are the models there that the answers are about
            note(f"Answers read: {len(import_answers(store, answers, replace=True))}.")
            again, failed = self._execute(ledger, [job for job in outcomes if job.kind == "study"])
            outcomes, reasons = (
                {job: one for job, one in (outcomes | again).items() if job not in failed},
                reasons | failed,
            )
        sections = [self._section(name, outcomes, reasons, ledger) for name in track(self._exhibits, "Drawing")]
        write_questions(list(outcomes.values()), folder)
        files = {outcome.file for outcome in outcomes.values()}
        return Reproduced(
            complete=not reasons and all(section.grids for section in sections),
            page=write_results(self._config, sections, self._seeds, folder),
            store=str(store.path),
            seeds=self._seeds,
            ran=len(files & ledger.written),
            reused=len(files - ledger.written),
            embedded=ledger.datasets.embedded,
            exhibits=self._coverage(outcomes),
            skipped=_skipped(reasons),
        )

    def _missing(self, job: Job) -> list[Need]:
        return [need for need in needs_of(self._config, [job], self.allow_code) if need.status == "missing"]

    def _coverage(self, done: Iterable[Job]) -> list[Coverage]:
        jobs, exhibits = set(done), self._config.document.exhibits
        return [
            Coverage(name, exhibits[name].title, len(jobs.intersection(own)), len(own))
            for name, own in self._exhibits.items()
        ]

    def _execute(self, ledger: Ledger, jobs: list[Job]) -> tuple[dict[Job, Outcome], dict[Job, str]]:
        """The finished runs, and why each of the others is not."""
        outcomes, reasons = {}, dict[Job, str]()
        for number, job in enumerate(jobs, 1):
            missing = self._missing(job)
            if missing:
                names = " and ".join(f"the {need.kind} {need.name!r}" for need in missing)
                reasons[job] = f"It lacks {names}. A check of the configuration says what to do."
                continue
            try:
                outcomes[job] = ledger.outcome(job, f"{number}/{len(jobs)}")
            except EmbedstoreError as error:
                if str(error) not in reasons.values():
                    warn(f"Skipping {job.title}: {error}")
                reasons[job] = str(error)
        return outcomes, reasons

    def _section(self, name: str, outcomes: dict[Job, Outcome], reasons: dict[Job, str], ledger: Ledger) -> Section:
        config, jobs = self._config, self._exhibits[name]
        section = Section(name, exhibit := config.document.exhibits[name])
        finished = [
            replace(outcomes[job], as_published=is_as_published(config, name, job, ledger.datasets))
            for job in jobs
            if job in outcomes
        ]
        if finished and exhibit.view in TABLES:
            section.grids = TABLES[exhibit.view](finished, published(name))
        elif finished:
            try:
                section.pictures, grid = FIGURES[exhibit.view](finished, exhibit)
                section.grids = [grid]
            except EmbedstoreError as error:
                warn(f"Cannot draw {name}: {error}")
                section.notes.append(f"Not drawn. {error}")
        if any(one.as_published for one in finished) and "note" in published(name):
            section.notes.append(published(name)["note"])
        section.notes += dict.fromkeys(f"{job.case.name}: {job.case.differs}" for job in jobs if job.case.differs)
        fewer = {job.case.name: job.case.seeds for job in jobs if (job.case.seeds or self._seeds) < self._seeds}
        section.notes += [f"{case} runs on {count} of the {self._seeds} seeds." for case, count in fewer.items()]
        for one in _skipped({job: reasons[job] for job in jobs if job in reasons}):
            section.notes.append(f"Skipped {counted(one.runs, 'run')} of {listing(one.cases)}. {one.reason}")
        return section


def _skipped(reasons: dict[Job, str]) -> list[Skipped]:
    groups: dict[tuple[str, str], list[str]] = {}
    for job, reason in reasons.items():
        groups.setdefault((job.experiment, reason), []).append(job.case.name)
    return [Skipped(name, list(dict.fromkeys(cases)), len(cases), reason) for (name, reason), cases in groups.items()]
