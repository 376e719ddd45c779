from .model import PCBM

__version__: str
__all__ = ["PCBM"]
