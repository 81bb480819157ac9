"""An anonymous visitor, who opens one address at a time, and only on a site's own hosts."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import urlsplit

import anyio

from sitehub_core.discovery.visit.faults import Cause, LinkError
from sitehub_core.discovery.visit.logins import leads_to_login
from sitehub_core.discovery.visit.page import VisitedPage
from sitehub_core.sources.fetcher import (
    Fetched,
    Fetcher,
    FetchError,
    RedirectLoopError,
    RedirectRefusedError,
    TooLargeError,
    UnreachableError,
    on_same_host,
)

_MAX_PAGE_BYTES = 5 << 20
_MAX_LOGIN_PAGE_BYTES = 200 << 10
_REQUEST_S = 20
_MOST_UNANSWERED = 3
_REFUSED = (401, 402, 403, 451)
_ABSENT = (404, 410)
_BUSY = (429, 503)
_UNDECIDED = (*_BUSY, 202, 408, 412, 502, 504, 521)
_CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated")
TO_LOGIN = "leads to a login page"


@dataclass(frozen=True, slots=True)
class Patience:
    """How long a command waits for a site."""

    command: str
    """It is named in the `User-Agent`."""
    silence_s: float
    """The longest pause in an answer, and the longest `Retry-After` that is waited for."""
    visit_s: float
    """The time that all requests together may take."""
    first_tries: int = _MOST_UNANSWERED
    """How many requests are made to a site that has not answered once."""


class Visitor:
    """Opens the links of one site, whose own addresses are `homes`.

    When its time is up it refuses further requests. It cancels nothing, so what was found is never lost.
    """

    def __init__(self, homes: Iterable[str], patience: Patience) -> None:
        self._hosts = {_host_of(home) for home in homes} - {None}
        self._patience = patience
        self._fetcher = Fetcher(
            silence_s=patience.silence_s, total_s=_REQUEST_S, user_agent=f"hex-site-hub ({patience.command})"
        )
        self._tries_left = patience.first_tries
        self._seconds_left = patience.visit_s

    @property
    def has_given_up(self) -> bool:
        return self._seconds_left < 0 or self._tries_left <= 0

    def may_open(self, url: str) -> bool:
        return _host_of(url) in self._hosts

    async def open(self, url: str) -> VisitedPage:
        """The page that a link ends at."""
        fetched = await self._get(url, _MAX_PAGE_BYTES)
        if not fetched:
            raise LinkError(Cause.UNDECIDED, f"is over the limit of {_MAX_PAGE_BYTES >> 20} MB")
        page = _page_of(fetched, url)
        if not page:
            raise LinkError(Cause.UNDECIDED, "is not a web page in a known encoding")
        return page

    async def open_file(self, url: str, *, may_be_page: bool = False) -> VisitedPage | None:
        """Check that a file is there, without downloading a large one. Gives the page, if one came in its place."""
        fetched = await self._get(url, _MAX_PAGE_BYTES if may_be_page else _MAX_LOGIN_PAGE_BYTES)
        if fetched and "content-type" in fetched.headers:
            return _page_of(fetched, url)
        return None

    async def stylesheet(self, url: str) -> str:
        fetched = await self._get(url, _MAX_PAGE_BYTES)
        return fetched.body.decode(errors="replace") if fetched else ""

    async def aclose(self) -> None:
        await self._fetcher.aclose()

    async def _get(self, url: str, max_bytes: int) -> Fetched | None:
        """None if it is there, and larger than that."""
        if not self.may_open(url):
            raise LinkError(Cause.UNDECIDED, "is not on the site's own host")
        if self.has_given_up:
            raise LinkError(Cause.UNDECIDED, "was not opened, as the visit had ended")
        started = time.perf_counter()
        self._tries_left -= 1
        try:
            fetched = await self._patiently(url, max_bytes)
        except TooLargeError:
            self._note_answer()
            return None
        except (RedirectLoopError, RedirectRefusedError) as error:
            self._note_answer()
            raise _redirect_error(url, error) from None
        except UnreachableError as error:
            raise LinkError(Cause.BROKEN, str(error)) from None
        except FetchError as error:
            raise LinkError(Cause.UNDECIDED, str(error)) from None
        except (ValueError, ImportError):  # httpx raises these for a proxy that it cannot use.
            raise LinkError(Cause.UNDECIDED, "cannot be opened; check it, and any proxy variables") from None
        finally:
            self._seconds_left -= time.perf_counter() - started
        if fetched.status not in _BUSY:
            self._note_answer()
        _check_status(url, fetched)
        return fetched

    def _note_answer(self) -> None:
        self._tries_left = _MOST_UNANSWERED

    async def _patiently(self, url: str, max_bytes: int) -> Fetched:
        fetched = await self._fetcher.get(url, max_bytes=max_bytes, may_follow=_stays)
        wait = fetched.headers.get("retry-after")
        if fetched.status not in _BUSY or not wait:
            return fetched
        if not wait.isdecimal() or float(wait) > self._patience.silence_s:
            self._tries_left = 0
            return fetched
        await anyio.sleep(float(wait))
        return await self._fetcher.get(url, max_bytes=max_bytes, may_follow=_stays)


def _page_of(fetched: Fetched, asked_for: str) -> VisitedPage | None:
    if "html" not in fetched.headers.get("content-type", "html").lower():
        return None
    try:
        return VisitedPage.of(fetched, asked_for)
    except UnicodeError:
        return None


def _redirect_error(url: str, error: RedirectLoopError | RedirectRefusedError) -> LinkError:
    if isinstance(error, RedirectLoopError):
        return LinkError(Cause.ABSENT, str(error))
    host = urlsplit(error.target).hostname
    if leads_to_login(url, error.target):
        return LinkError(Cause.REFUSED, f"{TO_LOGIN} on {host}")
    return LinkError(Cause.UNDECIDED, f"redirects to another host, {host}")


def _check_status(url: str, fetched: Fetched) -> None:
    status = fetched.status
    if any(name in fetched.headers for name in _CHALLENGE_HEADERS):
        raise LinkError(Cause.UNDECIDED, "answers with a challenge page")
    if status == 200:
        return
    if leads_to_login(url, fetched.url):
        raise LinkError(Cause.REFUSED, TO_LOGIN)
    if status in _UNDECIDED:
        raise LinkError(Cause.UNDECIDED, f"answers {status}, as a busy server or a challenge page does")
    if status in _REFUSED:
        raise LinkError(Cause.REFUSED, f"answers {status}")
    if status in _ABSENT:
        raise LinkError(Cause.ABSENT, f"answers {status}")
    raise LinkError(Cause.BROKEN, f"answers {status}")


def _stays(old: str, new: str) -> bool:
    return on_same_host(old, new) and _host_of(old) == _host_of(new)


def _host_of(url: str) -> tuple[str, int | None] | None:
    """With its port, unless that is the usual one. A link that holds a login is not an anonymous visitor's."""
    try:
        parts = urlsplit(url)
        usual = {"http": 80, "https": 443}.get(parts.scheme)
        if not (usual and parts.hostname) or parts.username is not None:
            return None
        return parts.hostname.encode("idna").decode(), None if parts.port == usual else parts.port
    except ValueError:
        return None
