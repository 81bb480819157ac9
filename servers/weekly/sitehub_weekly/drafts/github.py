"""The few calls to GitHub's API that a draft needs. None of them can merge, update or delete anything."""

import base64
import json
from contextlib import suppress
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from pydantic import BaseModel, TypeAdapter, ValidationError

from sitehub_core.model.errors import SourceError
from sitehub_core.sources.fetcher import Fetched, Fetcher, FetchError
from sitehub_weekly.settings import DraftSettings

T = TypeVar("T")

RETRY_ADVICE = "call again with the same arguments, which cannot make a second pull request"
_PERMISSIONS_ADVICE = "it needs read and write access to Contents and Pull requests"
_SILENCE_TIMEOUT_S = 15
_REQUEST_TIMEOUT_S = 60
# The largest response is a list of 100 pull requests, each with a description of up to 65,536 characters.
_MAX_RESPONSE_BYTES = 50 << 20
_MAX_REASON_CHARS = 300


class Repository(BaseModel):
    """The GitHub repository that drafts go to."""

    default_branch: str
    full_name: str
    archived: bool = False


class _HeadRepository(BaseModel):
    """The repository that holds a pull request's branch: the target repository itself, or a fork."""

    full_name: str


class _Head(BaseModel):
    """The branch that a pull request asks to merge."""

    ref: str
    repo: _HeadRepository | None
    """The repository that holds the branch, or None if that was a fork which has been deleted."""


class PullRequest(BaseModel):
    """A GitHub pull request, whether open, closed or merged."""

    html_url: str
    title: str
    state: str
    head: _Head
    merged_at: str | None = None

    def is_from(self, repository: Repository) -> bool:
        """Return whether the pull request's branch is in `repository` itself, and not in a fork."""
        return self.head.repo is not None and self.head.repo.full_name == repository.full_name


class RepositoryFile(BaseModel):
    """A file in a GitHub repository, with the id of its content (its git blob)."""

    name: str
    sha: str


class _Commit(BaseModel):
    """A git commit, known by its id."""

    sha: str


class _Reference(BaseModel):
    """A git reference, such as a branch, with the commit that it points to."""

    object: _Commit


