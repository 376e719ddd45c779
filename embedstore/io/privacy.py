"""Keeps this machine's paths out of answers, pages and exports. A path's last part stays, to tell things apart."""

import json
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from embedstore.core.spaces import BackboneSpec, Space

HIDDEN = ".../"  # stands for the folders of a path

# The folders in a local model's spec: those of `hf:/a/b/model`, or of a checkpoint.
_SPEC_FOLDERS = re.compile(
    r"""(\b(?:hf|timm|open_clip|onnx|py):|checkpoint=)
        (?:/|[A-Za-z]:\\|\\\\)
        (?:(?:(?!checkpoint=)[^"\n]){0,1024}[/\\])?""",
    re.VERBOSE,
)
_MAY_HOLD_A_PATH = re.compile(r""":[/\\]|checkpoint(?:=|":\ ?")""")
_USERS_OWN = {
    *("metadata", "columns", "value", "values", "id", "ids", "examples", "group", "dataset"),
    *("label", "labels", "class", "classes", "before", "after", "concept", "concepts", "names"),
}
_FOLDERS = re.compile(r"""(?<![\w/.])(?:[A-Za-z]:\\|/)(?:[^/\\\s'"]+[/\\])+""")


def hide_in_json(text: str) -> str:
    if not _MAY_HOLD_A_PATH.search(text):
        return text
    return json.dumps(portable(json.loads(text)))


def portable(value: Any, key: str = "") -> Any:
    """A JSON value without the folders of its specs. Ids, labels, metadata and keys are the users' own, and stay."""
    if key in _USERS_OWN:
        return value
    if isinstance(value, dict):
        return {name: portable(entry, name) for name, entry in value.items()}
    if isinstance(value, list | tuple):
        return [portable(entry, key) for entry in value]
    if not isinstance(value, str):
        return value
    if key == "checkpoint":
        return without_folders(f"checkpoint={value}").removeprefix("checkpoint=")
    return without_folders(value)


def without_folders(text: str) -> str:
    """A text in which each local model's spec has lost its folders."""
    return _SPEC_FOLDERS.sub(rf"\1{HIDDEN}", text)


def hide_in_message(message: str, store_path: str) -> str:
    whole_path = rf"( at )?(?<![\w/.]){re.escape(store_path)}(?![\w-])"  # /store is no part of pets/storefront.jpg
    message = re.sub(whole_path, lambda found: "" if found[1] else "the store", message)
    return _FOLDERS.sub(HIDDEN, without_folders(message))


def portable_space(space: Space) -> Space:
    return Space.from_dict(portable(space.to_dict()))


def with_folders(space: Space, stored: Iterable[Space], named: Space | BackboneSpec | None = None) -> Space:
    """An exported space with its folders again, where the user names that model or the store has it."""
    specs = [named.spec if isinstance(named, Space) else named] if named else []
    specs += [one.spec for one in stored if one.declared or space.declared or one.matches(space)]
    fitting = (whole for spec in specs if portable_space(whole := replace(space, spec=spec)) == space)
    return next(fitting, space)
