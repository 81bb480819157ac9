"""Deciding which of a site's readable HTML pages are items.

The rules apply in this order: a notice is no article, a profile is never an item, a list says nothing of its own, the
pages of one post are one item, and one text is one item.
"""

import re
from collections import defaultdict
from collections.abc import Callable

from sitehub_web.addresses import SCRIPT_SUFFIX, extends_path, looks_like_a_list, loose_key
from sitehub_web.catalogue.copies import CopyFinder
from sitehub_web.catalogue.lists import judge_page
from sitehub_web.catalogue.series import find_next_pages, series_from, without_repeats
from sitehub_web.catalogue.site_texts import SiteTexts
from sitehub_web.catalogue.summaries import PageSummary
from sitehub_web.catalogue.verdicts import ARTICLE, LIST, NOTICE, Verdict
from sitehub_web.pages.link_rules import is_profile_address, names_user

_MAX_NOTICE_LETTERS = 200
_MIN_NOTICE_PAGES = 3
"""A short, undated text is a notice if this many pages with different names show it."""
_MISSING_TITLE = re.compile(
    r"\W*(?:404|(?:404\W*)?(?:page )?not found|(?:404\W*)?(?:页面|文章)?(?:不存在|未找到|没有?找到))\W*", re.I
)
_PROFILE_TITLE = re.compile(
    r"profile|个人(?:资料|主页|空间|中心)|的(?:资料|主页|空间|帖子|回复|动态)|[用会][户员][:：]", re.I
)


def classify_pages(
    site: SiteTexts, wants: Callable[[str], bool], *, has_selector: bool
) -> dict[str, Verdict]:
    """Return the verdict on each readable HTML page of a site. This blocks.

    `wants` says whether the settings let a path be an item. With `has_selector`, the owner has named the content.
    """
    roles = _roles_of_single_pages(site, has_selector)
    next_pages = {path: later for path, later in find_next_pages(site).items() if path not in roles}
    later_pages = set(next_pages.values())
    articles = {}
    later_pages_of = {}
    for path in site.summaries:
        if path in roles or path in later_pages:
            continue
        series = series_from(path, next_pages)
        role = judge_page(series, site) if wants(path) else "unwanted"
        if role == ARTICLE:
            articles[path] = without_repeats(series, site)
            later_pages_of[path] = series[1:]
        else:
            roles |= dict.fromkeys(series, role)
    for path in _later_pages_of_lists(site, roles):
        roles[path] = LIST
        articles.pop(path, None)

    verdicts = {path: Verdict(role) for path, role in roles.items()}
    originals = CopyFinder(articles, site).find_originals()
    for path in sorted(articles, key=lambda path: path not in originals):
        parts = tuple(articles.get(originals.get(path, path), ()))
        for later_page in later_pages_of[path]:
            verdicts[later_page] = Verdict("part", parts)
        verdicts[path] = Verdict("copy" if path in originals else ARTICLE, parts)
    return {path: verdicts.get(path, Verdict("copy")) for path in site.summaries}


def _roles_of_single_pages(site: SiteTexts, has_selector: bool) -> dict[str, str]:
    """Return the role of each page that is no article, whatever it says and links to."""
    has_threads = any(summary.is_thread for summary in site.summaries.values())
    notices = _shared_notices(site)
    roles = {}
    for path, summary in site.summaries.items():
        if summary.is_locked and not _is_list_with_locked_post(summary):
            roles[path] = "locked"
        elif path in notices or _is_not_found_page(path, summary):
            roles[path] = NOTICE
        elif _is_profile(site.pages[path].address, summary, has_threads):
            roles[path] = "profile"
        elif has_selector and not summary.fits_layout:
            roles[path] = LIST if site.find_readable(summary.links) else "unselected"
    return roles


def _is_list_with_locked_post(summary: PageSummary) -> bool:
    return 1 < summary.container_count <= len(summary.heading_links)


def _is_short_and_undated(summary: PageSummary) -> bool:
    return not summary.day and not summary.is_thread and summary.own_letters < _MAX_NOTICE_LETTERS


def _shared_notices(site: SiteTexts) -> set[str]:
    """Return the pages that show one short text in place of their own, such as "you may not read this thread".

    One short page in several versions or languages is no notice, and has the same name in each.
    """
    paths_by_text = defaultdict(list)
    for path, summary in site.summaries.items():
        if (
            summary.own_letters
            and _is_short_and_undated(summary)
            and summary.link_letters < summary.own_letters
        ):
            paths_by_text[summary.title, site.pages[path].text_hash].append(path)
    notices = set()
    for paths in paths_by_text.values():
        shortest = min(paths, key=len)
        names = {_name_of(path) for path in paths if not extends_path(path, shortest)}
        if len(names | {_name_of(shortest)}) >= _MIN_NOTICE_PAGES:
            notices.update(paths)
    return notices


def _name_of(path: str) -> str:
    """Return the last segment of a path, with its query only if it is a script's."""
    location, _, query = loose_key(path).partition("?")
    name = location.rpartition("/")[2]
    return f"{name}?{query}" if not name or SCRIPT_SUFFIX.search(name) else name


def _is_not_found_page(path: str, summary: PageSummary) -> bool:
    if summary.is_thread or summary.own_letters >= _MAX_NOTICE_LETTERS:
        return False
    return loose_key(path) == "404" or bool(_MISSING_TITLE.fullmatch(summary.title))


def _is_profile(address: str, summary: PageSummary, has_threads: bool) -> bool:
    """Return whether a page is a user's profile. A forum may show hidden posts there, so its text cannot decide."""
    if not names_user(address):
        return False
    if has_threads or not summary.fits_layout or _PROFILE_TITLE.search(summary.title):
        return True
    return is_profile_address(address)


def _later_pages_of_lists(site: SiteTexts, roles: dict[str, str]) -> list[str]:
    """Return the pages that continue a list under another title, as `page/2/` continues the home page."""
    found = []
    lists = [path for path, role in roles.items() if role == LIST]
    while lists:
        address = site.pages[lists.pop()].next_page
        path = site.find(address) if address else None
        if not path or path not in site.summaries or path in roles or path in found:
            continue
        summary = site.summaries[path]
        has_article_template = (
            summary.fits_layout and summary.container_count == 1 and not looks_like_a_list(path)
        )
        if not summary.day and not summary.is_thread and not has_article_template:
            found.append(path)
            lists.append(path)
    return found
