"""What a fetched page holds for a visitor: its text, its anchors, its links and its times."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote, urldefrag, urljoin

from selectolax.lexbor import LexborHTMLParser

from sitehub_core.content.inline import is_hidden
from sitehub_core.discovery.visit.logins import leads_to_login, speaks_of_a_lock
from sitehub_core.discovery.visit.passages import letters_of
from sitehub_core.discovery.visit.times import DeclaredTimes
from sitehub_core.sources.fetcher import Fetched
from sitehub_core.text.decoding import decode

_LITTLE_TEXT = 200
_CHALLENGE = re.compile(
    r"just a moment|checking your browser|attention required|verify (that )?you are (a )?human|not a bot"
    r"|captcha|ddos-guard|安全(验证|检查|检测)|人机(验证|识别)|访问验证|滑动验证|正在(验证|检查)",
    re.IGNORECASE,
)
_MOUNTS = "#app, #root, #__next, #__nuxt, #__docusaurus, app-root"
_WORDPRESS = re.compile(rb"/wp-(content|includes|json)/|api\.w\.org")
_JSON_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")
_REFRESH_TARGET = re.compile(r"url\s*=\s*['\"]?([^'\"]+)", re.IGNORECASE)
_SCRIPT_TARGET = re.compile(r"\s*(?:\w+\.)?location(?:\.\w+)?\s*[=(]\s*['\"]([^'\"]+)")
_STREAMED_BY_REACT = re.compile(r"S:\w+")


@dataclass(frozen=True, slots=True)
class VisitedPage:
    """One HTML page. Its texts are given as their letters."""

    url: str
    """Where the link ended."""
    html: str = field(repr=False)
    text: bytes
    """Folded text and tabs included. On a page that asks for a login or a payment, hidden elements are not."""
    attributes: bytes
    """Where a player keeps its video's id, and a tooltip its words."""
    scripts: bytes
    """Without JSON-LD, which a paywall gives to search engines and no browser shows."""
    anchors: frozenset[str]
    links: tuple[str, ...]
    canonical: tuple[str, ...]
    stylesheets: tuple[str, ...]
    times: DeclaredTimes
    is_shell: bool
    """It looks as if a script, or a refresh, were meant to fill it."""
    is_login: bool
    """The link was redirected to a login page, or this page sends a browser on to one."""
    has_password_form: bool
    speaks_of_a_lock: bool
    looks_like_challenge: bool
    is_wordpress: bool

    @classmethod
    def of(cls, fetched: Fetched, asked_for: str) -> "VisitedPage":
        html = decode(fetched.body)
        # The parser keeps a template's content apart, and a closed tab is often in one.
        tree = LexborHTMLParser(re.sub(r"(?i)<(/?)template\b", r"<\1div", html))
        base = next(_addresses(tree, "base[href]", fetched.url), fetched.url)
        scripts = " ".join(node.text() for node in tree.css("script:not([type*='ld+json'])"))
        is_dynamic = bool(tree.css_first("script, meta[http-equiv=refresh i]"))
        title = " ".join(node.text() for node in tree.css("title, h1"))
        named = (node.attributes.get(name) for node in tree.css("[id], a[name]") for name in ("id", "name"))
        anchors = frozenset(filter(None, named))
        links = tuple(dict.fromkeys(_addresses(tree, "a[href], link[rel=next]", base)))
        canonical = tuple(_addresses(tree, "link[rel=canonical]", base))
        stylesheets = tuple(_addresses(tree, "link[rel~=stylesheet]:not([media=print])", base))
        times = DeclaredTimes.of(tree)
        is_login = any(leads_to_login(asked_for, target) for target in (fetched.url, *_forwards(tree)))

        tree.strip_tags(["head", "script", "style"])
        attributes = attribute_letters(tree)
        has_empty_mount = any(len(letters_of(node.text())) < _LITTLE_TEXT for node in tree.css(_MOUNTS))
        asks_for_scripts = any("javascript" in node.text().lower() for node in tree.css("noscript"))
        whole_text = body_text(tree)

        _drop_hidden_elements(tree)
        unhidden_text = body_text(tree)
        has_password_form = bool(tree.css_first("input[type=password i]"))
        has_lock_words = speaks_of_a_lock(unhidden_text)
        text = letters_of(unhidden_text if has_password_form or has_lock_words else whole_text)
        return cls(
            url=fetched.url,
            html=html,
            text=text + _ruby_apart(tree),
            attributes=attributes,
            scripts=letters_of(_JSON_ESCAPE.sub(lambda found: chr(int(found[1] or "20", 16)), scripts)),
            anchors=anchors,
            links=links,
            canonical=canonical,
            stylesheets=stylesheets,
            times=times,
            is_shell=is_dynamic and (has_empty_mount or asks_for_scripts or len(text) < _LITTLE_TEXT),
            is_login=is_login,
            has_password_form=has_password_form,
            speaks_of_a_lock=has_lock_words,
            looks_like_challenge=bool(_CHALLENGE.search(title)),
            is_wordpress=bool(_WORDPRESS.search(fetched.body)),
        )

    @property
    def may_be_locked(self) -> bool:
        return self.is_login or self.has_password_form or self.speaks_of_a_lock

    def has_anchor(self, fragment: str) -> bool:
        # GitHub and its like prefix every id, and scroll there by script.
        return not self.anchors.isdisjoint((fragment, unquote(fragment), f"user-content-{unquote(fragment)}"))


def body_text(tree: LexborHTMLParser) -> str:
    return tree.body.text() if tree.body else ""


def attribute_letters(tree: LexborHTMLParser) -> bytes:
    values = (value for node in tree.css("body *") for value in node.attributes.values())
    return letters_of(" ".join(unquote(value) for value in values if value and not value.startswith("data:")))


def _addresses(tree: LexborHTMLParser, selector: str, base: str) -> Iterator[str]:
    for node in tree.css(selector):
        try:
            yield urldefrag(urljoin(base, (node.attributes.get("href") or "").strip())).url
        except ValueError:
            continue


def _forwards(tree: LexborHTMLParser) -> Iterator[str]:
    """Where a refresh, or a script's first statement, sends a browser."""
    for node in tree.css("meta[http-equiv=refresh i]"):
        yield from _REFRESH_TARGET.findall(node.attributes.get("content") or "")
    for node in tree.css("script"):
        if found := _SCRIPT_TARGET.match(node.text()):
            yield found[1]


def _ruby_apart(tree: LexborHTMLParser) -> bytes:
    """The text without its ruby readings, and then those. The hub puts them after a whole word."""
    readings = "".join(node.text() for node in tree.css("rt"))
    if not readings:
        return b""
    tree.strip_tags(["rt"])
    return b" ".join([b"", letters_of(body_text(tree)), letters_of(readings)])


def _drop_hidden_elements(tree: LexborHTMLParser) -> None:
    for selector in ("body [style]", "body [hidden]"):
        for node in reversed(tree.css(selector)):  # Children go before their parents.
            if is_hidden(node.attributes) and not _STREAMED_BY_REACT.fullmatch(node.id or ""):
                node.decompose()
