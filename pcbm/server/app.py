"""Adds the model routes and the workbench to the store's API."""

import mimetypes
from functools import lru_cache
from pathlib import Path

from fastapi import FastAPI

from embedstore import Store, server
from pcbm.concepts.evidence import Evidence
from pcbm.concepts.verification import check_marks
from pcbm.exploring import layouts
from pcbm.server.routes import (
    audits,
    collecting,
    concepts,
    decisions,
    editing,
    maps,
    marking,
    models,
    saliency,
    scoring,
    study,
)
from pcbm.server.subjects import Tables

_ROUTES = (audits, collecting, scoring, models, decisions, editing, concepts, marking, saliency, study, maps)


def create_app(store: Store, access: server.Access | None = None, limits: server.Limits | None = None) -> FastAPI:
    # Browsers refuse a module of any other type, and Windows' registry often says text/plain.
    mimetypes.add_type("text/javascript", ".js")
    routers, pages = [module.router for module in _ROUTES], Path(__file__).with_name("static")
    app = server.create_app(store, access, limits, title="pcbm", routers=routers, pages=pages)
    app.state.service.artifact_checks["model"] = models.check_upload
    app.state.service.artifact_checks["audit"] = audits.check_upload
    app.state.service.artifact_checks["marks"] = check_marks
    app.state.service.private_kinds.update(("answer", layouts.KIND))  # the study and the map have routes of their own
    # Cards are asked for one concept at a time, so the items that judge them stay in memory until they change.
    app.state.evidence = lru_cache(2)(lambda dataset, space, version: Evidence(store, dataset, space))
    app.state.tables = Tables()
    return app
