import json
import os
import shutil
import subprocess
import sys

import pytest

from sitehub_gateway.config import load_config

pytestmark = pytest.mark.slow


URL = "https://hub.example.com/mcp"
START = ["-P", "-m", "sitehub_gateway"]


def entry_of(done):
    [entry] = done.json["mcpServers"].values()
    return entry


def call_through(entry, tool, **arguments):
    """Starts the entry from the root folder with no variables but its own, and calls until all sites answer."""
    needed_by_windows = {name: os.environ[name] for name in ["SYSTEMROOT"] if name in os.environ}
    with subprocess.Popen(
        [entry["command"], *entry["args"]],
        env={"PATH": "", **needed_by_windows, **entry.get("env", {})},
        cwd=os.path.abspath(os.sep),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        encoding="utf-8",
    ) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())["result"] if "id" in message else None

        hello = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "a", "version": "1"},
        }
        send(id=0, method="initialize", params=hello)
        send(method="notifications/initialized")
        for number in range(1, 30):
            result = send(id=number, method="tools/call", params={"name": tool, "arguments": arguments})
            if not result.get("isError") and "errors" not in (
                reply := json.loads(result["content"][0]["text"])
            ):
                return reply
        pytest.fail(str(result))


@pytest.mark.parametrize(
    ("client", "key", "kind"),
    [
        ("claude-desktop", "mcpServers", {}),
        ("claude-code", "mcpServers", {"type": "stdio"}),
        ("cursor", "mcpServers", {"type": "stdio"}),
        ("copilot", "mcpServers", {"type": "stdio"}),
        ("trae-cn", "mcpServers", {}),
        ("trae", "mcpServers", {}),
        ("cherry-studio", "mcpServers", {"type": "stdio"}),
        ("vscode", "servers", {"type": "stdio"}),
    ],
)
def test_each_client_gets_its_own_form_and_nothing_is_written(
    command, configure, docs, home, client, key, kind
):
    arguments = [*START, "serve", "--config", str(configure({"docs": docs}))]
    done = command("client-config", client)
    assert done.json == {key: {"hex-site-hub": {**kind, "command": sys.executable, "args": arguments}}}
    assert (done.status, list(home.iterdir())) == (0, [])


