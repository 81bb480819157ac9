"""Inspection of one HTML page on its own: its state, its links, and hashes of its text."""

import re
from typing import Literal, NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitehub_web import walls
from sitehub_web.dom import attribute, body_without_scripts, remove_hidden_elements, text_of
from sitehub_web.hashing import short_digest_of
from sitehub_web.paths import HOME, Scope, is_same_page, may_be_a_page

PageState = Literal["page", "blank", "shell", "redirect", "locked", "noindex", "gone", "unreadable"]
"""What was found at a page's URL. Only `page` may be served.

A `blank` page shows next to nothing until a script has run. A `shell` is the one HTML page of a docsify site.
"""
BARE_PAGE = "bare"
"""The `paragraph_hash` of a short page with no link into the site, such as a challenge or a maintenance notice."""

_LOCK_ELEMENTS = (
    "#hexo-blog-encrypt, #hbe-security, .post-password-form, .staticrypt-body, #staticrypt-form,"
    " #mkdocs-encrypted-content, .hugo-encryptor-container, .hugo-encrypt, .vp-decrypt-layer, form.protected"
)
"""The elements that the usual encrypting plugins put in place of a page's content."""
_FEED_LINK = "link[type*='atom+xml'][href], link[type*='rss+xml'][href]"
_ROBOT_NAMES = ("robots", "hex-site-hub")
_NOINDEX = re.compile(r"(?:^|[,\s])(?:noindex|none)\b", re.I)
_PAGE_NUMBER_QUERY = re.compile(r"(?!replytocom)\w{1,10}=\d{1,10}")
"""A query string that names a page by number, such as `p=12`. WordPress's `replytocom=3` names only a comment."""
_REFRESH_URL = re.compile(r"url\s*=\s*['\"]?([^'\"]+)", re.I)
"""The URL in the content of a refresh `<meta>`, such as `0; url=/new/`."""
_SCHEME_AND_HOST = re.compile(r"^(?:https?:)?//[^/]*")
_DIGIT_OR_SPACE = re.compile(r"[\d\s]")
_MIN_CHARS_WITHOUT_LINKS = 300
"""A page with no link into the site needs this much text, or it is taken for an error or maintenance notice."""
_MIN_CHARS_BESIDE_SCRIPT = 20
"""A page with a script, no link and less text than this is taken to be waiting for the script to fill it."""
_MAX_LINKS = 5000


class PageInfo(NamedTuple):
    """What a crawl needs to know about one page: its state, its links, and signs of a login or an outage."""

    state: PageState
    links: tuple[str, ...] = ()
    """The paths of the site's pages that this page links to."""
    paragraph_hash: str = ""
    """A hash of the page's paragraphs without their digits. Pages that differ only in numbers get the same hash."""
    feed: str = ""
    """The path of the RSS or Atom feed that the page names."""
    problem: str = ""
    """Why the page cannot be read, worded for the site's owner."""
    offers_login: bool = False
    """Whether the page has a password field anywhere, or a heading about logging in or about access being denied."""
    is_closing_notice: bool = False
    """Whether the page is short, has no links, and says that the visitor must log in or is denied access."""
    announces_outage: bool = False
    """Whether the page reads like a firewall's challenge or a maintenance notice."""
    text_hash: str = ""
    """A hash of all the text in the page's body."""


NOT_TEXT = PageInfo("unreadable", problem="it is not text; save it as UTF-8")
"""The information stored for a page whose bytes cannot be decoded."""


def says_noindex(directives: str) -> bool:
    """Return whether the value of a robots `<meta>` or an `X-Robots-Tag` header forbids indexing."""
    return bool(_NOINDEX.search(directives))


def inspect_html(html: str, path: str, scope: Scope) -> PageInfo:
    """Parse the HTML page at `path`, and return its state, its links and the hashes of its text."""
    tree = LexborHTMLParser(html)
    if "$docsify" in html and tree.scripts_contain("$docsify"):
        return PageInfo("shell")
    metas = tree.css("meta[content]")
    redirect = _inspect_meta_refresh(metas, path, scope)
    if redirect:
        return redirect
    if tree.css_first(_LOCK_ELEMENTS):
        return PageInfo("locked")
    state: PageState = "noindex" if _has_noindex_meta(metas) else "page"
    return _inspect_content(tree, state, path, scope)


