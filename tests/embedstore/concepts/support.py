"""Vectors with planted structure, a scripted web server, and a way to hear notes."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from embedstore.core.records import Embeddings, Item, Source
from embedstore.core.spaces import BackboneSpec, Space
from embedstore.feedback import Reporter, reporting_to


def embeddings(vectors, labels=None, groups=None, hashes=None):
    ids = np.array([f"i{row:04}" for row in range(len(vectors))], object)
    return Embeddings(
        ids=ids,
        vectors=np.asarray(vectors, np.float32),
        labels=labels or [()] * len(ids),
        splits=np.full(len(ids), "train", object),
        groups=np.arange(len(ids)) if groups is None else groups,
        hashes=ids if hashes is None else np.array(hashes, object),
        space=Space(BackboneSpec("vectors:test"), vectors.shape[1]),
        dataset="test",
    )


def ingest_vectors(store, name, vectors, *, backbone=None, labels=None, splits=None, metadata=None):
    """Item n gets the id `i000n`; by default every fifth is a test item."""
    items = [
        Item(
            f"i{row:04}",
            labels=labels[row] if labels else (),
            split=splits[row] if splits else "test" if row % 5 == 4 else "train",
            metadata=metadata[row] if metadata else {},
            vector=np.asarray(vector, np.float32),
        )
        for row, vector in enumerate(vectors)
    ]
    store.ingest(Source(name, None, items, "image", ready_vectors=True), backbone=backbone)


class Heard(Reporter):
    def __init__(self):
        self.notes, self.warnings = "", ""

    def note(self, message):
        self.notes += message + "\n"

    def warn(self, message):
        self.warnings += message + "\n"


@contextmanager
def listening():
    with reporting_to(heard := Heard()):
        yield heard


@contextmanager
def serving(answer):
    """A loopback server whose `answer(path)` gives a status and a body. Yields its address and the paths asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            status, body = answer(self.path)
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *arguments: None  # a client that timed out has hung up
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()
