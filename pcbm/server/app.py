"""Adds the model routes and the workbench to the store's API."""

from fastapi import FastAPI

from embedstore import Store, server
from pcbm.saving import from_artifact


def create_app(store: Store, access: server.Access | None = None, limits: server.Limits | None = None) -> FastAPI:
    app = server.create_app(store, access, limits, title="pcbm")
    app.state.service.artifact_checks["model"] = from_artifact
    return app
