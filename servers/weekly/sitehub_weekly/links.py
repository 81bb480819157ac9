"""Makes a newsletter issue's own URL from `url_template`, and turns the issue's relative links into absolute URLs."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import quote

from sitehub_core.content.markdown_lines import Line, LinkSpan
from sitehub_core.sources.folder.links import PAGE_LINK, linked_file
from sitehub_core.sources.folder.page import MarkdownPage
from sitehub_core.sources.folder.routes import encode_path, strip_date_prefix
from sitehub_core.text.urls import resolve_link
from sitehub_weekly.settings import WeeklySettings

# The start of a link that is not a path: it has a scheme or a host, is only a fragment or a query, or is empty.
_NOT_A_PATH = re.compile(r"[a-z][a-z0-9+.-]*:|www\.|[#?]|$", re.I)
# The text of a link to a neighbouring issue or to the front page, such as `上一期` or `目录`.
_NAVIGATION_TEXT = re.compile(
    r"\W*(?:[上下前后]一?[期篇页]|返回|回到|(?:首页|目录|归档|home|prev|previous|next)\W*$)", re.I
)

_UrlOfFile = Callable[[str], str | None]


def fill_url_template(settings: WeeklySettings, page: MarkdownPage, number: int | None) -> str | None:
    """Return an issue's URL according to the `url_template` setting.

    If the issue lacks a number or date that the template needs, add a warning to the page and return None.
    """
    template = settings.url_template.replace("{base_url}/", "{base_url}")  # `base_url` ends in a slash.
    if not template.startswith(("http://", "https://", "{base_url}")):
        template = "{base_url}" + template.lstrip("/")
    try:
        url = template.format(base_url=settings.base_url, **_template_values(page, number))
    except KeyError as missing:
        page.warnings.append(f"it has no link, because url_template needs its {missing.args[0]}")
        return None
    return quote(url, safe="%/;,:@&=+$!*'()?#[]")


def _template_values(page: MarkdownPage, number: int | None) -> dict[str, str | int]:
    """Return the value of each `url_template` field that an issue has, encoded for a URL."""
    path, _extension = posixpath.splitext(page.path)
    stem = posixpath.basename(path)
    slug = page.front.text("slug") or strip_date_prefix(page.name)
    texts = {"file": page.path, "path": path, "stem": stem, "name": stem, "slug": slug}
    day = page.published or page.updated
    if day:
        texts |= {"date": f"{day:%Y-%m-%d}", "year": f"{day:%Y}", "month": f"{day:%m}", "day": f"{day:%d}"}
    values: dict[str, str | int] = {name: encode_path(text) for name, text in texts.items()}
    if number is not None:
        values |= {"issue": number, "number": number}
    return values


def resolve_line_links(page: MarkdownPage, page_url: str | None, url_of_file: _UrlOfFile) -> list[Line]:
    """Return a page's lines with their relative links made absolute, since only absolute links count as recommended.

    A navigation link such as `上一期` (previous issue) stays relative, and so does a link whose URL cannot be known.
    `url_of_file` gives the published URL of a Markdown file in the folder.
    """
    lines = []
    for line in page.lines:
        links = []
        for link in line.links:
            url = None
            if not _NOT_A_PATH.match(link.url) and not _is_navigation(line, link):
                url = _resolve_path(page, page_url, link.url, url_of_file)
            links.append(link._replace(url=url) if url else link)
        lines.append(replace(line, links=links))
    return lines


def _is_navigation(line: Line, link: LinkSpan) -> bool:
    link_text = line.text[link.start : link.end]
    return bool(_NAVIGATION_TEXT.match(line.text) or _NAVIGATION_TEXT.match(link_text))


def _resolve_path(
    page: MarkdownPage, page_url: str | None, target: str, url_of_file: _UrlOfFile
) -> str | None:
    """Return the absolute URL for a relative link on a page, or None if it cannot be known."""
    has_host = target.startswith("//")
    file_link = PAGE_LINK.fullmatch(target)
    if file_link and not has_host:
        try:
            file_url = url_of_file(linked_file(page.path, file_link[1]))
        except ValueError:  # The link holds a character that no file name can.
            return None
        fragment = file_link[2] or ""
        return file_url + fragment if file_url else None

    routing = page.routing
    if not routing.base_url or not page_url:
        return None
    is_from_root = target.startswith("/") and not has_host
    # Site generators put the site's `base` before such a link.
    if is_from_root and routing.generator != "plain":
        return routing.base_url + target.removeprefix("/")
    return resolve_link(page_url, target)
