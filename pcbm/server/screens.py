"""The routes of the Audit, Mistakes and Map pages, and what they need of the app."""

from fastapi import APIRouter, FastAPI

from pcbm.exploring import layouts
from pcbm.server.routes import audits, maps, repairs, scoring
from pcbm.server.subjects import Tables

__all__ = ["prepare", "router"]

router = APIRouter()
for module in (audits, repairs, scoring, maps):
    router.include_router(module.router)


def prepare(app: FastAPI) -> None:
    app.state.tables = Tables()
    app.state.service.artifact_checks["audit"] = audits.check_upload
    app.state.service.private_kinds.add(layouts.KIND)  # a map has routes of its own
