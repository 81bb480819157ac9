"""The few calls to GitHub that a draft needs. None of them can merge, update or delete anything."""

import base64
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, TypeAdapter, ValidationError

from sitehub_core.model.errors import SourceError
from sitehub_weekly.settings import DraftSettings

T = TypeVar("T")

RETRY = "call again with the same arguments, which cannot make a second pull request"
_TIMEOUT_S = 15
_PERMISSIONS = "it needs read and write access to Contents and Pull requests"


class Repository(BaseModel):
    """The repository that drafts go to."""

    default_branch: str
    full_name: str
    archived: bool = False


class _Head(BaseModel):
    ref: str


class PullRequest(BaseModel):
    """A pull request, open or not."""

    html_url: str
    title: str
    state: str
    head: _Head
    merged_at: str | None = None


class File(BaseModel):
    """A file in the repository."""

    name: str
    sha: str


class _Commit(BaseModel):
    sha: str


class _Reference(BaseModel):
    object: _Commit


class GitHub:
    """A client of GitHub's API for one repository."""

    def __init__(self, settings: DraftSettings) -> None:
        self._repo = settings.repo
        self._token = settings.token
        self._base = f"{settings.api_url}/repos/{settings.repo}"
        self._client = httpx.AsyncClient(
            headers={
                "Authorization": f"Bearer {settings.token.get_secret_value()}",
                "Accept": "application/vnd.github+json",
                "X-GitHub-Api-Version": "2022-11-28",
                "User-Agent": "hex-site-hub",
            },
            timeout=_TIMEOUT_S,
            # A proxy would read the token of a plain request, and those go to this machine only.
            trust_env=settings.api_url.startswith("https:"),
        )

    async def aclose(self) -> None:
        await self._client.aclose()

    async def repository(self) -> Repository:
        return self._read(await self._send("GET", ""), Repository)

    async def pull_requests(self, head: str = "") -> list[PullRequest]:
        """The newest hundred, open or not, or those from one `owner:branch`."""
        query = {"state": "all", "per_page": "100"} | ({"head": head} if head else {})
        return self._read(await self._send("GET", "/pulls", params=query), list[PullRequest])

    async def tip(self, branch: str) -> str:
        response = await self._send("GET", f"/git/ref/heads/{quote(branch)}")
        if response.status_code == 409:
            raise SourceError(f"{self._repo} is empty; push a first commit to it")
        return self._read(response, _Reference).object.sha

    async def files(self, folder: str, ref: str) -> list[File]:
        response = await self._send("GET", f"/contents/{quote(folder)}", params={"ref": ref})
        if response.status_code == 404:
            return []
        if response.is_success and response.content.lstrip().startswith(b"{"):
            raise SourceError(f"{folder} is a file in {self._repo}; set drafts.folder to a folder")
        return self._read(response, list[File])

    async def ensure_branch(self, branch: str, sha: str) -> None:
        response = await self._send("POST", "/git/refs", json={"ref": f"refs/heads/{branch}", "sha": sha})
        if not self._already_exists(response):
            self._read(response, _Reference)

    async def add_file(self, branch: str, path: str, text: str, message: str) -> None:
        """Without the `sha` of an old file, GitHub refuses to overwrite one."""
        body = {"message": message, "content": base64.b64encode(text.encode()).decode(), "branch": branch}
        self._read(await self._send("PUT", f"/contents/{quote(path)}", json=body), dict[str, Any])

    async def open_draft(self, branch: str, base: str, title: str, body: str) -> PullRequest | None:
        """None if the branch has a pull request already."""
        request = {"title": title, "head": branch, "base": base, "body": body, "draft": True}
        response = await self._send("POST", "/pulls", json=request)
        if self._already_exists(response):
            return None
        if response.status_code == 422 and "draft pull requests" in self._reason(response).lower():
            raise SourceError(
                f"{self._repo} does not allow draft pull requests, so none was opened; the draft is on the "
                f"branch {branch}, from which a person can open one"
            )
        return self._read(response, PullRequest)

    async def _send(self, method: str, path: str, **options: Any) -> httpx.Response:
        try:
            return await self._client.request(method, self._base + path, **options)
        except httpx.HTTPError as error:
            cause = type(error).__name__
            raise SourceError(
                f"GitHub did not answer ({cause}); check drafts.api_url, then {RETRY}"
            ) from None

    def _read(self, response: httpx.Response, shape: type[T]) -> T:
        if not response.is_success:
            raise SourceError(self._explain(response))
        try:
            return TypeAdapter(shape).validate_json(response.content)
        except ValidationError:
            raise SourceError("the reply is not one of GitHub's; check drafts.api_url") from None

    def _explain(self, response: httpx.Response) -> str:
        status, reason = response.status_code, self._reason(response)
        limited = response.headers.get("x-ratelimit-remaining") == "0" or "rate limit" in reason.lower()
        if status == 429 or (status == 403 and (limited or "retry-after" in response.headers)):
            return f"GitHub's rate limit is reached; {_when(response.headers)}, {RETRY}"
        if status == 401:
            return "GitHub refused the token as wrong or expired; set drafts.token to a new one"
        if status == 403:
            return f"the token may not do this in {self._repo} ({reason}); {_PERMISSIONS}"
        if status == 404:
            return (
                f"{self._repo} is not found; check drafts.repo, and that the token covers it: {_PERMISSIONS}"
            )
        if 300 <= status < 400:
            return f"{self._repo} has moved; set drafts.repo to its new name"
        return f"GitHub answered {status} ({reason or 'no reason given'}); {RETRY}"

    def _already_exists(self, response: httpx.Response) -> bool:
        return response.status_code in (409, 422) and "already exists" in self._reason(response).lower()

    def _reason(self, response: httpx.Response) -> str:
        messages: list[object] = []
        with suppress(ValueError, AttributeError, TypeError):
            body = response.json() if response.is_error else {}
            messages.append(body.get("message"))
            messages += [
                each if isinstance(each, str) else each.get("message") for each in body.get("errors", ())
            ]
        reason = ": ".join(message for message in messages if isinstance(message, str))
        return " ".join(reason.replace(self._token.get_secret_value(), "***").split())[:300]


def _when(headers: httpx.Headers) -> str:
    with suppress(KeyError, ValueError):
        return f"in {int(headers['retry-after'])} s"
    with suppress(KeyError, ValueError, OverflowError, OSError):
        if headers["x-ratelimit-remaining"] == "0":
            return f"after {datetime.fromtimestamp(int(headers['x-ratelimit-reset']), UTC):%H:%M} UTC"
    return "in a minute"
