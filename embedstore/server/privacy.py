"""Keeps the server's paths out of what it says. The last part of a path stays, so that things can be told apart."""

import json
import re
from typing import Any

from embedstore.core.spaces import Space
from embedstore.io.wire import HIDDEN

# The folders in a local model's spec: those of `hf:/a/b/model`, or of a checkpoint.
_SPEC_FOLDERS = re.compile(
    r"""(\b(?:hf|timm|open_clip|py):|checkpoint=)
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
    """Only specs are touched. Ids, labels, metadata and the keys of objects are the users' own, whatever they hold."""
    if not _MAY_HOLD_A_PATH.search(text):
        return text
    return json.dumps(_hidden(json.loads(text)))


def _hidden(value: Any, key: str = "") -> Any:
    if key in _USERS_OWN:
        return value
    if isinstance(value, dict):
        return {name: _hidden(entry, name) for name, entry in value.items()}
    if isinstance(value, list):
        return [_hidden(entry, key) for entry in value]
    if not isinstance(value, str):
        return value
    if key == "checkpoint":
        return _hide_specs(f"checkpoint={value}").removeprefix("checkpoint=")
    return _hide_specs(value)


def _hide_specs(text: str) -> str:
    return _SPEC_FOLDERS.sub(rf"\1{HIDDEN}", text)


def hide_in_message(message: str, store_path: str) -> str:
    whole_path = rf"( at )?(?<![\w/.]){re.escape(store_path)}(?![\w-])"  # /store is no part of pets/storefront.jpg
    message = re.sub(whole_path, lambda found: "" if found[1] else "the store", message)
    return _FOLDERS.sub(HIDDEN, _hide_specs(message))


def public_space(space: Space) -> Space:
    return Space.from_dict(_hidden(space.to_dict()))
