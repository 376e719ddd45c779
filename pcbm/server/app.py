"""Adds the model routes and the workbench to the store's API."""

import mimetypes
from functools import lru_cache
from pathlib import Path

from fastapi import FastAPI

from embedstore import Store, server
from pcbm.concepts.evidence import Evidence
from pcbm.concepts.verification import check_marks
from pcbm.server import screens
from pcbm.server.routes import concepts, decisions, editing, marking, models, saliency, study, training

_ROUTES = (models, training, decisions, editing, concepts, marking, saliency, study, screens)


def create_app(store: Store, access: server.Access | None = None, limits: server.Limits | None = None) -> FastAPI:
    # Browsers refuse a module of any other type, and Windows' registry often says text/plain.
    mimetypes.add_type("text/javascript", ".js")
    routers, pages = [module.router for module in _ROUTES], Path(__file__).with_name("static")
    app = server.create_app(store, access, limits, title="pcbm", routers=routers, pages=pages)
    app.state.service.artifact_checks["model"] = models.check_upload
    app.state.service.artifact_checks["marks"] = check_marks
    app.state.service.private_kinds.add("answer")  # the study has routes of its own
    # Cards are asked for one concept at a time, so the items that judge them stay in memory until they change.
    app.state.evidence = lru_cache(2)(lambda dataset, space, version: Evidence(store, dataset, space))
    screens.prepare(app)
    return app
