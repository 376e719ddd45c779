"""Models over HTTP, and the workbench that uses them."""

from pcbm.server.app import create_app

__all__ = ["create_app"]
