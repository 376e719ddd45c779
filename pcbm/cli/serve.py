"""`pcbm serve`."""

from typing import TYPE_CHECKING

from embedstore.cli import serve_command
from pcbm.cli.options import FromStore

if TYPE_CHECKING:
    from fastapi import FastAPI

    from embedstore import Store
    from embedstore.server import Access, Limits


def _create_app(store: "Store", access: "Access", limits: "Limits") -> "FastAPI":
    from pcbm.server import create_app

    return create_app(store, access, limits)


serve = serve_command(_create_app, "Serve the workbench, and the store and its models over HTTP.", FromStore)
