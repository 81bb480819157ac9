import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.release.installation import CURRENT, SITES, Installation, released
from tests.release.serving import Server
from tests.support.daemon import free_port

PATIENT = {f"HUB_SITES__{code.upper()}__TIMEOUT_S": "60" for code in SITES}


@dataclass
class Stored:
    """What a user of the release has on disk."""

    folder: Path
    key: str
    docs_key: str


@dataclass
class Side:
    installation: Installation
    gateway: Server
    sites: dict[str, Server]
    crossed: Server
    """Its gateway over the other side's site servers, and over one that is down."""


@pytest.fixture(scope="package")
def release():
    return released()


@pytest.fixture(scope="package")
def stored(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    release.output("init", "--demo", cwd=folder, env={"HUB_DATA_DIR": str(folder / "made")})
    keys = []
    for arguments in (["laptop", "--write"], ["guest", "--sites", "docs"]):
        made = release.run("key", "new", *arguments, cwd=folder)
        keys.append(re.search(r"hub_[\w-]+", made.stderr)[0])
        with (folder / "hub.toml").open("a", encoding="utf-8") as file:
            file.write(made.stdout)
    return Stored(folder, *keys)


@pytest.fixture(scope="package")
def sides(release, stored, tmp_path_factory):
    """The release and this checkout, each serving the release's demo from the release's hub.toml."""
    pair = [_side(each, stored, tmp_path_factory.mktemp("side")) for each in (release, CURRENT)]
    for side, other in zip(pair, reversed(pair), strict=True):
        urls = {code: server.url for code, server in other.sites.items()}
        urls["down"] = f"http://127.0.0.1:{free_port()}/mcp"
        tables = [
            f'[sites.{code}]\nurl = "{url}"\ntoken = "{stored.key}"\ntimeout_s = 60\n'
            f"in_search_all = {str(code in SITES).lower()}\n"
            for code, url in urls.items()
        ]
        Path(side.crossed.env["HUB_CONFIG"]).write_text("".join(tables), encoding="utf-8")
    with ExitStack() as stack:
        with ThreadPoolExecutor(4) as pool:
            first = [server for side in pair for server in (side.gateway, *side.sites.values())]
            list(pool.map(stack.enter_context, first))
            list(pool.map(stack.enter_context, [side.crossed for side in pair]))
        yield pair


def _side(installation, stored, folder):
    env = PATIENT | {"HUB_CONFIG": str(stored.folder / "hub.toml"), "HUB_DATA_DIR": str(folder / "data")}
    installation.output("index", cwd=folder, env=env)
    drafts = f'{{"repo": "owner/weekly", "token": "t", "api_url": "http://127.0.0.1:{free_port()}"}}'
    own = env | {"HUB_SITES__WEEKLY__DRAFTS": drafts}
    return Side(
        installation,
        Server(installation, "serve", key=stored.key, env=env),
        {code: Server(installation, "site", code, key=stored.key, env=own) for code in SITES},
        Server(installation, "serve", key="", env={"HUB_CONFIG": str(folder / "crossed.toml")}),
    )
