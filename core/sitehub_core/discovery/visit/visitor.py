"""Opens a site's links as an anonymous visitor would: one at a time, and only on the site's own hosts."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import urlsplit

import anyio

from sitehub_core.content.html_limits import PageTooComplexError
from sitehub_core.discovery.visit.faults import FaultCause, LinkError
from sitehub_core.discovery.visit.logins import leads_to_login
from sitehub_core.discovery.visit.page import VisitedPage
from sitehub_core.sources.fetcher import (
    Fetched,
    Fetcher,
    FetchError,
    ProxyError,
    RedirectLoopError,
    RedirectRefusedError,
    TooLargeError,
    UnreachableError,
    is_same_host_redirect,
)
from sitehub_core.sources.hosts import is_on_host

LEADS_TO_LOGIN = "leads to a login page"

_MAX_PAGE_BYTES = 5 << 20
_MAX_LOGIN_PAGE_BYTES = 200 << 10
_REQUEST_TIMEOUT_S = 20
_MAX_UNANSWERED_IN_A_ROW = 3

_REFUSED_STATUSES = (401, 402, 403, 451)
_ABSENT_STATUSES = (404, 410)
_BUSY_STATUSES = (429, 503)
# A busy server or a bot challenge sends these, so they say nothing about the page.
_UNDECIDED_STATUSES = (*_BUSY_STATUSES, 202, 408, 412, 502, 504, 521)
_CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated")


@dataclass(frozen=True, slots=True)
class VisitLimits:
    """The limits on how long a command waits for a site, and how often it tries, when it opens the site's links."""

    command: str
    """The name of the command that opens the links, such as `add`, for the `User-Agent` header."""
    silence_s: float
    """The read timeout of a request, in seconds. It is also the longest `Retry-After` that is waited for."""
    visit_s: float
    """The time that all requests together may take."""
    first_tries: int = _MAX_UNANSWERED_IN_A_ROW
    """How many requests to try before giving up on a site that has never responded."""


class Visitor:
    """Opens the links of one site without logging in, and raises `LinkError` for a link that does not work.

    It opens only URLs on the same hosts as `homes`, the site's base URLs. It starts no further request once its total
    time is used up, or too many requests in a row have gone unanswered. It never cancels work in progress, so the
    caller keeps the results that it already has.
    """

    def __init__(self, homes: Iterable[str], patience: VisitLimits) -> None:
        self._homes = [home for home in homes if not _has_login(home)]
        self._patience = patience
        self._fetcher = Fetcher(
            silence_s=patience.silence_s,
            total_s=_REQUEST_TIMEOUT_S,
            user_agent=f"hex-site-hub ({patience.command})",
        )
        self._tries_left = patience.first_tries
        self._seconds_left = patience.visit_s

    @property
    def has_given_up(self) -> bool:
        """Whether the visit has ended, because its time is up or the site has stopped answering."""
        return self._seconds_left < 0 or self._tries_left <= 0

    def may_open(self, url: str) -> bool:
        """Return whether a URL is on one of the site's own hosts, and has no `user:password@`."""
        is_own = any(is_on_host(url, home) for home in self._homes)
        return is_own and not _has_login(url)

    async def open(self, url: str) -> VisitedPage:
        """Return the web page that a link leads to, after any redirects."""
        fetched = await self._get(url, _MAX_PAGE_BYTES)
        if not fetched:
            raise LinkError(FaultCause.UNDECIDED, f"is over the limit of {_MAX_PAGE_BYTES >> 20} MB")
        page = _parse_page(fetched, url)
        if not page:
            raise LinkError(FaultCause.UNDECIDED, "is not a web page in a known encoding")
        return page

    async def open_file(self, url: str, *, may_be_page: bool = False) -> VisitedPage | None:
        """Check that a link to a file works, without downloading a large file.

        If a web page came in the file's place, such as a login page, return that page.
        """
        max_bytes = _MAX_PAGE_BYTES if may_be_page else _MAX_LOGIN_PAGE_BYTES
        fetched = await self._get(url, max_bytes)
        if fetched and "content-type" in fetched.headers:
            return _parse_page(fetched, url)
        return None

    async def stylesheet(self, url: str) -> str:
        """Return the text of the stylesheet at a URL, or "" if it is too large."""
        fetched = await self._get(url, _MAX_PAGE_BYTES)
        if not fetched:
            return ""
        return fetched.body.decode(errors="replace")

    async def aclose(self) -> None:
        """Close the open connections."""
        await self._fetcher.aclose()

    async def _get(self, url: str, max_bytes: int) -> Fetched | None:
        """GET a URL and return the response, or None if the body is over `max_bytes`.

        Raise `LinkError` if the URL may not be opened, the request fails, or the status is not 200.
        """
        if not self.may_open(url):
            raise LinkError(FaultCause.UNDECIDED, "is not on the site's own host")
        if self.has_given_up:
            raise LinkError(FaultCause.UNDECIDED, "was not opened, as the visit had ended")
        started = time.perf_counter()
        self._tries_left -= 1
        try:
            fetched = await self._get_with_retry(url, max_bytes)
        except TooLargeError:
            self._reset_tries()
            return None
        except RedirectLoopError as error:
            self._reset_tries()
            raise LinkError(FaultCause.ABSENT, str(error)) from None
        except RedirectRefusedError as error:
            self._reset_tries()
            raise _refused_redirect_error(url, error.target) from None
        except ProxyError as error:  # It says nothing about the link.
            raise LinkError(FaultCause.UNDECIDED, str(error)) from None
        except UnreachableError as error:
            raise LinkError(FaultCause.BROKEN, str(error)) from None
        except FetchError as error:
            raise LinkError(FaultCause.UNDECIDED, str(error)) from None
        finally:
            self._seconds_left -= time.perf_counter() - started
        if fetched.status not in _BUSY_STATUSES:
            self._reset_tries()
        _check_status(url, fetched)
        return fetched

    def _reset_tries(self) -> None:
        self._tries_left = _MAX_UNANSWERED_IN_A_ROW

    async def _get_with_retry(self, url: str, max_bytes: int) -> Fetched:
        """GET a URL, and retry once if a busy server sends a short `Retry-After`.

        After a long `Retry-After`, the visitor gives up on the site.
        """
        fetched = await self._fetcher.get(url, max_bytes=max_bytes, may_follow=_may_follow)
        asks_to_wait = fetched.status in _BUSY_STATUSES and fetched.headers.get("retry-after")
        if not asks_to_wait:
            return fetched
        wait_s = fetched.retry_after_s
        if wait_s is None or wait_s > self._patience.silence_s:
            self._tries_left = 0
            return fetched
        await anyio.sleep(wait_s)
        return await self._fetcher.get(url, max_bytes=max_bytes, may_follow=_may_follow)


