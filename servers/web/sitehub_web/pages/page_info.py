"""Inspection of one HTML page on its own: its state, its links, and hashes of its text."""

import re
from typing import Literal, NamedTuple
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitehub_core.content.html_limits import PageTooComplexError
from sitehub_core.content.html_parsing import parse_page
from sitehub_web import walls
from sitehub_web.addresses import HOME, Scope, parse_url, path_of
from sitehub_web.dom import (
    attribute,
    body_without_scripts,
    remove_hidden_elements,
    remove_matches,
    text_nodes,
    text_of,
)
from sitehub_web.hashing import short_digest_of
from sitehub_web.pages.link_rules import names_action
from sitehub_web.pages.page_links import LinkResolver, PageLinks, read_links
from sitehub_web.pages.robots import USER_AGENT
from sitehub_web.pages.text_hashes import NO_TEXT, TextHashes, hash_text, stable_text

PageState = Literal["page", "blank", "shell", "redirect", "locked", "noindex", "notice", "gone", "unreadable"]
"""What was found at a page's address. Only `page` may be served.

A `blank` page shows next to nothing until a script has run. A `shell` is the one HTML page of a docsify site. A
`notice` has the text that a made-up address also gives, such as "not found".
"""
BARE_PAGE = "bare"
"""The `paragraph_hash` of a short page with no link into the site, such as a challenge or a maintenance notice."""

_LOCK_ELEMENTS = (
    "#hexo-blog-encrypt, #hbe-security, .post-password-form, .staticrypt-body, #staticrypt-form,"
    " #mkdocs-encrypted-content, .hugo-encryptor-container, .hugo-encrypt, .vp-decrypt-layer, form.protected"
)
"""The elements that the usual encrypting plugins put in place of a post's content."""
_ROBOT_NAMES = ("robots", USER_AGENT)
_DIRECTIVES_WITH_VALUE = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")
_REFRESH = re.compile(
    r"\s*+(?P<seconds>\d*+)[\d.]*+\s*+[;,]\s*+(?:url\s*+=\s*+)?['\"]?(?P<link>[^'\"]+)", re.I
)
"""The content of a refresh `<meta>`, such as `0; url=/new/`."""
_MAX_REDIRECT_DELAY_S = 10
"""A page that sends its visitor elsewhere only after this long is meant to be read."""
_DIGIT_OR_SPACE = re.compile(r"[\d\s]")
_MIN_CHARS_WITHOUT_LINKS = 300
"""A page with no link into the site needs this much text, or it may be an error or maintenance notice."""
_MIN_CHARS_BESIDE_SCRIPT = 20
"""A page with a script, no link and less text than this is taken to be waiting for the script to fill it."""
_NEEDS_SCRIPT = re.compile(r"javascript|loading|加[载載]|[载載]入", re.I)


class PageInfo(NamedTuple):
    """What a crawl needs to know about one page: its state, its links, and signs of a login or a notice."""

    state: PageState
    links: PageLinks = PageLinks()
    hashes: TextHashes = NO_TEXT
    paragraph_hash: str = ""
    """A hash of the page's paragraphs without their digits. Pages that differ only in numbers get the same hash."""
    text_hash: str = ""
    """A hash of the page's title and text, without its links, its own address and the time of day."""
    title_hash: str = ""
    problem: str = ""
    """Why the page cannot be read, worded for the site's owner."""
    offers_login: bool = False
    """Whether the page has a password field anywhere, or a heading about logging in or about access being denied."""
    is_closing_notice: bool = False
    """Whether the page is short, has no links, and says that the visitor must log in or is denied access."""
    announces_outage: bool = False
    """Whether the page reads like a firewall's challenge or a maintenance notice."""
    says_missing: bool = False
    """Whether the page has words such as "not found"."""
    short_prose: tuple[str, ...] = ()
    """The pieces of the page's text outside its links, if they are few enough to be a notice amid the site's theme."""


NOT_TEXT = PageInfo("unreadable", problem="it is not text; save it as UTF-8")
"""The information stored for a page whose bytes cannot be decoded."""


def redirect_to(address: str | None) -> PageInfo:
    """Return the `PageInfo` of a redirect to an address in the site, or out of the site for None."""
    return PageInfo("redirect", PageLinks(() if address is None else (address,)))


def robot_directives(value: str) -> set[str]:
    """Return the directives for the hub, such as `noindex`, in a robots `<meta>` or an `X-Robots-Tag` header.

    In `bingbot: noindex, nofollow`, the directives after a robot's name are for that robot alone.
    """
    directives: set[str] = set()
    robot = "robots"
    for directive in value.lower().split(","):
        name, colon, rest = directive.partition(":")
        if colon and name.strip() in _DIRECTIVES_WITH_VALUE:
            continue
        if colon and " " not in name.strip():
            robot = name.strip()
            directive = rest
        if robot in _ROBOT_NAMES:
            directives.update(re.split(r"[\s;]+", directive))
    if "none" in directives:
        directives.update(("noindex", "nofollow"))
    return directives


def inspect_html(html: str, address: str, scope: Scope) -> PageInfo:
    """Parse the HTML page at an address, and return its state, its links and the hashes of its text."""
    try:
        tree = parse_page(html)
    except PageTooComplexError as error:
        return PageInfo("unreadable", problem=f"it {error}")
    if "$docsify" in html and tree.scripts_contain("$docsify"):
        return PageInfo("shell")
    redirect = _inspect_meta_refresh(tree, address, scope)
    if redirect:
        return redirect
    directives = _meta_directives(tree)
    links = read_links(tree, address, scope)._replace(is_nofollow="nofollow" in directives)
    if _is_encrypted(tree, address, scope):
        return PageInfo("locked", links)
    state: PageState = "noindex" if "noindex" in directives else "page"
    return _inspect_content(tree, PageInfo(state, links), address, scope)


