"""The checks that span a configuration's sections: every name exists, and every setting can be used."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields
from typing import Any

from pydantic import TypeAdapter, ValidationError

from embedstore.backbones import has_text_encoder
from embedstore.concepts import vocabulary_entries
from embedstore.errors import InputError, not_found
from embedstore.readers import ReadOptions
from pcbm.model.edits import RECORDS, REMOVALS
from pcbm.model.estimator import PCBM
from pcbm.paper.reproduce import schema
from pcbm.paper.reproduce.config import Config, at
from pcbm.paper.reproduce.plan import Job, jobs_of
from pcbm.paper.scenarios import Scenario
from pcbm.paper.scenarios.tables import COLUMNS


def validate(config: Config) -> None:
    document, source = config.document, config.source
    for name, backbone in document.backbones.items():
        with at(source, f"backbones.{name}"):
            _check_references(config, backbone)
            config.spec(name)
    for name, dataset in document.datasets.items():
        with at(source, f"datasets.{name}"):
            _check_references(config, dataset)
            _check_read_options(dataset.read)
            _check_chain(name, document.datasets, "parent")
    for name, bank in config.banks.items():
        with at(source, f"banks.{name}"):
            _check_references(config, bank)
            _check_references(config, getattr(bank, "map", None))
            _check_chain(name, config.banks, "names_of")
    for name, scenario in document.scenarios.items():
        with at(source, f"scenarios.{name}"):
            _check_references(config, scenario)
            Scenario.parse(name, scenario.classes or ())
            if scenario.classes and scenario.concept:
                raise InputError("A drawn scenario edits the concept that its name gives. Leave out concept.")
    for name, experiment in config.experiments.items():
        for case in experiment.cases:
            with at(source, f"experiments.{name}, case {case.name!r}"):
                _check_case(config, case)
        for job in jobs_of(config, name, 1):
            with at(source, f"experiments.{name}, case {job.case.name!r}"):
                _check_job(config, job)
    for name, exhibit in document.exhibits.items():
        with at(source, f"exhibits.{name}"):
            _check_exhibit(config, exhibit)


def _require(kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise not_found(kind, name, known, f"Define it under [{kind}s].")


def _check_references(config: Config, section: schema.Section | None) -> None:
    document = config.document
    targets: dict[str, tuple[Collection[str], tuple[str, ...]]] = {
        "file": (document.files, ("file", "checkpoint")),
        "backbone": (document.backbones, ("backbone",)),
        "dataset": (document.datasets, ("dataset", "parent", "joint")),
        "bank": (config.banks, ("banks", "names_of")),
        "scenario": (document.scenarios, ("scenarios",)),
    }
    for kind, (known, keys) in targets.items():
        for value in (getattr(section, key, None) for key in keys):
            _require(kind, [value] if isinstance(value, str) else value or (), known)


def _check_read_options(options: dict[str, Any]) -> None:
    _require("read option", options, [field.name for field in fields(ReadOptions)])
    for key, value in options.items():
        try:
            TypeAdapter(ReadOptions).validate_json(json.dumps({key: value}, default=str), strict=True)
        except ValidationError as error:
            raise InputError(f"The read option {key} cannot be {value!r}. {error.errors()[0]['msg']}.") from error


def _check_chain(name: str | None, sections: Mapping[str, Any], key: str) -> None:
    seen = set()
    while name is not None and name in sections:
        if name in seen:
            raise InputError(f"{key} leads in a circle. Point it elsewhere.")
        seen.add(name)
        name = getattr(sections[name], key, None)


def _check_case(config: Config, case: schema.Case) -> None:
    _check_references(config, case)
    if isinstance(case, schema.Editing):
        _require("method", case.methods, COLUMNS)
        zeroing = [name for name, method in RECORDS.items() if not method.fits]
        if case.adam and (case.recipes != ["paper"] or not set(case.methods) <= set(zeroing)):
            raise InputError(f"adam takes recipes = ['paper'], and methods among {', '.join(zeroing)}.")
    if isinstance(case, schema.Study):
        _require("method", [case.method], REMOVALS)
    if isinstance(case, schema.Groups):
        _require("method", case.methods, [*REMOVALS, *(name for name, one in RECORDS.items() if one.needs_target)])
        _require("topic", case.topics, {word.topic for kind in ("image", "audio") for word in vocabulary_entries(kind)})
    if isinstance(case, schema.Sweep | schema.Editing):
        key = "lams" if isinstance(case, schema.Sweep) else "penalties"
        if getattr(case, key) and {"nec", "lam", "lam_raw"} & {*case.paper.given(), *case.ours.given()}:
            raise InputError(f"{key} sets the sparsity here. Leave out nec, lam and lam_raw.")


def _check_job(config: Config, job: Job) -> None:
    PCBM(**job.settings).check_settings()
    for name in job.case.banks:
        bank = config.banks[name]
        if isinstance(bank, schema.Worded) and not bank.map and has_text_encoder(config.spec(job.backbone)) is False:
            raise InputError(f"The backbone {job.backbone!r} has no text encoder. Give the bank {name!r} a map.")


def _check_exhibit(config: Config, exhibit: schema.Exhibit) -> None:
    _require("view", [exhibit.view], schema.VIEWS)
    _require("experiment", [exhibit.experiment], config.experiments)
    experiment = config.experiments[exhibit.experiment]
    if experiment.kind != schema.VIEWS[exhibit.view]:
        fitting = ", ".join(view for view, kind in schema.VIEWS.items() if kind == experiment.kind)
        raise InputError(f"The view {exhibit.view!r} cannot show a {experiment.kind} experiment. Use one of {fitting}.")
    if bool(exhibit.classes) != (exhibit.view == "weights"):
        raise InputError(
            "The view 'weights', and no other, takes classes, as in classes = { CUB = ['Sooty_Albatross'] }."
        )
    _require("case", exhibit.classes, [case.name for case in experiment.cases])
