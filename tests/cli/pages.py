"""A site on loopback whose pages a test gives."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

PICTURE = b"\xff\xd8\xff"


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(unquote(self.path))
        self.server.headers.update(name.lower() for name in self.headers)
        page = self.server.pages.get(unquote(self.path), (404, {}))
        page = page.pop(0) if isinstance(page, list) else page
        kind = "text/css" if self.path.endswith(".css") else "image/jpeg" if page == PICTURE else "text/html"
        status, headers = page if isinstance(page, tuple) else (200, {"Content-Type": kind})
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if not isinstance(page, tuple):
            self.wfile.write(page if isinstance(page, bytes) else page.encode())

    def log_message(self, *_):
        pass


@contextmanager
def serving(pages):
    """A page is its HTML, a status with headers, or a list of those to give in turn."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Pages) as server:
        server.pages, server.asked, server.headers = pages, [], set()
        server.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
