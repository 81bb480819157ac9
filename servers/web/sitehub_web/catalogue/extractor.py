"""Making items from the stored copies of a site's pages.

First the site's layout (which HTML element holds the content) is inferred from a sample of the pages. Then each page is
summarised, the catalogue decides which are articles, and those are converted to items.
"""

import logging
import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache, partial

from sitehub_core.model.items import Item, Skipped
from sitehub_core.model.source import Record
from sitehub_core.sources.folder.front_matter import split_front_matter
from sitehub_core.sources.privacy_fields import Fields, judge_publication
from sitehub_web.addresses import Scope, looks_like_a_list, loose_key, path_of
from sitehub_web.catalogue.classifier import classify_pages
from sitehub_web.catalogue.site_texts import SiteTexts
from sitehub_web.catalogue.summaries import PageSummary, summarise
from sitehub_web.catalogue.verdicts import ARTICLE, LIST, CatalogueStore, Verdict
from sitehub_web.hashing import digest_of, short_digest_of
from sitehub_web.pages import docsify
from sitehub_web.pages.inventory import Inventory
from sitehub_web.pages.link_rules import names_user
from sitehub_web.pages.page_links import LinkResolver
from sitehub_web.pages.store import PageCopy, PageStore, StoredPage
from sitehub_web.reading.layout import SAMPLE_SIZE, Layout, learn_layout
from sitehub_web.reading.page_reader import PageReader, make_item
from sitehub_web.settings import WebSettings

logger = logging.getLogger(__name__)

WITHHELD_PREFIX = "withheld: "
"""A docsify page that its front matter keeps private gets a role made of this prefix and the reason."""
FAILED = "failed"
"""The role of a page that could not be summarised."""
# The keys of the notes in the catalogue's store.
_LAYOUT_NOTE = "layout"
_SAMPLE_NOTE = "sampled"
_INVENTORY_NOTE = "inventory"
_CLASSIFIED_NOTE = "classified"
_MARKUP_PER_CONTENT = 4
"""A rough ratio of the length of a page's source to the length of the item that is made from it."""


