"""The target `gitea`: the calls in which Gitea's API differs from GitHub's."""

from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from sitehub_core.drafts.settings import DraftSettings
from sitehub_core.drafts.targets.forge import Forge, PullRequest, Repository
from sitehub_core.model.errors import SourceError
from sitehub_core.sources.fetcher import Fetched

_API_PATH = "/api/v1"
# Gitea has no draft flag. It refuses to merge a pull request whose title starts with this.
_DRAFT_PREFIX = "WIP: "


class Gitea(Forge):
    """A client of Gitea's API for one repository. `api_url` may also be the server's own address."""

    name = "Gitea"
    permissions_advice = "it needs the scope write:repository, and its account needs write access"
    create_file_method = "POST"
    page_size_query = "limit=50"

    def __init__(self, settings: DraftSettings) -> None:
        api_url = settings.api_url.removesuffix(_API_PATH) + _API_PATH
        super().__init__(settings, api_url, {"Accept": "application/json"})

    async def check_token_scope(self) -> None:
        # This call only reads files, but Gitea asks for the scope to write on every POST.
        response = await self._send("POST", "/file-contents", {"files": []})
        if response.status == HTTPStatus.FORBIDDEN:
            raise SourceError(self._explain_failure(response))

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
            return
        # Gitea says the same if another branch has the name of this branch's folder.
        response = await self._send("GET", f"/git/refs/heads/{quote(branch)}")
        if response.status == HTTPStatus.NOT_FOUND:
            folder, _, _ = branch.partition("/")
            raise SourceError(f"the branch {folder} of {self.repo} is in the way of {branch}; rename it")

    async def open_draft(self, branch: str, base: str, title: str, body: str) -> PullRequest | None:
        request = {"title": _DRAFT_PREFIX + title, "head": branch, "base": base, "body": body}
        response = await self._send("POST", "/pulls", request)
        if self._says_already_exists(response):
            return None
        return self._parse(response, PullRequest)

    async def _get_pull_requests(self, state: str, page: int) -> Fetched:
        response = await super()._get_pull_requests(state, page)
        if response.status == HTTPStatus.NOT_FOUND:
            raise SourceError(
                f"{self.repo} is empty, or has pull requests turned off; push a first commit, or turn them on"
            )
        return response
