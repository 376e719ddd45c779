"""The store that calls on objects share when none is named."""

import shutil
from pathlib import Path

from embedstore import Store
from embedstore.errors import EmbedstoreError
from embedstore.feedback import note
from embedstore.io import cache_folder

FULL_BYTES = 2 * 2**30
FEWEST_RUNS = 8  # datasets and backbones; with fewer, data larger than the limit would never be found again


def cache_store(*, device: str | None = None) -> Store:
    """The store in the cache folder, which `diagnose` and the other calls on objects use by default.

    Args:
        device: as for `Store`.
    """
    return Store(_folder(max(_generations(), default=1)), device=device)


def store_for_new_work(device: str | None) -> Store:
    """A full store is followed by an empty one. It stays, for results that are still in use, until that is full too."""
    numbers = _generations()
    if numbers and _is_full(_folder(max(numbers))):
        _folder(max(numbers) + 1).mkdir(exist_ok=True)
        note(f"The cached store is full, so new work goes to {_folder(max(numbers) + 1)}.")
        for number in sorted(numbers)[:-1]:
            shutil.rmtree(_folder(number), ignore_errors=True)
    return cache_store(device=device)


def _folder(number: int) -> Path:
    return cache_folder() / "notebook" / f"store-{number}"


def _generations() -> list[int]:
    endings = (folder.name.removeprefix("store-") for folder in _folder(0).parent.glob("store-*"))
    return [int(ending) for ending in endings if ending.isdecimal()]


def _is_full(folder: Path) -> bool:
    try:
        if sum(file.stat().st_size for file in folder.rglob("*")) < FULL_BYTES:
            return False
        store = Store(folder, read_only=True)
        return sum(len(info.spaces) for info in store.datasets()) >= FEWEST_RUNS
    except (OSError, EmbedstoreError):  # another notebook is writing to it, or it has no dataset yet
        return False
