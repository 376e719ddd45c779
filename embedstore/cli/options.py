"""Options that mean the same in every command, and the store that they name."""

import os
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from embedstore.errors import NotAllowedError

if TYPE_CHECKING:
    from embedstore import Store, StoreLike

STORE_HELP = "The store: a folder, s3://… or http://…. Default: $EMBEDSTORE_PATH, then ./store."

StorePath = Annotated[str | None, Option("--store", metavar="PATH", help=STORE_HELP)]
Dataset = Annotated[str | None, Option("--dataset", metavar="NAME", help="The dataset, where more than one fits.")]
Backbone = Annotated[str | None, Option("--backbone", metavar="SPEC", help="The backbone, where more than one fits.")]
Bank = Annotated[str | None, Option("--bank", metavar="NAME", help="The concept bank, where more than one fits.")]
Name = Annotated[str | None, Option("--name", metavar="NAME", help="The name to save under. Default: a fresh one.")]
Replace = Annotated[bool, Option("--replace", help="Overwrite what has that name.")]
Split = Annotated[str | None, Option("--split", metavar="SPLIT", help="Use only this split: train, val or test.")]
Seed = Annotated[int, Option("--seed", min=0, max=2**32 - 1, help="Fixes everything random.")]
AllowCode = Annotated[bool, Option("--allow-code", help="Run the py: backbone that the store names.")]
Device = Annotated[str | None, Option("--device", help="cpu, cuda, cuda:N or mps. Default: the best one present.")]
Precision = Annotated[
    Literal["float32", "float16", "bfloat16", "int8"] | None,
    Option("--precision", help="The backbone's arithmetic. Lower is faster, and makes a space of its own."),
]
Size = Annotated[
    str | None, Option("--size", metavar="N|HxW", help="The pixels that the model takes. Default: what it says.")
]
Resize = Annotated[
    str | None,
    Option("--resize", metavar="HOW", help="crop, squash, or the short side to crop from. Default: what it says."),
]
Mean = Annotated[str | None, Option("--mean", metavar="R,G,B", help="What is taken from pixels between 0 and 1.")]
Std = Annotated[str | None, Option("--std", metavar="R,G,B", help="What they are then divided by.")]


def is_served(path: str | None) -> bool:
    return (path or os.environ.get("EMBEDSTORE_PATH", "")).lower().startswith(("http://", "https://"))


def open_store(
    path: str | None, backbone: str | None = None, allow_code: bool = False, device: str | None = None
) -> "StoreLike":
    """A `py:` backbone that the user typed counts as allowed."""
    if is_served(path):
        from embedstore.client import Client

        return Client(path or os.environ["EMBEDSTORE_PATH"], device=device)
    return open_local_store(path, "", allow_code or (backbone or "").startswith("py:"), device)


def open_local_store(path: str | None, command: str, allow_code: bool = False, device: str | None = None) -> "Store":
    """For a command that needs the store's own disk."""
    if is_served(path):
        raise NotAllowedError(
            f"`{command}` cannot be done over HTTP. Run it on the server's machine, with the store's folder."
        )
    from embedstore import Store

    return Store(path, allow_code=allow_code, device=device)
