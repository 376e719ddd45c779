"""What each kind of run does, and the JSON file that keeps its result under a digest of its settings and inputs."""

import base64
import json
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from embedstore.concepts import label_concepts, random_bank, vocabulary_entries
from embedstore.core import ConceptBank, Embeddings
from embedstore.errors import InputError, not_found
from embedstore.feedback import note
from embedstore.io import drafting
from pcbm.audit.workflow import audit_model
from pcbm.concepts import gap
from pcbm.concepts.saliency import workflow as saliency
from pcbm.concepts.saliency.figure import saliency_figure
from pcbm.core.tasks import Task
from pcbm.model.edits import RECORDS
from pcbm.model.estimator import PCBM
from pcbm.model.fitting import Rows, fit_probe, inputs, paper
from pcbm.pages.figures import render
from pcbm.paper.reproduce import schema
from pcbm.paper.reproduce.config import Config, slug
from pcbm.paper.reproduce.inputs import Banks, Datasets, Stored
from pcbm.paper.reproduce.plan import Job, describe, digest
from pcbm.paper.scenarios import Scenario, Shift
from pcbm.paper.scenarios.workflow import ReadyMade, editing_table
from pcbm.paper.study.answers import Answer, saved_answers
from pcbm.paper.study.choices import compare_pruning, top_concepts
from pcbm.repairing.workflow import repair
from pcbm.reporting.plots import strongest
from pcbm.scoring.evaluate import evaluate
from pcbm.stats import metrics
from pcbm.subjects.data import TRAINING_SPLITS, Scorer, batches, score_batches
from pcbm.subjects.models import load_model, save_model
from pcbm.subjects.original import original_model
from pcbm.training import sweep

if TYPE_CHECKING:
    from embedstore import StoreLike

_KEPT_WEIGHTS = 10  # of each class

Result = dict[str, Any]


@dataclass(frozen=True)
class Run:
    """A job with its inputs at hand."""

    job: Job
    config: Config
    store: "StoreLike"
    data: Stored
    banks: Sequence[ConceptBank]
    question: str | None = None  # the name to save a study's model under, so that people can be asked about it
    answers: Sequence[Answer] = ()

    @property
    def place(self) -> dict[str, Any]:
        return {"dataset": self.data.name, "backbone": self.data.space}

    def embeddings(self) -> Embeddings:
        return self.store.embeddings(**self.place)

    def fit(self, bank: ConceptBank, data: Embeddings, *, hybrid: bool) -> PCBM:
        return PCBM(bank, hybrid=hybrid, seed=self.job.seed, **self.job.settings).fit(data)


def _original(run: Run, case: schema.Train) -> Result:
    data = run.embeddings().split(*TRAINING_SPLITS)
    task, source = Task.from_labels(data.labels), run.config.document.datasets[run.job.dataset].original
    if source == "head":
        layer = original_model(run.store.head(run.data.space), task, data)
    else:
        rows = Rows(task, data.vectors, task.encode(data.labels).astype(np.float32), data.vectors)
        layer = fit_probe(inputs.prepare(rows, data, inputs.learnable(data)), run.job.seed)
    return _test(run, task, {"original": layer.logits}) | {"source": source}


def _train(run: Run, case: schema.Train) -> Result:
    data, bank = run.embeddings().split(*TRAINING_SPLITS), ConceptBank.merge(run.banks)
    if case.drop_labels:
        bank = _without_labels(bank, data, related=case.drop_labels == "related")
    if case.random:
        bank = random_bank(bank.space, len(bank) if case.random is True else case.random, run.job.seed)
    model = run.fit(bank, data, hybrid=case.hybrid)
    scorers: dict[str, Scorer] = {"pcbm": partial(model.logits, concepts_only=True)}
    scores = _test(run, model.task_, scorers | ({"hybrid": model.logits} if case.hybrid else {}))
    weights = {label: strongest(row, _KEPT_WEIGHTS) for label, row in model.weights_.items()}
    return scores | {"train_items": len(data), "concepts": len(bank), "nec": model.nec_, "weights": weights}


