import json
import os
import sys

import pytest

OTHERS = {
    "theme": "深色",
    "id": 12345678901234567890,
    "mcpServers": {"other": {"command": "x", "env": {"A": "1"}}},
}
URL = "https://hub.example.com/mcp"

posix = pytest.mark.skipif(os.name == "nt", reason="needs permission bits and links")


@pytest.fixture(autouse=True)
def config(configure, docs):
    return configure({"docs": docs})


@pytest.fixture
def file(home):
    (home / ".cursor").mkdir()
    return home / ".cursor" / "mcp.json"


@pytest.fixture
def write(command):
    return lambda *arguments: command("client-config", "cursor", "--write", *arguments)


def with_ours(document, done):
    return document | {"mcpServers": document["mcpServers"] | done.json["mcpServers"]}


@pytest.mark.parametrize(
    ("client", "in_home", "place"),
    [
        ("claude-desktop", False, "Claude/claude_desktop_config.json"),
        ("claude-code", True, ".claude.json"),
        ("cursor", True, ".cursor/mcp.json"),
        ("trae", False, "Trae/User/mcp.json"),
        ("trae-cn", False, "Trae CN/User/mcp.json"),
        ("copilot", True, ".copilot/mcp-config.json"),
        ("vscode", False, "Code/User/mcp.json"),
    ],
)
def test_a_missing_file_is_made_in_the_clients_place(command, home, client, in_home, place):
    applications = {"darwin": "Library/Application Support", "win32": "AppData/Roaming"}.get(
        sys.platform, ".config"
    )
    done = command("client-config", client, "--write")
    [written] = filter(os.path.isfile, home.rglob("*"))
    assert (done.status, written) == (0, home / ("" if in_home else applications) / place)
    assert json.loads(written.read_bytes()) == done.json


@pytest.mark.parametrize(
    ("platform", "client", "place"),
    [
        ("darwin", "trae", "Library/Application Support/Trae CN/User"),
        ("win32", "claude-desktop", "AppData/Roaming/Claude"),
        ("win32", "claude-desktop", "AppData/Local/Packages/Claude_abc/LocalCache/Roaming/Claude"),
    ],
)
def test_the_installed_edition_is_found(command, monkeypatch, home, platform, client, place):
    (home / place).mkdir(parents=True)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        done = command("client-config", client, "--write")
    [written] = filter(os.path.isfile, home.rglob("*"))
    assert (done.status, written.parent) == (0, home / place)


def test_a_client_with_no_file_gets_the_entry_to_paste(command, home):
    done = command("client-config", "cherry-studio", "--write")
    assert (done.status, list(done.json), list(home.iterdir())) == (1, ["mcpServers"], [])
    assert "Import from JSON" in done.err


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_all_else_is_kept_and_backed_up(write, file, encoding):
    before = json.dumps(OTHERS, ensure_ascii=False, indent="\t").replace("\n", "\r\n").encode(encoding)
    file.write_bytes(before)
    done = write()
    assert json.loads(file.read_text("utf-8")) == with_ours(OTHERS, done)
    assert file.read_bytes().startswith('{\r\n\t"theme": "深色",\r\n'.encode())
    assert {path.name: path.read_bytes() for path in file.parent.iterdir() if path != file} == {
        "mcp.json.bak": before
    }


def test_half_a_surrogate_pair_survives(write, file):
    file.write_text('{"history": "\\ud83d", "mcpServers": null}')
    done = write()
    assert json.loads(file.read_bytes()) == {"history": "\ud83d"} | done.json


def test_writing_again_changes_nothing_and_no_backup_is_lost(write, file):
    file.write_text(" \n")
    write()
    assert "already has this entry" in write().err
    write("--site", "docs")
    assert sorted(path.name for path in file.parent.iterdir()) == [
        "mcp.json",
        "mcp.json.1.bak",
        "mcp.json.bak",
    ]
    assert list(json.loads(file.read_bytes())["mcpServers"]) == ["hex-site-hub", "hex-site-hub-docs"]


def test_what_the_user_added_to_the_entry_stays_and_is_not_shown(write, file, configure, monkeypatch):
    dsn = "mysql://u:s3cr3t@127.0.0.1/blog"
    configure({"blog": {"dsn": "${BLOG}"}})
    monkeypatch.setenv("BLOG", dsn)
    added = {"env": {"BLOG": dsn}, "disabled": False}
    file.write_text(json.dumps({"mcpServers": {"hex-site-hub": {"command": "python", "args": [], **added}}}))
    done = write()
    assert (
        json.loads(file.read_bytes())["mcpServers"]["hex-site-hub"]
        == done.json["mcpServers"]["hex-site-hub"] | added
    )
    assert ("s3cr3t" in done.out + done.err, "not complete" in done.err) == (False, False)


