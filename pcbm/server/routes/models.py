"""Training, listing and describing models, and fitting their controls."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from embedstore import DatasetInfo, Store
from embedstore.concepts import vocabulary
from embedstore.core import Artifact, Classifier, ConceptBank, Hit, Space
from embedstore.errors import NotFoundError
from embedstore.server import Count, InDataset, Job, Served, Text, Texts, check_hits
from pcbm.model.edits.methods import DEFAULT_METHOD, METHODS, RECORDS, REMOVALS
from pcbm.model.estimator import PCBM
from pcbm.model.saving import bank_of, from_artifact
from pcbm.server.schemas import OfModel, OnDataset, Splits, as_job, fields, options_in, schema, start
from pcbm.subjects.data import model_dataset
from pcbm.subjects.models import claim_name, load_model, model_name, unedited_name
from pcbm.training.controls import Refitted, compare_stored
from pcbm.training.explain import class_weights
from pcbm.training.naming import rename_concept
from pcbm.training.offer import ADDED
from pcbm.training.options import ModelOptions, TrainOptions
from pcbm.training.workflow import Trained, train

router = APIRouter(tags=["models"])


class ModelSummary(BaseModel):
    name: str
    dataset: str = Field(description="That it was trained on.")
    datasets: list[str] = Field(description="All that it can be used on.")
    scorable: list[str] = Field(description="Those of them whose labels can score it.")
    backbone: str
    bank: str
    task: str
    classes: list[str]
    nec: float
    hybrid: bool
    current: bool = Field(description="Its dataset is unchanged since training, so `results` still hold.")
    history: list[dict[str, Any]] = Field(description="Its edits, oldest first.")
    results: dict[str, Any] = Field(description="The test scores and controls of its training. Empty after an edit.")


class Models(BaseModel):
    models: list[ModelSummary]


class ModelDetails(ModelSummary):
    weights: dict[str, dict[str, float]] = Field(description="By class, then concept.")
    biases: dict[str, float]
    standardized: bool
    settings: dict[str, list[str]] = Field(description="By class, the concepts that only surround it.")
    unnamed: list[str] = Field(description="The concepts that no word fits.")
    concepts: int = Field(description="How many it could choose from.")
    lineage: dict[str, Any]
    merged_from: dict[str, dict[str, str]] = Field(description="Each concept's `bank` and its `name` there, if merged.")
    unedited: str | None = Field(description="The stored model that its edits began from, if there still is one.")
    methods: dict[str, str] = Field(description="The ways to edit it.")
    default_method: str
    removals: list[str] = Field(description="The methods that remove named concepts.")
    tuning: list[str] = Field(description="The methods that train on the target's items.")


class WhichExamples(OnDataset):
    labels: Texts
    k: Count = 3


class ClassExamples(BaseModel):
    dataset: str
    hits: dict[str, dict[str, list[Hit]]] = Field(description="By class, then concept.")


class Naming(OfModel):
    concept: Text
    name: Text


class Judged(OnDataset):
    split: Splits = "test"


@router.get("/models")
def list_models(service: Served) -> Models:
    try:
        datasets, saved = service.store.datasets(), service.store.artifacts.describe("model")
    except NotFoundError:  # nothing is ingested yet
        return Models(models=[])
    return Models(models=[ModelSummary(**_summary(one, datasets)) for one in saved if "kind" not in one.meta])


@router.get("/model")
def describe_model(service: Served, query: Annotated[OfModel, Query()]) -> ModelDetails:
    """A model's scores, history and weights."""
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
        removals=list(REMOVALS),
        tuning=[name for name, method in RECORDS.items() if method.needs_target],
    )


@router.post("/models/examples")
def class_examples(service: Served, body: WhichExamples) -> ClassExamples:
    """The top items of each concept that these classes weigh: the class's own, or for a negative weight, any."""
    store, model = service.store, load_model(service.store, body.model)
    dataset, bank = model_dataset(store, model, body.dataset)[0], bank_of(model)
    weights = {label: model.bottleneck_.class_weights(label) for label in body.labels}
    check_hits(sum(map(len, weights.values())), body.k)
    known = store.datasets(dataset)[0].labels

    def top(concepts: set[str], label: str | None = None) -> dict[str, list[Hit]]:
        return (
            store.top_items(bank.select(sorted(concepts)), k=body.k, dataset=dataset, label=label) if concepts else {}
        )

    anywhere, hits = top({concept for row in weights.values() for concept in row}), {}
    for label, row in weights.items():
        own = top({concept for concept, weight in row.items() if weight > 0}, label) if label in known else {}
        hits[label] = {concept: own.get(concept, anywhere[concept]) for concept in row}
    return ClassExamples(dataset=dataset, hits=hits)


