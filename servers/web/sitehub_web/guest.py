"""Asking a live site for things as a good guest does: a few at a time, and no sooner than it allows."""

import time
from collections.abc import Callable, Mapping
from email.utils import parsedate_to_datetime

import anyio

from sitehub_core.model.errors import SourceError
from sitehub_core.sources.fetcher import Fetched, Fetcher
from sitehub_web.listing import AGENT

AT_ONCE = 4
_SILENCE_S, _REQUEST_S = 15, 60
_ATTEMPTS = 3
_LONGEST_WAIT_S = 30
"""A site that asks for a longer pause is reported as unavailable until it is over."""
_LONGEST_PAUSE_S = 3600
_UNSTATED_PAUSE_S = 5


class Guest:
    """Makes every request to one site, and keeps its `Crawl-delay` and `Retry-After`."""

    def __init__(self) -> None:
        self._fetcher = Fetcher(
            silence_s=_SILENCE_S, total_s=_REQUEST_S, user_agent=AGENT, reads_forbidden=True
        )
        self._slots = anyio.Semaphore(AT_ONCE)
        self._turn = anyio.Lock()
        self._last_asked = self._paused_until = -float("inf")
        self.delay_s = 0.0

    async def get(
        self, url: str, max_bytes: int, conditions: Mapping[str, str], may_follow: Callable[[str, str], bool]
    ) -> Fetched:
        """Raises `FetchError` for this address, and `SourceError` if the site asks to be left alone."""
        for _ in range(_ATTEMPTS):
            async with self._slots:
                await self._wait_for_turn()
                fetched = await self._fetcher.get(
                    url, max_bytes=max_bytes, conditions=conditions, may_follow=may_follow
                )
            stated = fetched.headers.get("retry-after", "")
            if fetched.status != 429 and not (fetched.status == 503 and stated):
                return fetched
            self._paused_until = time.monotonic() + min(_seconds(stated), _LONGEST_PAUSE_S)
        raise SourceError(f"the site keeps answering HTTP {fetched.status}; wait, or raise its rate limit")

    async def aclose(self) -> None:
        await self._fetcher.aclose()

    async def _wait_for_turn(self) -> None:
        async with self._turn:
            while (wait_s := max(self._last_asked + self.delay_s, self._paused_until) - time.monotonic()) > 0:
                if self._paused_until - time.monotonic() > _LONGEST_WAIT_S:
                    raise SourceError(f"the site asks to be left alone for {wait_s:.0f} s; try again then")
                await anyio.sleep(wait_s)
            self._last_asked = time.monotonic()


def _seconds(retry_after: str) -> float:
    try:
        if retry_after.strip().isdecimal():
            return int(retry_after)
        return parsedate_to_datetime(retry_after).timestamp() - time.time()
    except ValueError:
        return _UNSTATED_PAUSE_S
