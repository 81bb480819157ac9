"""A live site: when its pages are crawled, and what is fetched before one of them is read."""

import math
import time
from collections.abc import Sequence
from functools import partial

import anyio
from anyio import to_thread

from sitehub_core.model.errors import RefusedError, SourceError
from sitehub_web.addresses import HOME, Scope, path_of
from sitehub_web.catalogue.verdicts import ARTICLE, EMPTY, LIST, NOTICE, CatalogueStore
from sitehub_web.crawl.crawler import Crawler, KnownPages
from sitehub_web.crawl.page_requests import PageFetchError, PageRequester
from sitehub_web.crawl.page_updater import PageUpdater
from sitehub_web.crawl.probes import PageProbe
from sitehub_web.crawl.rechecks import Rechecker
from sitehub_web.crawl.retries import RetryingUpdater
from sitehub_web.crawl.site_access import REFUSED_AT_NOTE, AccessCheck
from sitehub_web.crawl.site_files import SiteFiles
from sitehub_web.crawl.throttled_client import ThrottledClient
from sitehub_web.pages.announced_pages import AnnouncedPages, read_announced_pages
from sitehub_web.pages.inventory import Inventory
from sitehub_web.pages.store import PageStore, StoredPage
from sitehub_web.settings import WebSettings

_LONG_CRAWL_DELAY_S = 1
"""From this `Crawl-delay` on, even a crawl that finds nothing new takes too long for a tool call to wait for it."""
_MAX_FRONT_REDIRECTS = 3
_MAX_NEW_PARTS = 5
"""How many pages a read adds to a thread that has grown. The next crawl fetches any others."""


class _RulesUnknownError(SourceError):
    """robots.txt cannot be read, though the site's pages may still answer."""


