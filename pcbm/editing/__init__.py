"""Editing a model so that it no longer relies on some concepts, and previewing what that changes."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)  # the names are in __init__.pyi
