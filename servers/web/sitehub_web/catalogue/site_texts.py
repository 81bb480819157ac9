"""The readable pages of a site with their summaries, for the rules that compare one page with others."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

from sitehub_web.addresses import HOME, PathFinder
from sitehub_web.catalogue.summaries import PageSummary
from sitehub_web.catalogue.verdicts import CatalogueStore
from sitehub_web.hashing import digest_of
from sitehub_web.pages.store import PageStore, StoredPage

_MAX_REDIRECTS = 5
_BOILERPLATE_SAMPLE = 200
# A run is boilerplate if a tenth of the pages have it, and they are at least this many.
_MIN_BOILERPLATE_SHARE = 0.1
_MIN_BOILERPLATE_PAGES = 4


class SiteTexts:
    """The pages of one site that a visitor can reach. Every method blocks."""

    def __init__(
        self,
        pages: Mapping[str, StoredPage],
        summaries: Mapping[str, PageSummary],
        feed_paths: Iterable[str],
        store: PageStore,
        catalogue: CatalogueStore,
    ) -> None:
        self.pages = pages
        self.summaries = summaries
        """The summary of each HTML page that can be read, by path."""
        self._store = store
        self._catalogue = catalogue
        self._finder = PathFinder(pages)
        self._found: dict[str, str | None] = {}
        self.front = self.find("") or HOME
        """The path of the home page, or of the page that it redirects to."""
        self.in_feed = set(self.find_readable(feed_paths))
        """The pages that the site's feed lists with a date."""

    def find(self, address: str) -> str | None:
        """Return the path of the page at which a link ends, after any redirects, or None if there is no such page."""
        if address not in self._found:
            self._found[address] = self._follow_redirects(address)
        return self._found[address]

    def find_readable(self, addresses: Iterable[str]) -> list[str]:
        """Return the paths of the readable pages at which some links end, each once."""
        paths = dict.fromkeys(map(self.find, addresses))
        return [path for path in paths if path and path in self.summaries]

    def runs(self, path: str) -> Collection[int]:
        """Return the runs of a page's whole content."""
        return self._catalogue.runs(path)

    def own_runs(self, path: str) -> set[int]:
        """Return the runs of a page outside its headings and its links into the site."""
        return set(self._catalogue.own_runs(path))

    @cached_property
    def dates_its_articles(self) -> bool:
        """Whether most pages in the site's templates show a date, as on a blog or a forum."""
        fitting = [page for page in self.summaries.values() if page.fits_layout and page.container_count == 1]
        dated = [
            page for page in self.summaries.values() if page.is_thread or (page.day and page.fits_layout)
        ]
        return len(dated) > len(fitting) / 2

    @cached_property
    def boilerplate(self) -> set[int]:
        """The runs that many of the site's pages share."""
        # Copies of one page count once, or a small site's articles would all be boilerplate.
        paths_by_title = {summary.title: path for path, summary in self.summaries.items()}
        sample = sorted(paths_by_title.values(), key=digest_of)[:_BOILERPLATE_SAMPLE]
        page_counts: Counter[int] = Counter()
        for path in sample:
            page_counts.update(self._catalogue.own_runs(path))
        min_pages = max(_MIN_BOILERPLATE_PAGES, _MIN_BOILERPLATE_SHARE * len(sample))
        return {run for run, count in page_counts.items() if count >= min_pages}

    def _follow_redirects(self, address: str) -> str | None:
        for _ in range(_MAX_REDIRECTS):
            path = self._finder.find(address)
            if not path or self.pages[path].state != "redirect":
                return path
            target = self._store.redirect_target(self.pages[path])
            if target is None:
                break
            address = target
        return None
