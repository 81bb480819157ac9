"""Setting up `scripted_server.py` as the site `news`."""

import json
import sys
from contextlib import asynccontextmanager
from pathlib import Path

from sitehub_gateway.config import load_config
from sitehub_gateway.hub import Hub
from tests.support.hub import open_hub, write_config

SERVER = Path(__file__).with_name("scripted_server.py")
FIELDS = {"id": "key", "title": "name", "summary": "text", "url": "link"}
SEARCH = {"tool": "find", "keyword": "q", "limit": "n", "items": "hits", "fields": FIELDS}
GET = {"tool": "read", "item_id": "key", "content": "body"}
SILENCE = {}


def hit(key=1, **changes):
    usual = {"name": f"快讯 {key}", "text": "连接池满了。", "link": f"https://news.example.com/{key}"}
    return {"key": key, **usual, **changes}


def says(*values, **result):
    texts = [value if isinstance(value, str) else json.dumps(value) for value in values]
    return {"result": {"content": [{"type": "text", "text": text} for text in texts], **result}}


def takes(**types):
    return {
        "properties": {
            name: kind if isinstance(kind, dict) else {"type": kind} for name, kind in types.items()
        }
    }


class News:
    def __init__(self, folder):
        self.folder = folder
        self.tools = {"find": takes(q="string", n="integer"), "read": takes(key="string"), "delete": {}}
        self._replies = {}
        self.answers(find=says({"hits": [hit()]}), read=says({"body": "正文"}))

    def answers(self, **replies):
        """A list is one reply for each value of the argument `page`."""
        self._replies |= {
            tool: reply if isinstance(reply, list) else [reply] for tool, reply in replies.items()
        }
        script = {"tools": self.tools, "replies": self._replies}
        # In one step, since a server that is starting may read it at any moment.
        draft = self.folder / "script.draft"
        draft.write_text(json.dumps(script), "utf-8")
        draft.replace(self.folder / "script.json")

    def config(self, others=None, settings=None, **changes):
        self.answers()
        table = {
            "kind": "mcp",
            "command": [sys.executable, str(SERVER)],
            "search": SEARCH,
            "get": GET,
            **changes,
        }
        table = {key: value for key, value in table.items() if value is not None}
        return write_config(self.folder, {"news": table, **(others or {})}, **(settings or {}))

    def open(self, **changes):
        return open_hub(self.config(**changes))

    @property
    def calls(self):
        log = self.folder / "calls.jsonl"
        return [json.loads(line) for line in log.read_text("utf-8").splitlines()] if log.exists() else []

    @property
    def sent(self):
        return [(call["name"], call["arguments"]) for call in self.calls]


@asynccontextmanager
async def running(config):
    hub = Hub.of(load_config(config))
    async with hub.running():
        yield hub


async def diagnosis(config, code="news"):
    async with running(config) as hub:
        return await hub.sites[code].breaker.status(diagnose=True)
