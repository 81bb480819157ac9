"""Checking a draft's links against the owner's sites: which lead to no item, and which a newsletter has used before."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import anyio
import pyromark

from sitehub_core.content.markdown_events import PARSER_OPTIONS
from sitehub_core.drafts.harmless import make_harmless
from sitehub_core.drafts.own_sites import OwnSite, Result
from sitehub_core.drafts.plain_text import encode_address
from sitehub_core.model.errors import HubError, SourceError
from sitehub_core.model.limits import MAX_LINK_CHARS, MAX_RESULTS
from sitehub_core.model.requests import SearchRequest
from sitehub_core.model.settings import is_web_address
from sitehub_core.model.wire import SiteStatus
from sitehub_core.search.card import card_urls
from sitehub_core.text.addresses import address_key, written_addresses
from sitehub_core.text.own_prefixes import is_under, own_prefix
from sitehub_core.text.urls import resolve_link

MAX_CHECKED_LINKS = 200
"""How many of a draft's links to one site are looked up."""
IN_THIS_DRAFT = "this draft"
"""What `repeats` names in place of an earlier issue, for an address that the draft itself has twice."""

_TIME_LIMIT_S = 15
_BUILD_WAIT_S = 10
_POLL_INTERVAL_S = 0.2
_MARKDOWN_SUFFIX = re.compile(r"(?:(?<=/)(?:README|index))?\.md(?=$|[?#])")
# What starts a link that is no path: a scheme, a host or an anchor.
_NO_PATH = re.compile(r"[a-z][a-z0-9+.-]*:|//|#|$", re.I)
_EXPIRY_PARAMETER = re.compile(r"[?&](?:x-amz-expires|x-oss-expires|ossaccesskeyid|q-sign-time)=", re.I)


class DraftLink(NamedTuple):
    """An address in a draft, as it was written."""

    address: str
    is_image: bool = False


