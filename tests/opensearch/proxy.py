"""TLS and a login in front of a real OpenSearch, whose conda-forge build has no security plugin."""

import http.client
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler

from tests.support.daemon import HOST
from tests.support.thread_server import ThreadServer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        proxy, body = self.server, self.rfile.read(int(self.headers.get("content-length", 0)))
        proxy.paths.append(self.path.partition("?")[0])
        if proxy.reply:
            status, kind, text = proxy.reply
        elif self.headers.get("authorization") != proxy.authorization:
            status, kind, text = 401, "text/plain", b"Unauthorized"
        else:
            with closing(http.client.HTTPConnection(HOST, proxy.node.port)) as node:
                path = self.path.removeprefix("/search")
                node.request(self.command, path, body, {"content-type": "application/json"})
                reply = node.getresponse()
                status, kind, text = reply.status, reply.headers["content-type"], reply.read()
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def proxy_to(node, *, authorization=None, tls=None, reply=None):
    """It serves the node below `/search`, and notes `paths`. A `reply` is given in the node's place."""
    with ThreadServer(_Handler, tls) as proxy:
        proxy.node, proxy.authorization, proxy.reply, proxy.paths = node, authorization, reply, []
        proxy.url += "/search"
        yield proxy
