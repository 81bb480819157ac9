"""The published site as a source of items."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property

from anyio import to_thread

from sitehub_core.model.errors import SourceError
from sitehub_core.model.recognition import Origin, Recognition
from sitehub_core.model.source import BaseSource, Listing, Record
from sitehub_core.text.decoding import UNENCODABLE
from sitehub_web.catalogue import WITHHELD, Catalogue, Survey
from sitehub_web.folder import BuiltFolder
from sitehub_web.last_sitemap import MISSING_SITEMAP
from sitehub_web.live import LiveSite
from sitehub_web.paths import HOME, Scope
from sitehub_web.recognition import find_site
from sitehub_web.settings import WebSettings
from sitehub_web.store import PageStore

_LEFT_OUT = {
    "locked": "locked",
    "noindex": "marked noindex",
    "forbidden": "forbidden by robots.txt",
    "omitted": "not in the sitemap",
    "empty": "without content",
}
_NEEDS_BROWSER = (
    "its pages are empty until a script has run, so they need a browser, or it shows a challenge; "
    "build the site as static pages, or add its Markdown or its database instead"
)


class WebSource(BaseSource[WebSettings]):
    """Reads the articles of any site, from its built folder or over HTTP."""

    settings_class = WebSettings
    default_name = "网站"
    content_type = "page"
    type_words = ("文章", "博客", "博文", "文档")

    def __init__(self, settings: WebSettings) -> None:
        super().__init__(settings)
        self._scope = Scope(settings.base_url, settings.include, settings.exclude)

    @classmethod
    async def recognise(cls, origin: Origin) -> Sequence[Recognition]:
        match = find_site(origin)
        return [match] if match else []

    async def listing(self, buckets: Collection[str] | None = None) -> Listing:
        await self._origin.survey()
        survey = await to_thread.run_sync(self._catalogue.survey, abandon_on_cancel=True)
        if not survey.versions:
            await to_thread.run_sync(self._explain_emptiness, survey)
        self.warnings = [*self._origin.warnings, *survey.problems]
        return Listing(survey.versions, checksums=None)

    async def records(self, ids: Sequence[str], *, for_index: bool = False) -> Sequence[Record]:
        ids = [path for path in ids if not UNENCODABLE.search(path)]
        if not for_index:
            is_learnt = await to_thread.run_sync(lambda: self._catalogue.is_learnt)
            await (self._origin.check(ids) if is_learnt else self.listing())
        return await to_thread.run_sync(self._catalogue.records, ids, abandon_on_cancel=True)

    async def diagnose(self) -> Sequence[str]:
        survey = await to_thread.run_sync(self._catalogue.survey, abandon_on_cancel=True)
        notes = [MISSING_SITEMAP] if self._origin.has_lost_sitemap else []
        return [*notes, *self._left_out(survey)]

    async def run(self) -> None:
        await self._origin.run()

    @property
    def progress(self) -> tuple[int, int] | None:
        return self._origin.progress

    async def aclose(self) -> None:
        await self._origin.aclose()
        await to_thread.run_sync(self._store.close)

    @cached_property
    def _store(self) -> PageStore:
        return PageStore(self.cache_dir)

    @cached_property
    def _catalogue(self) -> Catalogue:
        return Catalogue(self._store, self._scope, self.settings)

    @cached_property
    def _origin(self) -> BuiltFolder | LiveSite:
        if self.settings.path:
            return BuiltFolder(self.settings.path, self._store, self._scope, self.settings.encoding)
        return LiveSite(self.settings, self._store, self._scope)

    def _left_out(self, survey: Survey) -> Iterator[str]:
        counts = survey.others + self._origin.left_out
        counts["empty"] += counts["blank"]
        reasons = {
            verdict: verdict.removeprefix(WITHHELD) for verdict in counts if verdict.startswith(WITHHELD)
        }
        for state, words in (_LEFT_OUT | reasons).items():
            if count := counts[state]:
                yield f"left out: {count} {'page' if count == 1 else 'pages'} {words}"

    def _explain_emptiness(self, survey: Survey) -> None:
        """Raises if the site cannot be read at all. One that has withdrawn every page is simply empty."""
        home, others = self._store.page(HOME), survey.others + self._origin.left_out
        if home and home.problem:
            raise SourceError(home.problem)
        is_blank = others["blank"] + others["empty"] or (home and home.state == "blank")
        if is_blank and self.settings.selector and others["empty"]:
            raise SourceError("no page has the element that `selector` names; correct it, or remove it")
        if is_blank and not any(others[state] for state in ("list", "locked", "noindex")):
            raise SourceError(_NEEDS_BROWSER)