@dataclass(slots=True)
class LinkReport:
    """What the owner's sites know of a draft's links."""

    unknown: list[str] = field(default_factory=list)
    """The addresses on the owner's hosts at which no item is."""
    unchecked: list[str] = field(default_factory=list)
    """The addresses on the owner's hosts that could not be looked up, and the paths that could not be resolved."""
    expiring: list[str] = field(default_factory=list)
    """The signed addresses, which soon stop working."""
    repeats: dict[str, list[str]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    """Why a site could not be asked, by its code."""


def links_in(markdown: str) -> list[DraftLink]:
    """Return the links, images and bare addresses of some Markdown, in order. Addresses in code are examples."""
    links = []
    quoting_depth = 0
    events: Any = pyromark.events(make_harmless(markdown), options=PARSER_OPTIONS)
    for event in events:
        match event:
            case {"Start": {"Link": target} | {"Image": target}}:
                links.append(DraftLink(target["dest_url"], is_image="Image" in event["Start"]))
                quoting_depth += 1
            case {"Start": {"CodeBlock": _}}:
                quoting_depth += 1
            case {"End": "Link" | "Image" | "CodeBlock"}:
                quoting_depth -= 1
            case {"Text": text} if not quoting_depth:
                links += [DraftLink(address) for _, address in written_addresses(text)]
    return list(dict.fromkeys(links))


async def check_links(
    links: Sequence[DraftLink], sites: Sequence[OwnSite], home: OwnSite, recommended: Sequence[str] = ()
) -> LinkReport:
    """Look up a draft's links on all the sites at once. A site that fails or is slow is named in the report.

    `home` is the site that the draft is for. A newsletter's `recommended` addresses are looked for in its issues.
    """
    checks = [_SiteCheck(site, links, recommended, is_home=site is home) for site in sites]
    if links:
        await anyio.gather(*(check.run() for check in checks))

    report = LinkReport(repeats=_repeats_within(recommended))
    for address in dict.fromkeys(link.address for link in links):
        verdicts = [check.verdicts[address] for check in checks if address in check.verdicts]
        if _EXPIRY_PARAMETER.search(address):
            report.expiring.append(address)
        is_unresolved_path = not verdicts and not _NO_PATH.match(address)
        if is_unresolved_path or (None in verdicts and True not in verdicts):
            report.unchecked.append(address)
        elif verdicts and True not in verdicts:
            report.unknown.append(address)
    for check in checks:
        for address, issues in check.earlier_uses.items():
            report.repeats[address] = issues + report.repeats.get(address, [])
        if check.error:
            report.errors[check.site.code] = check.error
    return report


def _repeats_within(addresses: Sequence[str]) -> dict[str, list[str]]:
    counts = Counter(map(address_key, addresses))
    return {address: [IN_THIS_DRAFT] for address in addresses if counts[address_key(address)] > 1}


class _SiteCheck:
    """The look-ups on one site for one draft. What it has found stays valid if it is cut short."""

    def __init__(
        self, site: OwnSite, links: Sequence[DraftLink], recommended: Sequence[str], *, is_home: bool
    ) -> None:
        self.site = site
        self.verdicts: dict[str, bool | None] = {}
        """For each address on this site's hosts: whether an item is there, or None if that is not known yet."""
        self.earlier_uses: dict[str, list[str]] = {}
        self.error = ""
        self._links = links
        self._recommended = recommended if is_home else ()
        self._is_home = is_home
        self._claimed: dict[DraftLink, list[str]] = {}
        self._prefixes: list[str] = [own_prefix(address_key(site.base_url))] if site.base_url else []

    async def run(self) -> None:
        with anyio.move_on_after(_TIME_LIMIT_S) as time_limit:
            try:
                await self._look_up_all()
            except HubError as error:
                self.error = str(error)
        if time_limit.cancelled_caught:
            self.error = f"its links were not all checked within {_TIME_LIMIT_S} s"

    async def _look_up_all(self) -> None:
        self._claim_links()
        status = await self._status_once_built()
        if self._matters and not status.is_serving and status.state != "stale":
            raise SourceError(status.error or "it is not ready")

        for address in dict.fromkeys(self._recommended):
            issues = [result for result in await self._items_using(address) if not _is_at(result, address)]
            if issues:
                self.earlier_uses[address] = [f"{self.site.code}:{issue['id']}" for issue in issues]
        for link, addresses in list(self._claimed.items())[:MAX_CHECKED_LINKS]:
            self.verdicts[link.address] = await self._is_known(link, addresses)

    @property
    def _matters(self) -> bool:
        """Whether the draft has links to look up on this site, or may have, since the site's hosts are not known."""
        return bool(self._claimed or self._recommended or not self._prefixes)

    async def _status_once_built(self) -> SiteStatus:
        """Learn the site's hosts, and return its status. If it matters, wait a while for its index to be up to date."""
        deadline = anyio.current_time() + _BUILD_WAIT_S
        while True:
            status = await self.site.status()
            self._prefixes = list(dict.fromkeys([*self._prefixes, *status.own_prefixes]))
            self._claim_links()
            if status.state != "building" or not self._matters or anyio.current_time() > deadline:
                return status
            await anyio.sleep(_POLL_INTERVAL_S)

    def _claim_links(self) -> None:
        """Note each link that is on this site's hosts, with the absolute addresses that it may mean."""
        for link in self._links:
            addresses = [each for each in self._absolute_addresses(link.address) if self._is_own(each)]
            if addresses:
                self._claimed[link] = addresses
                self.verdicts[link.address] = None

    def _is_own(self, address: str) -> bool:
        key = address_key(address)
        return any(is_under(key, prefix) for prefix in self._prefixes)

    def _absolute_addresses(self, address: str) -> list[str]:
        """Return what an address may mean. A path is on the draft's own site, where a generator may add its base."""
        if address.startswith("//"):
            address = f"https:{address}"
        if is_web_address(address):
            return [address]
        if not self._is_home or not address.startswith("/"):
            return []
        path = _MARKDOWN_SUFFIX.sub("", address)
        bases = [self.site.base_url.rstrip("/") + "/", *(f"https://{prefix}/" for prefix in self._prefixes)]
        resolved = [resolve_link(base, f".{path}") for base in bases]
        return list(dict.fromkeys(filter(None, resolved)))

    async def _is_known(self, link: DraftLink, addresses: Sequence[str]) -> bool:
        """Return whether an item or the site's home page is at an address. An image counts if an item shows it."""
        homes = {*self._prefixes, address_key(self.site.base_url)}
        for address in addresses:
            if address_key(address) in homes:
                return True
            results = await self._items_using(address, limit=1)
            if results and (link.is_image or _is_at(results[0], address)):
                return True
        return False

    async def _items_using(self, address: str, limit: int = MAX_RESULTS) -> Sequence[Result]:
        """Return the item at an address, and then those that link to it. Raise `SourceError` if some may be missing."""
        page, _, fragment = address.partition("#")
        keyword = encode_address(address if fragment.startswith(("/", "!/")) else page)
        if len(keyword) > MAX_LINK_CHARS:
            return []
        found = await self.site.search(SearchRequest(keyword, limit=limit))
        if found.errors and not found.results:
            raise SourceError(found.errors[0]["error"])
        return found.results


def _is_at(result: Result, address: str) -> bool:
    """Return whether an address is a result's own, or another that the result gives, such as its thumbnail's."""
    return address_key(address) in map(address_key, card_urls(result))
