"""Serves an app on a socket."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import uvicorn
from fastapi import FastAPI

from embedstore.errors import EmbedstoreError, InputError
from embedstore.feedback import note
from embedstore.io.tokens import published
from embedstore.spelling import option, spelled_for


def run(app: FastAPI, port: int) -> str:
    """Serve until interrupted, on the host that the app's `Access` allows. Port 0 takes a free one. Returns the URL.

    An app without a token gets one, since every user of the machine can reach loopback.
    """
    service = app.state.service
    given, service.access = service.access.token, service.access.with_token()
    made = None if given else service.access.token
    with _listen(app, port) as listener, published(url := _url(listener), made), suppress(KeyboardInterrupt):
        note(f"Serving {service.store.path} at {url} (Ctrl-C stops it)")
        if made:
            note(f"Open {url}/login?token={made} in a browser. Your own commands find the token by themselves.")
        with spelled_for("browser", whole_process=True):  # for threads that belong to no one request
            _server(app).run([listener])
    return url


@contextmanager
def in_background(app: FastAPI) -> Iterator[str]:
    """Serve on a free port while the block runs. Yields the URL."""
    server = _server(app)
    with _listen(app, 0) as listener:
        url, thread = _url(listener), threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            while not server.started:
                thread.join(0.01)
                if not thread.is_alive():
                    raise EmbedstoreError("The server did not start. Its log says why.")
            yield url
        finally:
            server.should_exit = True
            thread.join()


def _server(app: FastAPI) -> uvicorn.Server:
    # Idle connections outlast the client's five seconds, so that it never sends on one that is being closed.
    config = uvicorn.Config(
        app, log_level="warning", server_header=False, ws="none", timeout_keep_alive=75, timeout_graceful_shutdown=5
    )
    return uvicorn.Server(config)


def _listen(app: FastAPI, port: int) -> socket.socket:
    host = app.state.service.access.host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        remedy = f"Choose another {option('port')} or {option('host')}."
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. {remedy}") from error
    # Connections inherit this. Without it, each answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