class GitHub:
    """A client of GitHub's API for one repository. A call that fails raises `SourceError` with the next step."""

    def __init__(self, settings: DraftSettings) -> None:
        self._repo = settings.repo
        self._token = settings.token
        self._repo_url = f"{settings.api_url}/repos/{settings.repo}"
        self._fetcher = Fetcher(
            silence_s=_SILENCE_TIMEOUT_S, total_s=_REQUEST_TIMEOUT_S, user_agent="hex-site-hub"
        )

    async def aclose(self) -> None:
        """Close the open connections."""
        await self._fetcher.aclose()

    async def get_repository(self) -> Repository:
        """Return the repository's name, default branch and whether it is archived."""
        response = await self._send("GET", "")
        return self._parse(response, Repository)

    async def list_pull_requests(self, head: str = "") -> list[PullRequest]:
        """Return the newest 100 pull requests in any state. `head`, as `owner:branch`, asks for one branch's only."""
        query = {"state": "all", "per_page": "100"}
        if head:
            query["head"] = head
        response = await self._send("GET", f"/pulls?{urlencode(query)}")
        return self._parse(response, list[PullRequest])

    async def get_latest_commit(self, branch: str) -> str:
        """Return the id of a branch's latest commit."""
        response = await self._send("GET", f"/git/ref/heads/{quote(branch)}")
        if response.status == HTTPStatus.CONFLICT:
            raise SourceError(f"{self._repo} is empty; push a first commit to it")
        return self._parse(response, _Reference).object.sha

    async def list_files(self, folder: str, branch: str) -> list[RepositoryFile]:
        """Return the files in a folder of a branch. A folder that does not exist has none."""
        query = urlencode({"ref": branch})
        response = await self._send("GET", f"/contents/{quote(folder)}?{query}")
        if response.status == HTTPStatus.NOT_FOUND:
            return []
        # GitHub gives an array for a folder, and an object for a file.
        if _is_success(response) and response.body.lstrip().startswith(b"{"):
            raise SourceError(f"{folder} is a file in {self._repo}; set drafts.folder to a folder")
        return self._parse(response, list[RepositoryFile])

    async def ensure_branch(self, branch: str, sha: str) -> None:
        """Create a branch at the commit `sha`, unless the branch exists already."""
        response = await self._send("POST", "/git/refs", {"ref": f"refs/heads/{branch}", "sha": sha})
        if not self._says_already_exists(response):
            self._parse(response, _Reference)

    async def add_file(self, branch: str, path: str, text: str, message: str) -> None:
        """Commit a new file to a branch. This cannot overwrite a file: GitHub would need the old file's `sha`."""
        content = base64.b64encode(text.encode()).decode()
        request = {"message": message, "content": content, "branch": branch}
        response = await self._send("PUT", f"/contents/{quote(path)}", request)
        self._parse(response, dict[str, Any])

    async def open_draft(self, branch: str, base: str, title: str, body: str) -> PullRequest | None:
        """Open a draft pull request from `branch` into `base`. Return None if the branch already has one."""
        request = {"title": title, "head": branch, "base": base, "body": body, "draft": True}
        response = await self._send("POST", "/pulls", request)
        if self._says_already_exists(response):
            return None
        is_refused = response.status == HTTPStatus.UNPROCESSABLE_ENTITY
        if is_refused and "draft pull requests" in self._error_reason(response).lower():
            raise SourceError(
                f"{self._repo} does not allow draft pull requests, so none was opened; the draft is on the "
                f"branch {branch}, from which a person can open one"
            )
        return self._parse(response, PullRequest)

    async def _send(self, method: str, path: str, body: object = None) -> Fetched:
        """Send one request with the token, to a path below the repository's API URL."""
        # No proxy can read the token: the settings allow plain HTTP only to loopback, which is never proxied.
        headers = {
            "Authorization": f"Bearer {self._token.get_secret_value()}",
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": "2022-11-28",
        }
        try:
            return await self._fetcher.call_api(
                method, self._repo_url + path, headers=headers, json=body, max_bytes=_MAX_RESPONSE_BYTES
            )
        except FetchError as error:
            raise SourceError(
                f"GitHub did not answer (it {error}); check drafts.api_url, then {RETRY_ADVICE}"
            ) from None

    def _parse(self, response: Fetched, model: type[T]) -> T:
        """Return a successful response's JSON as `model`. Raise `SourceError` for any other response."""
        if not _is_success(response):
            raise SourceError(self._explain_failure(response))
        try:
            return TypeAdapter(model).validate_json(response.body)
        except ValidationError:
            raise SourceError("the reply is not one of GitHub's; check drafts.api_url") from None

    def _explain_failure(self, response: Fetched) -> str:
        """Return the error message for an unsuccessful response, with its cause and the next step."""
        status = response.status
        reason = self._error_reason(response)
        if _is_rate_limited(response, reason):
            return f"GitHub's rate limit is reached; {_when_to_retry(response)}, {RETRY_ADVICE}"
        if status == HTTPStatus.UNAUTHORIZED:
            return "GitHub refused the token as wrong or expired; set drafts.token to a new one"
        if status == HTTPStatus.FORBIDDEN:
            return f"the token may not do this in {self._repo} ({reason}); {_PERMISSIONS_ADVICE}"
        if status == HTTPStatus.NOT_FOUND:
            return f"{self._repo} is not found; check drafts.repo, and that the token covers it: {_PERMISSIONS_ADVICE}"
        if 300 <= status < 400:
            return f"{self._repo} has moved; set drafts.repo to its new name"
        return f"GitHub answered {status} ({reason or 'no reason given'}); {RETRY_ADVICE}"

    def _says_already_exists(self, response: Fetched) -> bool:
        is_refused = response.status in (HTTPStatus.CONFLICT, HTTPStatus.UNPROCESSABLE_ENTITY)
        return is_refused and "already exists" in self._error_reason(response).lower()

    def _error_reason(self, response: Fetched) -> str:
        """Return the messages in GitHub's error response as one short line, with the token masked."""
        if response.status < HTTPStatus.BAD_REQUEST:
            return ""
        messages: list[object] = []
        # The body may be anything, such as a proxy's page.
        with suppress(ValueError, AttributeError, TypeError):
            body = json.loads(response.body)
            messages.append(body.get("message"))
            for error in body.get("errors", ()):
                if isinstance(error, str):
                    messages.append(error)
                else:
                    messages.append(error.get("message"))
        reason = ": ".join(message for message in messages if isinstance(message, str))
        reason = reason.replace(self._token.get_secret_value(), "***")
        return " ".join(reason.split())[:_MAX_REASON_CHARS]


def _is_success(response: Fetched) -> bool:
    return 200 <= response.status < 300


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
