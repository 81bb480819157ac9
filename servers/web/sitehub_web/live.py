"""Copying a live site into the page store: a crawl fetches what is new, and the rest is rechecked slowly."""

import logging
import math
import time
from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial
from http import HTTPStatus
from urllib.parse import urlsplit

import anyio
from anyio import to_thread
from protego import Protego

from sitehub_core.model.errors import SourceError
from sitehub_core.sources.fetcher import (
    Fetched,
    FetchError,
    RedirectLoopError,
    RedirectRefusedError,
    is_same_host_redirect,
)
from sitehub_web import docsify
from sitehub_web.announced_pages import (
    MAX_PAGES,
    OTHER_SITEMAP_NAMES,
    USER_AGENT,
    AnnouncedPages,
    read_announced_pages,
    read_robots,
)
from sitehub_web.frontier import Frontier
from sitehub_web.last_sitemap import save_or_restore_sitemap
from sitehub_web.page_info import PageInfo
from sitehub_web.page_updater import (
    CHALLENGE_MESSAGE,
    REFUSED_AT_NOTE,
    PageFetchError,
    PageUpdater,
    translate_fetch_error,
)
from sitehub_web.paths import HOME, Scope, key_of
from sitehub_web.probes import PageProbe
from sitehub_web.settings import WebSettings
from sitehub_web.sitemaps import MAX_SITEMAP_BYTES, PageEntry
from sitehub_web.store import UNLISTED, PageStore, StoredPage
from sitehub_web.throttled_client import MAX_CONCURRENT_REQUESTS, ThrottledClient

logger = logging.getLogger(__name__)

_BATCH_SIZE = 4 * MAX_CONCURRENT_REQUESTS
_MAX_CHANGED_PER_CRAWL = 8
"""The most pages that one crawl refetches because the sitemap or the feed says they have changed.

Any others are left to the background rechecks.
"""
_MAX_LOCKED_PER_CRAWL = 3
"""How many articles that have gone behind a login are tried again by each crawl."""
_EARLY_RECHECKS_PER_CRAWL = 3
"""How many pages are rechecked before they are due after each crawl, so that a site in use is kept fresher."""
_MIN_EARLY_RECHECK_AGE_S = 1
_RECHECK_PAUSE_S = 0.5
_RETRY_DELAY_S = 60
_MISSING_SITEMAP_TTL_S = 600
"""How long to wait before asking again for one of the less usual sitemap names that was not found."""
_MAX_FAILURES_IN_A_ROW = 12
"""After this many pages fail one after another, the failure is reported as the whole site's."""
_LONG_CRAWL_DELAY_S = 1
"""From this `Crawl-delay` on, even a crawl that finds nothing new takes too long for a tool call to wait for it."""
_SITEMAP_NOTE = "sitemap"
"""The key under which the page store saves the URL of the site's first sitemap, or "" if the site had none."""


class _AnnouncementError(SourceError):
    """An error in fetching robots.txt, the home page, a sitemap or the feed. Other pages may still answer."""


