"""Codex, whose file is TOML."""

import json
import subprocess
import tomllib

import pytest

from tests.support.generators import npm_command

URL = "https://hub.example.com/mcp"
THEIRS = """\
model = "o3"  # 我的模型

[mcp_servers.other]
command = "x"

[projects."C:\\\\张三"]
trust_level = "trusted"
"""


@pytest.fixture(scope="module")
def codex():
    return npm_command("codex")


@pytest.fixture
def file(configure, docs, home):
    configure({"docs": docs})
    (home / ".codex").mkdir()
    return home / ".codex" / "config.toml"


def entry_in(text):
    return tomllib.loads(text)["mcp_servers"]["hex-site-hub"]


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [[], ["--url", URL]])
def test_codex_itself_reads_the_entry(codex, command, file, monkeypatch, arguments):
    file.write_text(THEIRS, "utf-8")
    monkeypatch.setenv("CODEX_HOME", str(file.parent))
    monkeypatch.setenv("HUB_DATA_DIR", "索引 '\"")
    entry = entry_in(command("client-config", "codex", "--write", *arguments).out)

    read = json.loads(subprocess.check_output([*codex, "mcp", "get", "hex-site-hub", "--json"]))

    assert read["enabled"]
    assert read["transport"].items() >= entry.items()
    assert entry.keys() == ({"url"} if arguments else {"command", "args", "env"})


@pytest.mark.parametrize(
    ("encoding", "line_end"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_comments_and_other_tables_stay(command, file, encoding, line_end):
    file.write_text(THEIRS, encoding, newline=line_end)

    entry = entry_in(command("client-config", "codex", "--write").out)

    lines = file.read_bytes().decode().split(line_end)
    assert [line for line in lines if line and line in THEIRS] == [*filter(None, THEIRS.splitlines())]
    assert entry_in("\n".join(lines)) == entry
    assert "already has" in command("client-config", "codex", "--write").err


@pytest.mark.parametrize(
    "text",
    [
        '[mcp_servers.hex-site-hub]\ncommand = "old"\ntool_timeout_sec = 9\n[mcp_servers.hex-site-hub.env]\nA = "1"\n',
        'mcp_servers = { hex-site-hub = { command = "old", tool_timeout_sec = 9, env = { A = "1" } } }',
        '[mcp_servers.hex-site-hub]\ntool_timeout_sec = 9\nenv.A = "1"\n[tui]\n[mcp_servers.b]\ncommand = "b"',
    ],
)
def test_what_the_user_added_to_the_entry_stays(command, file, text):
    file.write_text(text)

    entry = entry_in(command("client-config", "codex", "--write").out)

    assert entry_in(file.read_text("utf-8")) == entry | {"tool_timeout_sec": 9, "env": {"A": "1"}}


def test_a_key_is_not_sent_to_a_new_address(command, file):
    file.write_text(
        '[mcp_servers.hex-site-hub]\nurl = "https://old.example.com/"\nbearer_token_env_var = "K"\n'
    )

    assert "bearer_token_env_var" in command("client-config", "codex", "--write", "--url", URL).err

    assert entry_in(file.read_text()) == {"url": URL}


def test_a_broken_file_is_left_alone(command, file):
    file.write_text('token = "s3cr3t\n')

    done = command("client-config", "codex", "--write")

    assert (done.status, "not valid TOML (line 1)" in done.err, "s3cr3t" in done.err) == (1, True, False)
    assert file.read_text() == 'token = "s3cr3t\n'


def test_a_secret_is_asked_for_in_tomls_own_form(command, file, configure, monkeypatch):
    configure({"blog": {"dsn": "${BLOG}"}})
    monkeypatch.setenv("BLOG", "mysql://u:s3cr3t@127.0.0.1/a")

    assert (
        'BLOG = "...", each on a line under [mcp_servers.hex-site-hub.env]'
        in command("client-config", "codex").err
    )
