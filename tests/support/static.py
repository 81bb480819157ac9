"""A folder of built pages, served on loopback."""

import sys

from tests.support.daemon import Daemon


class StaticServer(Daemon):
    """`with StaticServer(folder) as server:`. The folder may be made later."""

    def __init__(self, root):
        super().__init__()
        self.root = root
        self.base_url = f"http://{self.host}:{self.port}/"

    def command(self):
        return [sys.executable, "-m", "http.server", "--bind", self.host, "-d", self.root, str(self.port)]
