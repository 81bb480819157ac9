"""Telling articles from the pages that say nothing of their own: lists, and empty pages such as a search form.

Take away a page's links, the text that many pages share, and the text of the pages that it links to. A list has next
to nothing left. A page with one date of its own is an article however little is left.
"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from sitehub_web.addresses import HOME, extends_path, is_site_tool, looks_like_a_list
from sitehub_web.catalogue.site_texts import SiteTexts
from sitehub_web.catalogue.summaries import PageSummary

PageRole = Literal["article", "list", "empty"]

_MIN_RUNS_LEFT = 20
_MIN_SHARE_LEFT = 0.3
_MIN_RUNS_PER_CARD = 100
"""A page that is not laid out as an article needs this many runs of its own, and as many for each page that it lists.

A list may describe each post in words that the post itself lacks.
"""
_MAX_LINKED_PAGES = 200
_LIBRARY_FOLDER = re.compile(r"(?:^|/)(?:libs?|vendors?|node_modules|bower_components)/")


class _Remainder(NamedTuple):
    """What is left of a page's text, and how much of it was other pages'."""

    runs: int
    is_little: bool
    is_mostly_borrowed: bool


def judge_page(series: Sequence[str], site: SiteTexts) -> PageRole:
    """Return whether a readable page is an article, a list of other pages, or empty.

    `series` holds the page's path, and then those of the pages that continue it.
    """
    path = series[0]
    summary = site.summaries[path]
    titled = _other_pages(series, summary.heading_links, site)
    linked = _other_pages(series, [*summary.links, *summary.heading_links], site)
    if _is_made_of_cards(summary, titled):
        return "list"
    if summary.is_thread:
        return "article"

    has_list_address = path == site.front or looks_like_a_list(path)
    is_dated = bool(summary.day) or path in site.in_feed
    has_own_date = (
        is_dated and (summary.fits_layout or not linked) and not _is_folder_index(path, summary, linked)
    )
    if has_own_date and not has_list_address and not _is_named_after(summary, titled, site):
        return "article"

    if not is_dated and not summary.fits_layout and site.dates_its_articles:
        if has_list_address:
            return "list"
        if not summary.title or _LIBRARY_FOLDER.search(path):  # A theme's data, or the manual of its scripts.
            return "empty"

    left = _remainder(path, linked, site)
    if linked and left.is_little and left.is_mostly_borrowed:
        return "list"
    has_content = bool(summary.letters or summary.has_media)
    if has_own_date and summary.fits_layout:
        return "article" if has_content else "empty"
    if left.runs >= _min_runs(path, linked, site) and has_content:
        return "article"
    return "list" if linked or looks_like_a_list(path) else "empty"


def _other_pages(series: Sequence[str], addresses: list[str], site: SiteTexts) -> list[str]:
    """Return the pages that some links lead to, without the page's own and the home page, which all pages link to."""
    title = site.summaries[series[0]].title
    others = []
    for other in site.find_readable(addresses):
        is_own_view = extends_path(other, series[0]) and site.summaries[other].title == title
        if other not in series and other != site.front and not is_own_view:
            others.append(other)
    return others


def _is_made_of_cards(summary: PageSummary, titled: list[str]) -> bool:
    """Return whether a page shows several other pages, each under a heading that links to it.

    An author's round-up of earlier posts is not counted, since it has a date of its own.
    """
    if summary.container_count > 1:
        return len(titled) >= max(2, summary.container_count / 2)
    titled_in_content = set(summary.heading_links).intersection(summary.links)
    return not summary.day and len(titled_in_content) >= max(2, summary.heading_count / 2)


def _min_runs(path: str, linked: list[str], site: SiteTexts) -> int:
    """Return how many runs of its own an undated page needs to be an article. The less it looks like one, the more."""
    summary = site.summaries[path]
    is_home_of_others = path == site.front and bool(linked)
    # A page that links to nothing lists nothing, whatever its address.
    may_be_list = looks_like_a_list(path) and (bool(linked) or is_site_tool(path) or not summary.own_letters)
    lists_posts = site.dates_its_articles and len(linked) > 1
    if not summary.fits_layout or may_be_list or is_home_of_others or lists_posts:
        return _MIN_RUNS_PER_CARD * max(1, len(linked))
    if summary.has_form:
        return _MIN_RUNS_PER_CARD
    if site.dates_its_articles and (linked or not summary.own_letters):
        return _MIN_RUNS_LEFT
    return 0


def _remainder(path: str, linked: list[str], site: SiteTexts) -> _Remainder:
    summary = site.summaries[path]
    own_runs = site.own_runs(path)
    uncommon = own_runs - site.boilerplate
    unquoted = uncommon
    for other in linked[:_MAX_LINKED_PAGES]:
        # A post does not quote the list that shows it whole.
        if _likeness_to_list(path, summary) > _likeness_to_list(other, site.summaries[other]):
            unquoted = unquoted.difference(site.runs(other))
    runs = len(unquoted)
    quoted_letters = len(uncommon) - runs
    letters_left = summary.own_letters - (len(own_runs) - runs)
    return _Remainder(
        runs=runs,
        is_little=runs < _MIN_RUNS_LEFT or runs < _MIN_SHARE_LEFT * len(own_runs),
        is_mostly_borrowed=summary.link_letters + quoted_letters >= letters_left,
    )


def _likeness_to_list(path: str, summary: PageSummary) -> tuple[int, int]:
    signs = [
        path == HOME or looks_like_a_list(path),
        not summary.fits_layout,
        not summary.day,
        summary.container_count > 1 and not summary.is_thread,
    ]
    return sum(signs), len(summary.links) + len(summary.heading_links)


def _is_folder_index(path: str, summary: PageSummary, linked: list[str]) -> bool:
    """Return whether a page is a folder's, and links to pages in that folder. Some themes date such a page."""
    if summary.has_media or not path.endswith("/"):  # WordPress puts a page for each picture below its post.
        return False
    return any(other.startswith(path) for other in linked)


def _is_named_after(summary: PageSummary, titled: list[str], site: SiteTexts) -> bool:
    """Return whether a page's date is that of a post under a linked heading, as on a tag's page with a single post."""
    return len(titled) == 1 and site.summaries[titled[0]].day == summary.day and not summary.links
