"""Observations that are made in the same way of a release, by record.py, and of this checkout, by the tests."""

import json
import re
from pathlib import Path

from tests.release.serving import Server
from tests.release.snapshot import SITES
from tests.support.daemon import free_port

PATIENT = {f"HUB_SITES__{code.upper()}__TIMEOUT_S": "60" for code in SITES}
INDEXED_SITES = {
    "HUB_ONLY": "docs,built",
    "HUB_SITES__DOCS__TIMEOUT_S": "60",
    "HUB_SITES__DOCS__REFRESH_S": "0",
    "HUB_SITES__BUILT__KIND": "web",
    "HUB_SITES__BUILT__PATH": "built",
    "HUB_SITES__BUILT__BASE_URL": "https://www.example.com/",
    "HUB_SITES__BUILT__TIMEOUT_S": "60",
    "HUB_SITES__BUILT__REFRESH_S": "0",
}
"""The variables that choose the two sites of `data_dir.zip`."""


def server_for(installation, user_folder, key, name="gateway", env=None):
    """Return the HTTP server of the gateway, or of the site `name`, for the hub.toml in `user_folder`."""
    env = PATIENT | _locations(user_folder) | (env or {})
    if name == "gateway":
        return Server(installation, "serve", key=key, env=env)
    drafts = {"repo": "owner/weekly", "token": "t", "api_url": _unused_address()}
    env["HUB_SITES__WEEKLY__DRAFTS"] = json.dumps(drafts)
    return Server(installation, "site", name, key=key, env=env)


def build_indexes(installation, user_folder):
    installation.output("index", cwd=user_folder, env=_locations(user_folder))


def errors_of_a_down_site(installation, user_folder, key):
    env = {"HUB_SITES__DOWN__URL": f"{_unused_address()}/mcp"}
    with server_for(installation, user_folder, key, env=env) as gateway:
        return gateway.call("search_all", keyword="部署", sites="blog,down")["errors"]


def oauth_metadata(installation, user_folder):
    """Return the status and body of the OAuth metadata's route. The issuer's address is written as ISSUER."""
    issuer = _unused_address()
    env = {"HUB_HTTP__PUBLIC_URL": "http://localhost/hub", "HUB_AUTH__OAUTH__ISSUER": issuer}
    with server_for(installation, user_folder, "", env=env) as gateway:
        status, body = gateway.request("GET", "/.well-known/oauth-protected-resource/hub/mcp")
    return {"status": status, "body": json.loads(json.dumps(body).replace(issuer, "ISSUER"))}


def offered_words(installation, command, folder):
    """Return the commands, flags and choices in a command's help. Descriptions, after two spaces, are left out."""
    text = installation.output(*command.split(), "--help", cwd=folder)
    names = re.findall(r"^[│|] (?:\* +| {3})?(\S.*?)(?: {2}|$)", text, re.MULTILINE)
    choices = re.findall(r"\[choices: (.*?)\]", re.sub(r"[│|\s]+", " ", text))
    return set(re.findall(r"(?<![\w-])(?:-+\w|[a-z])[\w-]*", " ".join(names + choices)))


def public_names(installation, modules, folder):
    return _probe(installation, folder, "names", *modules)


def loaded_settings(installation, snapshot, cases, folder):
    """Load the settings with each case's variables. In the values, the path of `folder` is written as FOLDER."""
    folder = folder.resolve()
    (folder / "every_setting.toml").write_bytes((snapshot.folder / "every_setting.toml").read_bytes())
    for name in ("ca.pem", "client.pem", "client.key"):
        (folder / name).touch()
    (folder / "cases.json").write_text(json.dumps(cases), encoding="utf-8")
    return _probe(installation, folder, "settings", "cases.json")


def _probe(installation, folder, *arguments):
    script = Path(__file__).with_name("probe.py")
    return json.loads(installation.run_python("-P", script, *arguments, cwd=folder))


def _locations(user_folder):
    return {"HUB_CONFIG": str(user_folder / "hub.toml"), "HUB_DATA_DIR": str(user_folder / "data")}


def _unused_address():
    return f"http://127.0.0.1:{free_port()}"
