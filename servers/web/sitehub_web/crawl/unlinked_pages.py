"""What becomes of a stored page that nothing leads to any more.

The page may have been hidden. It may also have only slipped to the next page of a list, whose copy is older than the
slip. So a page is dropped once every list has been fetched since the page lost its last link.
"""

import time
from collections.abc import Callable, Collection

from sitehub_web.addresses import HOME, Scope, path_of
from sitehub_web.pages.store import PageStore, StoredPage

_MAX_LISTS_RECHECKED_AT_ONCE = 30
"""A site with more lists than this leaves them to the background rechecks, and its unlinked pages wait for those."""
_KEEP_UNWANTED_S = 7 * 86400
"""How long the copy of a page is kept if the settings leave it out. Another site's settings may let it in."""


class UnlinkedPages:
    """Decides, for one crawl, which of the stored pages that a walk did not reach are dropped. Every method blocks."""

    def __init__(
        self,
        store: PageStore,
        scope: Scope,
        may_fetch: Callable[[str], bool],
        lists: Collection[str],
        started_at: float,
    ) -> None:
        self._store = store
        self._scope = scope
        self._may_fetch = may_fetch
        self._lists = lists
        self._started_at = started_at

    def lists_to_recheck(self, stored: dict[str, StoredPage], reached: Collection[str]) -> list[StoredPage]:
        """Return the lists to fetch now, to learn whether the pages that have just lost their links are hidden."""
        if not any(
            self._may_be_served(page) and not page.unlinked_at for page in _unreached(stored, reached)
        ):
            return []
        outdated = [
            page for page in self._shifting_lists(stored, reached) if page.checked_at < self._started_at
        ]
        return outdated if len(outdated) <= _MAX_LISTS_RECHECKED_AT_ONCE else []

    def drop(
        self, stored: dict[str, StoredPage], reached: Collection[str], delisted: Collection[str]
    ) -> set[str]:
        """Remove the unlinked pages from the store, and return the paths of those that are served a while longer.

        A page in `delisted` has also left the sitemap, and gets no such time.
        """
        list_times = [page.checked_at for page in self._shifting_lists(stored, reached)]
        lists_checked_at = min(list_times, default=time.time())
        still_served = set()
        for page in _unreached(stored, reached):
            unlinked_at = page.unlinked_at or self._started_at
            if self._may_be_served(page) and page.path not in delisted and lists_checked_at < unlinked_at:
                self._store.update(page.path, unlinked_at=unlinked_at)
                still_served.add(page.path)
            elif self._scope.wants(page.path) or time.time() - page.checked_at > _KEEP_UNWANTED_S:
                self._store.remove([page.path])
        for path in reached:
            if path in stored and stored[path].unlinked_at:
                self._store.update(path, unlinked_at=0)
        return still_served

    def _may_be_served(self, page: StoredPage) -> bool:
        return page.state == "page" and self._scope.wants(page.path) and self._may_fetch(page.address)

    def _shifting_lists(self, stored: dict[str, StoredPage], reached: Collection[str]) -> list[StoredPage]:
        """Return the lists to which a post may have moved: those with several pages, and those on the home page."""
        front = self._store.front_page()
        paths = set(map(path_of, self._store.links(front.path if front else HOME)))
        for page in stored.values():
            if page.next_page:
                paths.update((page.path, path_of(page.next_page)))
        lists = [stored[path] for path in paths if path in stored and path in reached]
        return [page for page in lists if page.path in self._lists and not page.failures]


def _unreached(stored: dict[str, StoredPage], reached: Collection[str]) -> list[StoredPage]:
    return [page for path, page in stored.items() if path not in reached]
