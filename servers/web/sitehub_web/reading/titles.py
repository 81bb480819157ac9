"""Finding a page's title, and learning how a site adds its own name to its titles."""

import re
from collections import Counter
from collections.abc import Sequence
from urllib.parse import urlsplit

from pydantic import BaseModel
from selectolax.lexbor import LexborNode

from sitehub_web.dom import attribute, heading_link, heading_text, opening_h1, page_title, text_of

# A site's name or a heading is part of the theme if at least this many pages have it.
_MIN_THEME_PAGES = 2
_MIN_THEME_SHARE = 0.6
# A sign that is also used inside words sets off the site's name only if this many titles agree.
_MIN_UNSPACED_TITLES = 3
_MIN_UNSPACED_SHARE = 0.8
_SEPARATOR = re.compile(r"\s[-–—|·•:/»>~]{1,2}\s|\s?[|｜丨_·]\s?")
"""The sign between a page's name and the site's name, as in `Post - Site` or `Post｜Site`."""
_UNSPACED_SEPARATOR = re.compile(r"\s?[-–—－:：»]{1,2}\s?")
_TITLE_HEADINGS = "h1, h2[class*=title]"
_MAX_SEGMENTS = 8


class TitleStyle(BaseModel, frozen=True):
    """What a site's theme adds to the titles and headings of its pages."""

    prefix: str = ""
    """The site's name and a separator, if most titles start with them."""
    suffix: str = ""
    """A separator and the site's name, if most titles end with them."""
    shared_texts: tuple[str, ...] = ()
    """The titles and headings that most pages have, and that therefore name the site."""


def learn_title_style(bodies: Sequence[LexborNode]) -> TitleStyle:
    """Learn the theme's part of the titles from the visible bodies of sampled pages."""
    titles = {page_title(body) for body in bodies} - {""}
    prefix, suffix = _common_ends(titles, _SEPARATOR, _min_pages_for_theme(len(titles)))
    if not prefix and not suffix:
        min_count = max(_MIN_UNSPACED_TITLES, _MIN_UNSPACED_SHARE * len(titles))
        prefix, suffix = _common_ends(titles, _UNSPACED_SEPARATOR, min_count)

    page_counts: Counter[str] = Counter()
    for body in {text_of(body): body for body in bodies}.values():
        page_counts.update({page_title(body), *map(heading_text, body.css(_TITLE_HEADINGS))})
    min_pages = _min_pages_for_theme(len(bodies))
    shared_texts = sorted(text for text, count in page_counts.items() if text and count >= min_pages)
    return TitleStyle(prefix=prefix, suffix=suffix, shared_texts=tuple(shared_texts))


def find_title(body: LexborNode, url: str, style: TitleStyle, titled_content: LexborNode | None) -> str:
    """Return a page's title, from `<title>` without the site's name, or else from a heading.

    `titled_content` is the content's element on a site whose content opens with its title, and otherwise None.
    """
    full_title = page_title(body)
    short_title = _without_site_name(full_title, style)
    site_name = style.prefix + style.suffix
    headings = [heading_text(heading) for heading in body.css(_TITLE_HEADINGS) if not _is_logo(heading, url)]
    own_headings = [heading for heading in headings if heading and heading not in site_name]
    if full_title in style.shared_texts or not full_title:
        own_headings = [heading for heading in own_headings if heading not in style.shared_texts]
        lesser_headings = [heading_text(heading) for heading in body.css("h2")[:1]]
        return next(iter(own_headings or lesser_headings), full_title)

    h1 = opening_h1(titled_content) if titled_content else None
    opening_title = heading_text(h1) if h1 else ""
    if opening_title and short_title not in headings:
        return opening_title  # `<title>` is then the page's name in a menu.
    if full_title in own_headings:
        return full_title

    # Where the site's name was not learnt, a heading that `<title>` contains shows where the title ends.
    headings_in_title = [heading for heading in own_headings if heading in short_title]
    if headings_in_title:
        longest = max(headings_in_title, key=len)
        if short_title == full_title or len(longest) > len(short_title) / 2:
            return longest
    if short_title and short_title not in site_name:
        return short_title
    return next(iter(own_headings), full_title)


def find_thread_title(body: LexborNode, url: str, style: TitleStyle) -> str:
    """Return a thread's title. A forum's `<title>` often names the board too, so a heading decides where it ends."""
    full_title = page_title(body)
    if full_title not in style.shared_texts:
        parts = _runs_of_segments(_without_site_name(full_title, style))
        for selector in ("h1", "h2", "h3, [class*=title], [class*=subject]"):
            headings = [heading_text(heading) for heading in body.css(selector)[:_MAX_SEGMENTS]]
            own_headings = [heading for heading in headings if heading not in style.shared_texts]
            for part in parts:
                if any(heading.endswith(part) for heading in own_headings):
                    return part
    return find_title(body, url, style, None)


def _without_site_name(title: str, style: TitleStyle) -> str:
    """Remove the prefix, and as much of the suffix as the title has: the suffix may name the commonest category."""
    title = title.removeprefix(style.prefix)
    suffixes = [style.suffix[separator.start() :] for separator in _SEPARATOR.finditer(style.suffix)]
    for suffix in (style.suffix, *suffixes):
        if title.endswith(suffix):
            return title.removesuffix(suffix).strip()
    return title.strip()


def _runs_of_segments(title: str) -> list[str]:
    """Return the parts of a title that begin and end at a separator or at its ends, the longest first."""
    separators = list(_SEPARATOR.finditer(title))[:_MAX_SEGMENTS]
    starts = [0, *(separator.end() for separator in separators)]
    ends = [*(separator.start() for separator in separators), len(title)]
    runs = [title[start:end] for start in starts for end in ends if start < end]
    return sorted(runs, key=len, reverse=True)


def _min_pages_for_theme(page_count: int) -> float:
    return max(_MIN_THEME_PAGES, _MIN_THEME_SHARE * page_count)


def _common_ends(titles: set[str], separator: re.Pattern[str], min_count: float) -> tuple[str, str]:
    """Return the longest beginning and the longest ending, each with its separator, that enough titles have."""
    prefix_counts: Counter[str] = Counter()
    suffix_counts: Counter[str] = Counter()
    for title in sorted(titles):
        for match in separator.finditer(title):
            prefix_counts[title[: match.end()]] += 1
            suffix_counts[title[match.start() :]] += 1
    return _longest_common(prefix_counts, min_count), _longest_common(suffix_counts, min_count)


def _longest_common(counts: Counter[str], min_count: float) -> str:
    return max((text for text, count in counts.items() if count >= min_count), key=len, default="")


def _is_logo(heading: LexborNode, url: str) -> bool:
    """Return whether a heading links to a folder above the page, as the site's name links to the home page."""
    try:
        target = urlsplit(attribute(heading_link(heading), "href"))
    except ValueError:  # The link is no valid address.
        return False
    if target.query:
        return False
    own_path = urlsplit(url).path
    is_above_page = target.path.endswith("/") and own_path.startswith(target.path) and own_path != target.path
    return target.path == "/" or is_above_page
