"""Parse a fetched HTML page into what a visitor gets from it: text, anchors, links, times and signs of a login."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from selectolax.lexbor import LexborHTMLParser

from sitehub_core.content.hidden_elements import is_hidden
from sitehub_core.content.html_parsing import parse_page
from sitehub_core.discovery.visit.logins import asks_for_login_or_payment, leads_to_login
from sitehub_core.discovery.visit.text_comparison import letters_of
from sitehub_core.discovery.visit.zone_inference import DeclaredTimes, find_declared_times
from sitehub_core.sources.fetcher import Fetched
from sitehub_core.text.urls import resolve_link

# A page or an element with fewer bytes of letters than this counts as empty.
_MIN_CONTENT_BYTES = 200
# The title of a page that checks for bots, such as Cloudflare's "Just a moment".
_CHALLENGE_TITLE = re.compile(
    r"just a moment|checking your browser|attention required|verify (that )?you are (a )?human|not a bot"
    r"|captcha|ddos-guard|安全(验证|检查|检测)|人机(验证|识别)|访问验证|滑动验证|正在(验证|检查)",
    re.IGNORECASE,
)
# The elements into which JavaScript frameworks render a page.
_APP_ROOT_SELECTOR = "#app, #root, #__next, #__nuxt, #__docusaurus, app-root"
_WORDPRESS_URL = re.compile(rb"/wp-(content|includes|json)/|api\.w\.org")
_TEMPLATE_TAG = re.compile(r"<(/?)template\b", re.IGNORECASE)
_JSON_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt]")
# The URL in <meta http-equiv="refresh" content="0; url=/login">.
_REFRESH_URL = re.compile(r"url\s*=\s*['\"]?([^'\"]+)", re.IGNORECASE)
# The URL in `window.location.href = "/login"` or `location.replace("/login")`.
_SCRIPT_REDIRECT_URL = re.compile(r"\s*(?:\w+\.)?location(?:\.\w+)?\s*[=(]\s*['\"]([^'\"]+)")


@dataclass(frozen=True, slots=True)
class VisitedPage:
    """An HTML page as an anonymous visitor received it. Its texts are reduced to letters and digits, for comparing."""

    url: str
    """The page's URL, after any redirects."""
    html: str = field(repr=False)
    text: bytes
    """The text of the page's body.

    Hidden elements, such as folded text and tabs, are included unless the page asks for a login or a payment.
    """
    attributes: bytes
    """The attribute values of all elements in the page's body. They may hold a video's id or a tooltip's text."""
    scripts: bytes
    """The text of the page's scripts. JSON-LD is left out: a paywall gives it to search engines, but not to readers."""
    anchors: frozenset[str]
    links: tuple[str, ...]
    canonical_urls: tuple[str, ...]
    stylesheet_urls: tuple[str, ...]
    times: DeclaredTimes
    needs_browser: bool
    """Whether the page looks empty until a browser runs its JavaScript, or follows its `<meta>` refresh."""
    is_login: bool
    """Whether the link was redirected to a login page, or the page itself sends a browser on to a login page."""
    has_password_form: bool
    has_login_or_payment_prompt: bool
    looks_like_challenge: bool
    """Whether the page's title is that of a check for bots, such as a captcha."""
    is_wordpress: bool

    @classmethod
    def parse(cls, fetched: Fetched, asked_for: str) -> "VisitedPage":
        """Parse the HTML page that came in response to a request for the URL `asked_for`."""
        html = fetched.text()
        # The parser keeps the content of a <template> out of the tree, and a closed tab is often inside one.
        tree = parse_page(_TEMPLATE_TAG.sub(r"<\1div", html))

        # Each of the three steps removes elements from the tree. First, read what needs the head and the scripts.
        base_urls = _find_urls(tree, "base[href]", fetched.url)
        base_url = base_urls[0] if base_urls else fetched.url
        links = _find_urls(tree, "a[href], link[rel=next]", base_url)
        canonical_urls = _find_urls(tree, "link[rel=canonical]", base_url)
        stylesheet_urls = _find_urls(tree, "link[rel~=stylesheet]:not([media=print])", base_url)
        anchors = _find_anchors(tree)
        times = find_declared_times(tree)
        scripts = _script_letters(tree)
        title = " ".join(node.text() for node in tree.css("title, h1"))
        is_dynamic = bool(tree.css_first("script, meta[http-equiv=refresh i]"))
        destinations = [fetched.url, *_find_redirect_urls(tree)]

        # Second, read the body with its hidden elements.
        tree.strip_tags(["head", "script", "style"])
        attributes = attribute_letters(tree)
        awaits_scripts = _awaits_scripts(tree)
        full_text = body_text(tree)

        # Third, read the body without them. On a locked page, a hidden element may hold the locked text.
        _remove_hidden_elements(tree)
        visible_text = body_text(tree)
        has_password_form = bool(tree.css_first("input[type=password i]"))
        has_prompt = asks_for_login_or_payment(visible_text)
        is_locked = has_password_form or has_prompt
        text = letters_of(visible_text if is_locked else full_text)
        is_shell = awaits_scripts or len(text) < _MIN_CONTENT_BYTES

        return cls(
            url=fetched.url,
            html=html,
            text=text + _letters_with_ruby_separated(tree),
            attributes=attributes,
            scripts=scripts,
            anchors=anchors,
            links=tuple(dict.fromkeys(links)),
            canonical_urls=tuple(canonical_urls),
            stylesheet_urls=tuple(stylesheet_urls),
            times=times,
            needs_browser=is_dynamic and is_shell,
            is_login=any(leads_to_login(asked_for, url) for url in destinations),
            has_password_form=has_password_form,
            has_login_or_payment_prompt=has_prompt,
            looks_like_challenge=bool(_CHALLENGE_TITLE.search(title)),
            is_wordpress=bool(_WORDPRESS_URL.search(fetched.body)),
        )

    @property
    def may_be_locked(self) -> bool:
        """Whether the web page asks its visitor for a login, a password or a payment."""
        return self.is_login or self.has_password_form or self.has_login_or_payment_prompt

    def has_anchor(self, fragment: str) -> bool:
        """Return whether the web page has the element that a link ending in `#fragment` scrolls to."""
        decoded = unquote(fragment)
        # GitHub and similar sites put a prefix on every id, and scroll to the element by script.
        names = (fragment, decoded, f"user-content-{decoded}")
        return any(name in self.anchors for name in names)


