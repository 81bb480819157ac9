"""Extraction of items from the stored copies of a site's pages.

First the site's layout (which HTML element holds the content) is inferred from a sample of the pages. Then each page is
classified, and those that are articles are converted to items.
"""

import logging
import threading
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from sitehub_core.model.items import Item, Skipped
from sitehub_core.model.source import Record
from sitehub_core.sources.folder.front_matter import split_front_matter
from sitehub_core.sources.privacy_fields import Fields, judge_publication
from sitehub_web import docsify
from sitehub_web.hashing import digest_of
from sitehub_web.layout import SAMPLE_SIZE, Layout, learn_layout
from sitehub_web.page_info import PageInfo, inspect_html
from sitehub_web.page_reader import PageReader, make_item
from sitehub_web.page_types import PageClassifier
from sitehub_web.paths import Scope, key_of, looks_like_a_list
from sitehub_web.settings import WebSettings
from sitehub_web.store import UNLISTED, PageCopy, PageStore, StoredPage

logger = logging.getLogger(__name__)

WITHHELD_PREFIX = "withheld: "
"""A docsify page that its front matter keeps private gets a page type made of this prefix and the reason."""
_LAYOUT_NOTE = "layout"
"""The key under which the page store saves the site's `Layout`, as JSON."""
_SAMPLE_NOTE = "sampled"
"""The key under which the page store saves a hash of the sampled pages from which the `Layout` was inferred."""
_MARKUP_PER_CONTENT = 4
"""A rough ratio of the length of a page's source to the length of the item that is made from it."""


@dataclass(frozen=True, slots=True)
class ClassifiedPages:
    """The result of classifying a site's stored pages: the articles, and counts of the pages that are not."""

    article_versions: dict[str, str]
    """The version of each article, by its path."""
    other_counts: Counter[str]
    """How many of the other pages have each state or page type, such as `locked` or `list`."""
    problems: list[str]
    """A message for each page that could not be read."""


class _CachedFrontMatter(NamedTuple):
    """The front matter fields of a docsify page, and the digest of the text that they were parsed from."""

    digest: str
    fields: Fields


def inspect_page(text: str, path: str, scope: Scope) -> PageInfo:
    """Return the state, links and text hashes of a page, which may be HTML or a docsify Markdown file."""
    if docsify.is_markdown(path):
        return docsify.inspect_markdown(text, scope)
    return inspect_html(text, path, scope)


