"""Repairing an audited model, and downloading the result."""

from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from typing import Annotated, Any

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field
from starlette.background import BackgroundTask

from embedstore import backbones
from embedstore.errors import NotAllowedError
from embedstore.server import Job, Seed, Served, Strict, Text
from pcbm.audit.saved import load_audit
from pcbm.repairing.workflow import Repaired, repair
from pcbm.server.results import as_job, schema, start
from pcbm.subjects.heads import known_checkpoints
from pcbm.training.export import export_checkpoint

router = APIRouter(tags=["audits"])

Columns = Annotated[list[Text], Field(max_length=10, description="Metadata columns.")]
_FILE: dict[int | str, dict[str, Any]] = {200: {"content": {"application/octet-stream": {}}}}


class Repairing(Strict):
    audit: Text
    findings: list[int] = Field([], max_length=1000, description="Their numbers. Default: those worth repairing.")
    by: Columns = Field([])
    name: Text | None = Field(None, description="Of the new model. Default: a fresh one.")
    dry_run: bool = Field(False, description="Save nothing. Works when read-only.")
    seed: Seed = 0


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
    audit = load_audit(store, body.audit)
    if save:
        service.require_writable()
        store.artifacts.claim("model", body.name, "repaired")
    options = body.model_dump(exclude={"audit", "dry_run"})
    title = f"{'Repairing' if save else 'Previewing the repair of'} {audit.subject}"
    return start(service, "repair", lambda: repair(store, audit, save=save, **options), title)


@router.get("/repairs/checkpoint", response_class=FileResponse, responses=_FILE)
def download_checkpoint(service: Served, query: Annotated[WhichModel, Query()]) -> FileResponse:
    """The checkpoint with its repaired last layer. Only a checkpoint that the store itself has loaded is read."""
    store = service.store
    saved = store.artifacts.load("model", query.model)
    checkpoint = saved.meta.get("checkpoint")
    if checkpoint is not None and checkpoint not in known_checkpoints(store, saved.space):
        raise NotAllowedError(
            "This model's checkpoint was never loaded on the server. Export the model on the machine that has the file."
        )
    if backbones.runs_code(saved.space.spec):
        store.load_backbone(saved.space)  # which refuses, unless the server was started with leave to run that code
    folder = Path(mkdtemp(prefix="pcbm-"))
    try:
        path = export_checkpoint(store, query.model, folder, allow_code=True)
    except BaseException:
        rmtree(folder)
        raise
    cleaning = BackgroundTask(rmtree, folder)
    return FileResponse(path, media_type="application/octet-stream", filename=path.name, background=cleaning)
