import json
from base64 import b64decode
from urllib.parse import parse_qsl, unquote

import pytest


@pytest.fixture(autouse=True)
def config(configure, docs, tmp_path, monkeypatch):
    (tmp_path / "docs").rename(tmp_path / "我的 文档+&")
    monkeypatch.setenv("PAGES", "我的 文档+&")
    monkeypatch.setenv("BLOG", "mysql://u:s3cr3t@127.0.0.1/a")
    configure({"docs": docs | {"path": "${PAGES}"}, "blog": {"dsn": "${BLOG}"}})


def decoded(value):
    return json.loads(b64decode(value, validate=True).decode("ascii"))


@pytest.mark.parametrize(
    ("client", "start", "more"),
    [
        ("cursor", "cursor://anysphere.cursor-deeplink/mcp/install", {}),
        ("trae", "trae://trae.ai-ide/mcp-import", {"type": "stdio"}),
        ("trae-cn", "trae-cn://trae.ai-ide/mcp-import", {"type": "stdio"}),
    ],
)
def test_a_link_holds_the_entry_and_no_secret(command, client, start, more):
    done = command("client-config", client, "--link")
    address, _, query = done.out.strip().partition("?")
    values = dict(parse_qsl(query))
    entry = decoded(values.pop("config"))

    assert (address, values) == (start, {"name": "hex-site-hub", **more})
    assert entry == command("client-config", client).json["mcpServers"]["hex-site-hub"]
    assert (entry["env"], '"BLOG": "..."' in done.err) == ({"PAGES": "我的 文档+&"}, True)


def test_cherry_studio_and_vs_code_have_forms_of_their_own(command):
    cherry, code = (
        command("client-config", name, "--link").out.strip() for name in ("cherry-studio", "vscode")
    )

    servers = decoded(unquote(cherry.removeprefix("cherrystudio://mcp/install?servers=")))
    assert servers == command("client-config", "cherry-studio").json
    entry = command("client-config", "vscode").json["servers"]["hex-site-hub"]
    assert json.loads(unquote(code.removeprefix("vscode:mcp/install?"))) == {"name": "hex-site-hub", **entry}


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["claude-desktop"], "has no install link"),
        (["cursor", "--write"], "choose one"),
        (["cursor", "--url", "https://hub.example.com/mcp?key=s3cr3t"], "may hold a secret"),
    ],
)
def test_a_link_that_cannot_be_made_is_refused(command, arguments, reason):
    done = command("client-config", *arguments, "--link")

    assert (done.status, done.out, reason in done.err, "s3cr3t" in done.err) == (2, "", True, False)
