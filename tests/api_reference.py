"""Prints docs/reference.md from the public names' own signatures and docstrings. Run it with `make reference`."""

import ast
import dataclasses
import importlib
import inspect
import re
import textwrap
from typing import Unpack, get_args, get_origin

import embedstore.errors
from pcbm.core.options import declared

INTRODUCTION = """# Python reference

`make reference` writes this page from the docstrings. Every error that the two packages raise on purpose is an
`embedstore.EmbedstoreError`, and every warning is an `embedstore.feedback.EmbedstoreWarning`.
"""
# Each module with the names to show, or None for all of its `__all__`. A name is shown where it first appears.
MODULES = {
    "pcbm": None,
    "pcbm.editing": None,
    "pcbm.shortcuts": None,
    "embedstore": None,
    "embedstore.concepts": ["Concepts"],
    "embedstore.errors": [name for name in vars(embedstore.errors) if name.endswith("Error")],
}
SECTION = re.compile(r"^(Args|Attributes|Returns|Yields|Raises):\n((?:(?: {4}.*)?(?:\n|\Z))+)", re.M)


def prose(thing):
    """A Google-style docstring as Markdown."""

    def section(match):
        body = textwrap.dedent(match[2]).strip()
        if match[1] in ("Returns", "Yields"):
            return f"**{match[1]}:** {' '.join(body.split())}\n\n"
        entries = (" ".join(entry.split()) for entry in re.split(r"\n(?=\S)", body))
        return f"**{match[1]}**\n\n" + "".join(re.sub(r"^([^:]+):", r"- `\1`:", one) + "\n" for one in entries) + "\n"

    text = inspect.getdoc(thing) or ""
    made_up = inspect.isclass(thing) and text.startswith(f"{thing.__name__}(")  # by `dataclass`
    return "" if made_up else SECTION.sub(section, text).strip()


def parsed(thing):
    source = textwrap.dedent(inspect.getsource(thing))
    return ast.parse(source).body[0], source.splitlines()


def signature(name, function):
    """As written in the source, so that the page is the same under every version of Python."""
    node, lines = parsed(inspect.unwrap(function))
    text = "\n".join(lines[node.lineno - 1 : max(node.body[0].lineno - 1, node.lineno)])
    text = re.sub(r"\n    (self|cls),(?=\n)|\b(self|cls)(, |(?=\)))", "", text, count=1)
    text = re.sub(r":( \.\.\.)?( +#.*)?$", "", text.replace(f"def {node.name}", name, 1))
    return text.removesuffix(" -> None")


def options(function):
    """The keywords that a job takes from its record."""
    records = [get_args(hint)[0] for hint in function.__annotations__.values() if get_origin(hint) is Unpack]
    found = [pair for record in records if record.__module__.startswith("pcbm") for pair in declared(record).items()]
    lines = [
        f"- `{name}{'' if one.default in (None, ()) else f'={one.default!r}'}`: {one.help}\n"
        for name, (_, one) in found
    ]
    return f"**Options**\n\n{''.join(lines)}" if lines else ""


def has_fields(cls):
    return dataclasses.is_dataclass(cls) or (hasattr(cls, "__total__") and hasattr(cls, "__annotations__"))


def title(name, thing):
    return f"{'class' if inspect.isclass(thing) else 'function'} {name}"


def link(name, thing):
    return f"[`{name}`](#{title(name, thing).lower().replace(' ', '-')})"


def fields(cls):
    """A dataclass's or a TypedDict's fields with their comments, inherited ones first."""
    for base in filter(has_fields, reversed(cls.__mro__)):
        node, lines = parsed(base)
        for entry in node.body:
            if isinstance(entry, ast.AnnAssign) and not entry.target.id.startswith("_"):
                yield " ".join(line.strip() for line in lines[entry.lineno - 1 : entry.end_lineno])


def members(cls, public):
    """Methods and properties, without those that another class of the page or another library documents."""
    elsewhere = {name for base in cls.__mro__[1:] if base in public for name in dir(base)}
    found = {}
    for base in cls.__mro__:
        if base.__module__.partition(".")[0] in ("pcbm", "embedstore"):
            found = found | {name: value for name, value in vars(base).items() if name not in found}
    for name, value in found.items():
        function = getattr(value, "fget", None) or getattr(value, "func", None) or getattr(value, "__func__", value)
        if inspect.isfunction(function) and not name.startswith("_") and name not in elsewhere:
            yield name, function, inspect.isfunction(value) or hasattr(value, "__func__")


def entry(heading, code, text):
    return "\n\n".join(filter(None, [heading, code and f"```python\n{code}\n```", text])) + "\n"


def entries(name, thing, public):
    if inspect.isfunction(thing):
        yield entry(f"### {title(name, thing)}", signature(name, thing), f"{prose(thing)}\n\n{options(thing)}".strip())
        return
    if has_fields(thing):
        code = "\n".join(fields(thing))
    else:
        code = "__init__" in vars(thing) and thing.__init__.__module__ != "typing" and signature(name, thing.__init__)
    bases = [link(base.__name__, base) for base in thing.__bases__ if base in public]
    inherits = "".join(f"\n\nIt extends {base}." for base in bases)
    yield entry(f"### {title(name, thing)}", code, (prose(thing) + inherits).strip())
    for member, function, called in members(thing, public):
        yield entry(f"#### {name}.{member}", called and signature(member, function), prose(getattr(thing, member)))


def page():
    homes = {}
    for path, names in MODULES.items():
        module = importlib.import_module(path)
        for name in names or module.__all__:
            thing = getattr(module, name)
            ours = getattr(thing, "__module__", "").startswith(("pcbm", "embedstore"))
            if ours and (inspect.isclass(thing) or inspect.isfunction(thing)) and not name.startswith("_"):
                homes.setdefault(thing, (path, name))
    parts = [INTRODUCTION]
    for path in MODULES:
        own = {name: thing for thing, (home, name) in homes.items() if home == path}
        index = " · ".join(link(name, thing) for name, thing in own.items())
        parts.append(entry(f"## The module {path}", "", f"{prose(importlib.import_module(path))}\n\n{index}"))
        parts += (part for name, thing in own.items() for part in entries(name, thing, homes))
    return "\n".join(parts)


if __name__ == "__main__":
    print(page(), end="")
