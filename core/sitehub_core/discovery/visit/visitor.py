"""An anonymous visitor, who opens one address at a time, and only on a site's own hosts."""

from collections.abc import Iterable
from urllib.parse import urlsplit

import anyio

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
_SILENCE_S, _TOTAL_S = 10, 20
_LONGEST_WAIT_S = 10
_MOST_UNANSWERED = 3
_BUSY = (429, 503)
_UNDECIDED = (*_BUSY, 202, 408, 412, 502, 504, 521)
_CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated")


class DeadLinkError(Exception):
    """A visitor does not get the page. Its text continues "the link …"."""


class UndecidedError(Exception):
    """Nothing can be said about the page. Its text continues "the link …"."""


class Visitor:
    """Opens the links of one site, whose own addresses are `homes`."""

    def __init__(self, homes: Iterable[str]) -> None:
        self._hosts = {_host_of(home) for home in homes} - {None}
        self._fetcher = Fetcher(silence_s=_SILENCE_S, total_s=_TOTAL_S, user_agent="hex-site-hub (doctor)")
        self._unanswered = 0

    @property
    def has_given_up(self) -> bool:
        return self._unanswered >= _MOST_UNANSWERED

    def may_open(self, url: str) -> bool:
        return _host_of(url) in self._hosts

    async def check(self, url: str) -> None:
        """That a file is there, without downloading it."""
        await self._get(url, 0)

    async def open(self, url: str) -> tuple[str, VisitedPage]:
        """The address that the link ends at, and its page."""
        fetched = await self._get(url, _MAX_PAGE_BYTES)
        if not fetched:
            raise UndecidedError(f"is over the limit of {_MAX_PAGE_BYTES >> 20} MB")
        if "html" not in fetched.headers.get("content-type", "html").lower():
            raise UndecidedError("is not a web page")
        try:
            return fetched.url, VisitedPage.of(fetched)
        except UnicodeError:
            raise UndecidedError("is not text in a known encoding") from None

    async def aclose(self) -> None:
        await self._fetcher.aclose()

    async def _get(self, url: str, max_bytes: int) -> Fetched | None:
        """None if it is there, and larger than that."""
        if not self.may_open(url):
            raise UndecidedError("is not on the site's own host")
        self._unanswered += 1
        try:
            fetched = await self._patiently(url, max_bytes)
        except TooLargeError:
            self._unanswered = 0
            return None
        except UnreachableError as error:
            raise DeadLinkError(str(error)) from None
        except RedirectLoopError as error:
            self._unanswered = 0
            raise DeadLinkError(str(error)) from None
        except RedirectRefusedError as error:
            self._unanswered = 0
            raise UndecidedError(f"redirects to another host, {urlsplit(error.target).hostname}") from None
        except FetchError as error:
            raise UndecidedError(str(error)) from None
        if fetched.status not in _BUSY:
            self._unanswered = 0
        if any(name in fetched.headers for name in _CHALLENGE_HEADERS):
            raise UndecidedError("answers with a challenge page")
        if fetched.status in _UNDECIDED:
            raise UndecidedError(f"answers {fetched.status}, as a busy server or a challenge page does")
        if fetched.status == 403 and await self._refuses_everything(url):
            raise UndecidedError("answers 403, as its home page does, so a firewall may keep programs out")
        if fetched.status != 200:
            raise DeadLinkError(f"answers {fetched.status}")
        return fetched

    async def _patiently(self, url: str, max_bytes: int) -> Fetched:
        fetched = await self._fetcher.get(url, max_bytes=max_bytes, may_follow=_stays)
        wait = fetched.headers.get("retry-after")
        if fetched.status not in _BUSY or not wait:
            return fetched
        if not wait.isdecimal() or float(wait) > _LONGEST_WAIT_S:
            self._unanswered = _MOST_UNANSWERED
            return fetched
        await anyio.sleep(float(wait))
        return await self._fetcher.get(url, max_bytes=max_bytes, may_follow=_stays)

    async def _refuses_everything(self, url: str) -> bool:
        home = urlsplit(url)._replace(path="/", query="", fragment="").geturl()
        try:
            return (await self._fetcher.get(home, max_bytes=0, may_follow=_stays)).status == 403
        except FetchError:
            return False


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
