"""A real Gitea, from conda-forge, on SQLite and loopback. It contacts nothing.

with Gitea() as gitea:
    repository = gitea.create_repository()
    repository.call("POST", "/issues", {"title": "缓存"})
"""

import base64
import os
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from tests.support.daemon import Daemon
from tests.support.programs import find_program

OWNER = "owner"
_PASSWORD = "made-up-password"
_PATIENCE_S = 120
_CONFIG = """RUN_MODE = prod
WORK_PATH = {folder}
[server]
HTTP_ADDR = {host}
HTTP_PORT = {port}
ROOT_URL = {url}/
LOCAL_ROOT_URL = {url}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000
[security]
INSTALL_LOCK = true
DISABLE_WEBHOOKS = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[repository]
DISABLE_MIGRATIONS = true
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[mailer]
ENABLED = false
[actions]
ENABLED = false
[mirror]
ENABLED = false
[packages]
ENABLED = false
[federation]
ENABLED = false
[oauth2]
ENABLED = false
[openid]
ENABLE_OPENID_SIGNIN = false
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Warn
"""


@dataclass(frozen=True)
class Repository:
    """One of the owner's repositories, as the owner sees it."""

    server: "Gitea"
    name: str
    """The full name, as `owner/name`."""

    def send(self, method: str, path: str, body: Mapping[str, Any] | None = None) -> httpx.Response:
        """Return the response to a request below the repository's API URL, whatever its status."""
        return self.server.send(method, f"/repos/{self.name}{path}", body)

    def call(self, method: str, path: str, body: Mapping[str, Any] | None = None) -> Any:
        """Return the JSON of a request below the repository's API URL, which must succeed."""
        return self.server.call(method, f"/repos/{self.name}{path}", body)

    def branches(self) -> dict[str, str]:
        """Return the id of each branch's latest commit, by the branch's name."""
        references = self.call("GET", "/git/refs/heads")
        return {each["ref"].removeprefix("refs/heads/"): each["object"]["sha"] for each in references}

    def files(self, commit: str) -> dict[str, str]:
        """Return the text of each file in a commit, by its path."""
        tree = self.call("GET", f"/git/trees/{commit}?recursive=true")["tree"]
        paths = [entry["path"] for entry in tree if entry["type"] == "blob"]
        return {path: self.send("GET", f"/raw/{quote(path)}?ref={commit}").text for path in paths}

    def pulls(self) -> list[dict[str, Any]]:
        """Return the pull requests in any state, the oldest first."""
        return self.call("GET", "/pulls?state=all&sort=oldest&limit=50")

    def add_file(self, path: str, text: str, **options: str) -> None:
        """Commit a new file to the default branch, or to the `branch` or `new_branch` that `options` name."""
        content = base64.b64encode(text.encode()).decode()
        self.call("POST", f"/contents/{quote(path)}", {"content": content, **options})


class Gitea(Daemon):
    """A Gitea with one administrator, `OWNER`."""

    refuses_root = True
    token = ""
    """A token of the owner's, with the scope that drafting needs and no other."""

    @property
    def url(self) -> str:
        return f"http://{self.host}:{self.port}"

    def prepare(self) -> None:
        program = find_program("gitea")
        # The package brings its own git.
        self.env = {"HOME": str(self.folder), "PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}"}
        config = _CONFIG.format(folder=self.folder, host=self.host, port=self.port, url=self.url)
        (self.folder / "template.ini").write_text(config, encoding="utf-8")
        self.run("cp", "template.ini", "app.ini")  # Gitea adds its secrets to the file, so it must own it.
        self.run(*self._program(), "migrate")
        account = ["--username", OWNER, "--password", _PASSWORD, "--email", "owner@example.com"]
        self.run(*self._program(), "admin", "user", "create", "--admin", *account)

    def command(self) -> Sequence[str | Path]:
        return [*self._program(), "web"]

    def check_ready(self) -> None:
        super().check_ready()
        if not self.token:
            self.token = self.create_token("write:repository")
        self.call("GET", "/version")

    def send(self, method: str, path: str, body: Any = None, user: str = OWNER) -> httpx.Response:
        """Return the response to a user's request to the API, whatever its status."""
        return httpx.request(
            method,
            f"{self.url}/api/v1{path}",
            json=body,
            auth=(user, _PASSWORD),
            timeout=_PATIENCE_S,
            trust_env=False,
            verify=False,  # There is no TLS, and loading the roots takes longer than the request.
        )

    def call(self, method: str, path: str, body: Any = None, user: str = OWNER) -> Any:
        """Return the JSON of a user's request to the API, which must succeed."""
        response = self.send(method, path, body, user)
        assert response.is_success, f"{response.status_code} {response.text}"
        return response.json() if response.content else None

    def create_user(self) -> str:
        """Create an ordinary account, and return its name."""
        name = f"user{secrets.token_hex(4)}"
        account = {"username": name, "password": _PASSWORD, "email": f"{name}@example.com"}
        self.call("POST", "/admin/users", {**account, "must_change_password": False})
        return name

    def create_token(self, scope: str, user: str = OWNER) -> str:
        """Create an access token with one scope, and return it."""
        request = {"name": secrets.token_hex(4), "scopes": [scope]}
        return self.call("POST", f"/users/{user}/tokens", request, user)["sha1"]

    def create_repository(self, **options: Any) -> Repository:
        """Create a private repository with a README on `main`, unless `options` say otherwise."""
        usual = {"name": f"site{secrets.token_hex(4)}", "private": True, "auto_init": True}
        created = self.call("POST", "/user/repos", {**usual, "default_branch": "main", **options})
        return Repository(self, created["full_name"])

    def _program(self) -> list[str | Path]:
        return [find_program("gitea"), "--work-path", self.folder, "--config", self.folder / "app.ini"]
