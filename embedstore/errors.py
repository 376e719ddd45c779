"""The errors that users can act on. Each message is one line that names the cause and the remedy."""

import difflib
import importlib
import re
from collections.abc import Iterable
from itertools import islice
from types import ModuleType

from embedstore.spelling import option

__all__ = [
    "BackboneError",
    "ConflictError",
    "EmbedstoreError",
    "InputError",
    "LimitError",
    "MediaError",
    "NewerFormatError",
    "NotAllowedError",
    "NotFoundError",
    "SpaceMismatchError",
    "StoreError",
    "counted",
    "import_extra",
    "listing",
    "near_names",
    "not_found",
    "only_choice",
    "quoted",
]

_LONGEST_QUOTE, _LONGEST_WORD, _LONGEST_MESSAGE = 100, 400, 2000  # characters; a word may be a whole path


class EmbedstoreError(Exception):
    """The base of every error that this package and pcbm raise on purpose."""

    def __str__(self) -> str:
        """Short whatever the input was, also where a message passes on what another library said about it."""
        message = re.sub(r"\S+", lambda word: _shortened(word[0], _LONGEST_WORD), super().__str__())
        return _shortened(message, _LONGEST_MESSAGE)


class InputError(EmbedstoreError, ValueError):
    """An argument or a file's content cannot be used."""


class MediaError(InputError):
    """One image or clip cannot be decoded."""


class LimitError(InputError):
    """The input is past a documented limit."""


class SpaceMismatchError(InputError):
    """Vectors of two different spaces were about to meet."""


class NotFoundError(EmbedstoreError, LookupError):
    """Nothing has that name."""


class ConflictError(EmbedstoreError):
    """The name is taken, or something else depends on the thing."""


class StoreError(EmbedstoreError):
    """The store cannot be read or written."""


class NewerFormatError(StoreError):
    """A later release wrote this store."""


class BackboneError(EmbedstoreError):
    """A backbone cannot be loaded, or cannot do what was asked."""


class NotAllowedError(EmbedstoreError):
    """The user has not allowed this: running a store's code, or writing to a read-only store."""


def quoted(value: object) -> str:
    """A piece of input for a message: in quotes, on one line, and without its middle if it is long."""
    return repr(_shortened(str(value), _LONGEST_QUOTE))


def _shortened(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}...{text[-most // 2 + 3 :]}"


def listing(names: Iterable[str], most: int = 8) -> str:
    """Quote the first few names for a message."""
    names = list(names)
    shown = ", ".join(quoted(name) for name in names[:most])
    return shown + (f" and {len(names) - most} more" if len(names) > most else "")


def counted(number: int, noun: str = "item") -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def near_names(name: str, known: Iterable[str]) -> list[str]:
    """Up to three names that the user may have meant, the likeliest first."""
    folded = {candidate.casefold(): candidate for candidate in islice(known, 50_000)}
    near = difflib.get_close_matches(name[:1000].casefold(), folded, n=3)
    near = near or [candidate for candidate in folded if name and name.casefold() in candidate][:3]
    return [folded[match] for match in near]


def not_found(kind: str, name: str, known: Iterable[str], remedy: str = "") -> NotFoundError:
    """An error for an unknown name that suggests near ones. `remedy` is for when there are none at all."""
    known = sorted(known)
    if not known:
        return NotFoundError(f"There is no {kind} {quoted(name)}, nor any other. {remedy}".strip())
    near = near_names(name, known)
    advice = f"Did you mean {listing(near)}?" if near else f"Choose from {listing(known)}."
    return NotFoundError(f"There is no {kind} {quoted(name)}. {advice}")


def only_choice(kind: str, choices: Iterable[str], remedy: str) -> str:
    """The one thing that fits when the user named none; otherwise an error that lists the choices."""
    choices = sorted(choices)
    if not choices:
        raise NotFoundError(f"There is no {kind} to use. {remedy}")
    if len(choices) > 1:
        raise InputError(f"More than one {kind} fits: {listing(choices, 20)}. Name one with {option(kind)}.")
    return choices[0]


# Named one by one, since an install from a wheel or a git URL leaves no folder to give to pip.
_EXTRAS = {
    "fast": "onnx onnxruntime onnxscript",
    "onnx": "onnx onnxruntime",
    "heic": "pillow-heif",
    "ray": '"ray[data]"',
}


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise EmbedstoreError(f"{purpose} needs the '{extra}' extra. Run: pip install {_EXTRAS[extra]}") from error
