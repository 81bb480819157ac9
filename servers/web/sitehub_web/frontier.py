"""The crawl frontier: the queue of a live site's pages still to fetch, with limits that stop endless links."""

import heapq
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from sitehub_web.announced_pages import MAX_PAGES
from sitehub_web.paths import key_of, looks_like_a_list
from sitehub_web.store import StoredPage

_MAX_DEPTH = 100
# List pages must lead to other pages. A crawl may fetch 100 lists, and 3 more for each other page found.
_BASE_LIST_BUDGET = 100
_LISTS_PER_PAGE = 3
# Other pages must have new text. A crawl may fetch 1,000 of them, and 3 more for each distinct text found.
# Texts that differ only in their numbers, as a calendar's do, count once.
_BASE_PAGE_BUDGET = 1000
_PAGES_PER_TEXT = 3


class _QueuedPage(NamedTuple):
    """A page in the frontier's queue. The fields are in the order by which the queue is sorted."""

    was_found_by_link: bool
    is_list: bool
    depth: int
    page: StoredPage


class Frontier:
    """The queue of pages that a crawl has yet to fetch.

    Pages from the sitemap and the feed come first. Pages found by following links come next: first likely articles,
    then list pages such as tag indexes.
    """

    def __init__(self, known: Collection[StoredPage], may_fetch: Callable[[str], bool]) -> None:
        self._may_fetch = may_fetch
        self._queue: list[_QueuedPage] = []
        self._seen_keys: set[str] = set()
        self._paragraph_hashes: set[str] = set()
        self._list_count = 0
        self._non_list_count = 0
        self.rejected_paths: list[str] = []
        """The paths that were added but may not be fetched."""
        self.warning = ""
        """A message on why some links were not followed, or "" if all were."""
        self.record_fetched(known)
        for page in known:
            self._count(page)

    def __len__(self) -> int:
        return len(self._queue)

    def add(self, page: StoredPage) -> None:
        """Queue a page, unless it has been seen before or may not be fetched."""
        key = key_of(page.path)
        if key in self._seen_keys:
            return
        self._seen_keys.add(key)
        if not self._may_fetch(page.path):
            self.rejected_paths.append(page.path)
            return
        queued = _QueuedPage(page.depth > 0, looks_like_a_list(page.path), page.depth, page)
        heapq.heappush(self._queue, queued)

    def add_links(self, page: StoredPage, links: Sequence[str]) -> None:
        """Queue the pages that `page` links to, unless they are too deep or the queue is full."""
        if page.depth >= _MAX_DEPTH and any(key_of(link) not in self._seen_keys for link in links):
            self._warn(f"they are over {_MAX_DEPTH} links from the home page")
            return
        if len(self._queue) >= MAX_PAGES:
            return
        for link in links:
            self.add(StoredPage(link, depth=page.depth + 1))

    def record_fetched(self, pages: Collection[StoredPage]) -> None:
        """Record that pages have been fetched, so that they are not queued again.

        Each page with text that the crawl has not seen before also raises the limit on how many pages it may fetch.
        """
        for page in pages:
            self._seen_keys.add(key_of(page.path))
            self._paragraph_hashes.add(page.paragraph_hash)

    def take(self, count: int) -> list[StoredPage]:
        """Remove and return up to `count` pages to fetch next. An empty list means that the crawl is over."""
        taken: list[StoredPage] = []
        while self._queue and len(taken) < count:
            first = self._queue[0]
            if first.was_found_by_link and not self._has_budget(first.is_list):
                if not taken:
                    self._warn("they kept leading to pages with nothing new")
                break
            heapq.heappop(self._queue)
            self._count(first.page)
            taken.append(first.page)
        return taken

    def _count(self, page: StoredPage) -> None:
        if looks_like_a_list(page.path):
            self._list_count += 1
        else:
            self._non_list_count += 1

    def _has_budget(self, is_list: bool) -> bool:
        """Return whether the crawl's limits allow fetching one more page that was found by following a link.

        List pages, such as tag indexes, have a limit of their own. `is_list` says whether the page is one.
        """
        if self._non_list_count + self._list_count >= MAX_PAGES:
            return False
        if is_list:
            return self._list_count < _BASE_LIST_BUDGET + _LISTS_PER_PAGE * self._non_list_count
        return self._non_list_count < _BASE_PAGE_BUDGET + _PAGES_PER_TEXT * len(self._paragraph_hashes)

    def _warn(self, reason: str) -> None:
        self.warning = (
            f"some links were not followed, since {reason}; add a sitemap, or `exclude` endless pages"
        )
