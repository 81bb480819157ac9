"""An installation's HTTP server, and a client of it that is the same for every version."""

import http.client
import json
from contextlib import closing, contextmanager

from tests.release.installation import environment
from tests.support.daemon import Daemon

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def message(method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})


class Server(Daemon):
    def __init__(self, installation, *arguments, key, env=None):
        super().__init__()
        self._command = [installation.command, *map(str, arguments), "--http", "--port", str(self.port)]
        self.key, self.env = key, env or {}
        self.url = f"http://{self.host}:{self.port}/mcp"

    def prepare(self):
        self.env = environment(self.folder) | self.env

    def command(self):
        return self._command

    def check_ready(self):
        assert self.request("GET", "/healthz")[0] == 200

    @contextmanager
    def opened(self, method, path, body=None, key=None):
        key = self.key if key is None else key
        headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        if key:
            headers["Authorization"] = f"Bearer {key}"
        with closing(http.client.HTTPConnection(self.host, self.port, timeout=60)) as connection:
            connection.request(method, path, body, headers)
            yield connection.getresponse()

    def request(self, method, path, body=None, key=None):
        with self.opened(method, path, body, key) as response:
            text = response.read().decode()
            is_json = "json" in response.getheader("Content-Type", "")
            return response.status, json.loads(text) if text and is_json else text

    def ask(self, method, **params):
        status, reply = self.request("POST", "/mcp", message(method, **params))
        assert status == 200 and "result" in reply, reply
        return reply["result"]

    def call(self, tool, **arguments):
        result = self.ask("tools/call", name=tool, arguments=arguments)
        assert not result.get("isError"), result
        [block] = result["content"]
        return json.loads(block["text"])
