"""What can be told about one page without knowing the rest of its site."""

import hashlib
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitehub_core.content.inline import is_hidden
from sitehub_web import walls
from sitehub_web.paths import HOME, Scope, key_of, may_be_a_page

State = Literal["page", "blank", "shell", "redirect", "locked", "noindex", "gone", "unreadable"]
"""A blank page shows next to nothing until a script has run. A shell is docsify's."""
BARE = "bare"
"""The gist of a short page with no link into the site, as a challenge or a notice of maintenance is."""

_NEVER_TEXT = "script:not([type^='math/']), style, template, noscript, svg, button, select, textarea, dialog"
_LOCKS = (
    "#hexo-blog-encrypt, #hbe-security, .post-password-form, .staticrypt-body, #staticrypt-form,"
    " #mkdocs-encrypted-content, .hugo-encryptor-container, .hugo-encrypt, .vp-decrypt-layer, form.protected"
)
_STREAMED_PART = re.compile(r"S:[\da-f]+")
"""The id of a part that React sends hidden, and puts in its place at once."""
_ROBOT_NAMES = ("robots", "hex-site-hub")
_NOINDEX = re.compile(r"(?:^|[,\s])(?:noindex|none)\b", re.I)
_PAGE_NUMBER = re.compile(r"(?!replytocom)\w{1,10}=\d{1,10}")
_LEAST_TEXT, _LEAST_WITHOUT_SCRIPT = 300, 20
_MOST_LINKS = 5000


class Facts(NamedTuple):
    """What a crawl needs to know of a page."""

    state: State
    links: tuple[str, ...] = ()
    """The paths that it links to."""
    gist: str = ""
    """A digest of its paragraphs without their digits, which the pages of a calendar share."""
    feed: str = ""
    """The path of the feed that it names."""
    problem: str = ""
    offers_login: bool = False
    """Whether it has a password field anywhere, or is headed as a login page or a refusal is."""
    is_closing_notice: bool = False
    """Whether it is bare, and its words turn the visitor away."""
    announces_outage: bool = False
    """Whether its words are those of a challenge or of a notice of maintenance."""
    text_hash: str = ""
    """A digest of all the text in its body."""


def parse(html: str) -> LexborHTMLParser:
    return LexborHTMLParser(html)


def text_of(node: LexborNode) -> str:
    return " ".join(node.text().replace("\u200b", "").split())


def attribute(node: LexborNode | None, name: str) -> str:
    return node.attrs.sget(name).strip() if node and node.is_element_node else ""


def drop(root: LexborNode, selector: str) -> None:
    # Not recursively, which would free the nodes that are still to come.
    for node in root.css(selector):
        if node.mem_id != root.mem_id:
            node.decompose(recursive=False)


def visible_body(tree: LexborHTMLParser, loaders: Iterable[str] = ()) -> LexborNode:
    """The body, once all that a visitor does not see has been taken out of the tree.

    `loaders` are the selectors of the elements that the theme sends hidden and then shows.
    """
    body = sent_body(tree)
    for selector in loaders:
        if loader := largest_match(tree, selector):
            for name in {"hidden", "style"} & loader.attributes.keys():
                del loader.attrs[name]
    _drop_hidden(tree, body)
    return body


def largest_match(tree: LexborHTMLParser, selector: str) -> LexborNode | None:
    return max(tree.css(selector), key=lambda node: len(node.text()), default=None)


def sent_body(tree: LexborHTMLParser) -> LexborNode:
    """The body without its scripts and controls, but with its hidden elements."""
    body = tree.body or tree.create_node("body")  # A frameset has none.
    # A form for comments may ask for a password, and locks nothing.
    for form in body.css("form:has(textarea)"):
        drop(form, walls.PASSWORD_FIELD)
    drop(body, _NEVER_TEXT)
    return body


