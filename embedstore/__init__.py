"""Embed a dataset once; from then on, every question about it is arithmetic on stored vectors."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from embedstore.bank import ConceptBank
    from embedstore.client import Client
    from embedstore.errors import EmbedstoreError
    from embedstore.records import Embeddings, Item, Source
    from embedstore.spaces import Space
    from embedstore.store import Store

__all__ = ["Client", "ConceptBank", "Embeddings", "EmbedstoreError", "Item", "Source", "Space", "Store"]

_HOMES = {"Client": "client", "ConceptBank": "bank", "EmbedstoreError": "errors", "Space": "spaces", "Store": "store"}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `--help` stays quick."""
    if name not in __all__:
        raise AttributeError(f"module 'embedstore' has no attribute {name!r}")
    return getattr(importlib.import_module(f"embedstore.{_HOMES.get(name, 'records')}"), name)
