"""Which pages of a live site to fetch next, within bounds that endless links cannot pass."""

import heapq
from collections.abc import Callable, Collection, Sequence

from sitehub_web.listing import MAX_PAGES
from sitehub_web.paths import key_of, looks_like_a_list
from sitehub_web.store import Page

MAX_DEPTH = 100
_SPARE_LISTS, _LISTS_PER_PAGE = 100, 3
_SPARE_PAGES, _PAGES_PER_TEXT = 1000, 3


class Frontier:
    """The pages still to fetch: announced ones first, then likely articles, then lists."""

    def __init__(self, known: Collection[Page], is_welcome: Callable[[str], bool]) -> None:
        self._is_welcome = is_welcome
        self._waiting: list[tuple[bool, bool, int, Page]] = []
        self._seen: set[str] = set()
        self._texts: set[str] = set()
        self._pages = self._lists = 0
        self.refused: list[str] = []
        self.cut_short = ""
        """Why some links were not followed, if any."""
        self.record(known)
        for page in known:
            self._count(page)

    def __len__(self) -> int:
        return len(self._waiting)

    def announce(self, page: Page) -> None:
        key = key_of(page.path)
        if key in self._seen:
            return
        self._seen.add(key)
        if self._is_welcome(page.path):
            heapq.heappush(self._waiting, (page.depth > 0, looks_like_a_list(page.path), page.depth, page))
        else:
            self.refused.append(page.path)

    def follow(self, page: Page, links: Sequence[str]) -> None:
        if page.depth >= MAX_DEPTH and any(key_of(link) not in self._seen for link in links):
            self._stop(f"they are over {MAX_DEPTH} links from the home page")
            return
        for link in links if len(self._waiting) < MAX_PAGES else ():
            self.announce(Page(link, depth=page.depth + 1))

    def record(self, pages: Collection[Page]) -> None:
        self._seen.update(key_of(page.path) for page in pages)
        self._texts.update(page.gist for page in pages)

    def take(self, count: int) -> list[Page]:
        taken: list[Page] = []
        while self._waiting and len(taken) < count:
            is_linked, is_list, _, page = self._waiting[0]
            if is_linked and not self._has_room(is_list):
                if not taken:
                    self._stop("they kept leading to pages with nothing new")
                break
            heapq.heappop(self._waiting)
            self._count(page)
            taken.append(page)
        return taken

    def _count(self, page: Page) -> None:
        is_list = looks_like_a_list(page.path)
        self._lists += is_list
        self._pages += not is_list

    def _has_room(self, is_list: bool) -> bool:
        """Lists must lead to other pages, and those to texts that differ in more than their numbers."""
        if self._pages + self._lists >= MAX_PAGES:
            return False
        if is_list:
            return self._lists < _SPARE_LISTS + _LISTS_PER_PAGE * self._pages
        return self._pages < _SPARE_PAGES + _PAGES_PER_TEXT * len(self._texts)

    def _stop(self, reason: str) -> None:
        self.cut_short = (
            f"some links were not followed, since {reason}; add a sitemap, or `exclude` endless pages"
        )
