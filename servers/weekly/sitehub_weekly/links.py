"""An issue's own address, and whole addresses for its links to its own site."""

import posixpath
import re
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import quote, urljoin

from sitehub_core.content.reader import Line, LinkSpan
from sitehub_core.sources.folder.links import PAGE_LINK, linked_file
from sitehub_core.sources.folder.page import Page
from sitehub_core.sources.folder.routes import encode_path, undated
from sitehub_weekly.settings import WeeklySettings

_NOT_A_PATH = re.compile(r"[a-z][a-z0-9+.-]*:|www\.|[#?]|$", re.I)
_NAVIGATION = re.compile(
    r"\W*(?:[上下前后]一?[期篇页]|返回|回到|(?:首页|目录|归档|home|prev|previous|next)\W*$)", re.I
)

_FileAddress = Callable[[str], str | None]


def templated_url(settings: WeeklySettings, page: Page, number: int | None) -> str | None:
    """None, with a warning on the page, if the issue lacks something that the template needs."""
    path = posixpath.splitext(page.path)[0]
    stem = posixpath.basename(path)
    texts = {"file": page.path, "path": path, "stem": stem, "name": stem}
    texts["slug"] = page.front.text("slug") or undated(page.name)
    if day := page.published or page.updated:
        texts |= {"date": f"{day:%Y-%m-%d}", "year": f"{day:%Y}", "month": f"{day:%m}", "day": f"{day:%d}"}
    values: dict[str, object] = {name: encode_path(text) for name, text in texts.items()}
    if number is not None:
        values |= {"issue": number, "number": number}
    template = settings.url_template.replace("{base_url}/", "{base_url}")
    if not template.startswith(("http://", "https://", "{base_url}")):
        template = "{base_url}" + template.lstrip("/")
    try:
        url = template.format(base_url=settings.base_url, **values)
    except KeyError as missing:
        page.warnings.append(f"it has no link, because url_template needs its {missing.args[0]}")
        return None
    return quote(url, safe="%/;,:@&=+$!*'()?#[]")


def with_whole_links(page: Page, page_address: str | None, file_address: _FileAddress) -> list[Line]:
    """The page's lines. A link stays as it is if it only turns the page, or its address cannot be known."""

    def whole(line: Line, link: LinkSpan) -> LinkSpan:
        turns_page = _NAVIGATION.match(line.text) or _NAVIGATION.match(line.text[link.start : link.end])
        if turns_page or _NOT_A_PATH.match(link.url):
            return link
        try:
            return link._replace(url=_address(page, page_address, link.url, file_address) or link.url)
        except ValueError:
            return link

    return [replace(line, links=[whole(line, link) for link in line.links]) for line in page.lines]


def _address(page: Page, page_address: str | None, target: str, file_address: _FileAddress) -> str | None:
    routing = page.routing
    file = PAGE_LINK.fullmatch(target)
    if file and not target.startswith("//"):
        address = file_address(linked_file(page.path, file[1]))
        return address and address + (file[2] or "")
    if not (routing.base_url and page_address):
        return None
    is_from_the_root = target.startswith("/") and not target.startswith("//")
    if is_from_the_root and routing.generator != "plain":  # These generators put `base` before it.
        return routing.base_url + target[1:]
    return urljoin(page_address, target)
