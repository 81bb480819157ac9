"""What a fetched page holds for a visitor: its text, its anchors and the links to its later pages."""

import re
from dataclasses import dataclass
from urllib.parse import unquote, urldefrag, urljoin

from selectolax.lexbor import LexborHTMLParser

from sitehub_core.discovery.visit.passages import letters_of
from sitehub_core.sources.fetcher import Fetched
from sitehub_core.text.decoding import decode

_LITTLE_TEXT = 200
_CHALLENGE = re.compile(
    r"just a moment|checking your browser|attention required|verify (that )?you are (a )?human|not a bot"
    r"|captcha|ddos-guard|安全(验证|检查|检测)|人机(验证|识别)|访问验证|滑动验证|正在(验证|检查)",
    re.IGNORECASE,
)
_MOUNTS = "#app, #root, #__next, #__nuxt, #__docusaurus, app-root"
_PAGE_NUMBER = re.compile(
    r"[?&](?:page|paged|pg|pn|p|cpage|start|offset)=\d+$|/(?:page[/-]?|p|comment-page-)?\d{1,4}/?$"
    r"|[-_]\d{1,4}(?=\.html?$)"
)
_WORDPRESS = re.compile(rb"/wp-(content|includes|json)/|api\.w\.org")
_JSON_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")


@dataclass(frozen=True, slots=True)
class VisitedPage:
    """One HTML page. Its texts are given as their letters."""

    text: bytes
    """Folded text and tabs included."""
    attributes: bytes
    """Where a player keeps its video's id, and a tooltip its words."""
    scripts: bytes
    anchors: frozenset[str]
    later_pages: tuple[str, ...]
    is_shell: bool
    """It looks as if a script, or a refresh, were meant to fill it."""
    looks_like_challenge: bool
    is_wordpress: bool

    @classmethod
    def of(cls, fetched: Fetched) -> "VisitedPage":
        # The parser keeps a template's content apart, and a closed tab is often in one.
        tree = LexborHTMLParser(re.sub(r"(?i)<(/?)template\b", r"<\1div", decode(fetched.body)))
        scripts = " ".join(node.text() for node in tree.css("script"))
        is_dynamic = bool(tree.css_first("script, meta[http-equiv=refresh i]"))
        title = " ".join(node.text() for node in tree.css("title, h1"))
        named = (node.attributes.get(name) for node in tree.css("[id], a[name]") for name in ("id", "name"))
        anchors = frozenset(filter(None, named))
        links = [node.attributes.get("href") or "" for node in tree.css("a[href], link[rel=next]")]
        tree.strip_tags(["head", "script", "style"])
        values = (value for node in tree.css("body *") for value in node.attributes.values())
        attributes = " ".join(unquote(value) for value in values if value and not value.startswith("data:"))
        has_empty_mount = any(len(letters_of(node.text())) < _LITTLE_TEXT for node in tree.css(_MOUNTS))
        text = letters_of(tree.body.text() if tree.body else "")
        asks_for_scripts = any("javascript" in node.text().lower() for node in tree.css("noscript"))
        return cls(
            text=text,
            attributes=letters_of(attributes),
            scripts=letters_of(_JSON_ESCAPE.sub(lambda found: chr(int(found[1] or "20", 16)), scripts)),
            anchors=anchors,
            later_pages=_later_pages(fetched.url, links),
            is_shell=is_dynamic and (has_empty_mount or asks_for_scripts or len(text) < _LITTLE_TEXT),
            looks_like_challenge=bool(_CHALLENGE.search(title)),
            is_wordpress=bool(_WORDPRESS.search(fetched.body)),
        )

    def has_anchor(self, fragment: str) -> bool:
        # GitHub and its like prefix every id, and scroll there by script.
        return not self.anchors.isdisjoint((fragment, unquote(fragment), f"user-content-{unquote(fragment)}"))


def is_later_page(first: str, address: str) -> bool:
    """Whether it is the first page's address with a page number."""
    unnumbered = _PAGE_NUMBER.sub("", address)
    return unnumbered != address and _stem(unnumbered) == _stem(first)


def _stem(address: str) -> str:
    return re.sub(r"(\.html?|/)$", "", unquote(urldefrag(address).url))


def _later_pages(url: str, links: list[str]) -> tuple[str, ...]:
    found = []
    for link in links:
        try:
            found.append(urldefrag(urljoin(url, link.strip())).url)
        except ValueError:
            continue
    return tuple(dict.fromkeys(filter(_PAGE_NUMBER.search, found)))
