"""Reading one HTML page: deciding whether it is an article, and making an item of it.

The page's content is located with the site's `Layout`, which was inferred from a sample of its pages.
"""

from datetime import UTC, date, datetime, tzinfo
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitehub_core.content.placeholders import PLACEHOLDER
from sitehub_core.model.items import Item
from sitehub_core.text.dates import find_date, to_datetime
from sitehub_web.conversion import convert_to_markdown, heading_text
from sitehub_web.dom import attribute, heading_link, text_of, visible_body
from sitehub_web.layout import Layout, guess_container, opening_h1
from sitehub_web.metadata import (
    PageDates,
    byline_dates,
    day_of,
    declared_dates,
    declared_tags,
    linked_labels,
    parse_local_date,
)
from sitehub_web.paths import Scope, key_of, looks_like_a_list
from sitehub_web.paywall import withhold_paid_parts
from sitehub_web.walls import has_password_form

PageType = Literal["article", "list", "locked", "empty"]
"""What a readable page turns out to be. Only an `article` becomes an item."""

_ARTICLE_TYPE_META = "meta[property='og:type'][content=article]"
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


class PageReader:
    """A reader of one HTML page. It locates the content with the CSS selectors in the site's `Layout`."""

    def __init__(self, html: str, path: str, scope: Scope, layout: Layout, zone: tzinfo) -> None:
        self._path = path
        self._scope = scope
        self._layout = layout
        self._zone = zone
        self._tree = LexborHTMLParser(html)
        # The dates and the paywall are declared in scripts, which `visible_body` removes.
        self._declared_dates = declared_dates(self._tree, zone)
        self._paywall = withhold_paid_parts(self._tree)
        self._body = visible_body(self._tree, layout.loaders)
        self._containers = self._find_containers()

    def classify(self, *, has_selector: bool) -> PageType:
        """Decide whether the page is an article, a list of other pages, locked (not open to visitors) or empty.

        `has_selector` is True if the owner has set the CSS selector of the content. If that selector matches nothing on
        the page, the content's element is then not guessed.
        """
        if self._is_wholly_paid():
            return "locked"
        if self._has_separate_containers():
            is_article_in_parts = has_selector and not self._has_signs_of_a_list()
            if not is_article_in_parts:
                return "list"
        if has_selector and not self._containers:
            return "list" if looks_like_a_list(self._path) else "empty"
        return self._classify_content(self._main_container())

    def make_item(self, feed_date: str) -> Item:
        """Convert the page to an item. `feed_date` is the date of publication in the site's feed, or ""."""
        container = self._main_container()
        title = self._title(container)
        dates = self._dates(container, feed_date)
        linked_tags = linked_labels(self._body, container, "tag", self._layout.menu)
        categories = linked_labels(self._body, container, "category", self._layout.menu)
        url = self._scope.url_of(self._path) if self._scope.has_base_url else None
        parts = self._containers if self._has_separate_containers() else [container]
        content, sections = convert_to_markdown(parts, url or "")
        return Item(
            id=self._path,
            title=title,
            content=content,
            url=url,
            updated_at=dates.updated or dates.published,
            tags=declared_tags(self._tree) or linked_tags,
            categories=categories,
            sections=sections,
            published_at=dates.published,
            is_screened=True,
        )

    def _find_containers(self) -> list[LexborNode]:
        """Return the elements matched by the first of the layout's container selectors that matches any."""
        for selector in self._layout.containers:
            matches = self._body.css(selector)
            if matches:
                return matches
        return []

    def _main_container(self) -> LexborNode:
        """Return the element that holds the page's content, found by the site's content selectors or else guessed."""
        if self._containers:
            return self._containers[0]
        return guess_container(self._body)

    def _has_separate_containers(self) -> bool:
        """Return whether the site's content selector matches several separate elements, as on a list of posts.

        A match inside the first one does not count. It arises when an author pastes HTML from a site with the same
        theme.
        """
        if len(self._containers) <= 1:
            return False
        inside_first = {node.mem_id for node in self._containers[0].traverse()}
        return any(container.mem_id not in inside_first for container in self._containers)

    def _is_wholly_paid(self) -> bool:
        if self._paywall != "part":
            return self._paywall == "page"
        return not self._containers or text_of(self._containers[0]) == PLACEHOLDER

    def _has_signs_of_a_list(self) -> bool:
        return looks_like_a_list(self._path) or self._count_teasers(self._body) >= _MIN_TEASERS

    def _classify_content(self, container: LexborNode) -> PageType:
        """Classify the page by the prose, links and forms in its content."""
        lengths = self._measure(container)
        is_short = lengths.prose < _MIN_PROSE_CHARS
        shows_code = container.css_first("pre")  # A password form beside its code is a demo.
        if is_short and has_password_form(container) and not shows_code:
            return "locked"
        if self._is_list_of_teasers(container):
            return "list"

        declares_article = self._declared_dates.published and self._tree.css_first(_ARTICLE_TYPE_META)
        if not declares_article:
            is_doubtful = not self._containers or looks_like_a_list(self._path)
            has_many_links = lengths.links > _MAX_LINK_RATIO_IF_DOUBTFUL * lengths.prose
            if is_doubtful and (is_short or has_many_links):
                return "list" if lengths.links or self._containers else "empty"
            if lengths.links > _MAX_LINK_RATIO * lengths.prose:
                return "list"
        if self._is_folder_index(container, lengths):
            return "list"
        if lengths.prose:
            return "article"
        has_other_content = declares_article or container.css_first("h1, img, iframe, video")
        if self._containers and has_other_content:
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
        if is_mostly_teasers and not self._declared_dates.published:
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

    def _title(self, container: LexborNode) -> str:
        """Return the article's title, from `<title>` without the site's name, or else from a heading."""
        layout = self._layout
        title_element = self._tree.css_first("title")
        full_title = text_of(title_element) if title_element else ""
        short_title = full_title.removeprefix(layout.title_prefix).removesuffix(layout.title_suffix).strip()
        headings = self._title_headings()

        h1 = opening_h1(container)
        opening_title = heading_text(h1) if h1 else ""
        if opening_title and layout.content_has_title and short_title not in headings:
            return opening_title  # `<title>` is then the page's name in a menu.

        # Where the site's name was not learnt, a heading that `<title>` contains shows where the title ends.
        site_name = layout.title_prefix + layout.title_suffix
        own_headings = [heading for heading in headings if heading and heading not in site_name]
        headings_in_title = [heading for heading in own_headings if heading in short_title]
        if headings_in_title:
            longest = max(headings_in_title, key=len)
            if short_title == full_title or len(longest) > len(short_title) / 2:
                return longest
        if short_title and short_title not in site_name:
            return short_title
        if own_headings:
            return own_headings[0]
        return full_title or self._path

    def _title_headings(self) -> list[str]:
        """Return the text of each heading of the page that may be the article's title."""
        headings = self._body.css("h1, h2[class*=title]")
        return [heading_text(heading) for heading in headings if not self._is_logo(heading)]

    def _is_logo(self, heading: LexborNode) -> bool:
        """Return whether a heading links to the home page, as the site's name does."""
        address = attribute(heading_link(heading), "href")
        try:
            return urlsplit(address).path in ("/", self._scope.prefix)
        except ValueError:  # The link is no valid address.
            return False

    def _dates(self, container: LexborNode, feed_date: str) -> PageDates:
        """Return the article's dates, from its metadata, else its byline, else the site's feed or the page's path."""
        published, updated = self._declared_dates
        published_in_utc = published
        if isinstance(published, datetime):
            published_in_utc = published.astimezone(UTC)
        day_differs_in_utc = day_of(published_in_utc) != day_of(published)
        if not published or not updated or day_differs_in_utc:
            byline = byline_dates(self._body, container, self._zone)
            # Some generators take the author's local time for UTC, and show that day.
            if day_differs_in_utc and day_of(byline.published) == day_of(published_in_utc):
                published = published_in_utc
            published = published or byline.published
            updated = updated or byline.updated
        published = published or parse_local_date(feed_date, self._zone) or find_date(self._path)
        if published and updated and not self._is_real_edit(published, updated):
            updated = None
        return PageDates(published, updated)

    def _is_real_edit(self, published: date, updated: date) -> bool:
        """Return whether a date of update is later than publication, and is not just the day of the site's build."""
        is_later = to_datetime(updated, self._zone) > to_datetime(published, self._zone)
        return is_later and day_of(updated) != self._layout.build_day