def _inspect_meta_refresh(metas: list[LexborNode], path: str, scope: Scope) -> PageInfo | None:
    """Return the `PageInfo` for a page that redirects with a refresh `<meta>`, or None if the page does not."""
    address = _refresh_address(metas)
    if not address:
        return None
    if walls.leads_to_login(scope.url_of(path), address):
        return PageInfo("locked")
    target = scope.path_of(address, path)
    if not target:
        return PageInfo("redirect")
    if is_same_page(target, path):
        return None
    return PageInfo("redirect", links=(target,))


def _inspect_content(tree: LexborHTMLParser, state: PageState, path: str, scope: Scope) -> PageInfo:
    """Return the `PageInfo` for a page that neither redirects nor is encrypted.

    This removes scripts and hidden elements from `tree`.
    """
    feed = _feed_path(tree, path, scope)
    has_script = bool(tree.css_first("script"))
    offers_login = walls.offers_login(tree)
    jumps_to_login = walls.script_leads_to_login(scope.url_of(path), tree)

    # Hidden elements still count here. A closed menu has links, and only the whole site can tell whether its
    # theme shows hidden text.
    body = body_without_scripts(tree)
    links = _linked_paths(tree, path, scope)
    text = text_of(body)
    paragraphs = "".join(node.text() for node in body.css("p, pre"))

    remove_hidden_elements(tree, body)
    if offers_login and walls.is_login_page(tree, body):
        return PageInfo("locked", links, feed=feed)
    info = PageInfo(
        state, feed=feed, announces_outage=walls.announces_outage(tree, text), text_hash=short_digest_of(text)
    )
    if links or len(text) >= _MIN_CHARS_WITHOUT_LINKS:
        paragraph_hash = short_digest_of(_DIGIT_OR_SPACE.sub("", paragraphs))
        return info._replace(links=links, paragraph_hash=paragraph_hash, offers_login=offers_login)

    # What remains is a short page that links nowhere.
    asks_for_password = offers_login and walls.has_password_form(body)
    if jumps_to_login or asks_for_password:
        return PageInfo("locked")
    waits_for_script = has_script and (path == HOME or len(text) < _MIN_CHARS_BESIDE_SCRIPT)
    if not text or waits_for_script:
        return info._replace(state="blank")
    is_closing_notice = walls.is_closing_notice(f"{walls.headline(tree)} {text_of(body)}")
    return info._replace(paragraph_hash=BARE_PAGE, is_closing_notice=is_closing_notice)


def _refresh_address(metas: list[LexborNode]) -> str:
    """Return the first URL that a `<meta http-equiv="refresh">` names, or "" if there is none."""
    for meta in metas:
        if attribute(meta, "http-equiv").lower() != "refresh":
            continue
        match = _REFRESH_URL.search(attribute(meta, "content"))
        if match:
            return match[1]
    return ""


def _has_noindex_meta(metas: list[LexborNode]) -> bool:
    robot_metas = [meta for meta in metas if attribute(meta, "name").lower() in _ROBOT_NAMES]
    return any(says_noindex(attribute(meta, "content")) for meta in robot_metas)


def _feed_path(tree: LexborHTMLParser, path: str, scope: Scope) -> str:
    """Return the path of the feed that a page names, or "" if it names none below `base_url`."""
    link = tree.css_first(_FEED_LINK)
    if not link:
        return ""
    address = attribute(link, "href")
    # The address may have the host that the site was built for, rather than the host that serves it.
    without_host = _SCHEME_AND_HOST.sub("", address)
    return scope.path_of(address, path) or scope.path_of(without_host, path) or ""


def _linked_paths(tree: LexborHTMLParser, path: str, scope: Scope) -> tuple[str, ...]:
    """Return the paths of the site's pages that a page links to, each once and in order."""
    addresses = dict.fromkeys(attribute(link, "href").partition("#")[0] for link in tree.css("a[href]"))
    targets = []
    for address in list(addresses)[:_MAX_LINKS]:
        if not address:
            continue
        target = scope.path_of(address, path) or ""
        without_query, _, query = target.partition("?")
        if not _PAGE_NUMBER_QUERY.fullmatch(query):  # Sorting, searching and sharing make no new page.
            target = without_query
        if target and may_be_a_page(without_query):
            targets.append(target)
    return tuple(dict.fromkeys(targets))
