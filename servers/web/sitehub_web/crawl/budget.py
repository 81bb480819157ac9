"""How long a crawl keeps following links of a kind, judged by how often they led to something new.

A fetched page is a *hit* if it shows a title or some text that no earlier page showed, and otherwise a *miss*.
"""

from collections import Counter

from sitehub_web.pages.link_kinds import LinkKind
from sitehub_web.pages.text_hashes import TextHashes

_MIN_NEW_PIECES = 2
"""A page needs this many new pieces of text to be a hit. One alone may be a counter of visits."""
# A kind of link may have a few misses to begin with, and five more for each of its hits.
_FREE_MISSES = 12
_FREE_MISSES_IF_EXTENDING = 3
_MISSES_PER_HIT = 5
# Pages that may be worth a request although their kind has not earned one share a spare budget.
_SPARE_MISSES = 100
# No link is followed once the whole crawl has this many misses, and two more for each hit.
_MAX_MISSES = 1000
_MAX_MISSES_PER_HIT = 2


class SeenText:
    """The hashes of the text that a crawl has seen so far."""

    def __init__(self) -> None:
        self._titles: set[int] = set()
        self._pieces: set[int] = set()
        self._whole_pages: set[int] = set()

    def has_news(self, hashes: TextHashes, *, ignores_numbers: bool) -> bool:
        """Return whether a page shows a new title or new text. With `ignores_numbers`, new numbers do not count."""
        titles = hashes.titles_without_numbers if ignores_numbers else hashes.titles
        pieces = hashes.pieces_without_numbers if ignores_numbers else hashes.pieces
        if not self._titles.issuperset(titles):
            return True
        return len(set(pieces) - self._pieces) >= _MIN_NEW_PIECES

    def has_new_title(self, hashes: TextHashes) -> bool:
        """Return whether a page's title is new, if only in a number."""
        return not self._titles.issuperset(hashes.titles)

    def has_whole_page(self, hashes: TextHashes) -> bool:
        """Return whether one earlier page showed exactly the same pieces of text."""
        return hash(tuple(hashes.pieces)) in self._whole_pages

    def add(self, hashes: TextHashes) -> None:
        """Record the text of a page."""
        self._titles.update(hashes.titles, hashes.titles_without_numbers)
        self._pieces.update(hashes.pieces, hashes.pieces_without_numbers)
        self._whole_pages.add(hash(tuple(hashes.pieces)))


class CrawlBudget:
    """Counts of a crawl's hits and misses. A request counts as a miss until it turns out to be a hit."""

    def __init__(self) -> None:
        self._hits: Counter[LinkKind | None] = Counter()
        self._misses: Counter[LinkKind | None] = Counter()
        self._hit_count = 0
        self._miss_count = 0

    @property
    def is_exhausted(self) -> bool:
        """Whether so many links led to nothing new that the crawl must stop following any."""
        return self._miss_count >= _MAX_MISSES + _MAX_MISSES_PER_HIT * self._hit_count

    @property
    def has_spare(self) -> bool:
        """Whether the crawl may try a link whose kind has not earned it."""
        return self._miss_count < _SPARE_MISSES + self._hit_count

    def allows(self, kind: LinkKind, *, is_second_chance: bool) -> bool:
        """Return whether a kind of link has earned another request. A second chance doubles its free misses."""
        free_misses = _FREE_MISSES_IF_EXTENDING if kind.extends_visited_page else _FREE_MISSES
        if is_second_chance:
            free_misses *= 2
        return self._misses[kind] < free_misses + _MISSES_PER_HIT * self._hits[kind]

    def count_request(self, kind: LinkKind | None) -> None:
        """Count a request. `kind` is None for one that needs no allowance, such as for a page in the sitemap."""
        self._misses[kind] += 1
        self._miss_count += 1

    def count_hit(self, kind: LinkKind | None) -> None:
        """Count a request as a hit after all."""
        self._misses[kind] -= 1
        self._miss_count -= 1
        self._hits[kind] += 1
        self._hit_count += 1
