"""The source for a published site, which gives the site's articles as items."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property

from anyio import to_thread

from sitehub_core.model.errors import SourceError
from sitehub_core.model.recognition import Origin, Recognition
from sitehub_core.model.settings import is_web_address
from sitehub_core.model.source import BaseSource, Listing, Record
from sitehub_core.text.decoding import UNENCODABLE
from sitehub_web.addresses import HOME, Scope
from sitehub_web.catalogue.extractor import FAILED, ArticleExtractor
from sitehub_web.catalogue.left_out import describe_left_out
from sitehub_web.catalogue.verdicts import LIST, CatalogueStore
from sitehub_web.crawl.live import LiveSite
from sitehub_web.folder import BuiltFolder
from sitehub_web.pages.inventory import Inventory
from sitehub_web.pages.store import PageStore
from sitehub_web.settings import WebSettings

_NEEDS_BROWSER = (
    "its pages are empty until a script has run, so they need a browser, or it shows a challenge; "
    "build the site as static pages, or add its Markdown or its database instead"
)


class WebSource(BaseSource[WebSettings]):
    """A source that reads the articles of any published site, from its built folder or over HTTP."""

    settings_class = WebSettings
    default_name = "网站"
    content_type = "page"
    draft_kind = "post"
    type_words = ("文章", "博客", "博文", "文档")

    def __init__(self, settings: WebSettings) -> None:
        super().__init__(settings)
        self._scope = Scope(settings.base_url, settings.include, settings.exclude)

    @classmethod
    async def recognise(cls, origin: Origin) -> Sequence[Recognition]:
        """Tell the `add` command whether its argument is a website, a built site or a generator's project."""
        from sitehub_web.adding.recognition import recognise_site

        recognition = recognise_site(origin)
        return [recognition] if recognition else []

    @property
    def copies_key(self) -> str:
        """The site's address, with its folder and `encoding`. No other setting changes the copies of its pages."""
        return f"{self.settings.base_url} {self.settings.path or ''} {self.settings.encoding}"

    def folder_of(self, item_id: str) -> str:
        """Return the folder in a page's path. A slash in its query makes no folder."""
        path, _, _ = item_id.partition("?")
        folder, _, _ = path.strip("/").rpartition("/")
        return folder

    async def listing(self, buckets: Collection[str] | None = None) -> Listing:
        """Refresh the stored copies of the site's pages, and return the version of each article."""
        inventory = await self._site.refresh()
        versions = await to_thread.run_sync(self._extractor.classify, inventory, abandon_on_cancel=True)
        if not versions:
            await to_thread.run_sync(self._raise_if_unreadable)
        self.warnings = [*inventory.warnings, *await to_thread.run_sync(self._problems, inventory)]
        return Listing(versions, checksums=None)

    async def records(self, ids: Sequence[str], *, for_index: bool = False) -> Sequence[Record]:
        """Return the articles at these paths, or at these URLs, as a browser showed them to the person who pasted one.

        The pages are first refetched, unless `for_index` says that they are wanted for building the search index.
        """
        paths_by_id = await to_thread.run_sync(self._paths_by_id, ids)
        paths = list(dict.fromkeys(paths_by_id.values()))
        if not for_index:
            await self._refresh_items(paths)
        records = await to_thread.run_sync(self._extractor.records, paths, abandon_on_cancel=True)
        by_path = {record.id: record for record in records}
        return [
            replace(by_path[path], id=item_id) for item_id, path in paths_by_id.items() if path in by_path
        ]

    async def left_out(self) -> Sequence[str]:
        """Return lines that name the pages which are no items, by reason."""

        def describe() -> list[str]:
            return describe_left_out(self._catalogue.verdicts(), self._extractor.last_inventory())

        return await to_thread.run_sync(describe)

    async def run(self) -> None:
        """Recheck a live site's pages in the background, for as long as the site is served."""
        await self._site.run()

    @property
    def progress(self) -> tuple[int, int] | None:
        """How many pages the running crawl has fetched and how many it knows of, or None if no crawl is running."""
        return self._site.progress

    async def aclose(self) -> None:
        """Close the connections to the site and to the stores."""
        await self._site.aclose()
        await to_thread.run_sync(self._store.close)
        await to_thread.run_sync(self._catalogue.close)

    @cached_property
    def _store(self) -> PageStore:
        return PageStore(self.copies_dir or self.cache_dir)

    @cached_property
    def _catalogue(self) -> CatalogueStore:
        return CatalogueStore(self.cache_dir)

    @cached_property
    def _extractor(self) -> ArticleExtractor:
        return ArticleExtractor(self._store, self._catalogue, self._scope, self.settings)

    @cached_property
    def _site(self) -> BuiltFolder | LiveSite:
        if self.settings.path:
            return BuiltFolder(self.settings.path, self._store, self._scope, self.settings.encoding)
        return LiveSite(self.settings, self._store, self._catalogue, self._scope)

    def _paths_by_id(self, ids: Sequence[str]) -> dict[str, str]:
        paths = {}
        for item_id in ids:
            if UNENCODABLE.search(item_id):
                continue
            path = self._extractor.item_id_at(item_id) if is_web_address(item_id) else item_id
            if path:
                paths[item_id] = path
        return paths

    async def _refresh_items(self, paths: Sequence[str]) -> None:
        """Bring the pages of some items up to date, and with them the whole site only if that is needed."""
        extractor = self._extractor
        if not await to_thread.run_sync(self._has_pages):
            await self.listing()
            return
        needs_listing = False
        for path in paths:
            pages = await to_thread.run_sync(extractor.pages_of, path)
            needs_listing |= await self._site.refresh_item(pages)
        if needs_listing:
            await self.listing()
            return

        def classify_if_outdated() -> None:
            if not all(map(extractor.is_verdict_current, paths)):
                extractor.classify(extractor.last_inventory())

        await to_thread.run_sync(classify_if_outdated, abandon_on_cancel=True)

    def _has_pages(self) -> bool:
        """Return whether the site has been read before, and neither of its stores has been deleted since."""
        return self._extractor.has_catalogue() and not self._store.is_empty()

    def _problems(self, inventory: Inventory) -> list[str]:
        """Return a warning for each wanted page that could not be read."""
        problems = self._store.problems()
        for path in self._catalogue.paths_with_role(FAILED):
            problems[path] = "it could not be read as a page; please report this"
        wanted = [path for path in problems if path in inventory.reached and self._scope.wants(path)]
        return [f"{path}: {problems[path]}" for path in sorted(wanted)]

    def _raise_if_unreadable(self) -> None:
        """Raise `SourceError` if the reason why a site has no articles is that it cannot be read.

        If the owner has removed or locked every page, the site is simply empty, and nothing is raised.
        """
        home = self._store.page(HOME)
        if home and home.problem:
            raise SourceError(
                f"the home page cannot be read: {home.problem}" if home.failures else home.problem
            )
        counts = Counter(verdict.role for verdict in self._catalogue.verdicts().values())
        if counts["unselected"] or (self.settings.selector and counts[LIST] and not counts["locked"]):
            raise SourceError("no page has the element that `selector` names; correct it, or remove it")
        has_other_pages = counts[LIST] or counts["locked"] or counts["noindex"]
        if counts["blank"] and not has_other_pages:
            raise SourceError(_NEEDS_BROWSER)