class LiveSite:
    """Crawls a site over HTTP, and keeps the copies in the page store up to date with it."""

    def __init__(self, settings: WebSettings, store: PageStore, scope: Scope) -> None:
        self._settings = settings
        self._store = store
        self._scope = scope
        self._client = ThrottledClient()
        self._updater = PageUpdater(self._client, store, scope, settings.encoding)
        self._announced: AnnouncedPages | None = None
        self._announced_at = -math.inf
        self._cached_files: dict[str, Fetched] = {}
        """The last response for robots.txt, each sitemap and the feed, by URL, for conditional requests."""
        self._missing_until: dict[str, float] = {}
        """For each robots.txt, sitemap or feed URL that was not found, the time until which it counts as missing."""
        self._crawl_lock = anyio.Lock()
        self._crawl_error = ""
        self._followed_copies: set[str] = set()
        """The `_copy_id` of each page whose links need not be followed again.

        The last crawl followed these pages' links, and found nothing new to fetch.
        """
        self._failures_in_a_row = 0
        self._is_rechecking = False
        self._wake_rechecks = anyio.Event()
        self._wants_background_crawl = False
        self._early_rechecks_left = 0
        self.left_out: Counter[str] = Counter()
        """Counts of the pages left out, as `omitted` (not in the sitemap) or `forbidden` (disallowed by robots.txt)."""
        self.warnings: list[str] = []
        self.has_lost_sitemap = False
        self.progress: tuple[int, int] | None = None

    async def refresh(self) -> None:
        """Crawl the site to find new and changed pages, and pages that are no longer public.

        If robots.txt sets a long `Crawl-delay`, this only starts a crawl in the background, and later calls see its
        results.
        """
        can_crawl_in_background = self._has_long_crawl_delay and self._is_rechecking and self._announced
        if not can_crawl_in_background or await self._refused_at():
            await self._crawl()
            return
        self._wants_background_crawl = True
        self._wake_rechecks.set()
        if self._crawl_error:
            raise SourceError(self._crawl_error)

    async def refresh_pages(self, paths: Sequence[str]) -> None:
        """Refetch the pages that a client is about to read.

        A path that is not stored, and is in neither the sitemap nor the feed, is not requested.
        """
        is_outdated = time.monotonic() - self._announced_at > self._settings.refresh_s
        should_read_again = is_outdated and not self._has_long_crawl_delay
        announced = self._announced
        if not announced or should_read_again or await self._refused_at():
            try:
                announced = await self._read_announced_pages()
            except _AnnouncementError:
                if await self._updater.lock_if_walled(paths):
                    return
                raise
        for path in paths:
            await self._refresh_page(path, announced)

    async def run(self) -> None:
        """Recheck the stored pages one at a time, for as long as the site is served."""
        self._is_rechecking = True
        while True:
            self._wake_rechecks = anyio.Event()
            try:
                idle_s = await self._recheck_next_page()
            except Exception:
                logger.debug("a recheck failed", exc_info=True)
                idle_s = _RETRY_DELAY_S
            await anyio.sleep(max(_RECHECK_PAUSE_S, self._client.crawl_delay_s))
            with anyio.move_on_after(idle_s):
                await self._wake_rechecks.wait()

    async def aclose(self) -> None:
        """Close the connections to the site."""
        await self._client.aclose()

    @property
    def _has_long_crawl_delay(self) -> bool:
        return self._client.crawl_delay_s >= _LONG_CRAWL_DELAY_S

    async def _refused_at(self) -> float:
        """Return the Unix time when the whole site was last found closed to visitors, such as by a login wall.

        Returns 0 if that never happened, or if all pages have been refetched since.
        """
        note = await to_thread.run_sync(self._store.note, REFUSED_AT_NOTE)
        return float(note or 0)

    async def _refresh_page(self, path: str, announced: AnnouncedPages) -> None:
        """Refetch one page that is stored or is listed in the sitemap or the feed.

        If robots.txt, the sitemap or the settings no longer allow the page, remove its stored copy instead.
        """
        page = await to_thread.run_sync(self._store.page, path)
        if not page:
            entry = announced.entry(path)
            if not entry or entry.path != path:
                return
            page = _page_for_entry(entry)
        if self._may_fetch(page.path, announced):
            await self._updater.update(page, is_for_reader=True)
        elif path != HOME:
            await to_thread.run_sync(self._store.remove, [path])

    async def _recheck_next_page(self) -> float:
        """Fetch the least recently checked page if it is due. Return the seconds until there is more to do."""
        if self._wants_background_crawl:
            self._wants_background_crawl = False
            await self._crawl()
        page = await to_thread.run_sync(self._store.least_recently_checked)
        if not page or not self._announced or self._crawl_lock.locked():
            return _RETRY_DELAY_S
        age_s = time.time() - page.checked_at
        min_early_age_s = max(self._settings.refresh_s, _MIN_EARLY_RECHECK_AGE_S)
        may_recheck_early = self._early_rechecks_left > 0 and age_s > min_early_age_s
        if age_s < self._settings.recheck_s and not may_recheck_early:
            return self._settings.recheck_s - age_s
        self._early_rechecks_left -= 1
        await self._try_update(page)
        return 0

    async def _crawl(self) -> None:
        """Read the site's sitemaps and feed, and fetch the pages that are new or changed."""
        async with self._crawl_lock:
            try:
                announced = await self._read_announced_pages()
                await self._refetch_after_refusal(announced)
                await self._fetch_new_and_changed(announced)
            except SourceError as error:
                self._crawl_error = str(error)
                raise
            finally:
                self.progress = None
        self._crawl_error = ""
        self._early_rechecks_left = _EARLY_RECHECKS_PER_CRAWL
        self._wake_rechecks.set()

    async def _read_announced_pages(self) -> AnnouncedPages:
        """Fetch robots.txt, the home page, the sitemaps and the feed.

        Returns the pages that the sitemaps and the feed list, together with the rules of robots.txt.
        """
        started_at = time.monotonic()
        try:
            robots = await read_robots(self._fetch_site_file, self._scope)
        except SourceError as error:
            raise await self._announcement_error(error) from error
        self._client.crawl_delay_s = float(robots.crawl_delay(USER_AGENT) or 0)

        home = await self._update_home(robots)
        feed_path = home.feed if home else ""
        if feed_path and not robots.can_fetch(self._scope.url_of(feed_path), USER_AGENT):
            feed_path = ""
        try:
            announced = await self._read_sitemaps_and_feed(robots, feed_path)
        except SourceError as error:
            raise await self._announcement_error(error) from error
        self._announced = announced
        self._announced_at = started_at
        self._updater.announced = announced
        return announced

    async def _update_home(self, robots: Protego) -> StoredPage | None:
        """Fetch, store and return the home page. If robots.txt forbids it, remove its copy and return None."""
        if not robots.can_fetch(self._scope.base_url, USER_AGENT):
            await to_thread.run_sync(self._store.remove, [HOME])
            return None
        stored = await to_thread.run_sync(self._store.page, HOME)
        try:
            return await self._updater.update(stored or StoredPage(HOME))
        except PageFetchError as error:
            raise await self._announcement_error(error) from error

    async def _announcement_error(self, error: SourceError) -> _AnnouncementError:
        """Return an error for the caller to raise when robots.txt, the home page, a sitemap or the feed is unreadable.

        The cause may be that the whole site has gone behind a login, so a few articles are fetched first as a test. If
        they show that the site is closed to visitors or down, this method raises `RefusedError` or `SourceError`
        itself.
        """
        trigger = PageProbe("failing")
        await self._updater.confirm_site_is_open(StoredPage(HOME), trigger, outage_message=str(error))
        return _AnnouncementError(str(error))

    async def _read_sitemaps_and_feed(self, robots: Protego, feed_path: str) -> AnnouncedPages:
        announced = await read_announced_pages(self._fetch_site_file, self._scope, robots, feed_path)
        last_address = await to_thread.run_sync(self._store.note, _SITEMAP_NOTE)
        sitemap_should_exist = last_address and last_address not in self._missing_until
        if sitemap_should_exist and not announced.sitemaps:
            raise SourceError(
                f"the sitemap lists no page now, and needs building again; or {CHALLENGE_MESSAGE}"
            )
        address = announced.sitemaps[0] if announced.sitemaps else ""
        await to_thread.run_sync(self._store.set_note, _SITEMAP_NOTE, address)
        return await to_thread.run_sync(save_or_restore_sitemap, announced, self._store)

    async def _fetch_site_file(self, address: str) -> bytes | None:
        """Fetch robots.txt, a sitemap or the feed. Return None if the site has no such file."""
        name = urlsplit(address).path
        is_only_a_guess = name.endswith(OTHER_SITEMAP_NAMES)
        if is_only_a_guess and time.monotonic() < self._missing_until.get(address, 0):
            return None
        cached = self._cached_files.get(address)
        conditions = cached.conditions if cached else {}
        try:
            fetched = await self._client.get(address, MAX_SITEMAP_BYTES, conditions, self._stays_on_host)
        except (RedirectRefusedError, RedirectLoopError):
            return None
        except FetchError as error:
            raise translate_fetch_error(error, name, self._scope) from error
        if fetched.status == HTTPStatus.NOT_MODIFIED and cached:
            return cached.body
        if fetched.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise SourceError(f"the site answered HTTP {fetched.status} for {name}; check the server")

        self._cached_files.pop(address, None)
        self._missing_until.pop(address, None)
        if fetched.status == HTTPStatus.OK:
            self._cached_files[address] = fetched
            return fetched.body
        if fetched.status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
            self._missing_until[address] = time.monotonic() + _MISSING_SITEMAP_TTL_S
        return None

    def _stays_on_host(self, old_url: str, new_url: str) -> bool:
        return is_same_host_redirect(old_url, new_url) and self._scope.is_on_host(new_url)

    async def _refetch_after_refusal(self, announced: AnnouncedPages) -> None:
        """Refetch every page if the site was earlier found closed to visitors, since some may still be private."""
        refused_at = await self._refused_at()
        if not refused_at:
            return
        stored = await to_thread.run_sync(self._store.pages)
        outdated = []
        for page in stored.values():
            if page.checked_at < refused_at and self._may_fetch(page.path, announced):
                outdated.append(page)
        for start in range(0, len(outdated), _BATCH_SIZE):
            self.progress = (start, len(outdated))
            await self._try_update_all(outdated[start : start + _BATCH_SIZE])
        await to_thread.run_sync(self._store.set_note, REFUSED_AT_NOTE, "")

    async def _fetch_new_and_changed(self, announced: AnnouncedPages) -> None:
        """Fetch all new pages, a few of the changed pages, and a few of the articles last seen behind a login."""
        stored = await to_thread.run_sync(self._store.pages)
        is_docsify = HOME in stored and stored[HOME].state == "shell"
        await to_thread.run_sync(self._remove_disallowed, stored, announced)
        changed = await to_thread.run_sync(self._update_lastmods, stored, announced)
        frontier = self._start_frontier(stored.values(), announced, is_docsify=is_docsify)

        locked = _locked_articles(stored.values())
        due = changed[:_MAX_CHANGED_PER_CRAWL] + locked[:_MAX_LOCKED_PER_CRAWL]
        for page in await self._try_update_all(due):
            stored[page.path] = page
        follows_links = is_docsify or not announced.sitemaps
        await self._fetch_frontier(frontier, stored.values(), follows_links=follows_links)

        self.warnings = [frontier.warning] if frontier.warning else []
        self.has_lost_sitemap = announced.is_from_last_sitemap
        self.left_out = await to_thread.run_sync(self._count_left_out, announced, frontier.rejected_paths)

    def _remove_disallowed(self, stored: dict[str, StoredPage], announced: AnnouncedPages) -> None:
        """Remove the pages that may no longer be fetched, both from the store and from `stored`."""
        paths = [path for path in stored if path != HOME and not self._may_fetch(path, announced)]
        self._store.remove(paths)
        for path in paths:
            del stored[path]

    def _update_lastmods(self, stored: dict[str, StoredPage], announced: AnnouncedPages) -> list[StoredPage]:
        """Copy each page's `lastmod` from the sitemap or the feed into the page store and into `stored`.

        Returns the pages whose `lastmod` has changed, newest first. Those pages are also made due for a recheck.
        """
        changed = []
        for path, page in stored.items():
            entry = announced.entry(path)
            if not entry:
                is_unlisted_home = path == HOME and announced.omits(path)
                entry = PageEntry(path, lastmod=UNLISTED if is_unlisted_home else "")
            if entry.lastmod == page.lastmod:
                continue
            page = page._replace(lastmod=entry.lastmod, published=entry.published or page.published)
            stored[path] = page
            checked_at = page.checked_at
            if path != HOME:  # Every crawl fetches the home page anyway.
                checked_at = 0
                changed.append(page)
            self._store.update(path, lastmod=page.lastmod, published=page.published, checked_at=checked_at)
        return sorted(changed, key=lambda page: page.lastmod, reverse=True)

    def _start_frontier(
        self, stored: Collection[StoredPage], announced: AnnouncedPages, *, is_docsify: bool
    ) -> Frontier:
        """Return a crawl queue of the pages in the sitemap and the feed that are not yet stored.

        For a docsify site, the queue starts from `docsify.START_FILES` instead.
        """
        frontier = Frontier(stored, partial(self._may_fetch, announced=announced))
        if is_docsify:
            for path in docsify.START_FILES:
                frontier.add(StoredPage(path))
        else:
            for entry in announced.entries.values():
                frontier.add(_page_for_entry(entry))
        if len(frontier) + len(stored) > MAX_PAGES:
            raise SourceError(f"the site has over {MAX_PAGES:,} pages; narrow it with `include` or `exclude`")
        return frontier

    async def _fetch_frontier(
        self, frontier: Frontier, stored: Collection[StoredPage], *, follows_links: bool
    ) -> None:
        """Fetch the frontier's pages in batches until none is left, adding linked pages if `follows_links`."""
        if follows_links:
            await self._queue_links(frontier, stored)
        fetched_count = 0
        while batch := frontier.take(_BATCH_SIZE):
            self.progress = (fetched_count, fetched_count + len(batch) + len(frontier))
            fetched_pages = await self._try_update_all(batch)
            frontier.record_fetched(fetched_pages)
            fetched_count += len(batch)
            if follows_links:
                await self._queue_links(frontier, fetched_pages)
        if follows_links and not fetched_count:
            self._followed_copies = set(map(_copy_id, stored))
        else:
            self._followed_copies = set()

    async def _queue_links(self, frontier: Frontier, pages: Collection[StoredPage]) -> None:
        for page in pages:
            if _copy_id(page) not in self._followed_copies:
                links = await to_thread.run_sync(self._store.links, page.path)
                frontier.add_links(page, links)

    def _count_left_out(self, announced: AnnouncedPages, rejected_paths: Collection[str]) -> Counter[str]:
        """Count the pages left out, as `forbidden` (disallowed by robots.txt) or `omitted` (not in the sitemap).

        On a live site, a page that is not in the sitemap can only be counted if the home page links to it.
        """
        paths = filter(self._scope.wants, [*rejected_paths, *self._store.links(HOME)])
        paths_by_key = {key_of(path): path for path in paths}
        counts: Counter[str] = Counter()
        for path in paths_by_key.values():
            if announced.forbids(path):
                counts["forbidden"] += 1
            elif announced.omits(path):
                counts["omitted"] += 1
        return counts

    def _may_fetch(self, path: str, announced: AnnouncedPages) -> bool:
        """Return whether robots.txt, the sitemap and the settings allow a page to be fetched and stored."""
        if announced.forbids(path) or self._scope.excludes(path):
            return False
        if announced.sitemaps and not docsify.is_markdown(path):
            return not announced.omits(path) and self._scope.wants(path)
        return True  # A page that `include` leaves out may link to pages that it wants.

    async def _try_update_all(self, pages: Sequence[StoredPage]) -> list[StoredPage]:
        """Run `_try_update` on several pages at once, and return the pages as they are now stored."""
        try:
            return list(await anyio.gather(*map(self._try_update, pages)))
        except ExceptionGroup as group:
            raise group.exceptions[0] from None

    async def _try_update(self, page: StoredPage) -> StoredPage:
        """Fetch and store a page. If that fails, keep the last copy, unless many pages have failed in a row."""
        try:
            page = await self._updater.update(page)
        except PageFetchError as error:
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= _MAX_FAILURES_IN_A_ROW:
                self._failures_in_a_row = 0
                raise
            return await to_thread.run_sync(self._record_failure, page, error)
        self._failures_in_a_row = 0
        return page

    def _record_failure(self, page: StoredPage, error: PageFetchError) -> StoredPage:
        """Store why a page could not be fetched, and make the page due for another try soon."""
        reason = str(error).removeprefix(f"{page.path} ")
        was_never_stored = not page.digest
        if was_never_stored:
            page = self._store.put(page, PageInfo("unreadable"))
        # A page is due `recheck_s` after its `checked_at`, so backdating that brings the recheck forward.
        due_at = time.time() + min(_RETRY_DELAY_S, self._settings.recheck_s)
        self._store.update(page.path, problem=f"it {reason}", checked_at=due_at - self._settings.recheck_s)
        return page


def _page_for_entry(entry: PageEntry) -> StoredPage:
    return StoredPage(entry.path, lastmod=entry.lastmod, published=entry.published)


def _locked_articles(pages: Collection[StoredPage]) -> list[StoredPage]:
    """Return the pages that used to be articles and are now behind a login, the least recently checked first."""
    locked = [page for page in pages if page.state == "locked" and page.page_type == "article"]
    return sorted(locked, key=lambda page: page.checked_at)


def _copy_id(page: StoredPage) -> str:
    """Return a string that identifies one version of one page."""
    return page.path + page.digest
