"""Finding shortcuts, and previewing and saving edits."""

from typing import Any

from fastapi import APIRouter
from pydantic import Field

from embedstore.cli import jsonable
from embedstore.server import Job, Served, Service
from pcbm.editing.options import EditRequest
from pcbm.editing.workflow import Edited, edit
from pcbm.server.schemas import Method, OfModel, as_job, fields, options_in, schema, start
from pcbm.shortcuts import Suspect
from pcbm.shortcuts.options import ShortcutOptions
from pcbm.shortcuts.workflow import Shortcuts, shortcuts
from pcbm.subjects.models import claim_name, load_model, model_name

router = APIRouter(prefix="/models", tags=["editing"])

_SUSPECT: Any = schema(Suspect, **{"class": str})


@fields(EditRequest, without=["name", "replace"])
class Previewing(OfModel):
    method: Method | None = Field(None, description="Default: project.")


@fields(EditRequest)
class Editing(Previewing):
    preview: bool = False


@fields(ShortcutOptions)
class Suspecting(OfModel):
    pass


@router.post("/preview", **as_job(schema(Edited)))
def preview_edit(service: Served, body: Previewing) -> Job[Any]:
    """What an edit would fix and break. Saves nothing, so it works when read-only."""
    return _start_edit(service, "preview", body, save=False, preview=True)


@router.post("/edit", **as_job(schema(Edited)))
def save_edit(service: Served, body: Editing) -> Job[Any]:
    """Edit a model, and save the result as a new one."""
    service.require_writable()
    options = options_in(body, EditRequest)
    claim_name(service.store, options["name"], "", replace=options["replace"])
    return _start_edit(service, "edit", body, preview=body.preview)


@router.post("/shortcuts", **as_job(schema(Shortcuts, model=str, suspects=list[_SUSPECT])))
def rank_shortcuts(service: Served, body: Suspecting) -> Job[Any]:
    """Rank the concepts that a model may be using as shortcuts."""
    name = model_name(service.store, body.model)
    model = load_model(service.store, name)

    def work() -> dict[str, Any]:
        found = jsonable(shortcuts(service.store, model, **options_in(body, ShortcutOptions)))
        return {"model": name, **found, "suspects": [{"class": one["label"], **one} for one in found["suspects"]]}

    return start(service, "shortcuts", work, f"Looking for shortcuts in {name}")


def _start_edit(service: Service, kind: str, body: Previewing, *, save: bool = True, preview: bool) -> Job[Any]:
    name = model_name(service.store, body.model)
    service.store.artifacts.load("model", name)  # an unknown name is refused at once, not in the job
    options, title = options_in(body, EditRequest), "Previewing" if kind == "preview" else "Saving"
    return start(
        service,
        kind,
        lambda: edit(service.store, name, save=save, preview=preview, **options),
        f"{title} an edit of {name}",
    )