def _test(run: Run, task: Task, scorers: dict[str, Scorer]) -> Result:
    scored = score_batches(batches(run.store, run.data.name, run.data.space, ["test"]), task, scorers).labelled(task)
    if not len(scored.ids):
        raise InputError(f"The dataset {run.job.dataset!r} has no labelled test items. Give it a test split.")
    truth = task.encode(scored.labels)
    scores = {name: metrics.score(task, truth, logits) for name, logits in scored.logits.items()}
    return {"metric": task.metric, "test_items": len(truth), "scores": scores}


def _without_labels(bank: ConceptBank, data: Embeddings, *, related: bool = False) -> ConceptBank:
    labels = label_concepts(bank, data.classes, related=related)
    return bank.select(concept for concept in bank.names if concept not in labels)


def _sweep(run: Run, case: schema.Sweep) -> Result:
    options = run.place | run.job.settings
    return asdict(
        sweep.sweep(run.store, banks=run.banks, lams=case.lams, random=case.random, seed=run.job.seed, **options)
    )


def _scenario(run: Run) -> tuple[Scenario, schema.Scenario]:
    definition = run.config.document.scenarios[run.job.scenario or ""]
    return Scenario.parse(run.job.scenario or "", definition.classes or ()), definition


def _editing(run: Run, case: schema.Editing) -> Result:
    scenario, definition = _scenario(run)
    ready = ReadyMade(run.data.name, scenario.label, definition.concept or scenario.context)

    def fit(bank: ConceptBank, data: Embeddings, seed: int) -> PCBM:
        # The workflow takes the task's labels out of a bank, but the paper's ready-made scenarios keep them.
        model = run.fit(bank if definition.classes else ConceptBank.merge(run.banks), data, hybrid=False)
        return _refitted_by_adam(model) if case.adam else model

    table = editing_table(
        run.store,
        [scenario if definition.classes else ready],
        banks=run.banks,
        seeds=1,
        seed=run.job.seed,
        each=definition.each,
        methods=case.methods,
        fit=fit,
        **run.place,
    )
    return {"methods": {one.method: asdict(one) for one in table.runs}}


def _refitted_by_adam(model: PCBM) -> PCBM:
    """The same elastic net from a fresh start, with the schedule that the paper's code gives its residual."""
    rows, rule = model.rows().training(), model.bottleneck_.rule
    penalty, offset = rule.penalty or 0.0, np.zeros((len(rows), rows.task.rows), np.float32)
    ridge = penalty * (1 - rule.l1_ratio) / 2 * model.coef_.size  # fit_adam's applies to the mean square
    layer = paper.fit_adam(rows, rows.features, offset, ridge, rule.seed, lasso=penalty * rule.l1_ratio)
    return model.successor(model.bottleneck_.with_raw(layer.weights, layer.bias))


def _shifted_model(run: Run, *, hybrid: bool) -> tuple[Shift, PCBM]:
    """Unlike in editing, the bank need not have the context, and gets no CAV for it."""
    (scenario, definition), data, bank = _scenario(run), run.embeddings(), ConceptBank.merge(run.banks)
    if definition.classes:
        shift = scenario.draw(data, run.job.seed, definition.each)
        bank = _without_labels(bank, shift.train)
    elif data.automatic_split or data.multilabel:
        raise InputError(f"{run.job.dataset!r} is no ready-made scenario. Give it train/CLASS/ and test/CLASS/.")
    else:
        shift = Shift(scenario.name, scenario.label, scenario.context, data.split(*TRAINING_SPLITS), data.split("test"))
    if shift.label not in shift.train.classes:
        raise not_found("class", shift.label, shift.train.classes)
    return shift, run.fit(bank, shift.train, hybrid=hybrid)


def _shift(run: Run, case: schema.Shifted) -> Result:
    shift, model = _shifted_model(run, hybrid=False)
    recalls = metrics.per_class(model.task_, model.task_.encode(shift.test.labels), model.logits(shift.test))
    scores = {"overall": model.score(shift.test), "shifted": recalls[shift.label]}
    return scores | {"concepts": len(model.bottleneck_.concepts), "weights": top_concepts(model, shift.label)}


