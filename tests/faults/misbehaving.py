"""A site server of the 2025 protocol that misbehaves as the keyword says. Run it for stdio, or give a port.

With `stubborn`, it ignores SIGTERM and the end of its stdin. With `mute`, it never answers.
"""

import json
import signal
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

RESULT = {"type": "doc", "id": "1", "title": "缓存", "summary": "", "url": None, "updated_at": None}
TEXTS = {
    "not-json": "<html>502</html>",
    "wrong-shape": '{"results": [{"id": 1}]}',
    "nested": "[" * 50_000,
    "long": json.dumps({"results": [RESULT | {"summary": "x" * 300_000}]}),
}
OTHER_RELEASES = {"old": '{"items": 1}', "old-error": '{"fault": "request"}', "new": '{"release": "99.0/1"}'}


def chunks_for(message):
    """The reply's bytes."""
    parameters = message.get("params", {})
    keyword = parameters.get("arguments", {}).get("keyword")
    reply = {"jsonrpc": "2.0", "id": message["id"]}
    if message["method"] == "initialize":
        server = {"name": "misbehaving", "version": "1"}
        reply["result"] = {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": server,
        }
    elif message["method"] != "tools/call":
        reply["error"] = {"code": -32601, "message": "no such method"}
    elif keyword == "bad-result":
        reply["result"] = {"content": 7}
    else:
        text = TEXTS.get(keyword) or json.dumps({"results": [RESULT]})
        reply["result"] = {"content": [{"type": "text", "text": text}]}
    if keyword in OTHER_RELEASES:
        reply["result"]["_meta"] = {"hex-site-hub": OTHER_RELEASES[keyword]}
        reply["result"]["isError"] = keyword == "old-error"
    data = json.dumps(reply).encode()
    if keyword == "endless":
        yield data[: data.index(b'"text": "') + 9]
        while True:
            yield b"x" * 65536
    yield data[:40] if keyword == "cut-short" else data


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.send_response(200 if "id" in message else 202)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        for chunk in chunks_for(message) if "id" in message else ():
            self.wfile.write(chunk)


def serve_stdio():
    print("A banner, which is not protocol", flush=True)
    for message in map(json.loads, sys.stdin.buffer):
        if "id" in message and "mute" not in sys.argv:
            sys.stdout.buffer.writelines(chunks_for(message))
            print(flush=True)


if __name__ == "__main__":
    if "stubborn" in sys.argv:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        serve_stdio()
        time.sleep(120)
    elif sys.argv[-1].isdigit():
        ThreadingHTTPServer(("127.0.0.1", int(sys.argv[-1])), Handler).serve_forever()
    else:
        serve_stdio()
