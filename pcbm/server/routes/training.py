"""Training a model."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from embedstore import Store
from embedstore.concepts import vocabulary
from embedstore.core import ConceptBank, Projection, Space
from embedstore.server import InDataset, Job, Seed, Served, Text
from pcbm.model.estimator import PCBM
from pcbm.server.results import as_job, schema, start
from pcbm.server.schemas import Banks, Concepts, Mapping
from pcbm.subjects.models import claim_name
from pcbm.training.workflow import Trained, train

router = APIRouter(tags=["models"])

Strength = Annotated[float, Field(ge=1e-9, le=1e9)]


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
    vocabulary: bool = Field(False, description="Add the built-in vocabulary to `banks`.")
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
    if save:
        service.require_writable()
        claim_name(store, body.name, "", replace=body.replace)
    PCBM(**body.model_dump(include={*Settings.model_fields} - {*InDataset.model_fields})).check_settings()
    options = body.model_dump(exclude={"backbone", "banks", "vocabulary", "dry_run"})

    def work() -> Trained:
        banks: list[str | ConceptBank] = list(body.banks)
        if body.vocabulary:  # last, so that a corrected word keeps its plain name
            banks.append(_vocabulary_bank(store, *store.resolve(body.dataset, space), save=save))
        return train(store, backbone=space, banks=banks, save=save, **options)

    return start(service, "train", work, f"Training {body.name or 'a model'}")


def _saved_vocabulary(store: Store, space: Space) -> str | None:
    words = set(vocabulary(space.modality))
    for saved in store.artifacts.describe("bank"):
        from_vocabulary = saved.meta["origin"].get("source") == "vocabulary"
        if from_vocabulary and saved.space.matches(space) and set(saved.meta["names"]) == words:
            return saved.name
    return None


def _vocabulary_bank(store: Store, dataset: str, space: Space, *, save: bool) -> str | ConceptBank:
    return _saved_vocabulary(store, space) or store.concepts.from_vocabulary(dataset=dataset, backbone=space, save=save)
