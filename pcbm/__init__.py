"""Post-hoc Concept Bottleneck Models on stored embeddings."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pcbm.model import PCBM

__all__ = ["PCBM"]


def __getattr__(name: str) -> Any:
    if name != "PCBM":
        raise AttributeError(f"module 'pcbm' has no attribute {name!r}")
    from pcbm.model import PCBM  # lazily, so that `pcbm --help` does not wait for scikit-learn

    return PCBM
