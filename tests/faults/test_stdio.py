"""The real command on raw pipes: its streams, its log, and its end."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import psutil
import pytest

from tests.faults import misbehaving
from tests.faults.sites import Pages
from tests.faults.watching import errors, found
from tests.support import reaper
from tests.support.daemon import HOST
from tests.support.hub import COMMAND, write_config
from tests.support.processes import descendants, is_alive, suspend

pytestmark = pytest.mark.slow


HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


class Gateway(psutil.Popen):
    def send(self, **message):
        self.stdin.write(json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False).encode() + b"\n")
        self.stdin.flush()

    def request(self, method, **parameters):
        """The next line on stdout must be its answer."""
        self.send(id=method, method=method, params=parameters)
        answer = json.loads(self.stdout.readline().decode())
        assert (answer["jsonrpc"], answer["id"]) == ("2.0", method)
        return answer["result"]

    def call(self, tool, **arguments):
        result = self.request("tools/call", name=tool, arguments=arguments)
        return (
            result["content"][0]["text"]
            if result.get("isError")
            else json.loads(result["content"][0]["text"])
        )


@contextmanager
def serving(config, env=None, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [*COMMAND, "serve", "--config", config]
    with Gateway(command, env=os.environ | (env or {}), **pipes, **options) as gateway:
        try:
            gateway.request("initialize", **HELLO)
            gateway.send(method="notifications/initialized")
            yield gateway
        finally:
            reaper.kill_family(gateway)


@pytest.mark.parametrize("ending", ["stdin closes", "SIGINT", "SIGTERM", "SIGKILL"])
def test_no_process_is_left_when_the_gateway_ends(tmp_path, pages, ending):
    outside = {
        "kind": "mcp",
        "command": [sys.executable, misbehaving.__file__, "stubborn"],
        "search": {"tool": "find", "keyword": "keyword", "items": "results"},
    }
    config = write_config(
        tmp_path, {"docs": pages.table(transport="stdio", timeout_s=60), "stubborn": outside}
    )
    with serving(config) as gateway:
        assert found(gateway.call("search_all", keyword="缓存")) == [("docs", "1.md")]
        [child], [stubborn] = descendants("docs", gateway.pid), descendants("stubborn", gateway.pid)
        family = [gateway, *descendants(of=gateway.pid)]
        if ending == "stdin closes":
            gateway.stdin.close()
        else:
            if ending != "SIGINT":
                suspend(child)  # Too hung to notice anything.
            gateway.send_signal(getattr(signal, ending))
        try:
            wait_until_gone(family)
        finally:
            for process in (child, stubborn):
                reaper.kill_family(process)


def wait_until_gone(processes):
    for _ in range(100):
        if not (left := [process for process in psutil.wait_procs(processes, 0.2)[1] if is_alive(process)]):
            return
    pytest.fail(f"still running: {[process.cmdline() for process in left]}")


def test_the_handshake_and_the_tool_list_wait_for_no_source(tmp_path):
    with socket.create_server((HOST, 0)) as mute, open(tmp_path / "log", "wb") as log:
        address = f"{HOST}:{mute.getsockname()[1]}"  # It accepts connections, and says nothing.
        sites = {
            "blog": {"dsn": f"mysql://reader@{address}/sites"},
            "qa": {"dsn": f"postgresql://reader@{address}/forum"},
            "far": {"url": f"http://{address}/mcp"},
        }
        with serving(write_config(tmp_path, sites, redis_url=f"redis://{address}"), stderr=log) as gateway:
            tools = gateway.request("tools/list")["tools"]
            given_up_on = (tmp_path / "log").read_text()
    assert sorted(tool["name"] for tool in tools) == ["get_content", "search_all", "search_content"]
    assert given_up_on == ""


def test_a_hostile_environment_changes_nothing_on_the_wire(tmp_path):
    """A GBK code page, a GBK .env in the working directory, and a log that nobody reads."""
    title, elsewhere = "连接池\u00a0🚀", tmp_path / "elsewhere"
    elsewhere.mkdir()
    (elsewhere / ".env").write_bytes("# 配置\nHUB_ONLY=没有\n".encode("gbk"))
    Pages(tmp_path / "文档").put(1, "正文", front=f"---\ntitle: {title}\n---\n")
    table = {"kind": "docs", "path": "./文档", "timeout_s": 60}
    sites = {"docs": table, "child": table | {"transport": "stdio"}}
    config = write_config(tmp_path, sites, data_dir="./data", log_level="debug")
    with serving(config, {"PYTHONIOENCODING": "gbk"}, cwd=elsewhere, stderr=subprocess.PIPE) as gateway:
        reply = gateway.call("search_all", keyword="连接池")
        assert [result["title"].replace("\u00a0", " ") for result in reply["results"]] == ["连接池 🚀"] * 2
        for _ in range(1500):
            assert "unknown site" in gateway.call("search_content", site="无")
        assert gateway.call("search_all", keyword="连接池") == reply
        os.read(gateway.stderr.fileno(), 1 << 20)
        gateway.call("search_content", site="无")
        assert b"log lines were dropped" in os.read(gateway.stderr.fileno(), 1 << 20)
    assert (os.listdir(elsewhere), (tmp_path / "data").is_dir()) == ([".env"], True)


@pytest.fixture
def unheard():
    """A port that refuses connections."""
    with socket.socket() as reserved:
        reserved.bind((HOST, 0))
        yield reserved


def test_the_log_has_one_json_line_for_each_call_and_no_secret(
    tmp_path, pages, mysql, postgres, redis, unheard
):
    secret, word = "hush7hush", "mum7mum"
    redis.client().config_set("requirepass", "another")
    sites = {
        "docs": pages.table(refresh_s=3600),
        "blog": {"dsn": mysql.dsn("reader", secret, "sites")},
        "qa": {"dsn": postgres.dsn("reader", secret, "postgres")},
        "far": {
            "url": f"http://me:{secret}@{HOST}:{unheard.getsockname()[1]}/mcp?key={secret}",
            "token": secret,
        },
    }
    url = redis.url.replace("//", f"//:{secret}@")
    config = write_config(tmp_path, sites, redis_url=url, log_level="debug", log_format="json")
    with open(tmp_path / "log", "wb") as log, serving(config, stderr=log) as gateway:
        reply = gateway.call("search_all", keyword=f"缓存\n{word}")
        others = [
            gateway.call("get_content", site=site, item_id="1.md") for site in ("docs", "blog", "nowhere")
        ]
        overview = gateway.request("resources/read", uri="hub://overview")["contents"][0]["text"]
    text = (tmp_path / "log").read_text(encoding="utf-8")
    calls = [
        line for line in map(json.loads, text.splitlines()) if "tool" in line and line["level"] == "info"
    ]
    assert [(call["tool"], call["outcome"]) for call in calls] == [
        ("search_all", "ok"),
        ("get_content", "ok"),
        ("get_content", "error"),
        ("get_content", "refused"),
    ]
    expected = {code: {"outcome": "ok" if code == "docs" else "error", "cache": "miss"} for code in sites}
    assert {code: site for code, site in calls[0]["sites"].items() if site.pop("ms") >= 0} == expected
    assert list(errors(reply)) == ["blog", "qa", "far"]
    assert {
        code: (site["health"], site["items"]) for code, site in json.loads(overview)["sites"].items()
    } == {
        "docs": ("ok", 1),
        **dict.fromkeys(["blog", "qa", "far"], ("down", None)),
    }
    assert secret not in repr([text, reply, others, overview])
    assert word not in text  # A reply may name a word of the keyword, under `missing`.
    assert "Traceback" not in text
