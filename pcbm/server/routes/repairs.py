"""Repairing an audited model, and downloading the result."""

from pathlib import Path
from shutil import make_archive, rmtree
from tempfile import mkdtemp
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field
from starlette.background import BackgroundTask

from embedstore import Classifier, backbones
from embedstore.errors import NotAllowedError
from embedstore.server import Job, Served, Strict, Text
from pcbm.audit.saved import load_audit
from pcbm.repairing.checkpoint import export_checkpoint
from pcbm.repairing.options import RepairOptions
from pcbm.repairing.result import Repaired
from pcbm.repairing.workflow import repair
from pcbm.server.results import as_job, schema, start
from pcbm.server.schemas import fields, options_in
from pcbm.subjects.heads import known_checkpoints, stored_heads

router = APIRouter(tags=["audits"])

_FILE: dict[int | str, dict[str, Any]] = {200: {"content": {"application/octet-stream": {}}}}


@fields(RepairOptions, without=["replace"])
class Repairing(Strict):
    audit: Text
    dry_run: bool = Field(False, description="Save nothing. Works when read-only.")


class WhichModel(Strict):
    model: Text


class RepairedHead(BaseModel):
    name: str
    dataset: str
    parent: str = Field(description="What was audited.")
    audit: str | None
    method: str | None


class RepairedHeads(BaseModel):
    heads: list[RepairedHead]


@router.get("/repairs")
def list_repairs(service: Served) -> RepairedHeads:
    """The repaired heads. A repaired PCBM is listed with the other models."""
    heads = []
    for saved in service.store.artifacts.describe("model"):
        if saved.meta.get("kind") == "head":
            facts = {key: saved.meta[key] for key in ("dataset", "parent")}
            origin = {key: saved.meta["history"][-1].get(key) for key in ("audit", "method")}
            heads.append(RepairedHead(name=saved.name, **facts, **origin))
    return RepairedHeads(heads=heads)


@router.post("/repairs", **as_job(schema(Repaired)))
def start_repair(service: Served, body: Repairing) -> Job[Any]:
    """Try the remedies for an audit's findings, and save the best one as a new model if it helps."""
    store, save = service.store, not body.dry_run
    audit, options = load_audit(store, body.audit), options_in(body, RepairOptions, without=["replace"])
    if save:
        service.require_writable()
        store.artifacts.claim("model", options["name"], "repaired")
    title = f"{'Repairing' if save else 'Previewing the repair of'} {audit.subject}"
    return start(service, "repair", lambda: repair(store, audit, save=save, **options), title)


@router.get("/repairs/checkpoint", response_class=FileResponse, responses=_FILE)
def download_checkpoint(service: Served, query: Annotated[WhichModel, Query()]) -> FileResponse:
    """The repaired model in its own format, with a folder as a zip. Only what the store itself has loaded is read."""
    store = service.store
    saved = store.artifacts.load("model", query.model)
    spec = Classifier.from_saved(saved).spec if saved.meta.get("kind") == "head" else saved.space.spec
    space = store.space(saved.space)
    names = {space.spec.name, *(one.spec.name for one in stored_heads(store, space))}
    is_known = spec.name in names and spec.checkpoint in {None, *known_checkpoints(store, space)}
    if not is_known or (backbones.runs_code(spec) and not backbones.runs_code(space.spec)):
        raise NotAllowedError(
            "This model's checkpoint was never loaded on the server. Export the model on the machine that has the file."
        )
    if backbones.runs_code(spec):
        store.load_backbone(space)  # which refuses, unless the server was started with leave to run that code
    folder = Path(mkdtemp(prefix="pcbm-"))
    try:
        path = export_checkpoint(store, query.model, folder / "model", allow_code=True)
        path = Path(make_archive(str(path), "zip", path)) if path.is_dir() else path
    except BaseException:
        rmtree(folder)
        raise
    cleaning = BackgroundTask(rmtree, folder)
    return FileResponse(path, media_type="application/octet-stream", filename=path.name, background=cleaning)
