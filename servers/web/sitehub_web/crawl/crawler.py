"""One crawl of a live site: refetch the pages that show signs of a change, walk the site, and drop what is unlinked."""

import json
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from anyio import to_thread

from sitehub_web.addresses import HOME, Scope, path_of
from sitehub_web.crawl.frontier import Frontier
from sitehub_web.crawl.page_requests import PageRequester
from sitehub_web.crawl.retries import RetryingUpdater
from sitehub_web.crawl.shared_notices import SharedNotices
from sitehub_web.crawl.site_access import REFUSED_AT_NOTE
from sitehub_web.crawl.throttled_client import MAX_CONCURRENT_REQUESTS
from sitehub_web.crawl.unlinked_pages import UnlinkedPages
from sitehub_web.hashing import digest_of
from sitehub_web.pages.announced_pages import AnnouncedPages
from sitehub_web.pages.inventory import Inventory
from sitehub_web.pages.store import PageStore, StoredPage

_BATCH_SIZE = 4 * MAX_CONCURRENT_REQUESTS
# The most pages that one crawl refetches for each reason. Any others are left to the background rechecks.
_MAX_CHANGED = 8
_MAX_LOCKED = 3
_MAX_FAILED = 32
_MAX_NEWLY_LINKED = 8
_MAX_FRONT_LISTS = 12
_MAX_REFERRERS = 30
_FRONT_LINKS_NOTE = "front links"
"""The key under which the page store saves the links that the home page had at the end of the last crawl."""


class KnownPages(NamedTuple):
    """The paths of the pages that the last classification found to be lists, and to show a notice."""

    lists: Collection[str]
    notices: Collection[str]


class _Walk(NamedTuple):
    """The result of a walk, and a hash of all that the result depends on."""

    signature: str
    inventory: Inventory


