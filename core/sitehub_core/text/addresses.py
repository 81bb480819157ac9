"""Web addresses as people paste and write them, and the one form in which they meet."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

_HAN = "\u3400-\u9fff"
# Chinese that follows a letter is the sentence going on. After a separator, it is part of the address.
_BARE = re.compile(
    rf"https?://(?:[!#-'*-;=?-Z\\^_a-z|~]++|\([^\s()]*+\)|\[[!-Z]*+\]|(?<=[/=#_+-])[{_HAN}][\w{_HAN}]*+)+",
    re.ASCII,
)
_ENCLOSED = re.compile(r'(?:[^\s()<>"]++|\([^\s()]*+\)){1,50}+(?=[)">]| ")')
_CLOSING_SIGNS = ".,;:!?*'~|\\"
_PARTS = re.compile(r"(?:(?:https?:)?//(?:[^/?#@]*@)?([^/?#]*))?([^?#]*)\??([^#]*)#?(.*)", re.I | re.S)
_WITH_SCHEME = re.compile(r"https?://[^\s/?#]+(?:[/?#]\S*)?", re.I)
_HOST_AND_PATH = re.compile(
    r"(?:[a-z0-9-]+\.)+(?!(?:js|ts|py|md|css|html?|json|ya?ml|txt)/)[a-z]{2,}(?::\d+)?/\S*", re.I
)
_PAGE_ENDING = re.compile(r"(?:/index)?\.html?$", re.I)
_NOT_OF_THE_PAGE = re.compile(
    r"(?:utm_\w+|spm\w*|from|from_source|ref|ref_src|referrer|source|share_\w+|vd_source|fbclid|gclid|msclkid|si"
    r"|hmsr|isappinstalled|scene|chksm|x-amz-[\w-]+|x-oss-[\w-]+)(?:=|$)",
    re.I,
)


class Address(NamedTuple):
    """An address that a caller pasted."""

    key: str
    fragment: str
    has_scheme: bool


@lru_cache(maxsize=16)
def read_address(text: str) -> Address | None:
    """None if it is a word, such as `vue.js`."""
    text = text.strip().strip('<>"“”')
    has_scheme = bool(_WITH_SCHEME.fullmatch(text))
    if not has_scheme and not _HOST_AND_PATH.fullmatch(text):
        return None
    fragment = text.partition("#")[2]
    if _is_route(fragment):
        fragment = fragment.partition("?id=")[2]
    return Address(address_key(text if has_scheme else f"//{text}"), unquote(fragment), has_scheme)


def address_key(address: str) -> str:
    """The same for every way of writing one page's address. That of a mere path starts with a slash."""
    parts = _PARTS.fullmatch(address.strip())
    assert parts  # Every part is optional.
    host, path, query, fragment = parts.groups("")
    host = host.lower().removeprefix("www.").removesuffix(":443").removesuffix(":80")
    path = _plain(f"/{path.lstrip('/')}") + (
        _plain(fragment.partition("?")[0]) if _is_route(fragment) else ""
    )
    if host == "github.com":  # Its names are the same in any case.
        path = path.lower()
    if not query:
        return host + path
    pairs = [unquote(pair) for pair in query.replace("&amp;", "&").split("&")]
    kept = sorted(pair for pair in pairs if pair and not _NOT_OF_THE_PAGE.match(pair))
    return f"{host}{path}?{'&'.join(kept)}" if kept else host + path


def written_addresses(text: str) -> Iterator[tuple[int, str]]:
    """Each address in prose, Markdown or HTML, with its offset."""
    for found in _BARE.finditer(text) if "://" in text else ():
        yield found.start(), found[0].rstrip(_CLOSING_SIGNS)


def linked_keys(markdown: str) -> Iterator[tuple[int, str]]:
    """The key of each address in a text, with its offset."""
    for start, address in written_addresses(markdown):
        if markdown[start - 1 : start] in ("(", '"', "<") and (whole := _ENCLOSED.match(markdown, start)):
            address = whole[0]
        yield start, address_key(address)


def _is_route(fragment: str) -> bool:
    return fragment.startswith(("/", "!/"))


def _plain(path: str) -> str:
    return _PAGE_ENDING.sub("", unquote(path)).rstrip("/")
