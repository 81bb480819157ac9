"""An HTTP server on loopback that runs in a thread of the test's own process."""

import threading
from http.server import ThreadingHTTPServer

_SHUTDOWN_POLL_S = 0.01


class ThreadServer(ThreadingHTTPServer):
    """`with ThreadServer(Handler) as server:` serves on a free port. With an `ssl.SSLContext`, it serves HTTPS."""

    def __init__(self, handler, tls=None):
        super().__init__(("127.0.0.1", 0), handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.address}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[_SHUTDOWN_POLL_S], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