def _drop_hidden(tree: LexborHTMLParser, body: LexborNode) -> None:
    """The conversion drops hidden text too, but it sees only the inside of the content's container."""
    for node in tree.css("html, body, body [hidden], body [style*=none i]"):
        if not is_hidden(node.attributes) or _STREAMED_PART.fullmatch(attribute(node, "id")):
            continue
        is_whole_page = node.tag in ("html", "body")
        for hidden in list(body.iter(include_text=True)) if is_whole_page else [node]:
            hidden.decompose(recursive=False)


def says_noindex(directives: str) -> bool:
    return bool(_NOINDEX.search(directives))


def read_facts(html: str, path: str, scope: Scope) -> Facts:
    tree = parse(html)
    if "$docsify" in html and tree.scripts_contain("$docsify"):
        return Facts("shell")
    metas = tree.css("meta[content]")
    if targets := [found for meta in metas if (found := _refresh_target(meta))]:
        target = scope.path_of(targets[0], path)
        if walls.leads_to_login(scope.url_of(path), targets[0]):
            return Facts("locked")
        if not target or key_of(target) != key_of(path):
            return Facts("redirect", (target,) if target else ())
    if tree.css_first(_LOCKS):
        return Facts("locked")
    directives = ",".join(
        attribute(m, "content") for m in metas if attribute(m, "name").lower() in _ROBOT_NAMES
    )
    state: State = "noindex" if says_noindex(directives) else "page"
    feed = tree.css_first("link[type*='atom+xml'][href], link[type*='rss+xml'][href]")
    feed_path = _feed_path(attribute(feed, "href"), path, scope) if feed else ""
    has_script = bool(tree.css_first("script"))
    offers_login = walls.offers_login(tree)
    jumps_to_login = walls.script_leads_to_login(scope.url_of(path), tree)
    body = sent_body(tree)
    links = _links(tree, path, scope)  # Those of a closed menu too.
    # Hidden text counts here, since only the whole site tells whether the theme shows it.
    text = text_of(body)
    paragraphs = re.sub(r"[\d\s]", "", "".join(node.text() for node in body.css("p, pre")))
    _drop_hidden(tree, body)
    if offers_login and walls.is_login_page(tree, body):
        return Facts("locked", links, feed=feed_path)
    facts = Facts(
        state, feed=feed_path, announces_outage=walls.announces_outage(tree, text), text_hash=_hash(text)
    )
    if links or len(text) >= _LEAST_TEXT:
        return facts._replace(links=links, gist=_hash(paragraphs), offers_login=offers_login)
    if jumps_to_login or (offers_login and walls.has_password_form(body)):
        return Facts("locked")
    if not text or (has_script and (path == HOME or len(text) < _LEAST_WITHOUT_SCRIPT)):
        return facts._replace(state="blank")
    is_closing_notice = walls.is_closing_notice(f"{walls.headline(tree)} {text_of(body)}")
    return facts._replace(gist=BARE, is_closing_notice=is_closing_notice)


def _hash(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=6).hexdigest()


def _refresh_target(meta: LexborNode) -> str:
    is_refresh = attribute(meta, "http-equiv").lower() == "refresh"
    found = re.search(r"url\s*=\s*['\"]?([^'\"]+)", attribute(meta, "content"), re.I) if is_refresh else None
    return found[1] if found else ""


def _feed_path(link: str, path: str, scope: Scope) -> str:
    """It may be named on the host that the site was built for."""
    return scope.path_of(link, path) or scope.path_of(re.sub(r"^(?:https?:)?//[^/]*", "", link), path) or ""


def _links(tree: LexborHTMLParser, path: str, scope: Scope) -> tuple[str, ...]:
    written = dict.fromkeys(attribute(link, "href").partition("#")[0] for link in tree.css("a[href]"))
    found: dict[str, None] = {}
    for link in filter(None, list(written)[:_MOST_LINKS]):
        target = scope.path_of(link, path) or ""
        page, mark, query = target.partition("?")
        if mark and not _PAGE_NUMBER.fullmatch(query):  # Sorting, searching and sharing make no new page.
            target = page
        if target and may_be_a_page(page):
            found[target] = None
    return tuple(found)
