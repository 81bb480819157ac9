"""What GitHub's API and Gitea's have in common. None of the calls can merge, update or delete anything."""

import base64
import json
import re
from abc import ABC, abstractmethod
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any, ClassVar, TypeVar
from urllib.parse import quote, urlencode

from pydantic import BaseModel, TypeAdapter, ValidationError

from sitehub_core.drafts.settings import DraftSettings
from sitehub_core.drafts.targets.base import MAX_RESPONSE_BYTES, RETRY_ADVICE, open_fetcher, quotable
from sitehub_core.model.errors import SourceError
from sitehub_core.sources.fetcher import Fetched, FetchError

T = TypeVar("T")

_MAX_PAGES = 10
# How Gitea and GitHub say that a rule of the repository forbids a push.
_BRANCH_RULE = re.compile("protected branch|rule violations", re.I)


class _Permissions(BaseModel):
    """What the token's account may do in a repository."""

    push: bool = True


class Repository(BaseModel):
    """The repository that drafts go to."""

    default_branch: str
    full_name: str
    archived: bool = False
    private: bool = True
    permissions: _Permissions = _Permissions()


class _HeadRepository(BaseModel):
    """The repository that holds a pull request's branch: the target repository itself, or a fork."""

    full_name: str


class _Head(BaseModel):
    """The branch that a pull request asks to merge."""

    ref: str
    label: str = ""
    repo: _HeadRepository | None
    """The repository that holds the branch, or None if that was a fork which has been deleted."""


class PullRequest(BaseModel):
    """A pull request, whether open, closed or merged."""

    html_url: str
    title: str
    state: str
    head: _Head
    merged_at: str | None = None

    @property
    def branch(self) -> str:
        """The name of the pull request's branch. Once that is deleted, Gitea keeps the name only in `label`."""
        return self.head.label if self.head.ref.startswith("refs/pull/") else self.head.ref

    def is_from(self, repository: Repository) -> bool:
        """Return whether the pull request's branch is in `repository` itself, and not in a fork."""
        return self.head.repo is not None and self.head.repo.full_name == repository.full_name


class RepositoryFile(BaseModel):
    """A file in a repository, with the id of its content (its git blob)."""

    name: str
    sha: str


