"""`embedstore doctor` and `pcbm doctor`: what a bug report needs."""

import platform
from importlib import metadata
from typing import Any

from embedstore import __version__
from embedstore.cli.options import Device, StorePath, open_store
from embedstore.cli.output import Output, table
from embedstore.errors import EmbedstoreError, counted

_LIBRARIES = (
    *("lancedb", "pyarrow", "numpy", "scipy", "scikit-learn", "numba", "faiss-cpu", "pillow"),
    *("torch", "timm", "transformers", "open_clip_torch", "onnxruntime", "ray", "fastapi"),
)


def doctor(store: StorePath = None, device: Device = None) -> Output:
    """Print the versions, the device and the store's format, for a bug report. It needs no store."""
    found: dict[str, Any] = {
        "version": __version__,
        "python": platform.python_version(),
        "platform": platform.platform(),
        "device": _device(device),
        "store": _store(store),
        "libraries": {name: _version(name) for name in _LIBRARIES},
    }
    rows = [("pcbm", __version__), ("Python", found["python"]), ("Platform", found["platform"])]
    rows += [("Device", found["device"]), ("Store", found["store"]["summary"])]
    rows += [(name, version or "not installed") for name, version in found["libraries"].items()]
    return Output(found, table(["Part", "Found"], rows))


def _version(library: str) -> str | None:
    try:
        return metadata.version(library)
    except metadata.PackageNotFoundError:
        return None


def _device(wanted: str | None) -> str:
    try:
        from embedstore.backbones.devices import choose_device

        return str(choose_device(wanted))
    except Exception as error:  # a broken install is just what this command is run on
        return f"unknown ({type(error).__name__}: {error})"


def _store(path: str | None) -> dict[str, Any]:
    """Counts only, since names may be private."""
    try:
        info = open_store(path).info()
    except (EmbedstoreError, ImportError) as error:
        return {"format": None, "summary": str(error)}
    sizes = {"dataset": len(info["datasets"]), "bank": len(info["banks"]), "model": len(info["models"])}
    held = ", ".join(counted(size, noun) for noun, size in sizes.items())
    return {"format": info["format"], "summary": f"format {info['format']}, with {held}"}
