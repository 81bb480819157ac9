"""A site on loopback whose pages a test gives."""

from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote

from tests.support.thread_server import ThreadServer

PICTURE = b"\xff\xd8\xff"


class Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(unquote(self.path))
        self.server.headers.update(name.lower() for name in self.headers)
        page = self.server.pages.get(unquote(self.path), (404, {}))
        if isinstance(page, list):
            page = page.pop(0)
        if isinstance(page, tuple):
            status, headers = page
            self._respond(status, headers)
            return
        self._respond(200, {"Content-Type": self._content_type(page)})
        self.wfile.write(page if isinstance(page, bytes) else page.encode())

    def _content_type(self, page):
        if self.path.endswith(".css"):
            return "text/css"
        return "image/jpeg" if page == PICTURE else "text/html"

    def _respond(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def serving(pages):
    """Serve `pages`, by path. A page is its HTML, a status with headers, or a list of those to give in turn."""
    with ThreadServer(Pages) as server:
        server.pages = pages
        server.asked = []
        server.headers = set()
        server.url += "/"
        yield server