def body_text(tree: LexborHTMLParser) -> str:
    """Return the text inside an HTML page's `<body>`."""
    return tree.body.text() if tree.body else ""


def attribute_letters(tree: LexborHTMLParser) -> bytes:
    """Return the letters and digits of all attribute values inside an HTML page's `<body>`, except `data:` URLs."""
    values = []
    for node in tree.css("body *"):
        for value in node.attributes.values():
            if value and not value.startswith("data:"):
                values.append(unquote(value))
    return letters_of(" ".join(values))


def _find_urls(tree: LexborHTMLParser, selector: str, base_url: str) -> list[str]:
    """Return the `href` of each element that matches a CSS selector, as an absolute URL without its fragment."""
    urls = []
    for node in tree.css(selector):
        href = node.attributes.get("href") or ""
        url = resolve_link(base_url, href.strip())
        if url and _can_split(url):
            url_without_fragment, _, _ = url.partition("#")
            urls.append(url_without_fragment)
    return urls


def _can_split(url: str) -> bool:
    """Return whether `urlsplit` accepts a URL. It refuses a few that browsers accept, such as `http://a[b@host/`."""
    try:
        urlsplit(url)
    except ValueError:
        return False
    return True


def _find_anchors(tree: LexborHTMLParser) -> frozenset[str]:
    """Return the ids and names of an HTML page's elements, which a link's fragment can point to."""
    anchors = set()
    for node in tree.css("[id], a[name]"):
        for attribute in ("id", "name"):
            anchor = node.attributes.get(attribute)
            if anchor:
                anchors.add(anchor)
    return frozenset(anchors)


def _find_redirect_urls(tree: LexborHTMLParser) -> Iterator[str]:
    """Yield the URLs to which an HTML page sends a browser, by a `<meta>` refresh or by a script's first statement."""
    for node in tree.css("meta[http-equiv=refresh i]"):
        yield from _REFRESH_URL.findall(node.attributes.get("content") or "")
    for node in tree.css("script"):
        redirect = _SCRIPT_REDIRECT_URL.match(node.text())
        if redirect:
            yield redirect[1]


def _script_letters(tree: LexborHTMLParser) -> bytes:
    """Return the letters and digits in an HTML page's scripts, except JSON-LD, with JSON escapes decoded."""
    source = " ".join(node.text() for node in tree.css("script:not([type*='ld+json'])"))
    return letters_of(_JSON_ESCAPE.sub(_decode_json_escape, source))


def _decode_json_escape(escape: re.Match[str]) -> str:
    """Return the character for a JSON escape of a code point, or a space for an escaped line break or tab."""
    hex_digits = escape[1]
    return chr(int(hex_digits, 16)) if hex_digits else " "


def _awaits_scripts(tree: LexborHTMLParser) -> bool:
    """Return whether an HTML page has a framework's empty root element, or asks its visitor to enable JavaScript."""
    for node in tree.css(_APP_ROOT_SELECTOR):
        if len(letters_of(node.text())) < _MIN_CONTENT_BYTES:
            return True
    return any("javascript" in node.text().lower() for node in tree.css("noscript"))


def _letters_with_ruby_separated(tree: LexborHTMLParser) -> bytes:
    """Return a page's text with its ruby annotations (`<rt>`) moved to the end, reduced to letters and digits.

    A page may put an annotation after each character, while the hub puts it after the whole word. Moving the
    annotations lets the two texts match. The result is empty for a page with no annotations. As a side effect, the
    `<rt>` elements are removed from the tree.
    """
    annotations = "".join(node.text() for node in tree.css("rt"))
    if not annotations:
        return b""
    tree.strip_tags(["rt"])
    return b" " + letters_of(body_text(tree)) + b" " + letters_of(annotations)


def _remove_hidden_elements(tree: LexborHTMLParser) -> None:
    """Remove from an HTML tree the elements that a `style` or `hidden` attribute hides."""
    for selector in ("body [style]", "body [hidden]"):
        for node in reversed(tree.css(selector)):  # Children must be removed before their parents.
            if is_hidden(node.attributes):
                node.decompose()
