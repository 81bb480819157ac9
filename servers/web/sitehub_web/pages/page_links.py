"""Reading where one HTML page leads: its links and frames, its next page, its canonical address and its feed."""

import re
from collections import Counter
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitehub_web.addresses import Scope, address_below, loose_key, may_be_a_page, parse_url, path_of
from sitehub_web.dom import attribute
from sitehub_web.pages.link_rules import is_plain_view, leads_to_profile, may_act, names_action
from sitehub_web.pages.next_page import choose_next_page, is_pager_link
from sitehub_web.parameters import without_parameter

_LINKS = "a[href], area[href], link[rel~=next i][href], frame[src], iframe[src]"
_FEED_LINK = "link[type*='atom+xml'][href], link[type*='rss+xml'][href]"
_MAX_LINKS = 25_000
"""The most links that are read on one page. An archive may link to every page of a site."""
_RANDOM_PARAMETER = re.compile(r"(?<=[?&])\w+=(?=[\w-]*\d)(?=[\w-]*[A-Za-z])[\w-]{8,}(?=&|$)")
"""A parameter whose value looks random, such as `visit=9f3a7c1e`."""
_MIN_SESSION_LINKS = 3
_MIN_SESSION_SHARE = 0.8


class PageLinks(NamedTuple):
    """The addresses in the site that one page leads to."""

    addresses: tuple[str, ...] = ()
    """The pages that a good guest may go on to, each once and in order."""
    next_page: str = ""
    canonical: str | None = None
    """The address that the page gives as its own, if that is in the site. The home page's address is ""."""
    feed: str = ""
    is_nofollow: bool = False
    """Whether the page asks robots to follow none of its links."""


class LinkResolver:
    """Resolves the links of one page to addresses in the site, as a browser would."""

    def __init__(self, tree: LexborHTMLParser, address: str, scope: Scope) -> None:
        self._scope = scope
        self.base = resolve_base(tree, scope.url_of(address))
        self.declared_url = attribute(tree.css_first("link[rel~=canonical i]"), "href")
        own_url = self.declared_url or attribute(tree.css_first("meta[property='og:url']"), "content")
        self._built_for = _root_built_for(own_url, address, scope)

    def resolve(self, link: str) -> str | None:
        """Return the address that a link leads to, or None if it leads out of the site."""
        address = self._scope.resolve(link.partition("#")[0], self.base)
        if address is not None or not self._built_for:
            return address
        url = parse_url(link, self.base)
        if url and url.host == self._built_for.host:
            return address_below(url, self._built_for.prefix)
        return None


class _SiteRoot(NamedTuple):
    """The host and the folder, such as `/blog/`, at which a site's pages say that they are."""

    host: str
    prefix: str


def resolve_base(tree: LexborHTMLParser, url: str) -> str:
    """Return the URL against which the links of the page at `url` are resolved: its `<base>`, or else its own."""
    base = parse_url(attribute(tree.css_first("base[href]"), "href"), url)
    return base.href if base else url


def read_links(tree: LexborHTMLParser, address: str, scope: Scope) -> PageLinks:
    """Return where the page at `address` leads. Hidden elements count, since a closed menu has links too."""
    resolver = LinkResolver(tree, address, scope)
    targets: list[tuple[LexborNode, str]] = []
    for link in tree.css(_LINKS)[:_MAX_LINKS]:
        written = attribute(link, "href") or attribute(link, "src")
        target = resolver.resolve(written) if written and not written.startswith("#") else None
        if target is not None and may_be_a_page(target):
            targets.append((link, target))

    session = _session_parameter([target for _, target in targets], address)
    addresses = []
    pager_addresses = []
    for link, target in targets:
        if session:
            target = without_parameter(target, session)
        if may_act(link, target) or leads_to_profile(link, target) or is_plain_view(target):
            continue
        addresses.append(target)
        if is_pager_link(link):
            pager_addresses.append(target)

    canonical = resolver.resolve(resolver.declared_url) if resolver.declared_url else None
    if canonical and names_action(canonical):
        canonical = None
    own_addresses = [canonical, address] if canonical else [address]
    next_page = choose_next_page(own_addresses, pager_addresses)
    return PageLinks(
        tuple(dict.fromkeys(addresses)), next_page, canonical, _feed_address(tree, resolver, scope)
    )


def _root_built_for(own_url: str, address: str, scope: Scope) -> _SiteRoot | None:
    """Return the root that a page was built for, if the URL that it gives as its own is on another host.

    Links to that host are then links into the site, as when a folder was built for `http://localhost:1313/`.
    """
    url = parse_url(own_url)
    if not url or scope.is_on_host(url.origin):
        return None
    segments = url.pathname.split("/")
    for depth in range(1, len(segments) + 1):
        rest = "/".join(segments[depth:]) + url.search
        if loose_key(path_of(rest)) == loose_key(path_of(address)):
            return _SiteRoot(url.host, "/".join(segments[:depth]) + "/")
    return None


def _session_parameter(targets: list[str], own_address: str) -> str:
    """Return the parameter, written `name=value`, that carries a session under an unusual name. It is "" for none.

    Such a parameter looks random, and nearly all of the page's links have it.
    """
    distinct_targets = set(targets)
    counts: Counter[str] = Counter()
    for target in distinct_targets:
        counts.update(_RANDOM_PARAMETER.findall(target))
    for written, count in counts.most_common(1):
        is_on_link_home = f"?{written}" in distinct_targets
        min_links = _MIN_SESSION_LINKS - 1 if is_on_link_home else _MIN_SESSION_LINKS
        is_everywhere = count >= max(min_links, _MIN_SESSION_SHARE * len(distinct_targets))
        # In the page's own address, it may be the id that the links to the page's other views repeat.
        if is_everywhere and written not in own_address:
            return written
    return ""


def _feed_address(tree: LexborHTMLParser, resolver: LinkResolver, scope: Scope) -> str:
    """Return the address of the feed that a page names, or "" if it names none in the site."""
    written = attribute(tree.css_first(_FEED_LINK), "href")
    url = parse_url(written, resolver.base) if written else None
    if not url:
        return ""
    # The link may have the host that the site was built for, rather than the host that serves it.
    return resolver.resolve(written) or address_below(url, scope.prefix) or ""
