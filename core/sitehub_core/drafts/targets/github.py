"""The target `github`: the calls in which GitHub's API differs from Gitea's."""

from http import HTTPStatus
from urllib.parse import quote, urlencode

from pydantic import BaseModel

from sitehub_core.drafts.settings import DraftSettings
from sitehub_core.drafts.targets.forge import Forge, PullRequest, Repository
from sitehub_core.model.errors import SourceError

_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}


class _Commit(BaseModel):
    """A git commit, known by its id."""

    sha: str


class _Reference(BaseModel):
    """A git reference, such as a branch, with the commit that it points to."""

    object: _Commit


class GitHub(Forge):
    """A client of GitHub's API for one repository."""

    name = "GitHub"
    permissions_advice = "it needs read and write access to Contents and Pull requests"
    create_file_method = "PUT"
    page_size_query = "per_page=100"

    def __init__(self, settings: DraftSettings) -> None:
        super().__init__(settings, settings.api_url, _HEADERS)

    async def list_pull_requests_from(self, branch: str, repository: Repository) -> list[PullRequest]:
        # GitHub ignores a `head` that it cannot resolve, and lists every pull request.
        owner, _, _ = repository.full_name.partition("/")
        head = urlencode({"head": f"{owner}:{branch}"})
        response = await self._send("GET", f"/pulls?state=all&{self.page_size_query}&{head}")
        return self._parse(response, list[PullRequest])

    async def ensure_branch(self, branch: str, base: str) -> None:
        response = await self._send("GET", f"/git/ref/heads/{quote(base)}")
        if response.status == HTTPStatus.CONFLICT:
            raise SourceError(f"{self.repo} is empty; push a first commit to it")
        latest_commit = self._parse(response, _Reference).object.sha
        response = await self._send(
            "POST", "/git/refs", {"ref": f"refs/heads/{branch}", "sha": latest_commit}
        )
        if not self._says_already_exists(response):
            self._parse(response, _Reference)

    async def open_draft(self, branch: str, base: str, title: str, body: str) -> PullRequest | None:
        request = {"title": title, "head": branch, "base": base, "body": body, "draft": True}
        response = await self._send("POST", "/pulls", request)
        if self._says_already_exists(response):
            return None
        is_refused = response.status == HTTPStatus.UNPROCESSABLE_ENTITY
        if is_refused and "draft pull requests" in self._error_reason(response).lower():
            raise SourceError(
                f"{self.repo} does not allow draft pull requests, so none was opened; the draft is on the "
                f"branch {branch}, from which a person can open one"
            )
        return self._parse(response, PullRequest)
