"""`pcbm serve`."""

from embedstore.cli import (
    AllowCode,
    AllowHost,
    Device,
    Host,
    MaxJobs,
    MaxUpload,
    Output,
    Port,
    ReadOnly,
    Token,
    serve_app,
)
from pcbm.cli.options import FromStore


def serve(
    store: FromStore = None,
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
    """Serve the workbench, and the store and its models over HTTP."""
    from pcbm.server import create_app

    return serve_app(
        create_app, store, host, port, token, allow_host, read_only, max_upload, max_jobs, device, allow_code
    )
