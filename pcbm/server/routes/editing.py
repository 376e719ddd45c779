"""Finding shortcuts, and previewing and saving edits."""

from typing import Any

from fastapi import APIRouter
from pydantic import Field

from embedstore.cli import jsonable
from embedstore.server import Job, Served, Service, Text, Texts
from pcbm.editing.workflow import Edited, edit
from pcbm.server.results import as_job, schema, start
from pcbm.server.schemas import MAX_SUSPECTS, Concepts, Examples, Method, OnTarget
from pcbm.shortcuts import Suspect
from pcbm.shortcuts.workflow import Shortcuts, shortcuts
from pcbm.subjects.models import claim_name, load_model, model_name

router = APIRouter(prefix="/models", tags=["editing"])

_SUSPECT: Any = schema(Suspect, **{"class": str})


class Previewing(OnTarget):
    concepts: Concepts = Field([])
    label: Text | None = Field(None, description="Default: every class.")
    method: Method | None = None
    replay: Text | None = Field(None, description="Repeat the edits of this model instead.")
    examples: Examples = Field(20, description="How many fixed and broken items to list.")
    by: Texts = Field([], description="Metadata columns, to score each label × value.")


class Editing(Previewing):
    name: Text | None = Field(None, description="Of the new model. Default: a fresh one.")
    replace: bool = False
    preview: bool = False


class Suspecting(OnTarget):
    label: Text | None = None
    top: int = Field(10, ge=1, le=MAX_SUSPECTS)
    tries: int = Field(5, ge=0, le=MAX_SUSPECTS, description="How many to edit and score on the held-out half.")
    examples: Examples = 5
    use_labels: bool = True


@router.post("/preview", **as_job(schema(Edited)))
def preview_edit(service: Served, body: Previewing) -> Job[Any]:
    """What an edit would fix and break. Saves nothing, so it works when read-only."""
    return _start_edit(service, "preview", body, save=False, preview=True)


@router.post("/edit", **as_job(schema(Edited)))
def save_edit(service: Served, body: Editing) -> Job[Any]:
    """Edit a model, and save the result as a new one."""
    service.require_writable()
    claim_name(service.store, body.name, "", replace=body.replace)
    return _start_edit(service, "edit", body)


@router.post("/shortcuts", **as_job(schema(Shortcuts, model=str, suspects=list[_SUSPECT])))
def rank_shortcuts(service: Served, body: Suspecting) -> Job[Any]:
    """Rank the concepts that a model may be using as shortcuts."""
    name = model_name(service.store, body.model)
    model = load_model(service.store, name)

    def work() -> dict[str, Any]:
        found = jsonable(shortcuts(service.store, model, **body.model_dump(exclude={"model"})))
        return {"model": name, **found, "suspects": [{"class": one["label"], **one} for one in found["suspects"]]}

    return start(service, "shortcuts", work, f"Looking for shortcuts in {name}")


def _start_edit(service: Service, kind: str, body: Previewing, **mode: Any) -> Job[Any]:
    name = model_name(service.store, body.model)
    service.store.artifacts.load("model", name)  # an unknown name is refused at once, not in the job
    options, title = body.model_dump(exclude={"model"}) | mode, "Previewing" if kind == "preview" else "Saving"
    return start(service, kind, lambda: edit(service.store, name, **options), f"{title} an edit of {name}")
