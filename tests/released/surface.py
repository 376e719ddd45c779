"""Describes what a release offers to programs: names, parameters, flags and routes.

To record a release, run this file with that release first on the path:

    PYTHONPATH=path/to/release python tests/released/surface.py > tests/released/surface-1.txt

Each line is one promise, and `test_surface.py` fails when the current code no longer keeps it.
"""

import dataclasses
import importlib
import inspect
import pkgutil
import tempfile

import typer.main

# These modules had no `__all__` in the first release, or were named in its manual, so all their names are promised.
WHOLLY_PUBLIC = [
    *(f"embedstore.{name}" for name in ("backbones", "concepts", "readers", "errors", "feedback", "limits", "media")),
    *(f"pcbm.workflows.{name}" for name in ("models", "train", "cards", "evidence")),
]
PACKAGES = ("embedstore", "pcbm")


def modules():
    for package in PACKAGES:
        yield package
        found = pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")
        yield from (module.name for module in found if module.ispkg or module.name in WHOLLY_PUBLIC)


def public_names(module):
    names = set(getattr(module, "__all__", ()))
    if module.__name__ in WHOLLY_PUBLIC:
        for name, value in vars(module).items():
            home = getattr(value, "__module__", None) if callable(value) else module.__name__
            if not name.startswith("_") and not inspect.ismodule(value) and home == module.__name__:
                names.add(name)
    return sorted(names - {"TYPE_CHECKING", "T"})


def parameters(path, function):
    """A line for each way in which a caller may pass an argument or leave it out."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return
    for position, parameter in enumerate(signature.parameters.values()):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield f"python {path}({'*' if parameter.kind is parameter.VAR_POSITIONAL else '**'})"
            continue
        yield f"python {path}({parameter.name})"
        if parameter.kind is not parameter.KEYWORD_ONLY:
            yield f"python {path}({parameter.name} at {position})"
        yield f"python {path}({parameter.name} {'required' if parameter.default is parameter.empty else 'optional'})"


def python_lines(path, value):
    yield f"python {path}"
    if callable(value):
        yield from parameters(path, value)
    if not inspect.isclass(value):
        return
    fields = [field.name for field in dataclasses.fields(value)] if dataclasses.is_dataclass(value) else []
    ours = [base for base in value.__mro__ if base.__module__.split(".")[0] in PACKAGES]
    for name in sorted({*fields, *(name for base in ours for name in vars(base))}):
        if not name.startswith("_"):
            yield f"python {path}.{name}"
            if inspect.isroutine(getattr(value, name, None)):
                yield from parameters(f"{path}.{name}", getattr(value, name))


def command_lines(path, command):
    yield f"command {path}"
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    yield from (f"command {path} takes argument {position}" for position in range(len(arguments)))
    for parameter in command.params:
        if parameter not in arguments:
            yield from (f"command {path} {flag}" for flag in [*parameter.opts, *parameter.secondary_opts])
    for name, child in getattr(command, "commands", {}).items():
        yield from command_lines(f"{path} {name}", child)


def keys(schema, definitions, inside=()):
    """The dotted paths of a JSON schema's keys."""
    reference = schema.get("$ref")
    if reference and reference not in inside:
        yield from keys(definitions[reference.rpartition("/")[2]], definitions, (*inside, reference))
    for name, child in schema.get("properties", {}).items():
        yield name
        yield from (f"{name}.{key}" for key in keys(child, definitions, inside))
    for child in [*schema.get("anyOf", ()), schema.get("items"), schema.get("additionalProperties")]:
        if isinstance(child, dict):
            yield from keys(child, definitions, inside)


def route_lines():
    from embedstore import Store
    from pcbm.server import create_app

    with tempfile.TemporaryDirectory() as folder:
        api = create_app(Store(folder)).openapi()
    for path, methods in api["paths"].items():
        for method, operation in methods.items():
            route = f"route {method.upper()} {path}"
            yield route
            yield from (f"{route} ?{parameter['name']}" for parameter in operation.get("parameters", ()))
            answers = [("gives", body) for code, body in operation["responses"].items() if code.startswith("2")]
            for verb, body in [("takes", operation.get("requestBody", {})), *answers]:
                for content in body.get("content", {}).values():
                    found = keys(content.get("schema", {}), api["components"]["schemas"])
                    yield from (f"{route} {verb} {key}" for key in found)


def surface(names):
    """Every promise that the code makes for these dotted names, and for all its commands and routes."""
    lines = set(route_lines())
    for package in PACKAGES:
        lines.update(command_lines(package, typer.main.get_command(importlib.import_module(f"{package}.cli").app)))
    for path in names:
        module, name = path.split(":")
        if hasattr(importlib.import_module(module), name):
            lines.update(python_lines(path, getattr(importlib.import_module(module), name)))
    return lines


if __name__ == "__main__":
    offered = [f"{name}:{member}" for name in modules() for member in public_names(importlib.import_module(name))]
    print("\n".join(sorted(surface(offered))))
