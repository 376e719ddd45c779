"""The store over HTTP. `create_app` makes the API, which another package can extend; `run` serves it."""

from embedstore.server.access import Access
from embedstore.server.app import create_app
from embedstore.server.limits import Limits
from embedstore.server.running import run
from embedstore.server.service import Served, Service

__all__ = ["Access", "Limits", "Served", "Service", "create_app", "run"]
