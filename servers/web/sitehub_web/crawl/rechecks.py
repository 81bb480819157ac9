"""Fetching a live site's stored pages again, one at a time, to notice the changes that nothing announces."""

import logging
import time
from collections.abc import Awaitable, Callable, Collection

import anyio
from anyio import to_thread

from sitehub_web.crawl.retries import RetryingUpdater
from sitehub_web.crawl.throttled_client import ThrottledClient
from sitehub_web.pages.store import PageStore, StoredPage
from sitehub_web.settings import WebSettings

logger = logging.getLogger(__name__)

_EARLY_RECHECKS_PER_CRAWL = 3
"""How many pages are rechecked before they are due after each crawl, so that a site in use is kept fresher."""
_MIN_EARLY_RECHECK_AGE_S = 1
_PAUSE_S = 0.5
_IDLE_S = 60


class Rechecker:
    """The background task that fetches each reachable page again every `recheck_s`."""

    def __init__(
        self, settings: WebSettings, client: ThrottledClient, updater: RetryingUpdater, store: PageStore
    ) -> None:
        self._settings = settings
        self._client = client
        self._updater = updater
        self._store = store
        self._wake = anyio.Event()
        self._paths: Collection[str] = ()
        self._early_rechecks_left = 0
        self._errand: Callable[[], Awaitable[object]] | None = None
        self.is_running = False

    def pause(self) -> None:
        """Recheck nothing until `resume` is called, as a crawl is running or has failed."""
        self._paths = ()

    def resume(self, paths: Collection[str]) -> None:
        """Recheck these pages from now on, and a few of them at once."""
        self._paths = paths
        self._early_rechecks_left = _EARLY_RECHECKS_PER_CRAWL
        self._wake.set()

    def run_soon(self, errand: Callable[[], Awaitable[object]]) -> None:
        """Have the background task run a function once, before its next recheck."""
        self._errand = errand
        self._wake.set()

    async def run(self) -> None:
        """Recheck pages for as long as the site is served."""
        self.is_running = True
        while True:
            self._wake = anyio.Event()
            try:
                idle_s = await self._take_step()
            except Exception:
                logger.debug("a recheck failed", exc_info=True)
                idle_s = _IDLE_S
            await anyio.sleep(max(_PAUSE_S, self._client.crawl_delay_s))
            with anyio.move_on_after(idle_s):
                await self._wake.wait()

    async def _take_step(self) -> float:
        """Fetch the least recently checked page if it is due. Return the seconds until there is more to do."""
        errand = self._errand
        self._errand = None
        if errand:
            await errand()
        page = await to_thread.run_sync(self._least_recently_checked)
        if not page:
            return _IDLE_S
        age_s = time.time() - page.checked_at
        min_early_age_s = max(self._settings.refresh_s, _MIN_EARLY_RECHECK_AGE_S)
        may_recheck_early = self._early_rechecks_left > 0 and age_s > min_early_age_s and not page.failures
        if age_s < self._settings.recheck_s and not may_recheck_early:
            return self._settings.recheck_s - age_s
        self._early_rechecks_left -= 1
        await self._updater.update(page)
        return 0

    def _least_recently_checked(self) -> StoredPage | None:
        for path in self._store.paths_by_last_check():
            if path in self._paths:
                return self._store.page(path)
        return None