def _study(run: Run, case: schema.Study) -> Result:
    shift, model = _shifted_model(run, hybrid=True)
    if run.question:
        save_model(run.store, model, run.question, replace=True)
    users = [answer.concepts for answer in run.answers if answer.label == shift.label]
    trials = compare_pruning(model, shift.label, shift.test, users, method=case.method, seed=run.job.seed)
    question = {"model": run.question, "class": shift.label, "offered": list(top_concepts(model, shift.label))}
    return {"trials": list(map(asdict, trials)), "users": len(users)} | ({"question": question} if run.question else {})


def _groups(run: Run, case: schema.Groups) -> Result:
    data = run.embeddings()
    bank = _without_labels(ConceptBank.merge(run.banks), data, related=True)
    model = run.fit(bank, run.store.embeddings(_blind(run, ["train"]), run.data.space), hybrid=False)
    of_topics = {word.name for word in vocabulary_entries(data.space.modality) if word.topic in case.topics}
    weighted = {concept for row in model.weights_.values() for concept in row}
    removed = sorted(weighted & of_topics)

    def edited(method: str) -> PCBM:
        if RECORDS[method].needs_target:
            return model.edit(method=method, target=data.split("val"))
        return model.edit(removed, method=method)

    possible = [method for method in case.methods if removed or RECORDS[method].needs_target]
    models = {"unedited": model} | {method: edited(method) for method in possible}
    models["audit and repair"] = _repaired(run, model, ["train"])
    if len(data.split("val")):
        models["audit and repair, with val"] = _repaired(run, model, ["train", "val"])
    scored = {name: evaluate(run.store, one, dataset=run.data.name, by=case.by) for name, one in models.items()}
    methods = {name: {"accuracy": one.accuracy, "worst": one.worst_slice} for name, one in scored.items()}
    return {"methods": methods, "nec": model.nec_, "removed": removed}


def _blind(run: Run, splits: list[str]) -> str:
    """Saves a copy of the dataset with only these splits and no metadata, and returns its name."""
    name = f"{run.data.name}.blind"
    items = [replace(item, metadata={}) for item in run.store.items(run.data.name) if item.split in splits]
    run.store.derive(name, run.data.name, items, replace=True)
    return name


def _repaired(run: Run, model: PCBM, splits: list[str]) -> PCBM:
    """The model after an audit and a repair that see only these splits, and no metadata."""
    store, name = run.store, _blind(run, splits)
    save_model(store, model, name, replace=True)
    audit = audit_model(store, model=name, name=name, replace=True, seed=run.job.seed)
    repaired = repair(store, audit, name=f"{name}.repaired", replace=True, seed=run.job.seed).model
    return load_model(store, repaired) if repaired else model


def _gap(run: Run, case: schema.Gap) -> Result:
    gaps = gap.gap(run.store, banks=run.banks, examples=case.examples, cards=False, seed=run.job.seed, **run.place)
    if not gaps.concepts:
        raise InputError(f"No concept is a label or attribute of {run.job.dataset!r} with items to spare for a gap.")
    return {"banks": [asdict(bank) for bank in (*gaps.banks, gaps.control) if bank]}


def _saliency(run: Run, case: schema.Saliency) -> Result:
    items = [] if case.file else run.store.items(run.data.name, split="test", label=case.label, limit=1)
    if not (case.file or items):
        raise InputError(f"No test item of {run.job.dataset!r} has the label {case.label!r}. Name another.")
    item = run.config.file(case.file) if case.file else items[0].id
    settings = saliency.Settings("smoothgrad", samples=case.samples, seed=run.job.seed)
    result = saliency.saliency(run.store, item, run.banks, case.concepts, settings=settings, **run.place)
    return {
        "maps": [{"bank": one.bank, "concept": one.concept, "like_random": one.like_random} for one in result.maps],
        "likeness": result.mean_likeness,
        "png": base64.b64encode(render(saliency_figure(replace(result, item=Path(item).name)))).decode(),
    }


RUNNERS: dict[str, Callable[[Run, Any], Result]] = {
    "original": _original,
    "train": _train,
    "sweep": _sweep,
    "editing": _editing,
    "shift": _shift,
    "study": _study,
    "groups": _groups,
    "gap": _gap,
    "saliency": _saliency,
}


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
