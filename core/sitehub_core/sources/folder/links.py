"""Where a page's links lead on the published site, and what its templates show."""

import posixpath
import re
from collections.abc import Iterator
from urllib.parse import unquote

from sitehub_core.content.edits import Edit
from sitehub_core.content.inline import absolute, is_relative
from sitehub_core.sources.folder.front_matter import FrontMatter
from sitehub_core.sources.folder.page import Page

PAGE_LINK = re.compile(r"([^#?]*\.(?:md|markdown))([#?].*)?", re.I)
_WRITTEN_PAGE_LINK = re.compile(
    r"""(?:\]\(|\]:|href=)\s*+["'<]?((?:[^\n()<>"'#?\]]|\([^()\n]*\)){1,500}\.(?:md|markdown))\b""", re.I
)
_ASSET = re.compile(r"\.(?:a?png|jpe?g|gif|svg|webp|avif|bmp|ico|mp[34]|webm|ogg|wav)(?:[?#]|$)", re.I)
_FRONT_VALUE = re.compile(r"\{\{ *\$(?:page\.)?frontmatter\.(\w+) *\}\}")


def linked_pages(path: str, text: str) -> tuple[str, ...]:
    """The files that the page may link to, found without parsing it."""
    targets = (link[1] for link in _WRITTEN_PAGE_LINK.finditer(text))
    return tuple(dict.fromkeys(linked_file(path, target) for target in targets if is_relative(target)))


def published_address(page: Page, url: str, written: str) -> str:
    """The address of a link on a page that is published at `url`. As written, if it cannot be known."""
    routing = page.routing
    if written.startswith("//"):
        return absolute(written, url)
    if link := PAGE_LINK.fullmatch(written):
        address = page.address_of(linked_file(page.path, link[1]))
        return absolute(address + (link[2] or ""), "") if address else written
    if routing.generator != "plain":
        if written.startswith("/") and routing.base_url:  # These generators put `base` before it.
            return absolute(routing.base_url + written[1:], "")
        if _ASSET.search(written):  # And they bundle it under a name that only the build knows.
            return written
    return absolute(written, url) if url else written


def filled(text: str, front: FrontMatter) -> str:
    """With the value of each `{{ $frontmatter.name }}`."""
    return _FRONT_VALUE.sub(lambda found: _shown(found, front), text)


def template_edits(markdown: str, front: FrontMatter) -> Iterator[Edit]:
    return (Edit(*found.span(), _shown(found, front)) for found in _FRONT_VALUE.finditer(markdown))


def _shown(template: re.Match[str], front: FrontMatter) -> str:
    return front.text(template[1].lower())[:1000] or template[0]


def linked_file(path: str, written: str) -> str:
    """The path of the file that a link on the page at `path` names."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(written))).lstrip("/")
