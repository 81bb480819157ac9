"""The `drafts` table, and what `doctor` and `client-config` make of it."""

import json

import pytest

from sitehub_core.model.errors import ConfigError
from sitehub_gateway.config import load_config
from tests.support.hub import open_hub, run_command, write_config

GITHUB = {"repo": "owner/weekly", "token": "made-up-secret"}
WORDPRESS = {
    "to": "wordpress",
    "url": "https://blog.example.com/",
    "user": "me",
    "password": "made-up-secret",
}


@pytest.mark.parametrize(
    ("drafts", "message"),
    [
        (GITHUB | {"repo": "weekly"}, "drafts.repo: must be owner/name"),
        (GITHUB | {"repo": "owner/.."}, "drafts.repo: must be owner/name"),
        (GITHUB | {"folder": "../x"}, "drafts.folder: must be a folder of the repository"),
        (GITHUB | {"folder": ".github/workflows"}, "drafts.folder: must be a folder of the repository"),
        (GITHUB | {"api_url": "http://example.com"}, "drafts.api_url: must be an https:// address"),
        (GITHUB | {"token": ""}, "drafts.token: must be an access token"),
        (GITHUB | {"to": "gitea"}, "drafts: `api_url` is required for gitea"),
        (GITHUB | {"path": "a"}, "drafts: `path` is not for github"),
        ({"repo": "owner/weekly"}, "drafts: `token` is required for github"),
        (WORDPRESS | {"url": "http://blog.example.com/"}, "drafts.url: must be an https:// address"),
        (WORDPRESS | {"to": "typecho", "url": "http://127.0.0.1.example.com/"}, "since the password is sent"),
        (
            WORDPRESS | {"url": "https://me:made-up-secret@example.com/"},
            "drafts.url: must be a plain address",
        ),
        (WORDPRESS | {"password": "made-up-secret\n"}, "drafts.password: must be text on one line"),
        (WORDPRESS | {"status": "publish"}, "drafts.status: unknown setting"),
        ({"url": "https://blog.example.com/"}, "set `to` to wordpress or typecho"),
        ({"to": "ghost"}, "drafts.to: must be 'folder', 'github'"),
        ({"path": " "}, "drafts.path: is empty"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(tmp_path, pages, drafts, message):
    with pytest.raises(ConfigError) as refusal:
        load_config(write_config(tmp_path, {"docs": pages | {"drafts": drafts}}), own_tools=True)
    assert message in str(refusal.value)
    assert "made-up-secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("site", "message"),
    [
        ({"kind": "qa", "dsn": "sqlite:///a.db"}, "an answer is no post"),
        ({"kind": "res", "path": "a.json"}, "drafts: unknown setting"),
        ({"kind": "res", "url": "http://127.0.0.1:1/mcp"}, "is only for blog, docs, web, qa and weekly"),
    ],
)
def test_a_target_that_the_kind_cannot_use_is_refused(tmp_path, site, message):
    with pytest.raises(ConfigError, match=message):
        load_config(write_config(tmp_path, {"site": site | {"drafts": WORDPRESS}}), own_tools=True)


@pytest.mark.anyio
@pytest.mark.parametrize(
    "password", [{"password": "${UNSET_PASSWORD}"}, {}], ids=["unset", "from an override"]
)
async def test_the_gateway_needs_no_credential_and_keeps_its_index(tmp_path, pages, password):
    without = load_config(write_config(tmp_path, {"docs": pages})).sites["docs"].settings
    drafts = {key: value for key, value in WORDPRESS.items() if key != "password"} | password
    async with open_hub(write_config(tmp_path, {"docs": pages | {"drafts": drafts}})) as hub:
        assert await hub.ids("docs", "连接池") == ["pool.md"]
    config = load_config(write_config(tmp_path, {"docs": pages | {"drafts": WORDPRESS}}), own_tools=True)
    assert config.sites["docs"].settings.digest() == without.digest()


@pytest.mark.slow
def test_with_no_site_that_takes_drafts_the_server_does_not_start(tmp_path):
    done = run_command("drafts", "--config", write_config(tmp_path, {"res": {"path": "a.json"}}))
    assert (done.returncode, "none takes drafts" in done.stderr) == (2, True)


@pytest.mark.slow
def test_doctor_checks_each_folder_without_writing(tmp_path, pages):
    (tmp_path / "taken").write_text("a file", encoding="utf-8")
    sites = {"one": pages | {"drafts": {"to": "folder"}}, "two": pages | {"drafts": {"path": "taken/drafts"}}}
    done = run_command("doctor", "--json", "--config", write_config(tmp_path, sites))
    one, two = json.loads(done.stdout)["sites"].values()
    assert (done.returncode, one["ok"], one["drafts"]) == (1, True, f"the folder {tmp_path / 'drafts/one'}")
    assert two["error"].startswith("drafts: ")
    assert "is not a folder" in two["error"]
    assert not (tmp_path / "drafts").exists()


@pytest.mark.slow
@pytest.mark.parametrize("variable", ["WP_PASSWORD", "HUB_SITES__DOCS__DRAFTS__PASSWORD"])
def test_client_config_adds_both_entries_and_asks_for_the_secret_in_only_one(tmp_path, pages, variable):
    drafts = WORDPRESS | {"password": "${WP_PASSWORD}"}
    if variable != "WP_PASSWORD":
        del drafts["password"]
    config = write_config(tmp_path, {"docs": pages | {"drafts": drafts}})
    done = run_command(
        "client-config", "cursor", "--drafts", "--config", config, env={variable: "made-up-secret"}
    )
    servers = json.loads(done.stdout)["mcpServers"]
    assert {name: entry["args"][3] for name, entry in servers.items()} == {
        "hex-site-hub": "serve",
        "hex-site-hub-drafts": "drafts",
    }
    assert done.stderr.count(variable) == done.stderr.count("hex-site-hub-drafts is not complete") == 1
    assert "made-up-secret" not in done.stdout + done.stderr


@pytest.mark.slow
def test_writing_the_drafts_entry_leaves_the_gateways_entry_as_it_is(tmp_path):
    file = tmp_path / "mcp.json"
    gateway = {"url": "https://hub.example.com/mcp"}
    file.write_text(json.dumps({"mcpServers": {"hex-site-hub": gateway}}), encoding="utf-8")
    options = ("--drafts", "--demo", "--write", "--file", file)
    done = run_command("client-config", "cursor", *options, env={"HUB_DATA_DIR": str(tmp_path)})
    servers = json.loads(file.read_text(encoding="utf-8"))["mcpServers"]
    assert (done.returncode, servers["hex-site-hub"]) == (0, gateway)
    assert servers["hex-site-hub-drafts"]["args"][3:] == ["drafts", "--demo"]
