"""From the stored pages to items: the layout is learnt, each page is judged, and articles are converted."""

import logging
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from sitehub_core.model.items import Item, Skipped
from sitehub_core.model.source import Record
from sitehub_core.sources.flags import Fields, judge
from sitehub_core.sources.folder.front_matter import split_front_matter
from sitehub_web import docsify
from sitehub_web.article import PageReader
from sitehub_web.layout import SAMPLE_SIZE, Layout, learn
from sitehub_web.page import Facts, read_facts
from sitehub_web.paths import Scope, key_of, looks_like_a_list
from sitehub_web.settings import WebSettings
from sitehub_web.store import UNLISTED, Page, PageStore, digest_of

logger = logging.getLogger(__name__)

WITHHELD = "withheld: "
"""Starts the verdict on a docsify page that its front matter keeps back. The reason follows."""


@dataclass(frozen=True, slots=True)
class Survey:
    """The site's articles, and what became of its other pages."""

    versions: dict[str, str]
    others: Counter[str]
    """By state or verdict."""
    problems: list[str]


def facts_of(text: str, path: str, scope: Scope) -> Facts:
    return docsify.read_facts(text, scope) if docsify.is_markdown(path) else read_facts(text, path, scope)


class Catalogue:
    """Says which of the stored pages are articles, and gives them as items. Every method blocks."""

    def __init__(self, store: PageStore, scope: Scope, settings: WebSettings) -> None:
        self._store, self._scope, self._settings = store, scope, settings
        self._surveying = threading.Lock()
        self._front_matter: dict[str, tuple[str, Fields]] = {}  # By path, each with its page's digest.

    @property
    def is_learnt(self) -> bool:
        return bool(self._store.note("layout"))

    def survey(self) -> Survey:
        with self._surveying:
            pages = [page for page in self._store.pages().values() if page.state != "gone"]
            wanted = [page for page in pages if self._is_wanted(page)]
            layout = self._learn([page for page in wanted if page.state == "page"])
            survey = Survey({}, Counter(), [f"{page.path}: {page.problem}" for page in pages if page.problem])
            seen = set()
            for page in wanted:
                verdict = self._verdict(page, layout) if page.state == "page" else page.state
                if verdict != "article":
                    survey.others[verdict] += 1
                elif (
                    same := (key_of(page.path), page.digest)
                ) not in seen:  # `a`, `a/` and `a.html` may all answer.
                    seen.add(same)
                    survey.versions[page.path] = _version(page, layout)
            return survey

    def records(self, paths: Iterable[str]) -> list[Record]:
        """Of those that are articles."""
        layout = self._store.note("layout")
        found = []
        for page, text in filter(None, map(self._store.copy, paths if layout else ())):
            if (
                page.state == "page"
                and self._is_wanted(page)
                and self._verdict(page, layout, text) == "article"
            ):
                convert = partial(self._item, page, text, layout)
                found.append(Record(page.path, _version(page, layout), len(text) // 4, convert))
        return found

    def _is_wanted(self, page: Page) -> bool:
        return page.mark != UNLISTED and self._scope.wants(page.path)

    def _learn(self, pages: Sequence[Page]) -> str:
        """The layout as JSON. The sample depends only on which pages there are, so every process agrees."""
        pages = [page for page in pages if not docsify.is_markdown(page.path)]
        likely = [page for page in pages if key_of(page.path) and not looks_like_a_list(page.path)] or pages
        sample = sorted(likely, key=lambda page: digest_of(key_of(page.path)))[:SAMPLE_SIZE]
        sampled = digest_of("".join(page.digest for page in sample))
        if self._store.note("sampled") != sampled or not self.is_learnt:
            texts = [copy[1] for page in sample if (copy := self._store.copy(page.path))]
            layout = learn(texts, self._settings.selector, self._settings.zone)
            self._store.set_note("layout", layout.model_dump_json())
            self._store.set_note("sampled", sampled)
        return self._store.note("layout")

    def _verdict(self, page: Page, layout: str, text: str | None = None) -> str:
        if docsify.is_markdown(page.path):
            is_article = docsify.is_page(page.path) and page.gist != "0"
            return (self._withheld_by_front_matter(page) or "article") if is_article else "list"
        if page.judged_as == page.digest + digest_of(layout):
            return page.verdict
        if text is None:
            page, text = self._store.copy(page.path) or (page, "")
        try:
            verdict: str = self._reader(page, text, layout).verdict(is_chosen=bool(self._settings.selector))
        except Exception:  # Converting it fails too, and that names the page.
            verdict = "article"
        self._store.update(page.path, verdict=verdict, judged_as=page.digest + digest_of(layout))
        return verdict

    def _withheld_by_front_matter(self, page: Page) -> str:
        """Why a docsify page stays out, if it does. This is judged anew each time, since its dates pass."""
        digest, fields = self._front_matter.get(page.path, ("", {}))
        if digest != page.digest:
            page, text = self._store.copy(page.path) or (page, "")
            fields = split_front_matter(text)[0].fields
            self._front_matter[page.path] = page.digest, fields
        settings = self._settings
        reason = judge(fields, settings.public_statuses, settings.zone, " in the front matter").reason
        return f"{WITHHELD}{reason}" if reason else ""

    def _item(self, page: Page, text: str, layout: str) -> Item | Skipped:
        try:
            if docsify.is_markdown(page.path):
                return docsify.item_of(text, page.path, self._scope, self._settings.zone)
            return self._reader(page, text, layout).item(page.published)
        except Exception as error:
            logger.debug("converting %r failed", page.path, exc_info=True)
            return Skipped(
                page.path, f"it could not be converted ({type(error).__name__}); please report this"
            )

    def _reader(self, page: Page, text: str, layout: str) -> PageReader:
        return PageReader(
            text, page.path, self._scope, Layout.model_validate_json(layout), self._settings.zone
        )


def _version(page: Page, layout: str) -> str:
    return digest_of(f"{page.digest} {page.published} {layout}")
