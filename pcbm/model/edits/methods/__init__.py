"""The edit methods. A new one is a file here with a `Method` record, and a line in this list."""

from pcbm.model.edits.methods import balance, erasing, fine_tune, zeroing

__all__ = ["DEFAULT_METHOD", "METHODS", "RECORDS", "REMOVALS"]

_ALL = [
    erasing.PROJECT,
    erasing.ERASE,
    erasing.REFIT,
    zeroing.NEUTRALIZE,
    zeroing.PRUNE,
    zeroing.PRUNE_NORMALIZE,
    fine_tune.FINE_TUNE,
    balance.BALANCE,
]

DEFAULT_METHOD = erasing.PROJECT.name
RECORDS = {method.name: method for method in _ALL}
METHODS = {method.name: method.summary for method in _ALL}
REMOVALS = tuple(method.name for method in _ALL if method.needs_concepts)  # those that remove named concepts
