"""Keeps the module paths of earlier releases importable, for programs and for pickles."""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

__all__ = ["MOVED", "keep_importable", "moved"]


def moved(old_package: str, new_package: str, modules: str) -> dict[str, str]:
    """The old and new paths of modules that changed package and kept their names."""
    return {f"{old_package}.{name}": f"{new_package}.{name}" for name in modules.split()}


MOVED = {
    **moved("embedstore", "embedstore.core", "bank records spaces splits"),
    **moved("embedstore", "embedstore.io", "downloads drafts sheets wire"),
    **moved("embedstore", "embedstore.resolve", "choices loading"),
    **moved("embedstore", "embedstore.store", "embedder exporting inventory queries repairing upkeep verifying"),
    **moved("embedstore.concepts", "embedstore.concepts.cav", "attribute_files attributes pools recognition"),
    **moved("embedstore.concepts", "embedstore.concepts.text", "anchors joint routes textmap"),
    "embedstore.concepts.cav_bank": "embedstore.concepts.cav.bank",
}


class _OldPaths(MetaPathFinder, Loader):
    """Answers an import of an old path with the very module that is at the new one."""

    def __init__(self, paths: dict[str, str]) -> None:
        self._paths = paths

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if self._new_path(name) else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(self._new_path(module.__name__))

    def _new_path(self, name: str) -> str:
        for old, new in self._paths.items():
            if name == old or name.startswith(f"{old}."):
                return new + name.removeprefix(old)
        return ""


def keep_importable(paths: dict[str, str]) -> None:
    sys.meta_path.insert(0, _OldPaths(paths))
