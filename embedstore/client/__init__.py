"""A served store, with the calls of `Store`."""

from embedstore.client.store import Client

__all__ = ["Client"]
