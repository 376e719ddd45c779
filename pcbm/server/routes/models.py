"""Listing, describing, training and scoring models."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from embedstore import DatasetInfo
from embedstore.core import Artifact, Hit, Projection
from embedstore.errors import NotFoundError
from embedstore.server import Count, InDataset, Job, Seed, Served, Text, Texts, check_hits
from pcbm.editing import DEFAULT_METHOD, METHODS
from pcbm.model import PCBM
from pcbm.server.results import as_job, schema, start
from pcbm.server.schemas import Banks, Concepts, Mapping, OfModel, OnDataset, Splits
from pcbm.stored.controls import Refitted, compare_stored
from pcbm.stored.data import model_dataset
from pcbm.stored.models import claim_name, load_model, model_name, unedited_name
from pcbm.stored.saving import bank_of, from_artifact
from pcbm.workflows.evaluate import Evaluation, evaluate
from pcbm.workflows.explain import class_weights
from pcbm.workflows.train import Trained, train

router = APIRouter(tags=["models"])

Strength = Annotated[float, Field(ge=1e-9, le=1e9)]


class ModelSummary(BaseModel):
    name: str
    dataset: str = Field(description="That it was trained on.")
    datasets: list[str] = Field(description="All that it can be used on.")
    backbone: str
    bank: str
    task: str
    classes: list[str]
    nec: float
    hybrid: bool
    history: list[dict[str, Any]] = Field(description="Its edits, oldest first.")
    results: dict[str, Any] = Field(description="The test scores and controls of its training. Empty after an edit.")


class Models(BaseModel):
    models: list[ModelSummary]


class ModelDetails(ModelSummary):
    weights: dict[str, dict[str, float]] = Field(description="By class, then concept.")
    biases: dict[str, float]
    standardized: bool
    concepts: int = Field(description="How many it could choose from.")
    lineage: dict[str, Any]
    merged_from: dict[str, dict[str, str]] = Field(description="Each concept's `bank` and its `name` there, if merged.")
    unedited: str | None = Field(description="The stored model that its edits began from, if there still is one.")
    methods: dict[str, str] = Field(description="The ways to edit it.")
    default_method: str


class WhichExamples(OnDataset):
    labels: Texts
    k: Count = 3


class ClassExamples(BaseModel):
    dataset: str
    hits: dict[str, dict[str, list[Hit]]] = Field(description="By class, then concept.")


class Settings(InDataset):
    nec: float | None = Field(None, gt=0, le=1e6, description="At most this many weights a class, on average.")
    lam: Strength | None = None
    lam_raw: Strength | None = None
    l1_ratio: float = Field(0.99, ge=0, le=1)
    standardize: bool = True
    projection: Projection = "distance"
    hybrid: bool = False
    recipe: Literal["default", "paper"] = "default"
    seed: Seed = 0


class Training(Settings):
    banks: Banks = Field([], description="Default: the only one, or else one built from the built-in vocabulary.")
    without: Concepts = Field([])
    without_labels: bool = Field(False, description="Also leave out the concepts that are just the task's labels.")
    drop_failing: bool = Field(False, description="Also leave out the concepts whose cards fail.")
    mapping: Mapping | None = None
    mimic: bool = False
    positive: bool | None = Field(None, description="Only positive weights. The default, unless λ is given.")
    controls: bool = Field(True, description="Also fit a linear probe and a model on random directions.")
    name: Text | None = Field(None, description="Default: a fresh one.")
    replace: bool = False
    dry_run: bool = Field(False, description="Score the model, and save nothing. Works when read-only.")


class Judged(OnDataset):
    split: Splits = "test"


class Evaluating(Judged):
    by: Texts = Field([], description="Metadata columns, to score each label × value.")
    concepts_only: bool = False


@router.get("/models")
def list_models(service: Served) -> Models:
    try:
        datasets, saved = service.store.datasets(), service.store.artifacts.describe("model")
    except NotFoundError:  # nothing is ingested yet
        return Models(models=[])
    return Models(models=[ModelSummary(**_summary(one, datasets)) for one in saved if "kind" not in one.meta])


@router.get("/model")
def describe_model(service: Served, query: Annotated[OfModel, Query()]) -> ModelDetails:
    """A model's scores and history, with the weights of `pcbm explain MODEL --json`."""
    store, name = service.store, model_name(service.store, query.model)
    saved, model = store.artifacts.load("model", name), load_model(store, name)
    return ModelDetails(
        **_summary(saved, store.datasets()) | vars(class_weights(model)),
        concepts=len(model.bottleneck_.concepts),
        lineage=saved.meta["lineage"],
        merged_from={
            concept: {"bank": facts["bank"], "name": facts["concept"]}
            for concept, facts in bank_of(model).details.items()
            if {"bank", "concept"} <= facts.keys()
        },
        unedited=unedited_name(store, model),
        methods=METHODS,
        default_method=DEFAULT_METHOD,
    )


