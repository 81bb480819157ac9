"""Where a page's links lead on the published site, and what its templates show."""

import posixpath
import re
from collections.abc import Callable, Iterator
from urllib.parse import unquote

from sitehub_core.content.edits import Edit
from sitehub_core.content.inline import absolute, is_relative
from sitehub_core.sources.folder.front_matter import FrontMatter
from sitehub_core.sources.folder.settings import MarkdownSettings

_PAGE_LINK = re.compile(r"([^#?]*\.(?:md|markdown))([#?].*)?", re.I)
_WRITTEN_PAGE_LINK = re.compile(
    r"""(?:\]\(|\]:|href=)\s*+["'<]?((?:[^\n()<>"'#?\]]|\([^()\n]*\)){1,500}\.(?:md|markdown))\b""", re.I
)
_ASSET = re.compile(r"\.(?:a?png|jpe?g|gif|svg|webp|avif|bmp|ico|mp[34]|webm|ogg|wav)(?:[?#]|$)", re.I)
_FRONT_VALUE = re.compile(r"\{\{ *\$(?:page\.)?frontmatter\.(\w+) *\}\}")


def linked_pages(path: str, text: str) -> tuple[str, ...]:
    """The files that the page may link to, found without parsing it."""
    targets = (link[1] for link in _WRITTEN_PAGE_LINK.finditer(text))
    return tuple(dict.fromkeys(_target(path, target) for target in targets if is_relative(target)))


def published_address(
    settings: MarkdownSettings, path: str, url: str, address_of: Callable[[str], str | None], written: str
) -> str:
    """Of a link on the page at `path`, which is published at `url`. As written, if it cannot be known."""
    if written.startswith("//"):
        return absolute(written, url)
    if page := _PAGE_LINK.fullmatch(written):
        address = address_of(_target(path, page[1]))
        return absolute(address + (page[2] or ""), "") if address else written
    if settings.generator != "plain":
        if written.startswith("/") and settings.base_url:  # These generators put `base` before it.
            return absolute(settings.base_url + written[1:], "")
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


def _target(path: str, written: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(written))).lstrip("/")
