"""Reading one HTML page: its content, title, dates and tags.

The page's content is located with the site's `Layout`, which was inferred from a sample of its pages.
"""

from collections.abc import Sequence
from datetime import UTC, date, datetime, tzinfo
from urllib.parse import unquote, urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitehub_core.content.links import absolute_link
from sitehub_core.content.placeholders import PLACEHOLDER
from sitehub_core.model.items import Item, Section
from sitehub_core.model.settings import is_web_address
from sitehub_core.text.dates import find_date, to_datetime
from sitehub_web.dom import attribute, outermost, parse_or_empty, text_of, visible_body
from sitehub_web.reading.banners import remove_banners
from sitehub_web.reading.comments import remove_comments
from sitehub_web.reading.conversion import Converter
from sitehub_web.reading.layout import Layout, guess_container
from sitehub_web.reading.metadata import (
    PageDates,
    byline_dates,
    day_of,
    declared_dates,
    declared_tags,
    linked_labels,
    parse_local_date,
)
from sitehub_web.reading.own_date import ShownDates, date_beside_title
from sitehub_web.reading.paywall import withhold_paid_parts
from sitehub_web.reading.post_template import learn_from_page
from sitehub_web.reading.posts import Post, PostTemplate, read_thread, remove_furniture
from sitehub_web.reading.thread_text import join_posts
from sitehub_web.reading.timestamps import find_timestamps
from sitehub_web.reading.titles import find_thread_title, find_title
from sitehub_web.walls import has_password_form

_ARTICLE_TYPE_META = "meta[property='og:type'][content=article]"
_MAX_LOCKED_CHARS = 200
"""A password form locks a page only if the content has less text than this, not counting links."""


class PageReader:
    """A reader of one HTML page. It locates the content with the CSS selectors in the site's `Layout`."""

    def __init__(self, html: str, url: str, layout: Layout, zone: tzinfo) -> None:
        self._url = url
        self._layout = layout
        self._zone = zone
        self._tree = parse_or_empty(html)
        self.base_url = _base_url(self._tree, url)
        """The address against which the page's links are resolved."""
        if not layout.has_threads:
            self._remove_comments()
        # The dates and the paywall are declared in scripts, which `visible_body` removes.
        self.declared_dates = declared_dates(self._tree, zone)
        self._paywall = withhold_paid_parts(self._tree)
        self._sent_content_chars = self._measure_content()
        self.body = visible_body(self._tree, layout.loaders)
        """The whole visible body."""
        self.posts = self._read_posts()
        """The posts on the page, if it is part of a thread."""
        matches = [post.body for post in self.posts] or self._find_containers()
        self.fits_layout = bool(matches)
        """Whether one of the site's content selectors matched. If not, the content's element is a guess."""
        self.containers = matches or [guess_container(self.body)]
        """The elements that hold the page's own content. There is at least one."""
        self.title = self._find_title()
        """The page's title without the site's name, or ""."""
        if not self.is_thread:
            for container in self.containers:
                remove_banners(container, layout.banners)

    @property
    def is_thread(self) -> bool:
        """Whether the page shows the posts of a forum's thread."""
        return bool(self.posts)

    @property
    def is_locked(self) -> bool:
        """Whether the page is wholly paid or hidden, or has little content besides a password form."""
        if self._is_wholly_paid() or self._is_wholly_hidden():
            return True
        if len(self.posts) > 1:
            return False
        container = self.containers[0]
        shows_code = container.css_first("pre")  # A password form beside its code is a demo.
        if shows_code or not has_password_form(container):
            return False
        link_chars = sum(len(text_of(link)) for link in container.css("a[href]"))
        return len(text_of(container)) - link_chars < _MAX_LOCKED_CHARS

    @property
    def declares_article(self) -> bool:
        """Whether the page's metadata says that it is an article, and when it was published."""
        return bool(self.declared_dates.published and self._tree.css_first(_ARTICLE_TYPE_META))

    @property
    def has_own_date(self) -> bool:
        """Whether the page has one date of its own, in its byline or its metadata."""
        if self.is_thread:
            return self.posts[0].posted_at is not None
        if self.declares_article:
            return True
        published = self._stated_dates().published
        if not published or day_of(published) == self._layout.build_day:
            return False
        shown = ShownDates(
            self.body, self.containers[0], self._url, self._zone, is_guess=not self.fits_layout
        )
        if day_of(published) in map(day_of, shown.own_dates()):
            return True
        return bool(self.declared_dates.published) and not shown.has_entries

    def tags(self) -> tuple[str, ...]:
        """Return the tags that the page declares or links to."""
        linked_tags = linked_labels(self.body, self.containers[0], "tag", self._layout.menu)
        return declared_tags(self._tree) or linked_tags

    def categories(self) -> tuple[str, ...]:
        """Return the categories that the page links to."""
        return linked_labels(self.body, self.containers[0], "category", self._layout.menu)

    def dates(self, feed_date: str) -> PageDates:
        """Return the article's dates, from its metadata, else its byline, else the site's feed or the page's path."""
        published, updated = self._stated_dates()
        path = unquote(urlsplit(self._url).path)
        published = published or parse_local_date(feed_date, self._zone) or find_date(path)
        if published and updated and not self._is_real_edit(published, updated):
            updated = None
        return PageDates(published, updated)

    def thread_dates(self, posts: Sequence[Post], feed_date: str) -> PageDates:
        """Return the dates of the first and the latest of `posts`, which are those of the thread that starts here."""
        published = (
            posts[0].posted_at or self.declared_dates.published or parse_local_date(feed_date, self._zone)
        )
        known = [post.posted_at for post in posts if post.posted_at]
        latest = max(known, key=lambda value: to_datetime(value, self._zone), default=None)
        return PageDates(published, latest)

    def _remove_comments(self) -> None:
        layout = self._layout
        wanted_selector = layout.containers[0] if layout.is_configured else ""
        if self._tree.body:
            remove_comments(self._tree.body, layout.comments, wanted_selector)

    def _read_posts(self) -> list[Post]:
        template = self._layout.posts or self._learn_template()
        if not template:
            return []
        posts = read_thread(self.body, template, find_timestamps(self.body, self._zone))
        for post in posts:
            remove_furniture(post, template)
        if not posts:
            self._remove_comments()
        return posts

    def _learn_template(self) -> PostTemplate | None:
        """Return the markup of this page's posts, if the site's content selector matches several on it."""
        for selector in self._layout.containers[:1]:
            if len(self.body.css(selector)) > 1:
                return learn_from_page(self.body, selector, self._zone)
        return None

    def _find_containers(self) -> list[LexborNode]:
        """Return the elements matched by the first of the layout's container selectors that matches any."""
        for selector in self._layout.containers:
            matches = self.body.css(selector)
            if matches:
                return outermost(matches)
        return []

    def _measure_content(self) -> int:
        """Return the length of the text in the site's usual content element, whether or not it is hidden."""
        for selector in self._layout.containers[:1]:
            content = self._tree.css_first(selector)
            if content:
                return len(text_of(content))
        return 0

    def _is_wholly_hidden(self) -> bool:
        """Return whether the content's element is hidden, and what is left in sight is shorter, as a sidebar is."""
        return not self.fits_layout and self._sent_content_chars > len(text_of(self.containers[0]))

    def _is_wholly_paid(self) -> bool:
        if self._paywall != "part":
            return self._paywall == "page"
        return not self.fits_layout or text_of(self.containers[0]) == PLACEHOLDER

    def _find_title(self) -> str:
        style = self._layout.titles
        if self.is_thread:
            return find_thread_title(self.body, self._url, style)
        titled_content = self.containers[0] if self._layout.content_has_title else None
        return find_title(self.body, self._url, style, titled_content)

    def _stated_dates(self) -> PageDates:
        """Return the dates in the page's metadata, or else in its byline."""
        published, updated = self.declared_dates
        published_in_utc = published
        if isinstance(published, datetime):
            published_in_utc = published.astimezone(UTC)
        day_differs_in_utc = day_of(published_in_utc) != day_of(published)
        if not published or not updated or day_differs_in_utc:
            byline = byline_dates(self.body, self.containers[0], self._zone)
            # Some generators take the author's local time for UTC, and show that day.
            if day_differs_in_utc and day_of(byline.published) == day_of(published_in_utc):
                published = published_in_utc
            published = published or byline.published
            updated = updated or byline.updated
        return PageDates(published or date_beside_title(self.body, self.title, self._zone), updated)

    def _is_real_edit(self, published: date, updated: date) -> bool:
        """Return whether a date of update is later than publication, and is not just the day of the site's build."""
        is_later = to_datetime(updated, self._zone) > to_datetime(published, self._zone)
        return is_later and day_of(updated) != self._layout.build_day


