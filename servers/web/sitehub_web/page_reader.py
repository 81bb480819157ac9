"""Reading one HTML page: its content, title, dates and tags.

The page's content is located with the site's `Layout`, which was inferred from a sample of its pages.
"""

from collections.abc import Sequence
from datetime import UTC, date, datetime, tzinfo
from urllib.parse import unquote, urlsplit

from selectolax.lexbor import LexborNode

from sitehub_core.content.placeholders import PLACEHOLDER
from sitehub_core.model.items import Item
from sitehub_core.text.dates import find_date, to_datetime
from sitehub_web.conversion import convert_to_markdown, heading_text
from sitehub_web.dom import attribute, heading_link, parse_or_empty, text_of, visible_body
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
from sitehub_web.paywall import withhold_paid_parts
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
        # The dates and the paywall are declared in scripts, which `visible_body` removes.
        self.declared_dates = declared_dates(self._tree, zone)
        self._paywall = withhold_paid_parts(self._tree)
        self.body = visible_body(self._tree, layout.loaders)
        """The whole visible body."""
        matches = self._find_containers()
        self.fits_layout = bool(matches)
        """Whether one of the site's content selectors matched. If not, the content's element is a guess."""
        self.containers = matches or [guess_container(self.body)]
        """The elements that hold the page's own content. There is at least one."""
        self.is_thread = False
        """Whether the page shows the posts of a forum's thread."""
        self.title = self._find_title()
        """The page's title without the site's name, or ""."""

    @property
    def is_locked(self) -> bool:
        """Whether the page is wholly paid, or has little content besides a password form."""
        if self._is_wholly_paid():
            return True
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
        return bool(self.declared_dates.published)

    def tags(self) -> tuple[str, ...]:
        """Return the tags that the page declares or links to."""
        linked_tags = linked_labels(self.body, self.containers[0], "tag", self._layout.menu)
        return declared_tags(self._tree) or linked_tags

    def categories(self) -> tuple[str, ...]:
        """Return the categories that the page links to."""
        return linked_labels(self.body, self.containers[0], "category", self._layout.menu)

    def _find_containers(self) -> list[LexborNode]:
        """Return the elements matched by the first of the layout's container selectors that matches any."""
        for selector in self._layout.containers:
            matches = self.body.css(selector)
            if matches:
                inside_first = {node.mem_id for node in matches[0].traverse()}
                return [matches[0], *(match for match in matches if match.mem_id not in inside_first)]
        return []

    def _is_wholly_paid(self) -> bool:
        if self._paywall != "part":
            return self._paywall == "page"
        return not self.fits_layout or text_of(self.containers[0]) == PLACEHOLDER

    def _find_title(self) -> str:
        """Return the article's title, from `<title>` without the site's name, or else from a heading."""
        layout = self._layout
        title_element = self._tree.css_first("title")
        full_title = text_of(title_element) if title_element else ""
        short_title = full_title.removeprefix(layout.title_prefix).removesuffix(layout.title_suffix).strip()
        headings = self._title_headings()

        h1 = opening_h1(self.containers[0])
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
        return full_title

    def _title_headings(self) -> list[str]:
        """Return the text of each heading of the page that may be the article's title."""
        headings = self.body.css("h1, h2[class*=title]")
        return [heading_text(heading) for heading in headings if not self._is_logo(heading)]

    def _is_logo(self, heading: LexborNode) -> bool:
        """Return whether a heading links to the home page, as the site's name does."""
        address = attribute(heading_link(heading), "href")
        try:
            path = urlsplit(address).path
        except ValueError:  # The link is no valid address.
            return False
        own_path = urlsplit(self._url).path
        is_above_page = path.endswith("/") and own_path.startswith(path) and own_path != path
        return path == "/" or is_above_page

    def dates(self, feed_date: str) -> PageDates:
        """Return the article's dates, from its metadata, else its byline, else the site's feed or the page's path."""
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
        published = (
            published
            or parse_local_date(feed_date, self._zone)
            or find_date(unquote(urlsplit(self._url).path))
        )
        if published and updated and not self._is_real_edit(published, updated):
            updated = None
        return PageDates(published, updated)

    def _is_real_edit(self, published: date, updated: date) -> bool:
        """Return whether a date of update is later than publication, and is not just the day of the site's build."""
        is_later = to_datetime(updated, self._zone) > to_datetime(published, self._zone)
        return is_later and day_of(updated) != self._layout.build_day


def make_item(pages: Sequence[PageReader], item_id: str, url: str | None, feed_date: str) -> Item:
    """Convert the consecutive pages of one post or thread to an item. The pages are changed on the way.

    `feed_date` is the date of publication in the site's feed, or "".
    """
    first = pages[0]
    dates = first.dates(feed_date)
    tags = first.tags()
    categories = first.categories()
    containers = [container for page in pages for container in page.containers]
    content, sections = convert_to_markdown(containers, url or "")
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
