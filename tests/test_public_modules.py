"""Every public module declares its names, and what users print is short."""

import importlib
import re
from pathlib import Path

from embedstore import Item

ROOT = Path(__file__).parents[1]


def found(pattern, *globs):
    return {name for glob in globs for file in ROOT.glob(glob) for name in re.findall(pattern, file.read_text(), re.M)}


def test_every_public_module_has_an_all():
    named = found(r"\b(?:embedstore|pcbm)(?:\.[a-z_]+)+", "README.md", "docs/*.md")
    modules = {name for name in named if (ROOT / name.replace(".", "/")).with_suffix(".py").is_file()}
    modules |= {name for name in named if (ROOT / name.replace(".", "/") / "__init__.py").is_file()}
    modules |= found(r"from (embedstore[\w.]*) import", "pcbm/**/*.py")
    assert {"embedstore.limits", "pcbm.solvers"} <= modules
    assert [name for name in sorted(modules) if not hasattr(importlib.import_module(name), "__all__")] == []


def test_an_item_with_much_metadata_prints_briefly():
    item = Item("a.jpg", labels=("tern",), metadata={"attributes": [f"has_part_{n}" for n in range(312)]})
    assert repr(item).startswith("Item('a.jpg', labels=('tern',), metadata={'attributes': [") and len(repr(item)) < 200
