"""When a site's index is refreshed, and how long a call waits for a refresh.

Refreshes run in one task that outlives its callers. If a refresh belonged to a call, the call's deadline would cancel
it, and a large change would never be finished. Nothing runs on a timer, so an idle site costs its source nothing.
"""

import logging
import math
import time
from collections.abc import Awaitable, Callable

import anyio

from sitehub_core.model.deadline import Deadline
from sitehub_core.model.errors import SourceError
from sitehub_core.model.outage import Outage
from sitehub_core.model.settings import SiteSettings

logger = logging.getLogger(__name__)

SLOW = "the source is slow to answer"
TIMEOUTS_BEFORE_SHORT_WAITS = 2
"""Once this many callers have timed out waiting for the source, later callers wait only briefly."""
_START_DELAY_S = 0.1
"""The first refresh is delayed this long, so as not to slow the MCP handshake. A tool call starts it sooner."""


class RefreshSchedule:
    """Runs an index refresh at startup, and again whenever a tool call finds that the last refresh is too old."""

    def __init__(self, code: str, settings: SiteSettings, refresh: Callable[[], Awaitable[None]]) -> None:
        self.is_refreshing = False
        self.failure = ""
        """Why the last refresh failed. Empty if it succeeded."""
        self._code = code
        self._settings = settings
        self._refresh = refresh
        self._outage = Outage(f"{code}: source")
        self._requested = anyio.Event()
        self._finished = anyio.Event()
        self._timeouts = 0
        # These times are monotonic. A refresh counts from its start, since it may miss any later edit.
        self._last_start = -math.inf
        self._last_success = -math.inf
        self._last_failure = -math.inf
        self._expired_at = -math.inf

    @property
    def is_expired(self) -> bool:
        """Whether `expire` has been called since the last successful refresh began."""
        return self._last_success < self._expired_at

    @property
    def is_current(self) -> bool:
        """Whether the last successful refresh is recent enough for a call that arrives now."""
        return self._last_success >= self._oldest_acceptable_start(time.monotonic())

    def expire(self) -> None:
        """Make the next call wait for a new refresh, however recent the last refresh is."""
        self._expired_at = time.monotonic()

    def request(self) -> None:
        """Start a refresh in the background: now, or as soon as the current refresh ends."""
        self._requested.set()

    def request_if_idle(self) -> None:
        """Start a refresh in the background, unless a refresh is running."""
        if not self.is_refreshing:
            self.request()

    async def run(self) -> None:
        """Run the requested refreshes, one at a time, until cancelled."""
        with anyio.move_on_after(_START_DELAY_S):
            await self._requested.wait()
        while True:
            self._requested = anyio.Event()
            await self.run_once(self._refresh)
            await self._requested.wait()

    async def run_once(self, refresh: Callable[[], Awaitable[None]]) -> None:
        """Run one refresh, and wake the calls that wait for it. An error is not raised, but kept in `failure`."""
        self.is_refreshing = True
        self._last_start = time.monotonic()
        try:
            await refresh()
        except Exception as error:
            logger.debug("%s: the refresh failed", self._code, exc_info=True)
            self._last_failure = self._last_start
            self.failure = describe_refresh_error(error)
            self._outage.begin(self.failure)
        else:
            self._last_success = self._last_start
            self.failure = ""
            self._timeouts = 0
            self._outage.end()
        finally:
            self.is_refreshing = False
        self._finished.set()
        self._finished = anyio.Event()

    async def wait_for_next_refresh(self) -> None:
        await self._finished.wait()

    async def wait_until_current(self, deadline: Deadline) -> str:
        """Wait for a refresh, unless the last one is recent enough. Return an empty string, or why the refresh failed.

        Raise `TimeoutError` if the deadline comes first.
        """
        now = time.monotonic()
        oldest_acceptable = self._oldest_acceptable_start(now)
        if self._last_success >= oldest_acceptable:
            return ""
        if self._timeouts >= TIMEOUTS_BEFORE_SHORT_WAITS:
            deadline = deadline.for_short_wait()
        with deadline.scope():
            while True:
                self.request_if_idle()
                await self.wait_for_next_refresh()
                if self._last_success >= oldest_acceptable:
                    return ""
                if self._last_failure >= now:
                    return self.failure
        raise TimeoutError

    def note_timeout(self) -> None:
        """Record that a search timed out waiting for a refresh. After two such timeouts, callers wait only briefly."""
        self._timeouts += 1

    def log_if_source_hangs(self) -> None:
        """Log an outage if the running refresh has taken longer than the site's `timeout_s`."""
        if self.is_refreshing and time.monotonic() - self._last_start > self._settings.timeout_s:
            self._outage.begin(SLOW)

    def _oldest_acceptable_start(self, now: float) -> float:
        return max(now - self._settings.refresh_s, self._expired_at)


def describe_refresh_error(error: Exception) -> str:
    """Say why a refresh failed. An unforeseen error is named only by its type, as its text could hold a secret."""
    if isinstance(error, SourceError):
        return str(error)
    return f"the index could not be updated ({type(error).__name__}); set log_level to debug to see why"
