"""The store over HTTP. `create_app` makes the API, which another package can extend; `run` serves it."""

from embedstore.server.access import Access
from embedstore.server.app import create_app
from embedstore.server.jobs import Job
from embedstore.server.limits import MAX_CONCEPTS, MAX_K, Limits, check_hits, read_upload, read_uploads
from embedstore.server.running import run
from embedstore.server.schemas import Count, InDataset, ItemId, Seed, Strict, Text, Texts
from embedstore.server.service import Served, Service

__all__ = [
    "MAX_CONCEPTS",
    "MAX_K",
    "Access",
    "Count",
    "InDataset",
    "ItemId",
    "Job",
    "Limits",
    "Seed",
    "Served",
    "Service",
    "Strict",
    "Text",
    "Texts",
    "check_hits",
    "create_app",
    "read_upload",
    "read_uploads",
    "run",
]
