"""An HTTP client that limits its load on a live site: a few requests at a time, and no sooner than the site allows."""

import math
import time
from collections.abc import Callable, Collection, Mapping
from http import HTTPStatus

import anyio

from sitehub_core.model.errors import SourceError
from sitehub_core.sources.fetcher import Fetched, Fetcher, FetchError
from sitehub_web.pages.robots import USER_AGENT

MAX_CONCURRENT_REQUESTS = 4
_SILENCE_TIMEOUT_S = 15
_REQUEST_TIMEOUT_S = 60
_MAX_ATTEMPTS = 3
_MAX_WAIT_S = 30
"""The longest that a request waits when the site has asked for a pause. Beyond it, the site counts as unavailable."""
_MAX_PAUSE_S = 3600
"""The longest `Retry-After` that is obeyed in full."""
_FIRST_PAUSE_S = 1
"""How long to pause when a site asks for it but sends no valid `Retry-After`. It doubles with each request."""


class ThrottledClient:
    """The HTTP client for all requests to one live site, which obeys the site's `Crawl-delay` and `Retry-After`."""

    def __init__(self, site_urls: Collection[str]) -> None:
        """`site_urls` are those whose `Retry-After` is always meant for the whole site, such as the home page's."""
        self._site_urls = site_urls
        self._held_until: dict[str, float] = {}
        self._has_just_held_url = False
        """Whether a URL has been held back, and every response since has asked for a pause too."""
        self._fetcher = Fetcher(
            silence_s=_SILENCE_TIMEOUT_S,
            total_s=_REQUEST_TIMEOUT_S,
            user_agent=USER_AGENT,
            error_bodies=(HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND),
        )
        self._slots = anyio.Semaphore(MAX_CONCURRENT_REQUESTS)
        self._turn_lock = anyio.Lock()
        self._last_request_at = -math.inf
        self._paused_until = -math.inf
        self._next_pause_s: float = _FIRST_PAUSE_S
        self.crawl_delay_s = 0.0

    async def get(
        self, url: str, max_bytes: int, conditions: Mapping[str, str], may_follow: Callable[[str, str], bool]
    ) -> Fetched:
        """Fetch a URL when the site allows it, and try again after a pause if the site asks for one.

        Raises `FetchError` if this URL fails, and `SourceError` if the site takes no requests for now.
        """
        for _ in range(_MAX_ATTEMPTS):
            held_s = self._held_until.get(url, 0) - time.monotonic()
            if held_s > 0:
                raise FetchError(f"asks to be left alone for {held_s:.0f} s; try again then")
            async with self._slots:
                await self._wait_for_turn()
                fetched = await self._fetcher.get(
                    url, max_bytes=max_bytes, conditions=conditions, may_follow=may_follow
                )
            if not _asks_for_pause(fetched):
                self._next_pause_s = _FIRST_PAUSE_S
                self._has_just_held_url = False
                return fetched
            self._pause(url, fetched)
        raise FetchError(f"keeps answering HTTP {fetched.status}; wait, or raise the site's rate limit")

    async def aclose(self) -> None:
        """Close the connections to the site."""
        await self._fetcher.aclose()

    def _pause(self, url: str, fetched: Fetched) -> None:
        """Hold back requests for as long as a response asks.

        One address that asks for a long pause must not stop the whole site. So it alone is held back, unless the next
        response asks for one too.
        """
        pause_s = fetched.retry_after_s
        if pause_s is None:
            pause_s = self._next_pause_s
            self._next_pause_s = min(2 * pause_s, _MAX_WAIT_S)
        pause_s = min(pause_s, _MAX_PAUSE_S)
        speaks_for_site = url in self._site_urls or self._has_just_held_url
        if pause_s > _MAX_WAIT_S and not speaks_for_site:
            self._held_until[url] = time.monotonic() + pause_s
            self._has_just_held_url = True
            pause_s = _FIRST_PAUSE_S
        self._paused_until = max(self._paused_until, time.monotonic() + pause_s)

    async def _wait_for_turn(self) -> None:
        """Sleep until the crawl delay and any pause are over. Raise `SourceError` rather than sleep for long."""
        async with self._turn_lock:
            while True:
                now = time.monotonic()
                allowed_at = max(self._last_request_at + self.crawl_delay_s, self._paused_until)
                wait_s = allowed_at - now
                if wait_s <= 0:
                    break
                if self._paused_until - now > _MAX_WAIT_S:
                    raise SourceError(f"the site asks to be left alone for {wait_s:.0f} s; try again then")
                await anyio.sleep(wait_s)
            self._last_request_at = time.monotonic()


def _asks_for_pause(fetched: Fetched) -> bool:
    if fetched.status == HTTPStatus.SERVICE_UNAVAILABLE:
        return bool(fetched.headers.get("retry-after"))
    return fetched.status == HTTPStatus.TOO_MANY_REQUESTS
