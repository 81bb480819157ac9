"""Working out where the links in a Markdown page lead on the published site."""

import posixpath
import re
from urllib.parse import unquote

from sitehub_core.content.links import absolute_link, is_relative
from sitehub_core.sources.folder.page import MarkdownPage

PAGE_LINK = re.compile(r"([^#?]*\.(?:md|markdown))([#?].*)?", re.I)
"""Matches a link's target that is a Markdown file, such as `./b.md#part`. The groups are `./b.md` and `#part`."""

_PAGE_LINK_IN_TEXT = re.compile(
    r"""(?:\]\(|\]:|href=)\s*+["'<]?  # The start of an inline link, a link definition or an HTML link.
    (?P<target>(?:[^\n()<>"'\#?\]]|\([^()\n]*\)){1,500}\.(?:md|markdown))\b""",
    re.I | re.VERBOSE,
)
_MEDIA_FILE = re.compile(r"\.(?:a?png|jpe?g|gif|svg|webp|avif|bmp|ico|mp[34]|webm|ogg|wav)(?:[?#]|$)", re.I)


def linked_pages(path: str, text: str) -> tuple[str, ...]:
    """Return the paths of the Markdown files that the page at `path` may link to, without parsing its text."""
    targets = [link["target"] for link in _PAGE_LINK_IN_TEXT.finditer(text)]
    paths = [linked_file(path, target) for target in targets if is_relative(target)]
    return tuple(dict.fromkeys(paths))


def linked_file(path: str, target: str) -> str:
    """Return the path of the file that a link on a page names: `api/b.md` for `../api/b.md` on `guide/a.md`."""
    joined = posixpath.join(posixpath.dirname(path), unquote(target))
    return posixpath.normpath(joined).lstrip("/")


def published_address(page: MarkdownPage, page_url: str, target: str) -> str:
    """Return the absolute URL to which a link on a published page leads, or `target` itself if that is unknown."""
    if target.startswith("//"):
        return absolute_link(target, page_url)

    page_link = PAGE_LINK.fullmatch(target)
    if page_link:
        file, query_and_fragment = page_link.groups("")
        address = page.address_of(linked_file(page.path, file))
        if not address:
            return target
        return absolute_link(address + query_and_fragment, "")

    routing = page.routing
    if routing.generator != "plain":
        # VuePress and VitePress put the site's `base` before a path that starts with a slash.
        if target.startswith("/") and routing.base_url:
            return absolute_link(routing.base_url + target.removeprefix("/"), "")
        # They also bundle a picture or a recording under a name that only the build knows.
        if _MEDIA_FILE.search(target):
            return target
    if not page_url:
        return target
    return absolute_link(target, page_url)