@router.post("/models/examples")
def class_examples(service: Served, body: WhichExamples) -> ClassExamples:
    """The top items of each concept that these classes weigh: the class's own, or for a negative weight, any."""
    store, model = service.store, load_model(service.store, body.model)
    dataset, bank = model_dataset(store, model, body.dataset)[0], bank_of(model)
    weights = {label: model.bottleneck_.class_weights(label) for label in body.labels}
    check_hits(sum(map(len, weights.values())), body.k)
    known = next(info.labels for info in store.datasets() if info.name == dataset)

    def top(concepts: set[str], label: str | None = None) -> dict[str, list[Hit]]:
        return (
            store.top_items(bank.select(sorted(concepts)), k=body.k, dataset=dataset, label=label) if concepts else {}
        )

    anywhere, hits = top({concept for row in weights.values() for concept in row}), {}
    for label, row in weights.items():
        own = top({concept for concept, weight in row.items() if weight > 0}, label) if label in known else {}
        hits[label] = {concept: own.get(concept, anywhere[concept]) for concept in row}
    return ClassExamples(dataset=dataset, hits=hits)


@router.post("/models/train", **as_job(schema(Trained)))
def train_model(service: Served, body: Training) -> Job[Any]:
    """As `pcbm train --json`."""
    store, space, save = service.store, service.space(body.backbone), not body.dry_run
    if save:
        service.require_writable()
        claim_name(store, body.name, "", replace=body.replace)
    PCBM(**body.model_dump(include={*Settings.model_fields} - {*InDataset.model_fields})).check_settings()
    options = body.model_dump(exclude={"backbone", "dry_run"})
    return start(service, "train", lambda: train(store, backbone=space, save=save, **options))


@router.post("/models/evaluate", **as_job(schema(Evaluation)))
def evaluate_model(service: Served, body: Evaluating) -> Job[Any]:
    """As `pcbm evaluate --json`."""
    model = load_model(service.store, body.model, concepts_only=body.concepts_only)
    return start(
        service, "evaluate", lambda: evaluate(service.store, model, dataset=body.dataset, split=body.split, by=body.by)
    )


@router.post("/models/compare", **as_job(schema(Refitted)))
def compare_model(service: Served, body: Judged) -> Job[Any]:
    """Any model's scores beside the probe and the random control, which are fitted for it as in training."""
    store, model = service.store, load_model(service.store, body.model)
    dataset = model_dataset(store, model, body.dataset)[0]
    return start(service, "compare", lambda: compare_stored(store, model, dataset, body.split))


def check_upload(saved: Artifact) -> None:
    """It must load, and list too: every page of the workbench lists the models."""
    from_artifact(saved)
    ModelSummary(**_summary(saved, []))


def _summary(saved: Artifact, datasets: list[DatasetInfo]) -> dict[str, Any]:
    facts = {key: saved.meta[key] for key in ("dataset", "bank", "task", "nec", "hybrid", "history", "results")}
    return facts | {
        "name": saved.name,
        "backbone": saved.space.name,
        "classes": list(map(str, saved.meta["classes"])),
        "datasets": [info.name for info in datasets if any(map(saved.space.matches, info.spaces))],
    }
