"""The public modules, and only those, declare their names. And what users print is short."""

import importlib
import re
from pathlib import Path

from embedstore import Item

ROOT = Path(__file__).parents[1]
PACKAGES = ("embedstore", "pcbm")


def found(pattern, *globs):
    return {name for glob in globs for file in ROOT.glob(glob) for name in re.findall(pattern, file.read_text(), re.M)}


def public_modules():
    named = found(r"\b(?:embedstore|pcbm)(?:\.[a-z_]+)+", "README.md", "docs/*.md")
    modules = {name for name in named if (ROOT / name.replace(".", "/")).with_suffix(".py").is_file()}
    modules |= {name for name in named if (ROOT / name.replace(".", "/") / "__init__.py").is_file()}
    return modules | found(r"from (embedstore[\w.]*) import", "pcbm/**/*.py")


def test_every_public_module_has_an_all():
    modules = public_modules()
    assert {"embedstore.limits", "embedstore.readers"} <= modules
    assert [name for name in sorted(modules) if not hasattr(importlib.import_module(name), "__all__")] == []


def test_no_private_module_has_an_all():
    """A package's `__init__` may have one, as the face that it shows to its neighbours."""
    files = [file for package in PACKAGES for file in (ROOT / package).rglob("*.py") if file.stem != "__init__"]
    declaring = [file for file in files if re.search(r"^__all__ = ", file.read_text(), re.M)]
    assert {".".join(file.relative_to(ROOT).with_suffix("").parts) for file in declaring} <= public_modules()


def test_an_item_with_much_metadata_prints_briefly():
    item = Item("a.jpg", labels=("tern",), metadata={"attributes": [f"has_part_{n}" for n in range(312)]})
    assert repr(item).startswith("Item('a.jpg', labels=('tern',), metadata={'attributes': [") and len(repr(item)) < 200
