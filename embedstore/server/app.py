"""Puts the API together."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse, RedirectResponse
from starlette.staticfiles import StaticFiles

from embedstore.server.access import Access
from embedstore.server.guard import Guard
from embedstore.server.limits import Limits
from embedstore.server.responses import Json, Problem, error_response
from embedstore.server.routes import (
    artifacts,
    banks,
    contents,
    embedding,
    files,
    jobs,
    labels,
    login,
    queries,
    vectors,
)
from embedstore.server.service import API, Service
from embedstore.store.local import Store

_ROUTES = (queries, files, contents, vectors, banks, embedding, artifacts, labels, jobs)  # tried in this order
_REFUSAL: dict[int | str, dict[str, Any]] = {"4XX": {"model": Problem, "description": "Refused, with the reason."}}


def create_app(
    store: Store,
    access: Access | None = None,
    limits: Limits | None = None,
    *,
    title: str = "embedstore",
    routers: Sequence[APIRouter] = (),
    pages: Path | None = None,
) -> FastAPI:
    """The API of a store, with `routers` added under /v1.

    `pages` is a folder whose index.html is served at / and whose files at /static/. They need no token, so that a link
    from another site, which comes without the cookie, still opens; the page's own requests then carry it.
    """
    service = Service(store, access or Access(), limits or Limits())

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        await run_in_threadpool(service.jobs.close)

    async def refuse(request: Request, error: Exception) -> Response:
        return error_response(error, store.path)

    app = FastAPI(
        title=title,
        version=version("pcbm"),
        docs_url=None,  # both of FastAPI's pages load their scripts from a CDN
        redoc_url=None,
        redirect_slashes=False,
        default_response_class=Json,
        responses=_REFUSAL,
        exception_handlers={HTTPException: refuse, RequestValidationError: refuse},
        generate_unique_id_function=lambda route: route.name,
        lifespan=lifespan,
    )
    app.state.service = service
    app.add_middleware(Guard, service=service)
    for router in (*(module.router for module in _ROUTES), *routers):
        app.include_router(router, prefix=API)
    app.include_router(login.router)

    @app.head("/healthz", include_in_schema=False)  # as monitors and load balancers often ask
    @app.get("/healthz", tags=["server"])
    async def health() -> dict[str, bool]:
        """Answers without a token."""
        return {"ok": True}

    @app.get("/", include_in_schema=False)
    async def home() -> Response:
        return FileResponse(pages / "index.html") if pages else RedirectResponse("/openapi.json")

    if pages:
        app.mount("/static", StaticFiles(directory=pages))
        service.public_paths.add("/")
        service.public_folders += ("/static/",)
    return app
