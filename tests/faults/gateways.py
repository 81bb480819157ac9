"""A gateway of any installation as a process on stdio, which a test may kill at any moment."""

import json
import subprocess
from contextlib import suppress
from itertools import count

import psutil

from tests.release.installation import environment
from tests.release.serving import HELLO
from tests.support.processes import descendants, wait_for_end


class Gateway:
    def __init__(self, installation, config):
        self._command, self._folder = [installation.command, "serve", "--config", str(config)], config.parent
        self._ids = count(1)
        self.start()

    def start(self):
        with (self._folder / "gateways.log").open("ab") as log:
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=environment(self._folder),
            )
        self._greeting = self._send("initialize", HELLO)

    def processes(self, word=""):
        return descendants(word, self._process.pid)

    def kill(self):
        """Its children must end by themselves, unless a test has paused them."""
        children = self.processes()
        with self._process:
            self._process.kill()
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.resume()
        wait_for_end(children)

    def begin(self, tool, **arguments):
        """Sends a call without waiting for its reply."""
        return self._ask("tools/call", {"name": tool, "arguments": arguments})

    def health(self, site):
        [content] = self._reply_to(self._ask("resources/read", {"uri": "hub://overview"}))["contents"]
        return json.loads(content["text"])["sites"][site]["health"]

    def call(self, tool, **arguments):
        """The reply, or the text of its error."""
        result = self._reply_to(self.begin(tool, **arguments))
        text = result["content"][0]["text"]
        return text if result.get("isError") else json.loads(text)

    def _ask(self, method, params):
        if self._greeting:
            self._reply_to(self._greeting)
            self._greeting = None
            self._write({"method": "notifications/initialized"})
        return self._send(method, params)

    def _send(self, method, params):
        self._write({"id": (number := next(self._ids)), "method": method, "params": params})
        return number

    def _write(self, message):
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._process.stdin.flush()

    def _reply_to(self, number):
        for message in map(json.loads, self._process.stdout):
            if message.get("id") == number:
                return message["result"]
        raise AssertionError(f"the gateway ended; see gateways.log in {self._folder}")
