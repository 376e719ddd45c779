"""`embedstore serve`, which `pcbm serve` runs with another app."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from embedstore.cli.options import AllowCode, Device, StorePath, is_served
from embedstore.cli.output import Output
from embedstore.errors import InputError, NotFoundError
from embedstore.feedback import note, warn

if TYPE_CHECKING:
    from fastapi import FastAPI

    from embedstore import Store
    from embedstore.server import Access, Limits

Host = Annotated[str, Option(help="The address to listen on. Beyond loopback, a token is needed.")]
Port = Annotated[int, Option(min=0, max=65535, help="0 takes a free one.")]
Token = Annotated[
    str | None,
    Option(metavar="TEXT", help="What clients must send. Default: $EMBEDSTORE_TOKEN, or else a random one."),
]
AllowHost = Annotated[
    list[str] | None,
    Option(metavar="NAME", envvar="EMBEDSTORE_ALLOW_HOST", help="A DNS name that clients use. May be repeated."),
]
ReadOnly = Annotated[bool, Option("--read-only", help="Refuse every write.")]
MaxUpload = Annotated[int, Option(metavar="MB", min=1, help="The largest upload, in MiB.")]
MaxJobs = Annotated[int, Option(metavar="N", min=1, help="How many jobs may be unfinished at once.")]

_STRONG_TOKEN = 16


def serve_command(
    create_app: Callable[["Store", "Access", "Limits"], "FastAPI"], help: str, store_option: Any = StorePath
) -> Callable[..., Output]:
    """The `serve` command of a program. `create_app` is called only when it runs, so it may import the server."""

    def serve(
        store: store_option = None,
        host: Host = "127.0.0.1",
        port: Port = 8000,
        token: Token = None,
        allow_host: AllowHost = None,
        read_only: ReadOnly = False,
        max_upload: MaxUpload = 128,
        max_jobs: MaxJobs = 16,
        device: Device = None,
        allow_code: AllowCode = False,
    ) -> Output:
        from embedstore.server import Access, Limits, run

        access = Access(host, token or os.environ.get("EMBEDSTORE_TOKEN") or None, tuple(allow_host or ()))
        if access.token and len(access.token) < _STRONG_TOKEN:
            warn(f"The token is short enough to guess. Use {_STRONG_TOKEN} random characters or more.")
        limits = Limits(upload_bytes=max_upload * 2**20, queued_jobs=max_jobs)
        url = run(create_app(_open(store, read_only, allow_code, device), access, limits), port)
        return Output({"url": url}, "Stopped.")

    serve.__doc__ = help
    return serve


def _open(path: str | None, read_only: bool, allow_code: bool, device: str | None) -> "Store":
    from embedstore import Store

    if is_served(path):
        raise InputError("That store is served already. Give --store a folder or bucket.")
    store = Store(path, read_only=read_only, allow_code=allow_code, device=device)
    try:
        store.spaces()
    except NotFoundError:
        if read_only:
            raise
        note(f"There is no store at {store.path} yet. The first ingest or upload makes it.")
    return store


def _create_app(store: "Store", access: "Access", limits: "Limits") -> "FastAPI":
    from embedstore.server import create_app

    return create_app(store, access, limits)


serve = serve_command(_create_app, "Serve the store over HTTP.")
