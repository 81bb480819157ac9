"""Updating many pages of a live site, so that a page which fails is tried again later and takes down no other."""

import time
from collections.abc import Sequence

import anyio
from anyio import to_thread

from sitehub_web.crawl.page_requests import PageFetchError
from sitehub_web.crawl.page_updater import PageUpdater
from sitehub_web.crawl.site_access import AccessCheck
from sitehub_web.pages.page_info import PageInfo
from sitehub_web.pages.store import PageStore, StoredPage

_FIRST_RETRY_DELAY_S = 60
"""How long after a failure a page is due again. The delay doubles with each further failure, up to `recheck_s`."""
_MAX_DOUBLINGS = 10
_MAX_FAILURES_IN_A_ROW = 12
"""After this many pages fail one after another, the home page is asked whether the whole site has failed."""


class RetryingUpdater:
    """Updates pages, and keeps the last copy of each page that fails."""

    def __init__(self, updater: PageUpdater, access: AccessCheck, store: PageStore, recheck_s: float) -> None:
        self._updater = updater
        self._access = access
        self._store = store
        self._recheck_s = recheck_s
        self._failures_in_a_row = 0

    async def update_all(self, pages: Sequence[StoredPage]) -> list[StoredPage]:
        """Update several pages at once, and return them as they are now stored."""
        try:
            return list(await anyio.gather(*map(self.update, pages)))
        except ExceptionGroup as group:
            raise group.exceptions[0] from None

    async def update(self, page: StoredPage) -> StoredPage:
        """Fetch and store a page. Raise `SourceError` only if the whole site is down or closed."""
        try:
            page = await self._updater.update(page)
        except PageFetchError as error:
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= _MAX_FAILURES_IN_A_ROW:
                self._failures_in_a_row = 0
                if not await self._is_front_page_up():
                    raise
            return await self.record_failure(page, error)
        self._failures_in_a_row = 0
        return page

    async def record_failure(self, page: StoredPage, error: PageFetchError) -> StoredPage:
        """Store why a page could not be fetched, and make the page due for another try."""
        return await to_thread.run_sync(self._record_failure, page, error)

    def is_due_for_retry(self, page: StoredPage) -> bool:
        """Return whether a crawl should try a failed page again. After a single failure, it does so at once."""
        if page.failures <= 1:
            return page.failures == 1
        return time.time() - page.checked_at >= self._recheck_s

    async def _is_front_page_up(self) -> bool:
        front = await to_thread.run_sync(self._store.front_page)
        if not front or not front.is_readable:
            return False
        probe = await self._access.probe(front._replace(conditions=""))
        return probe.outcome in ("unchanged", "edited") and not probe.announces_outage

    def _record_failure(self, page: StoredPage, error: PageFetchError) -> StoredPage:
        failures = page.failures + 1
        if not self._store.page(page.path):
            page = self._store.put(page, PageInfo("unreadable"))
        delay_s = _FIRST_RETRY_DELAY_S * 2 ** min(failures - 1, _MAX_DOUBLINGS)
        # A page is due `recheck_s` after its `checked_at`, so backdating that brings the recheck forward.
        checked_at = time.time() - max(0, self._recheck_s - delay_s)
        self._store.update(page.path, problem=f"it {error.reason}", failures=failures, checked_at=checked_at)
        return page
