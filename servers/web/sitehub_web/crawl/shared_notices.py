"""Trying again the pages that all showed one short notice, which may have been a passing fault of the site."""

import time
from collections import defaultdict
from collections.abc import Iterable

from sitehub_web.crawl.retries import RetryingUpdater
from sitehub_web.pages.store import StoredPage

_MAX_NOTICES_PER_CRAWL = 3
_FIRST_DELAY_S = 15
"""How long after the second try a notice is tried again. The delay doubles while the notice stays."""


class SharedNotices:
    """Refetches one page for each notice, less and less often, and the notice's other pages once that one recovers."""

    def __init__(self, updater: RetryingUpdater) -> None:
        self._updater = updater
        self._tries: dict[str, int] = defaultdict(int)
        self._due_at: dict[str, float] = defaultdict(float)

    async def find_recovered(self, pages: Iterable[StoredPage]) -> list[StoredPage]:
        """Return those of some pages with a notice that are likely to show their own text now."""
        pages_by_text = defaultdict(list)
        for page in pages:
            if self._due_at[page.text_hash] <= time.monotonic():
                pages_by_text[page.text_hash].append(page)
        recovered = []
        for text_hash, (first, *others) in list(pages_by_text.items())[:_MAX_NOTICES_PER_CRAWL]:
            delay_s = _FIRST_DELAY_S * (2 ** self._tries[text_hash] - 1)
            self._due_at[text_hash] = time.monotonic() + delay_s
            self._tries[text_hash] += 1
            updated = await self._updater.update(first)
            if updated.text_hash != text_hash:
                recovered += others
        return recovered