def make_item(pages: Sequence[PageReader], item_id: str, url: str | None, feed_date: str) -> Item:
    """Convert the consecutive pages of one post or thread to an item. The pages are changed on the way.

    `feed_date` is the date of publication in the site's feed, or "".
    """
    first = pages[0]
    tags = first.tags()
    categories = first.categories()
    base_urls = [page.base_url if url else "" for page in pages]
    if first.is_thread:
        dates = first.thread_dates([post for page in pages for post in page.posts], feed_date)
        content, sections = join_posts([page.posts for page in pages], base_urls)
    else:
        dates = first.dates(feed_date)
        content, sections = _join_article(pages, base_urls)
    return Item(
        id=item_id,
        title=first.title or item_id,
        content=content,
        url=url,
        updated_at=dates.updated or dates.published,
        tags=tags,
        categories=categories,
        sections=sections,
        published_at=dates.published,
        is_screened=True,
    )


def _join_article(pages: Sequence[PageReader], base_urls: Sequence[str]) -> tuple[str, tuple[Section, ...]]:
    """Return the Markdown and the sections of an article, without the blocks with which every page of it opens."""
    first_blocks = [text_of(block) for block in _blocks_of(pages[0].containers[0])]
    converter = Converter()
    for number, (page, base_url) in enumerate(zip(pages, base_urls, strict=True)):
        if number:
            _remove_repeated_opening(page.containers[0], first_blocks)
        converter.start_page(base_url)
        for container in page.containers:
            converter.add_content(container)
    return converter.finish()


def _blocks_of(container: LexborNode) -> list[LexborNode]:
    return [child for child in container.iter() if child.is_element_node and text_of(child)]


def _remove_repeated_opening(container: LexborNode, first_blocks: Sequence[str]) -> None:
    """Remove the title, byline or question that a later page repeats from the start of the first."""
    for block, first_text in zip(_blocks_of(container), first_blocks, strict=False):
        is_title = block.tag == "h1" and text_of(block).startswith(first_text)
        if text_of(block) != first_text and not is_title:
            return
        block.decompose(recursive=False)


def _base_url(tree: LexborHTMLParser, url: str) -> str:
    """Return the address in a page's `<base href>`, made absolute, or else the page's own."""
    address = attribute(tree.css_first("base[href]"), "href")
    base_url = absolute_link(address, url) if address else url
    return base_url if is_web_address(base_url) else url
