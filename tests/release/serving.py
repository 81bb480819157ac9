"""An installation's HTTP server, and a client of it that is the same for every version."""

import copy
import http.client
import json
from contextlib import closing, contextmanager

from tests.release.installation import environment
from tests.support.daemon import Daemon

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def message(method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})


class Server(Daemon):
    endpoint = "/mcp"

    def __init__(self, installation, *arguments, key, env=None):
        super().__init__()
        self._command = [installation.command, *map(str, arguments), "--http", "--port", str(self.port)]
        self.key, self.env = key, env or {}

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

    def research(self):
        """Return a client of the same server's endpoint for deep research."""
        client = copy.copy(self)
        client.endpoint = "/research/mcp"
        return client

    def ask(self, method, **params):
        status, reply = self.request("POST", self.endpoint, message(method, **params))
        assert status == 200 and "result" in reply, reply
        return reply["result"]

    def listed(self, what):
        """Return the server's tools, resources or prompts, by name or by URI."""
        entries = self.ask(f"{what}/list")[what]
        return {entry.get("uri", entry["name"]): entry for entry in entries}

    def read(self, uri):
        [content] = self.ask("resources/read", uri=uri)["contents"]
        return json.loads(content["text"])

    def visit(self, method, path, key):
        """Return a route's status and body. A POST is the start of an MCP session."""
        body = message("initialize", **HELLO) if method == "POST" else None
        return self.request(method, path, body, key)

    def call(self, tool, **arguments):
        result = self.ask("tools/call", name=tool, arguments=arguments)
        assert not result.get("isError"), result
        [block] = result["content"]
        return json.loads(block["text"])