def test_a_key_stays_with_its_address_and_goes_to_no_other(write, file):
    entry = {"url": URL, "headers": {"Authorization": "Bearer s3cr3t"}}
    file.write_text(json.dumps({"mcpServers": {"hex-site-hub": entry}}))
    write("--url", URL)
    assert json.loads(file.read_bytes())["mcpServers"]["hex-site-hub"] == entry
    done = write("--url", "https://other.example.com/mcp")
    assert json.loads(file.read_bytes()) == done.json


@pytest.mark.parametrize(
    "content",
    [
        b'{\n  // mine\n  "mcpServers": {}\n}',
        b'{"mcpServers": {},}',
        b'{"mcpServers": {"a"',
        b"[]",
        b'{"mcpServers": ["a"]}',
        b'{"mcpServers": {"a": {}}, "mcpServers": {"b": {}}}',
        b'{"huge": 1e999}',
        '{"name": "深色"}'.encode("gbk"),
    ],
)
def test_a_file_that_cannot_be_parsed_is_left_alone(write, file, content):
    file.write_bytes(content)
    done = write()
    assert (done.status, list(file.parent.iterdir()), file.read_bytes()) == (1, [file], content)
    assert (list(done.json), "is left as it is" in done.err) == (["mcpServers"], True)


def test_a_write_that_fails_leaves_the_file_whole(write, file, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    file.write_text("{}")
    monkeypatch.setattr(os, "fsync", full)
    done = write()
    assert (done.status, "No space left" in done.err) == (1, True)
    assert (list(file.parent.iterdir()), file.read_text()) == ([file], "{}")


@posix
def test_a_link_stays_a_link_and_permissions_stay(write, file, tmp_path):
    target = tmp_path / "dotfiles.json"
    target.write_text(json.dumps(OTHERS))
    target.chmod(0o640)
    file.symlink_to(target)
    done = write()
    assert (file.is_symlink(), json.loads(target.read_bytes())) == (True, with_ours(OTHERS, done))
    assert [path.stat().st_mode & 0o777 for path in tmp_path.glob("dotfiles.*")] == [0o640, 0o640]


def test_a_projects_file_can_be_named(command, tmp_path):
    done = command("client-config", "vscode", "--write", "--file", ".vscode/mcp.json")
    assert json.loads((tmp_path / ".vscode" / "mcp.json").read_bytes()) == done.json


@pytest.mark.parametrize(
    ("old_entry", "before"),
    [
        ({"args": ["serve", "--demo"]}, "the demo's made-up sites"),
        ({"args": ["serve", "--config", "/old/hub.toml"]}, "the sites in /old/hub.toml"),
        ({"args": ["serve", "--config=/old/hub.toml"]}, "the sites in /old/hub.toml"),
        ({"args": ["serve"], "env": {"HUB_CONFIG": "/old/hub.toml"}}, "the sites in /old/hub.toml"),
        ({"url": "https://me:hunter2@hub.test/hunter2?key=hunter2"}, "the server at https://hub.test"),
        (
            {"args": ["serve"], "env": {"MYSQL_DSN": "mysql://me:hunter2@db/blog"}},
            "the sites that the hub finds with no --config, as set by MYSQL_DSN",
        ),
    ],
)
def test_a_change_of_sites_is_told_with_no_secret(write, file, config, old_entry, before):
    file.write_text(json.dumps({"mcpServers": {"hex-site-hub": old_entry}}))

    done = write()

    assert f"other sites than before.\n  Before: {before}\n  Now:    the sites in {config}\n" in done.err
    assert "hunter2" not in done.out + done.err


def test_only_a_variable_that_chooses_sites_counts_as_a_change_of_sites(write, monkeypatch):
    assert "other sites" not in write().err
    monkeypatch.setenv("HUB_SITES__DOCS__TIMEOUT_S", "9")
    assert "other sites" not in write().err
    monkeypatch.setenv("HUB_ONLY", "docs")
    assert "hub.toml, as set by HUB_ONLY\n" in write().err


def test_drafts_says_that_the_kept_gateway_has_other_sites(write):
    write("--demo")

    assert "than hex-site-hub-drafts: the demo's made-up sites\n" in write("--drafts").err


@pytest.mark.parametrize(("client", "text"), [("cursor", '{"a": 1}'), ("codex", "a = 1\n")])
def test_two_new_entries_are_saved_with_one_backup(command, tmp_path, client, text):
    file = tmp_path / "client" / "settings"
    file.parent.mkdir()
    file.write_text(text)

    done = command("client-config", client, "--drafts", "--write", "--file", file)

    assert "Wrote hex-site-hub and hex-site-hub-drafts to" in done.err
    assert [backup.read_text() for backup in file.parent.glob("*.bak")] == [text]
    assert '"serve"' in file.read_text() and '"drafts"' in file.read_text()
