"""A reverse proxy on loopback that ends TLS, as nginx or Caddy does in front of a server."""

import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import trustme


class _Forwarding(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def forward(self):
        upstream, body = self.server.upstream, self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = [pair for pair in self.headers.items() if self.server.keeps_host or pair[0].lower() != "host"]
        # A bare request, so that the client adds no cookie of its own.
        answer = upstream.send(
            httpx.Request(self.command, f"{upstream.base_url}{self.path}", headers=headers, content=body)
        )
        self.send_response_only(answer.status_code)
        for name, value in answer.headers.multi_items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.content)

    do_GET = do_POST = do_DELETE = forward


@contextmanager
def tls_proxy(name):
    """Set its `upstream` to a client of the server."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert(name).configure_cert(context)
    with ThreadingHTTPServer(("127.0.0.1", 0), _Forwarding) as proxy:
        proxy.socket = context.wrap_socket(proxy.socket, server_side=True, do_handshake_on_connect=False)
        proxy.keeps_host = True
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