def _parse_page(fetched: Fetched, requested_url: str) -> VisitedPage | None:
    """Parse a response as a web page. Return None if it is not HTML, or cannot be decoded."""
    if "html" not in fetched.headers.get("content-type", "html").lower():
        return None
    try:
        return VisitedPage.parse(fetched, requested_url)
    except UnicodeError:
        return None
    except PageTooComplexError as error:
        raise LinkError(FaultCause.UNDECIDED, str(error)) from None


def _refused_redirect_error(url: str, target: str) -> LinkError:
    """Return the error for a link that redirects off the site, whether to a login page or to anything else."""
    host = urlsplit(target).hostname
    if leads_to_login(url, target):
        return LinkError(FaultCause.REFUSED, f"{LEADS_TO_LOGIN} on {host}")
    return LinkError(FaultCause.UNDECIDED, f"redirects to another host, {host}")


def _check_status(url: str, fetched: Fetched) -> None:
    """Raise `LinkError` unless a response has status 200 and is not a bot challenge."""
    status = fetched.status
    if any(name in fetched.headers for name in _CHALLENGE_HEADERS):
        raise LinkError(FaultCause.UNDECIDED, "answers with a challenge page")
    if status == HTTPStatus.OK:
        return
    if leads_to_login(url, fetched.url):
        raise LinkError(FaultCause.REFUSED, LEADS_TO_LOGIN)
    if status in _UNDECIDED_STATUSES:
        raise LinkError(FaultCause.UNDECIDED, f"answers {status}, as a busy server or a challenge page does")
    if status in _REFUSED_STATUSES:
        raise LinkError(FaultCause.REFUSED, f"answers {status}")
    if status in _ABSENT_STATUSES:
        raise LinkError(FaultCause.ABSENT, f"answers {status}")
    raise LinkError(FaultCause.BROKEN, f"answers {status}")


def _may_follow(old_url: str, new_url: str) -> bool:
    return is_same_host_redirect(old_url, new_url) and not _has_login(new_url)


def _has_login(url: str) -> bool:
    """Return whether a URL has a `user@` or `user:password@`, which an anonymous visitor would not send."""
    try:
        return urlsplit(url).username is not None
    except ValueError:
        return False