class ArticleExtractor:
    """The step that decides which stored pages are articles, and converts the articles to items.

    Every method blocks.
    """

    def __init__(
        self, store: PageStore, catalogue: CatalogueStore, scope: Scope, settings: WebSettings
    ) -> None:
        self._store = store
        self._catalogue = catalogue
        self._scope = scope
        self._settings = settings
        self._classify_lock = threading.Lock()
        self._front_matter_fields = lru_cache(maxsize=2**15)(self._load_front_matter_fields)

    def has_catalogue(self) -> bool:
        """Return whether the site's pages have been classified. Until then, no page can be converted to an item."""
        return bool(self._catalogue.note(_CLASSIFIED_NOTE))

    def last_inventory(self) -> Inventory:
        """Return the reachable pages as they were given to `classify`, by this process or by another."""
        return Inventory.model_validate_json(self._catalogue.note(_INVENTORY_NOTE) or "{}")

    def classify(self, inventory: Inventory) -> dict[str, str]:
        """Decide what each reachable page is, and return the version of each article by its path."""
        with self._classify_lock:
            pages = self._reachable_pages(inventory)
            layout_json = self._update_layout(pages, inventory)
            inventory_json = inventory.model_dump_json()
            self._catalogue.set_note(_INVENTORY_NOTE, inventory_json)

            copies = [(page.path, page.state, page.digest) for page in pages.values()]
            signature = digest_of(repr((copies, layout_json, inventory.feed_dates)))
            # A docsify page's verdict changes when a date in its front matter passes.
            is_docsify = any(map(docsify.is_markdown, pages))
            if is_docsify or signature != self._catalogue.note(_CLASSIFIED_NOTE):
                self._catalogue.replace_verdicts(self._judge(pages, inventory, layout_json))
                self._catalogue.set_note(_CLASSIFIED_NOTE, signature)

            versions = {}
            for path, verdict in self._catalogue.verdicts().items():
                if verdict.role == ARTICLE and pages.keys() >= set(verdict.parts):
                    versions[path] = _version([pages[part] for part in verdict.parts], verdict, layout_json)
            return versions

    def pages_of(self, path: str) -> Sequence[str]:
        """Return the paths of the pages that the item at a path is made of, or just that path if it is no item."""
        verdict = self._catalogue.verdict(path)
        return verdict.parts if verdict and verdict.role == ARTICLE else [path]

    def item_id_at(self, url: str) -> str | None:
        """Return the id of the item that a URL shows, also if the URL is of a later page, a copy or a redirect."""
        address = self._scope.resolve(url)
        verdict = self._catalogue.verdict(path_of(address)) if address is not None else None
        return verdict.parts[0] if verdict and verdict.parts else None

    def is_verdict_current(self, path: str) -> bool:
        """Return whether the verdict on a page still fits the latest copies. An edit of the text does not change it."""
        verdict = self._catalogue.verdict(path)
        if not verdict:
            return True
        pages = list(filter(None, map(self._store.page, self.pages_of(path))))
        return verdict.outline == self._outline(pages, verdict.role, self._catalogue.note(_LAYOUT_NOTE))

    def records(self, paths: Iterable[str]) -> list[Record]:
        """Return a `Record` (id, version and a function that builds the item) for each stored article in `paths`."""
        layout_json = self._catalogue.note(_LAYOUT_NOTE)
        records = []
        for path in paths:
            verdict = self._catalogue.verdict(path)
            if not verdict or verdict.role != ARTICLE:
                continue
            copies = [
                copy for copy in map(self._store.copy_of, verdict.parts) if copy and copy.page.state == "page"
            ]
            if not copies or copies[0].page.path != path or self._withheld_reason(copies[0].page):
                continue
            size = sum(len(copy.text) for copy in copies) // _MARKUP_PER_CONTENT
            version = _version([copy.page for copy in copies], verdict, layout_json)
            records.append(Record(path, version, size, partial(self._convert, copies, verdict, layout_json)))
        return records

    def _reachable_pages(self, inventory: Inventory) -> dict[str, StoredPage]:
        """Return the stored pages that a visitor can reach, with those that a read has since added to a thread."""
        stored = self._store.pages()
        stored_by_address = {page.address: page for page in stored.values()}
        unread = {path for paths in inventory.unread.values() for path in paths}
        pages = {path: page for path, page in stored.items() if path in inventory.reached}
        for page in list(pages.values()):
            later = stored_by_address.get(page.next_page) if page.next_page else None
            while later and later.path not in pages and later.path not in unread:
                if self._scope.excludes(later.path):
                    break
                pages[later.path] = later
                later = stored_by_address.get(later.next_page) if later.next_page else None
        return pages

    def _update_layout(self, pages: Mapping[str, StoredPage], inventory: Inventory) -> str:
        """Return the site's `Layout` as JSON. Infer it again first if the pages sampled for it have changed."""
        wanted = [page for page in pages.values() if self._scope.wants(page.path)]
        sample = _choose_sample(wanted, inventory)
        sample_digest = digest_of("".join(page.digest for page in sample))
        if self._catalogue.note(_SAMPLE_NOTE) != sample_digest:
            copies = [self._store.copy_of(page.path) for page in sample]
            texts = [copy.text for copy in copies if copy]
            layout = learn_layout(texts, self._settings.selector, self._settings.zone)
            self._catalogue.set_note(_LAYOUT_NOTE, layout.model_dump_json())
            self._catalogue.set_note(_SAMPLE_NOTE, sample_digest)
        return self._catalogue.note(_LAYOUT_NOTE)

    def _judge(
        self, pages: Mapping[str, StoredPage], inventory: Inventory, layout_json: str
    ) -> dict[str, Verdict]:
        """Return the verdict on every reachable page."""
        verdicts = {}
        summaries = {}
        for path, page in pages.items():
            if page.state != "page":
                verdicts[path] = Verdict(page.state)
            elif docsify.is_markdown(path):
                verdicts[path] = self._judge_markdown(page)
            elif summary := self._summary(page, layout_json):
                summaries[path] = summary
            else:
                verdicts[path] = Verdict(FAILED)
        site = SiteTexts(pages, summaries, inventory.feed_dates, self._store, self._catalogue)
        verdicts |= classify_pages(site, self._scope.wants, has_selector=bool(self._settings.selector))

        for path, page in pages.items():
            target = verdicts.get(site.find(page.address) or "")
            if page.state == "redirect" and target:
                verdicts[path] = Verdict(page.state, target.parts)
        for listed_path, feed_date in inventory.feed_dates.items():
            verdict = verdicts.get(site.find(listed_path) or "")
            if verdict and verdict.parts:
                verdicts[verdict.parts[0]] = verdicts[verdict.parts[0]]._replace(feed_date=feed_date)
        for path, verdict in verdicts.items():
            parts = verdict.parts if verdict.role == ARTICLE else [path]
            outline = self._outline([pages[part] for part in parts], verdict.role, layout_json, summaries)
            verdicts[path] = verdict._replace(outline=outline)
        return verdicts

    def _outline(
        self,
        pages: Sequence[StoredPage],
        role: str,
        layout_json: str,
        summaries: Mapping[str, PageSummary] | None = None,
    ) -> str:
        """Return a hash of the facts about some pages whose change would call for a new verdict on them."""
        facts: list[object] = []
        for page in pages:
            facts += [page.state, page.next_page]
            if role != ARTICLE or docsify.is_markdown(page.path):
                facts += [page.text_hash, page.paragraph_hash]
            elif page.state == "page":
                summary = summaries[page.path] if summaries else self._summary(page, layout_json)
                if summary:
                    facts += [summary.title, summary.is_locked, summary.fits_layout, bool(summary.letters)]
        return short_digest_of(repr(facts))

    def _summary(self, page: StoredPage, layout_json: str) -> PageSummary | None:
        """Return the summary of a readable HTML page, or None if the page cannot be summarised."""
        layout_digest = short_digest_of(layout_json)
        summary = self._catalogue.summary(page.path, page.digest + layout_digest)
        if summary:
            return summary
        copy = self._store.copy_of(page.path) or PageCopy(page, "")
        try:
            reader = self._reader(copy, layout_json)
            resolver = LinkResolver(reader.body.parser, page.address, self._scope)
            summary, runs = summarise(reader, page.path, resolver)
            if _parse_layout(layout_json).has_threads and not summary.is_thread and not summary.day:
                # A forum's other templates are those of its lists and its forms.
                summary = summary._replace(fits_layout=False)
        except Exception:
            logger.debug("summarising %r failed", page.path, exc_info=True)
            return None
        self._catalogue.put_summary(page.path, copy.page.digest + layout_digest, summary, runs)
        return summary

    def _judge_markdown(self, page: StoredPage) -> Verdict:
        """Classify a docsify page as an article, as navigation, or as withheld because of its front matter."""
        if not self._scope.wants(page.path):
            return Verdict("unwanted")
        if not docsify.is_article(page):
            return Verdict(LIST)
        reason = self._withheld_reason(page)
        if reason:
            return Verdict(f"{WITHHELD_PREFIX}{reason}")
        return Verdict(ARTICLE, (page.path,))

    def _withheld_reason(self, page: StoredPage) -> str:
        """Return why a docsify page's front matter keeps it private just now, or "" if nothing does."""
        if not docsify.is_markdown(page.path):
            return ""
        fields = self._front_matter_fields(page.path, page.digest)
        settings = self._settings
        judgement = judge_publication(fields, settings.public_statuses, settings.zone, " in the front matter")
        return judgement.reason or ""

    def _load_front_matter_fields(self, path: str, _digest: str) -> Fields:
        """Parse a docsify page's front matter. The digest is a parameter so that it is part of the cache's key."""
        copy = self._store.copy_of(path)
        front_matter, _ = split_front_matter(copy.text if copy else "")
        return front_matter.fields

    def _convert(
        self, copies: Sequence[PageCopy], verdict: Verdict, layout_json: str
    ) -> Item | Skipped | None:
        """Convert the pages of an article to an item. Return None if it has been locked since it was classified."""
        page, text = copies[0]
        try:
            if docsify.is_markdown(page.path):
                config = docsify.load_config(self._store)
                return docsify.make_item(text, page, self._scope, config, self._settings.zone)
            readers = [self._reader(copy, layout_json) for copy in copies]
            if readers[0].is_locked:
                return None
            url = self._scope.url_of(page.address) if self._scope.has_base_url else None
            return make_item(
                [reader for reader in readers if not reader.is_locked], page.path, url, verdict.feed_date
            )
        except Exception as error:
            logger.debug("converting %r failed", page.path, exc_info=True)
            return Skipped(
                page.path, f"it could not be converted ({type(error).__name__}); please report this"
            )

    def _reader(self, copy: PageCopy, layout_json: str) -> PageReader:
        url = self._scope.url_of(copy.page.address)
        return PageReader(copy.text, url, _parse_layout(layout_json), self._settings.zone)


@lru_cache(maxsize=4)
def _parse_layout(layout_json: str) -> Layout:
    return Layout.model_validate_json(layout_json)


def _choose_sample(pages: Sequence[StoredPage], inventory: Inventory) -> list[StoredPage]:
    """Choose the sample of HTML pages from which the site's `Layout` is inferred, preferring likely articles.

    The choice depends only on which pages there are, so every process arrives at the same layout.
    """
    html_pages = [page for page in pages if page.state == "page" and not docsify.is_markdown(page.path)]
    likely_articles: dict[str, StoredPage] = {}
    for page in html_pages:
        is_other_page = not loose_key(page.path) or looks_like_a_list(page.path) or names_user(page.address)
        if not is_other_page and page.path not in inventory.repeats:
            likely_articles.setdefault(page.text_hash, page)
    shuffled = sorted(
        likely_articles.values() or html_pages, key=lambda page: digest_of(loose_key(page.path))
    )
    return shuffled[:SAMPLE_SIZE]


def _version(pages: Sequence[StoredPage], verdict: Verdict, layout_json: str) -> str:
    """Return an article's version: a hash of everything that its item is made from."""
    return digest_of(repr(([page.digest for page in pages], verdict.feed_date, layout_json)))
