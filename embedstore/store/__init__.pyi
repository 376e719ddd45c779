from .inventory import DatasetInfo
from .local import Store
from .protocol import StoreLike

__all__ = ["DatasetInfo", "Store", "StoreLike"]
