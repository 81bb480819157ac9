"""Deciding whether a page is an article, a list of other pages, locked or empty."""

from typing import Literal, NamedTuple

from selectolax.lexbor import LexborNode

from sitehub_web.dom import attribute, heading_link, opening_h1, text_of
from sitehub_web.page_reader import PageReader
from sitehub_web.paths import Scope, key_of, looks_like_a_list

PageType = Literal["article", "list", "locked", "empty"]
"""What a readable page turns out to be. Only an `article` becomes an item."""

_MAJOR_HEADINGS = "h1, h2, h3"
_MIN_PROSE_CHARS = 200
"""A page with less prose than this may not be an article: the text may only introduce a list or label a form."""
# A page is a list if its link text is longer than its prose multiplied by one of these ratios.
_MAX_LINK_RATIO = 4
_MAX_LINK_RATIO_IF_DOUBTFUL = 1 / 2
_MIN_PROSE_PER_LINK_CHAR = 3
"""A short page that links to its subpages counts as their index, unless it has much more prose than link text.

This is the ratio of prose to link text, in characters, above which the page is not an index.
"""
_MIN_TEASERS = 2
"""How many headings that link to other pages it takes to make a list of posts."""
_MIN_LINKED_SHARE_OF_TEASER = 0.8


class _TextLengths(NamedTuple):
    """How many characters of a page's content are prose, and how many are links to other pages of the site."""

    prose: int
    links: int


class PageClassifier:
    """The rules that tell an article from the other pages of a site."""

    def __init__(self, page: PageReader, path: str, scope: Scope) -> None:
        self._page = page
        self._path = path
        self._scope = scope

    def classify(self, *, has_selector: bool) -> PageType:
        """Return the page's type. `has_selector` is True if the owner has set the CSS selector of the content."""
        page = self._page
        if page.is_locked:
            return "locked"
        if page.is_thread:
            return "article"
        if len(page.containers) > 1:
            is_article_in_parts = has_selector and not self._has_signs_of_a_list()
            if not is_article_in_parts:
                return "list"
        if has_selector and not page.fits_layout:
            return "list" if looks_like_a_list(self._path) else "empty"
        return self._classify_content(page.containers[0])

    def _has_signs_of_a_list(self) -> bool:
        return looks_like_a_list(self._path) or self._count_teasers(self._page.body) >= _MIN_TEASERS

    def _classify_content(self, container: LexborNode) -> PageType:
        """Classify the page by the prose, links and forms in its content."""
        lengths = self._measure(container)
        is_short = lengths.prose < _MIN_PROSE_CHARS
        if self._is_list_of_teasers(container):
            return "list"

        declares_article = self._page.declares_article
        if not declares_article:
            is_doubtful = not self._page.fits_layout or looks_like_a_list(self._path)
            has_many_links = lengths.links > _MAX_LINK_RATIO_IF_DOUBTFUL * lengths.prose
            if is_doubtful and (is_short or has_many_links):
                return "list" if lengths.links or self._page.fits_layout else "empty"
            if lengths.links > _MAX_LINK_RATIO * lengths.prose:
                return "list"
        if self._is_folder_index(container, lengths):
            return "list"
        if lengths.prose:
            return "article"
        has_other_content = declares_article or container.css_first("h1, img, iframe, video")
        if self._page.fits_layout and has_other_content:
            return "article"
        return "empty"

    def _measure(self, container: LexborNode) -> _TextLengths:
        """Measure the prose and the link text in the content. The opening title counts as neither."""
        link_chars = 0
        for link in container.css("a[href]"):
            if self._leads_to_other_page(link):
                link_chars += len(text_of(link))
        title = opening_h1(container)
        title_chars = len(text_of(title)) if title else 0
        return _TextLengths(prose=len(text_of(container)) - link_chars - title_chars, links=link_chars)

    def _is_folder_index(self, container: LexborNode, lengths: _TextLengths) -> bool:
        """Return whether the page is a folder's index: it has little text, and links to pages below its own path."""
        is_short = lengths.prose < _MIN_PROSE_CHARS
        has_many_links = lengths.prose <= _MIN_PROSE_PER_LINK_CHAR * lengths.links
        if not (is_short and has_many_links and self._path.endswith("/")):
            return False
        for link in container.css("a[href]"):
            target = self._scope.path_of(attribute(link, "href"), self._path) or ""
            if target != self._path and target.startswith(self._path):
                return True
        return False

    def _is_list_of_teasers(self, container: LexborNode) -> bool:
        """Return whether the content is a list of posts, each under a heading that links to the post."""
        teaser_count = self._count_teasers(container)
        heading_count = len(container.css(_MAJOR_HEADINGS))
        is_mostly_teasers = teaser_count >= max(_MIN_TEASERS, heading_count / 2)
        if is_mostly_teasers and not self._page.declared_dates.published:
            return True
        is_home = not key_of(self._path)
        if not is_home and not looks_like_a_list(self._path):
            return False
        # The last page of a list may show one post whole, under a title that links to the post.
        return teaser_count > 0 or self._count_teasers(container.parent or container) > 0

    def _count_teasers(self, root: LexborNode) -> int:
        """Count the headings below `root` whose text is nearly all a link to another page of the site."""
        count = 0
        for heading in root.css(_MAJOR_HEADINGS):
            link = heading_link(heading)
            if not link or not self._leads_to_other_page(link):
                continue
            if len(text_of(link)) >= _MIN_LINKED_SHARE_OF_TEASER * len(text_of(heading)):
                count += 1
        return count

    def _leads_to_other_page(self, link: LexborNode) -> bool:
        """Return whether a link leads to a page of the site other than this page and the home page."""
        address = attribute(link, "href")
        if address.startswith("#"):
            return False
        target = self._scope.path_of(address, self._path)
        if not target:
            return False
        return key_of(target) not in ("", key_of(self._path))