class Crawler:
    """Brings the page store up to date with a live site, at the cost of as few requests as will show what changed."""

    def __init__(
        self, requester: PageRequester, updater: RetryingUpdater, store: PageStore, scope: Scope
    ) -> None:
        self._requester = requester
        self._updater = updater
        self._store = store
        self._scope = scope
        self._notices = SharedNotices(updater)
        self._last_walk: _Walk | None = None
        self.progress: tuple[int, int] | None = None
        """How many pages the running crawl has fetched and how many it knows of, or None if no crawl is running."""

    async def crawl(self, announced: AnnouncedPages, known: KnownPages, started_at: float) -> Inventory:
        """Fetch new and changed pages, and return the pages that a visitor can reach.

        `started_at` is a Unix time just before the home page was last fetched.
        """
        lists = known.lists
        try:
            await self._refetch_after_refusal()
            stored = await to_thread.run_sync(self._store.pages)
            delisted = {path for path, page in stored.items() if announced.has_dropped(page)}
            referrers = await to_thread.run_sync(self._unlink, delisted, stored.values(), started_at)
            due = await to_thread.run_sync(self._choose_due_pages, stored, announced, lists, referrers)
            due += await self._notices.find_recovered(self._with_passing_notice(stored, known))
            await self._update([page for page in due if page.checked_at < started_at])
            inventory = await self._walk(announced)
            stored = await to_thread.run_sync(self._store.pages)

            unlinked = UnlinkedPages(self._store, self._scope, self._requester.may_fetch, lists, started_at)
            doubtful_lists = await to_thread.run_sync(unlinked.lists_to_recheck, stored, inventory.reached)
            if doubtful_lists:
                await self._update(doubtful_lists)
                inventory = await self._walk(announced)
                stored = await to_thread.run_sync(self._store.pages)
            still_served = await to_thread.run_sync(unlinked.drop, stored, inventory.reached, delisted)
            await to_thread.run_sync(self._save_what_was_seen, stored, announced)
        finally:
            self.progress = None
        return inventory.model_copy(update={"reached": inventory.reached | still_served})

    async def _refetch_after_refusal(self) -> None:
        """Refetch every page if the site was earlier found closed to visitors, since some may still be private."""
        refused_at = float(await to_thread.run_sync(self._store.note, REFUSED_AT_NOTE) or 0)
        if not refused_at:
            return
        stored = await to_thread.run_sync(self._store.pages)
        outdated = [page for page in stored.values() if page.checked_at < refused_at]
        await self._update(outdated)
        unchecked = [page.path for page in outdated if not self._requester.may_fetch(page.address)]
        await to_thread.run_sync(self._store.remove, unchecked)
        await to_thread.run_sync(self._store.set_note, REFUSED_AT_NOTE, "")

    def _choose_due_pages(
        self,
        stored: dict[str, StoredPage],
        announced: AnnouncedPages,
        lists: Collection[str],
        referrers: list[StoredPage],
    ) -> list[StoredPage]:
        """Return the pages that show signs of a change, each once. This blocks."""
        by_last_check = sorted(stored.values(), key=lambda page: page.checked_at)
        locked = [page for page in by_last_check if page.state == "locked" and page.was_public]
        failed = list(filter(self._updater.is_due_for_retry, by_last_check))
        due = [
            *self._mark_changed_pages(stored, announced)[:_MAX_CHANGED],
            *locked[:_MAX_LOCKED],
            *failed[:_MAX_FAILED],
            *self._pages_behind_front(stored, lists),
            *sorted(referrers, key=lambda page: page.path not in lists)[:_MAX_REFERRERS],
        ]
        return list({page.path: page for page in due if page.path != HOME}.values())

    def _with_passing_notice(self, stored: dict[str, StoredPage], known: KnownPages) -> list[StoredPage]:
        """Return the pages whose notice is not known to mean "not found", since no made-up address gave it."""
        pages = [page for path, page in stored.items() if path in known.notices and page.state == "page"]
        return [page for page in pages if self._requester.may_fetch(page.address)]

    def _mark_changed_pages(
        self, stored: dict[str, StoredPage], announced: AnnouncedPages
    ) -> list[StoredPage]:
        """Make the pages whose `lastmod` has changed due for a recheck, and return them, newest first."""
        changed = []
        for path, entry in announced.entries.items():
            page = stored.get(path)
            if page and (page.lastmod or page.is_in_sitemap) and page.lastmod != entry.lastmod:
                self._store.update(path, lastmod=entry.lastmod, checked_at=0)
                changed.append(page._replace(lastmod=entry.lastmod, checked_at=0))
        return sorted(changed, key=lambda page: page.lastmod, reverse=True)

    def _pages_behind_front(self, stored: dict[str, StoredPage], lists: Collection[str]) -> list[StoredPage]:
        """Return the pages to refetch because the home page's links have changed.

        A forum's home page links to each board and to its latest post. A new thread changes that link, and is found on
        the board.
        """
        note = self._store.note(_FRONT_LINKS_NOTE)
        links = self._front_links()
        if not note or set(links) == set(json.loads(note)):
            return []
        old_links = set(json.loads(note))
        new_links = [address for address in links if address not in old_links]
        newly_linked = [self._store.page_at(address) for address in new_links[:_MAX_NEWLY_LINKED]]
        linked_lists = [stored[path] for path in map(path_of, links) if path in lists and path in stored]
        linked_lists.sort(key=lambda page: page.checked_at)
        return newly_linked + linked_lists[:_MAX_FRONT_LISTS]

    def _unlink(self, paths: set[str], pages: Iterable[StoredPage], started_at: float) -> list[StoredPage]:
        """Forget the links in older copies to pages that have left the sitemap, and return the pages that had them.

        A post that its owner hides leaves every sidebar too. It is served again if a fresh copy still links to it.
        """
        if not paths:
            return []
        referrers = []
        for page in pages:
            if page.checked_at < started_at and self._store.forget_links(page.path, paths):
                referrers.append(page._replace(conditions="", checked_at=0))
        return referrers

    def _front_links(self) -> list[str]:
        front = self._store.front_page()
        return self._store.links(front.path) if front else []

    def _save_what_was_seen(self, stored: dict[str, StoredPage], announced: AnnouncedPages) -> None:
        """Save each page's `lastmod` and the home page's links, for the next crawl to compare with. This blocks."""
        for path, page in stored.items():
            entry = announced.entries.get(path)
            lastmod = entry.lastmod if entry else ""
            is_in_sitemap = path in announced.sitemap_paths
            if lastmod != page.lastmod or is_in_sitemap != page.is_in_sitemap:
                self._store.update(path, lastmod=lastmod, is_in_sitemap=is_in_sitemap)
        self._store.set_note(_FRONT_LINKS_NOTE, json.dumps(self._front_links()))

    async def _walk(self, announced: AnnouncedPages) -> Inventory:
        """Walk the site and fetch the pages that have no copy, unless no link has changed since the last walk."""
        signature = await to_thread.run_sync(self._signature, announced)
        if self._last_walk and self._last_walk.signature == signature:
            return self._last_walk.inventory

        frontier = await to_thread.run_sync(
            Frontier, self._store, self._scope, self._requester.robots, announced
        )
        fetched_count = 0
        while batch := await to_thread.run_sync(frontier.take, _BATCH_SIZE):
            self.progress = (fetched_count, fetched_count + len(batch) + frontier.waiting_count)
            await to_thread.run_sync(frontier.record, await self._updater.update_all(batch))
            fetched_count += len(batch)
        inventory = frontier.inventory()
        # After a walk that fetched pages, the next is not skipped, since the store may have changed under it.
        self._last_walk = None if fetched_count else _Walk(signature, inventory)
        return inventory

    def _signature(self, announced: AnnouncedPages) -> str:
        """Return a hash of all that a walk depends on. This blocks."""
        pages = [
            (page.path, page.state, page.link_hash, page.canonical, page.is_nofollow)
            for page in self._store.pages().values()
        ]
        return digest_of(repr((pages, list(announced.entries), self._requester.robots.digest)))

    async def _update(self, pages: Sequence[StoredPage]) -> None:
        allowed = [page for page in pages if self._requester.may_fetch(page.address)]
        for start in range(0, len(allowed), _BATCH_SIZE):
            self.progress = (start, len(allowed))
            await self._updater.update_all(allowed[start : start + _BATCH_SIZE])
