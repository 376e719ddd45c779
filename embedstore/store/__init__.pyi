from .local import Store
from .protocol import StoreLike

__all__ = ["Store", "StoreLike"]
