"""The source for a published site, which gives the site's articles as items."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from anyio import to_thread

from sitehub_core.model.errors import SourceError
from sitehub_core.model.recognition import Origin, Recognition
from sitehub_core.model.source import BaseSource, Listing, Record
from sitehub_core.text.decoding import UNENCODABLE
from sitehub_web.extractor import WITHHELD_PREFIX, ArticleExtractor, ClassifiedPages
from sitehub_web.folder import BuiltFolder
from sitehub_web.last_sitemap import MISSING_SITEMAP
from sitehub_web.live import LiveSite
from sitehub_web.paths import HOME, Scope
from sitehub_web.recognition import recognise_site
from sitehub_web.settings import WebSettings
from sitehub_web.store import PageStore

_LEFT_OUT_WORDING = {
    "locked": "locked",
    "noindex": "marked noindex",
    "forbidden": "forbidden by robots.txt",
    "omitted": "not in the sitemap",
    "empty": "without content",
}
"""The words with which `doctor` reports each reason for leaving pages out."""
_NEEDS_BROWSER = (
    "its pages are empty until a script has run, so they need a browser, or it shows a challenge; "
    "build the site as static pages, or add its Markdown or its database instead"
)


class WebSource(BaseSource[WebSettings]):
    """A source that reads the articles of any published site, from its built folder or over HTTP."""

    settings_class = WebSettings
    default_name = "网站"
    content_type = "page"
    type_words = ("文章", "博客", "博文", "文档")

    def __init__(self, settings: WebSettings) -> None:
        super().__init__(settings)
        self._scope = Scope(settings.base_url, settings.include, settings.exclude)

    @classmethod
    async def recognise(cls, origin: Origin) -> Sequence[Recognition]:
        """Tell the `add` command whether its argument is a website, a built site or a generator's project."""
        recognition = recognise_site(origin)
        return [recognition] if recognition else []

    async def listing(self, buckets: Collection[str] | None = None) -> Listing:
        """Refresh the stored copies of the site's pages, and return the version of each article."""
        await self._site.refresh()
        classified = await self._classify_pages()
        if not classified.article_versions:
            await to_thread.run_sync(self._raise_if_unreadable, classified)
        self.warnings = [*self._site.warnings, *classified.problems]
        return Listing(classified.article_versions, checksums=None)

    async def records(self, ids: Sequence[str], *, for_index: bool = False) -> Sequence[Record]:
        """Return the articles at these paths.

        The pages are first refetched, unless `for_index` says that they are wanted for building the search index.
        """
        paths = [path for path in ids if not UNENCODABLE.search(path)]
        if not for_index:
            if await to_thread.run_sync(self._extractor.has_layout):
                await self._site.refresh_pages(paths)
            else:
                await self.listing()
        return await to_thread.run_sync(self._extractor.records, paths, abandon_on_cancel=True)

    async def diagnose(self) -> Sequence[str]:
        """Return `doctor`'s notes: whether the sitemap is missing, and how many pages were left out and why."""
        classified = await self._classify_pages()
        notes = []
        if self._site.has_lost_sitemap:
            notes.append(MISSING_SITEMAP)
        notes.extend(self._describe_left_out(classified))
        return notes

    async def run(self) -> None:
        """Recheck a live site's pages in the background, for as long as the site is served."""
        await self._site.run()

    @property
    def progress(self) -> tuple[int, int] | None:
        """How many pages the running crawl has fetched and how many it knows of, or None if no crawl is running."""
        return self._site.progress

    async def aclose(self) -> None:
        """Close the connections to the site, and the page store."""
        await self._site.aclose()
        await to_thread.run_sync(self._store.close)

    @cached_property
    def _store(self) -> PageStore:
        return PageStore(self.cache_dir)

    @cached_property
    def _extractor(self) -> ArticleExtractor:
        return ArticleExtractor(self._store, self._scope, self.settings)

    @cached_property
    def _site(self) -> BuiltFolder | LiveSite:
        if self.settings.path:
            return BuiltFolder(self.settings.path, self._store, self._scope, self.settings.encoding)
        return LiveSite(self.settings, self._store, self._scope)

    async def _classify_pages(self) -> ClassifiedPages:
        return await to_thread.run_sync(self._extractor.classify_pages, abandon_on_cancel=True)

    def _describe_left_out(self, classified: ClassifiedPages) -> Iterator[str]:
        """Yield a line such as `left out: 2 pages locked` for each reason that keeps pages out."""
        counts = classified.other_counts + self._site.left_out
        counts["empty"] += counts["blank"]
        wordings = dict(_LEFT_OUT_WORDING)
        for reason in counts:
            if reason.startswith(WITHHELD_PREFIX):
                wordings[reason] = reason.removeprefix(WITHHELD_PREFIX)
        for reason, wording in wordings.items():
            count = counts[reason]
            if count:
                noun = "page" if count == 1 else "pages"
                yield f"left out: {count} {noun} {wording}"

    def _raise_if_unreadable(self, classified: ClassifiedPages) -> None:
        """Raise `SourceError` if the reason why a site has no articles is that it cannot be read.

        If the owner has removed or locked every page, the site is simply empty, and nothing is raised.
        """
        home = self._store.page(HOME)
        if home and home.problem:
            raise SourceError(home.problem)
        counts = classified.other_counts
        if self.settings.selector and counts["empty"]:
            raise SourceError("no page has the element that `selector` names; correct it, or remove it")
        has_blank_home = home is not None and home.state == "blank"
        has_blank_pages = has_blank_home or counts["blank"] or counts["empty"]
        has_other_pages = counts["list"] or counts["locked"] or counts["noindex"]
        if has_blank_pages and not has_other_pages:
            raise SourceError(_NEEDS_BROWSER)
