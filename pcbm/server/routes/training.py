"""Training a model."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from embedstore import Store
from embedstore.concepts import vocabulary
from embedstore.core import ConceptBank, Space
from embedstore.server import InDataset, Job, Served
from pcbm.model.estimator import PCBM
from pcbm.server.results import as_job, schema, start
from pcbm.server.schemas import fields, options_in
from pcbm.subjects.models import claim_name
from pcbm.training.options import ModelOptions, TrainOptions
from pcbm.training.workflow import Trained, train

router = APIRouter(tags=["models"])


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
        if body.vocabulary:  # last, so that a corrected word keeps its plain name
            banks.append(_vocabulary_bank(store, *store.resolve(body.dataset, space), save=save))
        return train(store, save=save, **(options | {"banks": banks}))

    return start(service, "train", work, f"Training {options['name'] or 'a model'}")


def _saved_vocabulary(store: Store, space: Space) -> str | None:
    words = set(vocabulary(space.modality))
    for saved in store.artifacts.describe("bank"):
        from_vocabulary = saved.meta["origin"].get("source") == "vocabulary"
        if from_vocabulary and saved.space.matches(space) and set(saved.meta["names"]) == words:
            return saved.name
    return None


def _vocabulary_bank(store: Store, dataset: str, space: Space, *, save: bool) -> str | ConceptBank:
    return _saved_vocabulary(store, space) or store.concepts.from_vocabulary(dataset=dataset, backbone=space, save=save)