class LiveSite:
    """Keeps the copies in the page store up to date with a site that is read over HTTP."""

    def __init__(
        self, settings: WebSettings, store: PageStore, catalogue: CatalogueStore, scope: Scope
    ) -> None:
        self._settings = settings
        self._store = store
        self._catalogue = catalogue
        self._scope = scope
        self._client = ThrottledClient(site_urls=(scope.robots_url, scope.base_url))
        self._files = SiteFiles(self._client, scope)
        self._requester = PageRequester(self._client, store, scope, settings.encoding)
        self._access = AccessCheck(self._requester, store, scope, partial(catalogue.paths_with_role, ARTICLE))
        self._updater = PageUpdater(self._requester, self._access, store, scope)
        self._retrying = RetryingUpdater(self._updater, self._access, store, settings.recheck_s)
        self._crawler = Crawler(self._requester, self._retrying, store, scope)
        self._rechecker = Rechecker(settings, self._client, self._retrying, store)
        self._crawl_lock = anyio.Lock()
        self._crawl_error = ""
        self._inventory: Inventory | None = None
        self._announced: AnnouncedPages | None = None
        self._announced_at = -math.inf

    @property
    def progress(self) -> tuple[int, int] | None:
        """How many pages the running crawl has fetched and how many it knows of, or None if no crawl is running."""
        return self._crawler.progress

    async def refresh(self) -> Inventory:
        """Crawl the site, and return the pages that a visitor can reach.

        If robots.txt sets a long `Crawl-delay`, this only starts a crawl in the background, and later calls see its
        results.
        """
        can_crawl_in_background = self._has_long_crawl_delay and self._rechecker.is_running
        if not self._inventory or not can_crawl_in_background or await self._was_refused():
            return await self._crawl()
        self._rechecker.run_soon(self._crawl)
        if self._crawl_error:
            raise SourceError(self._crawl_error)
        return self._inventory

    async def refresh_item(self, paths: Sequence[str]) -> bool:
        """Refetch the pages of an item that a client is about to read. Return whether the site needs a `refresh`.

        A path that is not stored is not requested, since it may come straight from a tool call.
        """
        try:
            announced = await self._recent_announcements()
        except _RulesUnknownError:
            if await self._updater.lock_if_walled(paths[:1]):
                return False
            raise
        pages = await to_thread.run_sync(self._stored_pages, paths)
        if not pages:
            return paths[0] in announced.entries
        first = pages[0]
        has_left_sitemap = announced.has_dropped(first)
        is_forbidden = not all(self._requester.may_fetch(page.address) for page in pages)
        if is_forbidden:
            return not self._scope.excludes(first.path)
        await self._refetch_parts(pages)
        return has_left_sitemap

    async def run(self) -> None:
        """Recheck the stored pages in the background, for as long as the site is served."""
        await self._rechecker.run()

    async def aclose(self) -> None:
        """Close the connections to the site."""
        await self._client.aclose()

    @property
    def _has_long_crawl_delay(self) -> bool:
        return self._client.crawl_delay_s >= _LONG_CRAWL_DELAY_S

    async def _was_refused(self) -> bool:
        """Return whether the whole site was found closed to visitors, and its pages have not been refetched since."""
        return bool(await to_thread.run_sync(self._store.note, REFUSED_AT_NOTE))

    async def _crawl(self) -> Inventory:
        async with self._crawl_lock:
            started_at = time.time()
            self._rechecker.pause()
            try:
                announced = await self._read_announcements()
                known = await to_thread.run_sync(self._known_pages)
                inventory = await self._crawler.crawl(announced, known, started_at)
            except SourceError as error:
                self._crawl_error = str(error)
                raise
            except anyio.get_cancelled_exc_class():
                self._rechecker.resume(self._inventory.reached if self._inventory else ())
                raise
        warnings = [*announced.warnings, *inventory.warnings]
        self._inventory = inventory.model_copy(
            update={"feed_dates": announced.feed_dates, "warnings": warnings}
        )
        self._crawl_error = ""
        self._rechecker.resume(inventory.reached)
        return self._inventory

    async def _recent_announcements(self) -> AnnouncedPages:
        """Return what the site announces, after reading it again if that was longer ago than `refresh_s`."""
        is_outdated = time.monotonic() - self._announced_at > self._settings.refresh_s
        should_read_again = is_outdated and not self._has_long_crawl_delay
        if not self._announced or should_read_again or await self._was_refused():
            return await self._read_announcements()
        return self._announced

    async def _read_announcements(self) -> AnnouncedPages:
        """Fetch robots.txt, the home page, the sitemaps and the feed, and return the pages that they list."""
        started_at = time.monotonic()
        try:
            robots = await self._files.read_robots()
        except SourceError as error:
            await self._confirm_site_is_open(error)
            raise _RulesUnknownError(str(error)) from error
        self._requester.robots = robots
        self._client.crawl_delay_s = robots.crawl_delay_s

        front = await self._update_front_page()
        feed_address = front.feed if front else ""
        announced = await read_announced_pages(
            self._files.read_hint, self._store, self._scope, robots, feed_address
        )
        has_lost_sitemap = announced.warnings and (not self._announced or not self._announced.warnings)
        if has_lost_sitemap:
            await self._confirm_site_is_not_closed()
        self._announced = announced
        self._announced_at = started_at
        return announced

    async def _update_front_page(self) -> StoredPage | None:
        """Fetch and store the home page, and the page that it redirects to. Return the last of them."""
        address = ""
        started_at = time.time()
        for _ in range(_MAX_FRONT_REDIRECTS + 1):
            if not self._requester.may_fetch(address):
                return None
            page = await to_thread.run_sync(self._store.page_at, address)
            try:
                if page.checked_at < started_at:  # The request for a redirect stores its target too.
                    page = await self._updater.update(page)
            except PageFetchError as error:
                await self._confirm_site_is_open(error)
                return await self._retrying.record_failure(page, error)
            target = await to_thread.run_sync(self._store.redirect_target, page)
            if target is None:
                return page
            address = target
        return None

    async def _confirm_site_is_open(self, error: SourceError) -> None:
        """Raise `RefusedError` or `SourceError` if robots.txt or the home page failed because the whole site has."""
        trigger = PageProbe("failing")
        await self._access.confirm_site_is_open(StoredPage(HOME, ""), trigger, outage_message=str(error))

    async def _confirm_site_is_not_closed(self) -> None:
        """Raise `RefusedError` if the sitemap is gone because all but the home page has gone behind a login."""
        try:
            await self._access.confirm_site_is_open(StoredPage(HOME, ""), PageProbe("failing"))
        except RefusedError:
            raise
        except SourceError:  # A sitemap cannot fail a site.
            pass

    def _known_pages(self) -> KnownPages:
        return KnownPages(
            self._catalogue.paths_with_role(LIST, EMPTY), self._catalogue.paths_with_role(NOTICE)
        )

    def _stored_pages(self, paths: Sequence[str]) -> list[StoredPage]:
        return list(filter(None, map(self._store.page, paths)))

    async def _refetch_parts(self, pages: Sequence[StoredPage]) -> None:
        """Refetch an item's pages, and then any that have been added after them."""

        async def refetch(page: StoredPage) -> StoredPage:
            return await self._updater.update(page, is_for_reader=True)

        last = await refetch(pages[0])
        if last.state != "page":
            return
        try:
            if pages[1:]:
                *_, last = await anyio.gather(*map(refetch, pages[1:]))
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        for _ in range(_MAX_NEW_PARTS):
            if not last.next_page or not self._requester.may_fetch(last.next_page):
                return
            if await to_thread.run_sync(self._store.page, path_of(last.next_page)):
                return
            last = await self._retrying.update(StoredPage.at(last.next_page))