@pytest.mark.parametrize(
    ("client", "url", "entry"),
    [
        ("claude-code", URL, {"type": "http", "url": URL}),
        ("claude-code", "https://hub.example.com/", {"type": "http", "url": URL}),
        ("vscode", "https://example.com/hub/sse", {"type": "sse", "url": "https://example.com/hub/sse"}),
        ("cursor", URL, {"url": URL}),
        ("trae", URL, {"url": URL}),
        ("cherry-studio", URL, {"type": "streamableHttp", "baseUrl": URL}),
    ],
)
def test_the_remote_form_needs_no_settings_and_pairs_type_with_path(command, client, url, entry):
    done = command("client-config", client, "--url", url)
    assert list(done.json.values()) == [{"hex-site-hub": entry}]
    assert "Authorization" in done.err


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for npx is a POSIX file")
def test_claude_desktop_reaches_an_address_through_a_bridge(command, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    done = command("client-config", "claude-desktop", "--url", URL)
    assert (done.status, "install Node" in done.err) == (1, True)
    (tmp_path / "npx").touch(0o755)
    assert entry_of(command("client-config", "claude-desktop", "--url", URL)) == {
        "command": str(tmp_path / "npx"),
        "args": ["-y", "mcp-remote", URL, "--transport", "http-only"],
        "env": {"PATH": f"{tmp_path}:{os.defpath}"},
    }


def test_on_windows_the_bridge_starts_through_cmd(command, monkeypatch):
    command("client-config", "cursor", "--url", URL)  # The imports must see the real system.
    monkeypatch.setattr(shutil, "which", lambda name: rf"C:\Program Files\nodejs\{name}.cmd")
    monkeypatch.setattr(sys, "platform", "win32")
    entry = entry_of(command("client-config", "claude-desktop", "--url", URL))
    assert [entry["command"], *entry["args"][:5]] == ["cmd", "/c", "npx", "-y", "mcp-remote", URL]
    assert "cmd would misread" in command("client-config", "claude-desktop", "--url", f"{URL}?a&b").err


@pytest.mark.parametrize("url", ["hub.example.com", "http://[", "https://me:s3cr3t@hub.example.com/mcp"])
def test_a_wrong_address_is_refused(command, url):
    done = command("client-config", "cursor", "--url", url)
    assert (done.status, done.out, "--url: must" in done.err, "s3cr3t" in done.err) == (2, "", True, False)


def test_the_entry_of_a_file_starts_from_nothing(command, configure, docs, tmp_path):
    (tmp_path / "docs").rename(tmp_path / "我的 文档")
    configure(
        {
            "docs": docs | {"path": "我的 文档"},
            "wiki": {"kind": "docs", "path": "我的 文档", "transport": "stdio"},
        }
    )
    reply = call_through(entry_of(command("client-config", "cursor")), "search_all", keyword="缓存")
    assert reply["sites"] == {"docs": {"matches": 1}, "wiki": {"matches": 1}}


def test_the_entry_of_variables_alone_starts_from_nothing(command, docs, monkeypatch, tmp_path):
    monkeypatch.setenv("HUB_DATA_DIR", "data")
    demo = load_config(demo=True).sites["blog"].table["dsn"].removeprefix("sqlite:///")
    variables = {"DOCS_PATH": "docs", "DOCS_BASE_URL": docs["base_url"], "HUB_ONLY": "blog,docs"}
    for name, value in (variables | {"MYSQL_DSN": f"sqlite:///{os.path.relpath(demo)}"}).items():
        monkeypatch.setenv(name, value)
    reply = call_through(entry_of(command("client-config", "cursor")), "search_all", keyword="缓存")
    assert list(reply["sites"]) == ["blog", "docs"]
    assert "https://docs.example.com/cache.html" in [result["url"] for result in reply["results"]]


def test_a_secret_is_named_but_not_shown_and_adding_it_is_enough(
    command, configure, docs, monkeypatch, mysql
):
    database = mysql.create_database()
    database.sql(
        "CREATE TABLE posts (id INT, title TEXT, summary TEXT, content TEXT, url TEXT, updated_at DATE)"
    )
    database.insert("posts", [{"id": 1, "title": "缓存", "content": "正文"}])
    configure({"docs": docs | {"path": "${PAGES}"}, "blog": {"dsn": "${BLOG}"}})
    monkeypatch.setenv("PAGES", "docs")
    monkeypatch.setenv("BLOG", database.reader_dsn)
    done = command("client-config", "cursor")
    entry = entry_of(done)
    assert (entry["env"], "mysql:" in done.out + done.err) == ({"PAGES": "docs"}, False)
    assert '"env": {"BLOG": "..."}' in done.err
    entry["env"]["BLOG"] = database.reader_dsn
    assert call_through(entry, "search_all", keyword="缓存")["sites"] == {
        "docs": {"matches": 1},
        "blog": {"matches": 1},
    }


@pytest.mark.parametrize(
    ("name", "value", "sites"),
    [
        ("MYSQL_DSN", "mysql://u:s3cr3t@127.0.0.1/a", None),
        ("RES_INDEX", "https://example.com/index.json?sign=s3cr3t", None),
        ("REDIS_URL", "redis://:s3cr3t@127.0.0.1/0", {"docs": {"path": "docs"}}),
        ("WORD", "s3cr3t", {"news": {"kind": "mcp", "hub": True, "command": ["hub", "${WORD}"]}}),
        ("HUB_SITES__QA__TOKEN", "s3cr3t", {"qa": {"url": URL}}),
        ("HUB_SITES", '{"blog": {"dsn": "mysql://u:s3cr3t@127.0.0.1/a"}}', None),
        ("WORD", "s3cr3t", {"blog": {"dsn": "mysql://u:${WORD}@127.0.0.1/a"}}),
        ("WORD", "s3cr3t", {"qa": {"url": URL, "headers": {"X-Pass": "${WORD}"}}}),
        (
            "WORD",
            "s3cr3t",
            {"docs": {"path": "docs", "name": "${WORD}"}, "qa": {"url": URL, "token": "${WORD}"}},
        ),
    ],
)
def test_no_secret_is_shown_wherever_it_is_used(command, configure, monkeypatch, name, value, sites):
    if sites:
        configure(sites)
    monkeypatch.setenv(name, value)
    monkeypatch.setenv("HUB_API_KEYS", "s3cr3t-for-http")
    done = command("client-config", "cursor")
    assert "s3cr3t" not in done.out + done.err
    assert f'"env": {{"{name}": "..."}}' in done.err


def test_a_sites_own_entry_has_its_own_name_and_needs_no_other_site(command, configure, docs):
    configure({"docs": docs, "blog": {"dsn": "${UNSET}"}, "qa": {"url": URL}})
    done = command("client-config", "cursor", "--site", "Docs")
    assert list(done.json["mcpServers"]) == ["hex-site-hub-docs"]
    assert call_through(entry_of(done), "get_content", item_id="cache.md")["title"] == "缓存"
    assert "--url" in command("client-config", "cursor", "--site", "qa").err


def test_only_the_entry_that_drafts_needs_the_github_token(command, configure, docs, monkeypatch):
    drafts = {"repo": "owner/weekly", "token": "${DRAFT_TOKEN}"}
    configure({"weekly": {"path": "docs", "drafts": drafts, "transport": "stdio"}})
    for arguments in (["site", "weekly"], ["doctor"], ["client-config", "cursor", "--site", "weekly"]):
        done = command(*arguments)
        assert (bool(done.status), "DRAFT_TOKEN is not set" in done.out + done.err) == (True, True)
    monkeypatch.setenv("DRAFT_TOKEN", "s3cr3t")
    assert "DRAFT_TOKEN" in command("client-config", "cursor", "--site", "weekly").err
    done = command("client-config", "cursor")
    assert "DRAFT_TOKEN" not in done.out + done.err
    assert call_through(entry_of(done), "search_all", keyword="缓存")["sites"] == {"weekly": {"matches": 1}}