class ArticleExtractor:
    """The step that decides which stored pages are articles, and converts the articles to items.

    Every method blocks.
    """

    def __init__(self, store: PageStore, scope: Scope, settings: WebSettings) -> None:
        self._store = store
        self._scope = scope
        self._settings = settings
        self._classify_lock = threading.Lock()
        self._front_matter_by_path: dict[str, _CachedFrontMatter] = {}

    def has_layout(self) -> bool:
        """Return whether the site's `Layout`, which says where a page's content is, has been inferred and stored.

        Until then, no page can be converted to an item.
        """
        return bool(self._store.note(_LAYOUT_NOTE))

    def classify_pages(self) -> ClassifiedPages:
        """Decide which stored pages are articles.

        This needs the site's `Layout`, which says where a page's content is. The layout is inferred from a sample of
        the pages, and is first inferred again if those pages have changed.
        """
        with self._classify_lock:
            pages = [page for page in self._store.pages().values() if page.state != "gone"]
            problems = [f"{page.path}: {page.problem}" for page in pages if page.problem]
            wanted = list(filter(self._is_wanted, pages))
            layout_json = self._update_layout(wanted)

            article_versions = {}
            other_counts: Counter[str] = Counter()
            seen_articles = set()
            for page in wanted:
                page_type = self._page_type(page, layout_json)
                if page_type != "article":
                    other_counts[page_type] += 1
                    continue
                # `a`, `a/` and `a.html` may all give one article.
                identity = (key_of(page.path), page.digest)
                if identity not in seen_articles:
                    seen_articles.add(identity)
                    article_versions[page.path] = _version(page, layout_json)
            return ClassifiedPages(article_versions, other_counts, problems)

    def records(self, paths: Iterable[str]) -> list[Record]:
        """Return a `Record` (id, version and a function that builds the item) for each stored article in `paths`."""
        layout_json = self._store.note(_LAYOUT_NOTE)
        if not layout_json:
            return []
        records = []
        for path in paths:
            copy = self._store.page_with_text(path)
            if not copy or not self._is_wanted(copy.page):
                continue
            if self._page_type(copy.page, layout_json, copy) == "article":
                size = len(copy.text) // _MARKUP_PER_CONTENT
                convert = partial(self._convert, copy, layout_json)
                records.append(Record(copy.page.path, _version(copy.page, layout_json), size, convert))
        return records

    def _is_wanted(self, page: StoredPage) -> bool:
        return page.lastmod != UNLISTED and self._scope.wants(page.path)

    def _update_layout(self, pages: Sequence[StoredPage]) -> str:
        """Return the site's `Layout` as JSON. Infer it again first if the pages sampled for it have changed."""
        sample = _choose_sample(pages)
        sample_digest = digest_of("".join(page.digest for page in sample))
        if self._store.note(_SAMPLE_NOTE) != sample_digest or not self.has_layout():
            copies = [self._store.page_with_text(page.path) for page in sample]
            texts = [copy.text for copy in copies if copy]
            layout = learn_layout(texts, self._settings.selector, self._settings.zone)
            self._store.set_note(_LAYOUT_NOTE, layout.model_dump_json())
            self._store.set_note(_SAMPLE_NOTE, sample_digest)
        return self._store.note(_LAYOUT_NOTE)

    def _page_type(self, page: StoredPage, layout_json: str, copy: PageCopy | None = None) -> str:
        """Return `article`, or else the page type or state that keeps a page from being served.

        A caller that has already loaded the page's text passes it as `copy`.
        """
        if page.state != "page":
            return page.state
        if docsify.is_markdown(page.path):
            return self._docsify_page_type(page)
        layout_digest = digest_of(layout_json)
        if page.classified_for == page.digest + layout_digest:
            return page.page_type

        copy = copy or self._load_copy(page)
        try:
            reader = self._reader(copy, layout_json)
            classifier = PageClassifier(reader, page.path, self._scope)
            page_type: str = classifier.classify(has_selector=bool(self._settings.selector))
        # Converting the page will fail too, and that failure is reported with the page's path.
        except Exception:
            page_type = "article"
        self._store.update(page.path, page_type=page_type, classified_for=copy.page.digest + layout_digest)
        return page_type

    def _docsify_page_type(self, page: StoredPage) -> str:
        """Classify a docsify page as `article`, `list`, or withheld because of its front matter.

        The result is not cached, because it changes when a publication or expiry date in the front matter passes.
        """
        if not docsify.is_article(page):
            return "list"
        fields = self._front_matter_fields(page)
        settings = self._settings
        reason = judge_publication(
            fields, settings.public_statuses, settings.zone, " in the front matter"
        ).reason
        if reason:
            return f"{WITHHELD_PREFIX}{reason}"
        return "article"

    def _front_matter_fields(self, page: StoredPage) -> Fields:
        cached = self._front_matter_by_path.get(page.path)
        if not cached or cached.digest != page.digest:
            copy = self._load_copy(page)
            front_matter, _ = split_front_matter(copy.text)
            cached = _CachedFrontMatter(copy.page.digest, front_matter.fields)
            self._front_matter_by_path[page.path] = cached
        return cached.fields

    def _load_copy(self, page: StoredPage) -> PageCopy:
        """Return a page's latest copy, or a copy with no text if the page has been removed meanwhile."""
        return self._store.page_with_text(page.path) or PageCopy(page, "")

    def _convert(self, copy: PageCopy, layout_json: str) -> Item | Skipped:
        """Convert a stored article to an item, or return `Skipped` if the conversion fails."""
        path = copy.page.path
        try:
            if docsify.is_markdown(path):
                return docsify.make_item(copy.text, path, self._scope, self._settings.zone)
            url = self._scope.url_of(path) if self._scope.has_base_url else None
            return make_item([self._reader(copy, layout_json)], path, url, copy.page.published)
        except Exception as error:
            logger.debug("converting %r failed", path, exc_info=True)
            return Skipped(path, f"it could not be converted ({type(error).__name__}); please report this")

    def _reader(self, copy: PageCopy, layout_json: str) -> PageReader:
        layout = Layout.model_validate_json(layout_json)
        return PageReader(copy.text, self._scope.url_of(copy.page.path), layout, self._settings.zone)


def _choose_sample(pages: Sequence[StoredPage]) -> list[StoredPage]:
    """Choose the sample of HTML pages from which the site's `Layout` is inferred, preferring likely articles.

    The choice depends only on which pages there are, so every process arrives at the same layout.
    """
    html_pages = [page for page in pages if page.state == "page" and not docsify.is_markdown(page.path)]
    likely_articles = [page for page in html_pages if key_of(page.path) and not looks_like_a_list(page.path)]
    shuffled = sorted(likely_articles or html_pages, key=lambda page: digest_of(key_of(page.path)))
    return shuffled[:SAMPLE_SIZE]


def _version(page: StoredPage, layout_json: str) -> str:
    """Return an article's version: a hash of everything that its item is made from."""
    return digest_of(f"{page.digest} {page.published} {layout_json}")
