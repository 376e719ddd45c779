"""Post-hoc Concept Bottleneck Models on stored embeddings."""

import lazy_loader

import embedstore

__version__ = embedstore.__version__
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)  # the names are in __init__.pyi