class Forge(ABC):
    """A client of a git host's API for one repository. A call that fails raises `SourceError` with the next step."""

    name: ClassVar[str]
    permissions_advice: ClassVar[str]
    """The clause that says which permissions the token needs."""
    create_file_method: ClassVar[str]
    """The HTTP method that creates a file. Given no `sha` of an old file, it cannot overwrite one."""
    page_size_query: ClassVar[str]
    """The query that asks for the longest page of a list."""

    def __init__(self, settings: DraftSettings, api_url: str, headers: dict[str, str]) -> None:
        self.repo = settings.repo
        self.api_url = api_url
        self._token = settings.token
        self._headers = headers
        self._fetcher = open_fetcher()

    @abstractmethod
    async def list_pull_requests_from(self, branch: str, repository: Repository) -> list[PullRequest]:
        """Return a branch's pull requests, in any state. There may be others among them."""

    @abstractmethod
    async def ensure_branch(self, branch: str, base: str) -> None:
        """Create a branch at the latest commit of the branch `base`, unless it exists already."""

    @abstractmethod
    async def open_draft(self, branch: str, base: str, title: str, body: str) -> PullRequest | None:
        """Open a draft pull request from `branch` into `base`. Return None if the branch already has one."""

    async def aclose(self) -> None:
        """Close the open connections."""
        await self._fetcher.aclose()

    async def get_repository(self) -> Repository:
        """Return the repository's name, its default branch, and what the token's account may do in it."""
        return self._parse(await self._send("GET", ""), Repository)

    async def check_token_scope(self) -> None:  # noqa: B027
        """Raise `SourceError` if the token is limited to reading, where the host can tell without a write."""

    async def list_pull_requests(self) -> list[PullRequest]:
        """Return the newest pull requests in any state, and the older ones that are still open."""
        response = await self._get_pull_requests("all", page=1)
        pulls = self._parse(response, list[PullRequest])
        for page in range(1, _MAX_PAGES + 1):
            if not _has_next_page(response):
                break
            response = await self._get_pull_requests("open", page)
            pulls += self._parse(response, list[PullRequest])
        return list({pull.html_url: pull for pull in pulls}.values())

    async def list_files(self, folder: str, branch: str) -> list[RepositoryFile]:
        """Return the files in a folder of a branch. A folder that does not exist has none."""
        query = urlencode({"ref": branch})
        response = await self._send("GET", f"/contents/{quote(folder)}?{query}")
        if response.status == HTTPStatus.NOT_FOUND:
            return []
        # The reply is an array for a folder, and an object for a file.
        if response.is_success and response.body.lstrip().startswith(b"{"):
            raise SourceError(f"{folder} is a file in {self.repo}; set drafts.folder to a folder")
        return self._parse(response, list[RepositoryFile])

    async def add_file(self, branch: str, path: str, text: str, message: str) -> None:
        """Commit a new file to a branch."""
        content = base64.b64encode(text.encode()).decode()
        request = {"message": message, "content": content, "branch": branch}
        response = await self._send(self.create_file_method, f"/contents/{quote(path)}", request)
        self._parse(response, dict[str, Any])

    async def _get_pull_requests(self, state: str, page: int) -> Fetched:
        """Request one page of the pull requests in a state, the newest first."""
        query = f"state={state}&{self.page_size_query}"
        if page > 1:
            query += f"&page={page}"
        return await self._send("GET", f"/pulls?{query}")

    async def _send(self, method: str, path: str, body: object = None) -> Fetched:
        """Send one request with the token, to a path below the repository's API URL."""
        # No proxy can read the token: the settings allow plain HTTP only to loopback, which is never proxied.
        headers = {"Authorization": f"Bearer {self._token.get_secret_value()}", **self._headers}
        url = f"{self.api_url}/repos/{self.repo}{path}"
        try:
            return await self._fetcher.call_api(
                method, url, headers=headers, json=body, max_bytes=MAX_RESPONSE_BYTES
            )
        except FetchError as error:
            raise SourceError(
                f"{self.name} did not answer (it {error}); check drafts.api_url, then {RETRY_ADVICE}"
            ) from None

    def _parse(self, response: Fetched, model: type[T]) -> T:
        """Return a successful response's JSON as `model`. Raise `SourceError` for any other response."""
        if not response.is_success:
            raise SourceError(self._explain_failure(response))
        try:
            return TypeAdapter(model).validate_json(response.body)
        except ValidationError:
            raise SourceError(f"the reply is not one of {self.name}'s; check drafts.api_url") from None

    def _explain_failure(self, response: Fetched) -> str:
        """Return the error message for an unsuccessful response, with its cause and the next step."""
        status = response.status
        reason = self._error_reason(response)
        if _is_rate_limited(response, reason):
            return f"{self.name}'s rate limit is reached; {_when_to_retry(response)}, {RETRY_ADVICE}"
        if status == HTTPStatus.UNAUTHORIZED:
            return f"{self.name} refused the token as wrong or expired; set drafts.token to a new one"
        if _BRANCH_RULE.search(reason):
            return (
                f"a branch rule of {self.repo} forbids the draft's branch; "
                "let the token's account push to branches that match *-draft/*"
            )
        if status == HTTPStatus.FORBIDDEN:
            return f"the token may not do this in {self.repo} ({reason}); {self.permissions_advice}"
        if status == HTTPStatus.NOT_FOUND:
            advice = "check drafts.repo and drafts.api_url, and that the token covers the repository"
            return f"{self.repo} is not found; {advice}: {self.permissions_advice}"
        if response.is_redirect:
            return f"{self.repo} has moved; set drafts.repo to its new name"
        if status == HTTPStatus.UNPROCESSABLE_ENTITY and reason:
            return f"{self.name} refused the draft ({reason}); correct that, then {RETRY_ADVICE}"
        return f"{self.name} answered {status} ({reason or 'no reason given'}); {RETRY_ADVICE}"

    def _says_already_exists(self, response: Fetched) -> bool:
        is_refused = response.status in (HTTPStatus.CONFLICT, HTTPStatus.UNPROCESSABLE_ENTITY)
        return is_refused and "already exists" in self._error_reason(response).lower()

    def _error_reason(self, response: Fetched) -> str:
        """Return the messages in an error response as one short line, with the token masked."""
        if response.status < HTTPStatus.BAD_REQUEST:
            return ""
        messages: list[object] = []
        # The body may be anything, such as a proxy's page.
        with suppress(ValueError, AttributeError, TypeError):
            body = json.loads(response.body)
            messages.append(body.get("message"))
            for error in body.get("errors", ()):
                messages.append(error if isinstance(error, str) else error.get("message"))
        reason = ": ".join(message for message in messages if isinstance(message, str))
        return quotable(reason, self._token.get_secret_value())


def _has_next_page(response: Fetched) -> bool:
    return 'rel="next"' in response.headers.get("link", "")


def _is_rate_limited(response: Fetched, reason: str) -> bool:
    """Return whether a response reports a rate limit, which GitHub does with a 429 or with a 403."""
    if response.status == HTTPStatus.FORBIDDEN:
        return (
            _is_quota_used_up(response) or "retry-after" in response.headers or "rate limit" in reason.lower()
        )
    return response.status == HTTPStatus.TOO_MANY_REQUESTS


def _is_quota_used_up(response: Fetched) -> bool:
    return response.headers.get("x-ratelimit-remaining") == "0"


def _when_to_retry(response: Fetched) -> str:
    """Return when a rate limit ends, in words such as "in 30 s" or "after 01:00 UTC"."""
    wait_s = response.retry_after_s
    if wait_s is not None:
        return f"in {wait_s:.0f} s"
    if _is_quota_used_up(response):
        with suppress(KeyError, ValueError, OverflowError, OSError):
            reset_at = datetime.fromtimestamp(int(response.headers["x-ratelimit-reset"]), UTC)
            return f"after {reset_at:%H:%M} UTC"
    return "in a minute"