@router.post("/models/name")
def name_concept(service: Served, body: Naming) -> ModelDetails:
    """Give one of a model's concepts a name. Its weights stay as they are."""
    service.require_writable()
    rename_concept(service.store, body.model, body.concept, body.name)
    return describe_model(service, body)


@router.post("/models/compare", **as_job(schema(Refitted)))
def compare_model(service: Served, body: Judged) -> Job[Any]:
    """Any model's scores beside the probe and the random control, which are fitted for it as in training."""
    store, model = service.store, load_model(service.store, body.model)
    dataset = model_dataset(store, model, body.dataset)[0]
    title = f"Fitting the controls of {model.name_}"
    return start(service, "compare", lambda: compare_stored(store, model, dataset, body.split), title)


def check_upload(saved: Artifact) -> None:
    """It must load, and list too: every page of the workbench lists the models."""
    if saved.meta.get("kind") == "head":
        Classifier.from_saved(saved)
        return
    from_artifact(saved)
    ModelSummary(**_summary(saved, []))


def _summary(saved: Artifact, datasets: list[DatasetInfo]) -> dict[str, Any]:
    facts = {key: saved.meta[key] for key in ("dataset", "bank", "task", "nec", "hybrid", "history", "results")}
    usable = [info for info in datasets if any(map(saved.space.matches, info.spaces))]
    trained_on = facts["dataset"], saved.meta["lineage"]["version"]
    return facts | {
        "name": saved.name,
        "backbone": saved.space.name,
        "classes": list(map(str, saved.meta["classes"])),
        "datasets": [info.name for info in usable],
        "scorable": [info.name for info in usable if _can_score(saved, info)],
        "current": any((info.name, info.version) == trained_on for info in usable),
    }


def _can_score(saved: Artifact, dataset: DatasetInfo) -> bool:
    if saved.meta["lineage"].get("mimic") and dataset.name == saved.meta["dataset"]:
        return True  # the original model's decisions stand in for missing labels
    shared = set(dataset.labels) & set(map(str, saved.meta["classes"]))
    return len(shared) >= (2 if saved.meta["task"] == "binary" else 1)  # an AUROC takes both classes


@fields(TrainOptions)
class Training(InDataset):
    vocabulary: bool = Field(False, description="Add the built-in vocabulary to `banks`.")
    dry_run: bool = Field(False, description="Score the model, and save nothing. Works when read-only.")


class Vocabulary(BaseModel):
    size: int
    bank: str | None = Field(description="The saved bank that holds it, if there is one yet.")


@router.get("/vocabulary")
def built_in_vocabulary(service: Served, query: Annotated[InDataset, Query()]) -> Vocabulary:
    """The built-in concepts for a dataset's kind of items."""
    space = service.store.resolve(query.dataset, service.space(query.backbone))[1]
    return Vocabulary(size=len(vocabulary(space.modality)), bank=_saved_vocabulary(service.store, space))


@router.post("/models/train", **as_job(schema(Trained)))
def train_model(service: Served, body: Training) -> Job[Any]:
    """Train a concept model, score it beside its controls, and save it."""
    store, space, save = service.store, service.space(body.backbone), not body.dry_run
    options = options_in(body, TrainOptions) | {"backbone": space}
    if save:
        service.require_writable()
        claim_name(store, options["name"], "", replace=options["replace"])
    PCBM(**body.model_dump(include={*ModelOptions.__annotations__} - {"positive"})).check_settings()

    def work() -> Trained:
        banks = list(options["banks"])
        if body.vocabulary and (banks or store.concepts.names(store.resolve(body.dataset, space)[1])):
            # Last, so that a corrected word keeps its plain name. In a store with no bank, training builds it.
            banks.append(_vocabulary_bank(store, *store.resolve(body.dataset, space), save=save))
        return train(store, save=save, **(options | {"banks": banks}))

    return start(service, "train", work, f"Training {options['name'] or 'a model'}")


def _saved_vocabulary(store: Store, space: Space) -> str | None:
    words = set(vocabulary(space.modality))
    for saved in store.artifacts.describe("bank"):
        from_vocabulary = saved.meta["origin"].get("source") == "vocabulary"
        built_in = set(saved.meta["names"]).difference(saved.meta["origin"].get(ADDED, ()))
        if from_vocabulary and saved.space.matches(space) and built_in == words:
            return saved.name
    return None


def _vocabulary_bank(store: Store, dataset: str, space: Space, *, save: bool) -> str | ConceptBank:
    return _saved_vocabulary(store, space) or store.concepts.from_vocabulary(dataset=dataset, backbone=space, save=save)
