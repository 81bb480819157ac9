"""The target `gitea`: the calls in which Gitea's API differs from GitHub's."""

from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from sitehub_core.drafts.settings import DraftSettings
from sitehub_core.drafts.targets.forge import Forge, PullRequest, Repository
from sitehub_core.model.errors import SourceError

_API_PATH = "/api/v1"
# Gitea has no draft flag. It refuses to merge a pull request whose title starts with this.
_DRAFT_PREFIX = "WIP: "


class Gitea(Forge):
    """A client of Gitea's API for one repository. `api_url` may also be the server's own address."""

    name = "Gitea"
    permissions_advice = "it needs the scope write:repository, and its account needs write access"
    create_file_method = "POST"

    def __init__(self, settings: DraftSettings) -> None:
        api_url = settings.api_url.removesuffix(_API_PATH) + _API_PATH
        super().__init__(settings, api_url, {"Accept": "application/json"})

    async def list_pull_requests(self) -> list[PullRequest]:
        response = await self._send("GET", "/pulls?state=all&limit=50")
        if response.status == HTTPStatus.NOT_FOUND:
            raise SourceError(
                f"{self.repo} is empty, or has pull requests turned off; push a first commit, or turn them on"
            )
        return self._parse(response, list[PullRequest])

    async def list_pull_requests_from(self, branch: str, repository: Repository) -> list[PullRequest]:
        base = quote(repository.default_branch, safe="")
        response = await self._send("GET", f"/pulls/{base}/{quote(branch)}")
        if response.status == HTTPStatus.NOT_FOUND:
            return []
        return [self._parse(response, PullRequest)]

    async def ensure_branch(self, branch: str, base: str) -> None:
        response = await self._send("POST", "/branches", {"new_branch_name": branch, "old_ref_name": base})
        if not self._says_already_exists(response):
            self._parse(response, dict[str, Any])

    async def open_draft(self, branch: str, base: str, title: str, body: str) -> PullRequest | None:
        request = {"title": _DRAFT_PREFIX + title, "head": branch, "base": base, "body": body}
        response = await self._send("POST", "/pulls", request)
        if self._says_already_exists(response):
            return None
        return self._parse(response, PullRequest)