def _inspect_meta_refresh(tree: LexborHTMLParser, address: str, scope: Scope) -> PageInfo | None:
    """Return the `PageInfo` for a page that redirects with a refresh `<meta>`, or None if the page does not.

    A `<meta>` inside `<noscript>` does not count, since a browser runs scripts.
    """
    for meta in tree.css("meta[http-equiv=refresh i]:not(noscript meta)"):
        refresh = _REFRESH.match(attribute(meta, "content"))
        if not refresh or float(refresh["seconds"] or 0) > _MAX_REDIRECT_DELAY_S:
            continue
        resolver = LinkResolver(tree, address, scope)
        url = parse_url(refresh["link"], resolver.base)
        if url and walls.leads_to_login(scope.url_of(address), url.href):
            return PageInfo("locked")
        target = resolver.resolve(refresh["link"])
        if target is None or names_action(target):
            return redirect_to(None)
        if path_of(target) != path_of(address):
            return redirect_to(target)
    return None


def _is_encrypted(tree: LexborHTMLParser, address: str, scope: Scope) -> bool:
    """Return whether a page's content is a lock. A list that shows another post's lock is not itself locked."""
    locks = tree.css(_LOCK_ELEMENTS)
    if not locks:
        return False
    resolver = LinkResolver(tree, address, scope)
    return not all(_is_in_teaser(lock, resolver, address) for lock in locks)


def _is_in_teaser(lock: LexborNode, resolver: LinkResolver, address: str) -> bool:
    """Return whether a lock stands under a title that links to another page, as a post does in a list."""
    node = lock.parent
    while node and node.tag != "body":
        title = node.css_first("h1, h2, h3")
        if title:
            link = attribute(title.css_first("a[href]"), "href")
            target = resolver.resolve(link) if link else None
            return target is not None and path_of(target) not in (HOME, path_of(address))
        node = node.parent
    return False


def _inspect_content(tree: LexborHTMLParser, info: PageInfo, address: str, scope: Scope) -> PageInfo:
    """Complete the `PageInfo` of a page that neither redirects nor is encrypted. This takes `tree` apart."""
    remove_matches(tree.root or tree.create_node("html"), _LOCK_ELEMENTS)
    has_script = bool(tree.css_first("script"))
    offers_login = walls.offers_login(tree)
    jumps_to_login = walls.script_leads_to_login(scope.url_of(address), tree)

    # Hidden elements still count here, since only the whole site can tell whether its theme shows hidden text.
    body = body_without_scripts(tree)
    text = text_of(body)
    paragraphs = "".join(node.text() for node in body.css("p, pre"))
    hashes = hash_text(tree, body)
    headline = walls.headline(tree)
    pieces = _prose_pieces(body)
    prose = " ".join(pieces)

    remove_hidden_elements(tree, body)
    if offers_login and walls.is_login_page(tree, body):
        return PageInfo("locked", info.links)
    info = info._replace(
        hashes=hashes,
        text_hash=short_digest_of(_without_echo(f"{headline} {prose}", address, scope)),
        title_hash=short_digest_of(_DIGIT_OR_SPACE.sub("", headline)),
        announces_outage=walls.announces_outage(tree, text),
        says_missing=walls.says_missing(f"{headline} {prose}"),
        short_prose=pieces if len(prose) < walls.MAX_THEMED_NOTICE_CHARS and not offers_login else (),
    )
    if info.links.addresses or len(text) >= _MIN_CHARS_WITHOUT_LINKS:
        paragraph_hash = short_digest_of(_DIGIT_OR_SPACE.sub("", paragraphs))
        return info._replace(paragraph_hash=paragraph_hash, offers_login=offers_login)

    # What remains is a short page that links nowhere.
    asks_for_password = offers_login and walls.has_password_form(body)
    if jumps_to_login or asks_for_password:
        return PageInfo("locked")
    is_placeholder = (
        len(text) < _MIN_CHARS_BESIDE_SCRIPT or _NEEDS_SCRIPT.search(text) or info.announces_outage
    )
    if not text or (has_script and is_placeholder):
        return info._replace(state="blank")
    is_closing_notice = walls.is_closing_notice(f"{headline} {text_of(body)}")
    return info._replace(paragraph_hash=BARE_PAGE, is_closing_notice=is_closing_notice)


def _prose_pieces(body: LexborNode) -> tuple[str, ...]:
    """Return the pieces of a body's text without that of its links, such as a sidebar's random posts."""
    copy = body.clone()
    remove_matches(copy, "a[href]")
    return tuple(node.text().strip() for node in text_nodes(copy))


def _without_echo(text: str, address: str, scope: Scope) -> str:
    """Remove a page's own address from its text, since a "not found" page often repeats what was asked for."""
    for written in (scope.url_of(address), scope.prefix + address):
        if address:
            text = text.replace(written, "").replace(unquote(written), "")
    return stable_text(text)


def _meta_directives(tree: LexborHTMLParser) -> set[str]:
    directives = set()
    for meta in tree.css("meta[name][content]"):
        if attribute(meta, "name").lower() in _ROBOT_NAMES:
            directives |= robot_directives(attribute(meta, "content"))
    return directives
