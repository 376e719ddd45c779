"""Keeps the server's paths out of what it says. The last part of a path stays, so that things can be told apart."""

import json
import re

from embedstore.core.spaces import Space
from embedstore.io.wire import HIDDEN

# A local model's spec, as it stands in JSON: the folders of `hf:/a/b/model`, or of a checkpoint.
_SPEC_FOLDERS = re.compile(
    r"""(\b(?:hf|timm|open_clip|py):|checkpoint=|"checkpoint":\ ?")
        (?:/|[A-Za-z]:\\\\|\\\\\\\\)
        (?:(?:(?!checkpoint=)[^"\\]|\\\\|\\u){0,1024}(?:/|\\\\))?""",
    re.VERBOSE,
)
_FOLDERS = re.compile(r"""(?<![\w/.])(?:[A-Za-z]:\\|/)(?:[^/\\\s'"]+[/\\])+""")


def hide_in_json(text: str) -> str:
    """Only specs are touched: ids, labels and metadata are the users' own, whatever they look like."""
    if ":/" in text or ":\\" in text or "checkpoint" in text:
        return _SPEC_FOLDERS.sub(rf"\1{HIDDEN}", text)
    return text


def hide_in_message(message: str, store_path: str) -> str:
    whole_path = rf"( at )?(?<![\w/.]){re.escape(store_path)}(?![\w-])"  # /store is no part of pets/storefront.jpg
    message = re.sub(whole_path, lambda found: "" if found[1] else "the store", message)
    return _FOLDERS.sub(HIDDEN, json.loads(hide_in_json(json.dumps(message))))


def public_space(space: Space) -> Space:
    return Space.from_dict(json.loads(hide_in_json(json.dumps(space.to_dict()))))
