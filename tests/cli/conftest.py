import contextvars
import json
import logging
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import pytest

from sitehub_gateway.cli import main
from tests.cli.pages import serving
from tests.support.daemon import free_port
from tests.support.home import move_home
from tests.support.hub import write_config


@dataclass
class Done:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@contextmanager
def only_loopback():
    """`add` opens a site's pages. A proxy that is down keeps it from resolving or reaching a made-up host."""
    proxy = f"http://127.0.0.1:{free_port()}"
    variables = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), proxy)
    variables["no_proxy"] = "127.0.0.1,localhost"
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
            patch.setenv(name.upper(), value)
        yield


@pytest.fixture(autouse=True)
def home(monkeypatch, tmp_path):
    return move_home(monkeypatch, tmp_path)


@pytest.fixture
def command(monkeypatch, capfd):
    """Runs the command in this process, which spares each test the imports."""
    monkeypatch.setattr(logging.root, "handlers", [])
    monkeypatch.setattr(logging.root, "level", logging.root.level)
    monkeypatch.setenv("COLUMNS", "100")

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["hex-site-hub", *map(str, arguments)])
        status = 0
        try:
            with only_loopback():
                contextvars.Context().run(main)
        except SystemExit as stop:
            status = stop.code or 0
        return Done(status, *capfd.readouterr())

    return command


@pytest.fixture
def serve():
    """Starts a site on loopback from its pages by path."""
    with ExitStack() as stack:
        yield lambda pages: stack.enter_context(serving(pages))


@pytest.fixture
def docs(tmp_path):
    """The table of a docs site with two pages."""
    folder = tmp_path / "docs"
    folder.mkdir()
    pages = {
        "pool.md": "---\ndate: 2024-03-05\n---\n# 连接池\n\n先看上限。\n\n## 调优\n\n把 -Xmx 调大。\n",
        "cache.md": "---\ndate: 2024-01-02\ntags: [性能]\ntitle: 缓存\n---\n先读 Redis。\n",
    }
    for name, text in pages.items():
        (folder / name).write_text(text, encoding="utf-8")
    return {"path": "docs", "base_url": "https://docs.example.com/", "refresh_s": 30}


@pytest.fixture
def configure(tmp_path):
    """Writes the `hub.toml` of the working directory."""
    return lambda sites, **settings: write_config(tmp_path, sites, **settings)
