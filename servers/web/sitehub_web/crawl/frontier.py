"""The crawl frontier: a walk from a live site's home page, sitemap and feed to every page that they lead to.

Each walk starts afresh. It goes through the stored copies first, which costs no request, and asks only for the pages
that have no copy. So an interrupted crawl resumes by itself, and a page that nothing leads to is simply not reached.
"""

import heapq
from collections import defaultdict
from enum import IntEnum
from typing import NamedTuple

from sitehub_core.model.errors import SourceError
from sitehub_web.addresses import HOME, Scope, path_of
from sitehub_web.crawl.budget import CrawlBudget, SeenText
from sitehub_web.hashing import short_digest_of
from sitehub_web.pages import docsify
from sitehub_web.pages.announced_pages import MAX_PAGES, AnnouncedPages, without_doubled_prefix
from sitehub_web.pages.inventory import Inventory, UnreadReason
from sitehub_web.pages.link_kinds import LinkKind, VisitedAddresses, is_named_page, shape_of
from sitehub_web.pages.link_rules import names_user
from sitehub_web.pages.robots import Robots
from sitehub_web.pages.store import PageStore, StoredPage
from sitehub_web.pages.text_hashes import TextHashes

_ENDLESS_LINKS = (
    "some links were not followed, since they kept leading to pages with nothing new; `exclude` those pages"
)
_TOO_MANY_PAGES = f"the site has over {MAX_PAGES:,} pages; narrow it with `include` or `exclude`"


class _Claim(IntEnum):
    """Why a page should be fetched. The stronger reasons are lower, and their pages are fetched first."""

    ANNOUNCED = 0
    """The home page, a page in the sitemap or the feed, or the canonical address of a page with new text."""
    CONTINUES_HIT = 1
    """The next page after one with new text."""
    CONTINUES_MISS = 2
    """The next page after one with no new text, such as a list of posts that the sitemap has already given."""
    LINKED = 3
    SECOND_CHANCE = 4
    """A link that was put off because its kind had too many misses."""


class _Link(NamedTuple):
    """A page in the frontier's queue. The fields are in the order by which the queue is sorted."""

    needs_request: bool
    claim: _Claim
    parameter_count: int
    order: int
    address: str
    referrer: str
    """The address of the page that holds the link, or "" if no link was needed."""
    is_next_page: bool


class _Request(NamedTuple):
    """A link that has been taken from the queue, and the kind of link whose budget pays for it."""

    link: _Link
    kind: LinkKind | None


class Frontier:
    """The pages that a walk has yet to visit. Every method blocks, and none makes a request."""

    def __init__(self, store: PageStore, scope: Scope, robots: Robots, announced: AnnouncedPages) -> None:
        self._store = store
        self._scope = scope
        self._robots = robots
        self._stored = store.pages()
        self._queue: list[_Link] = []
        self._claims: dict[str, _Claim] = {}
        """The strongest claim of each page that has been queued, by path."""
        self._requests: dict[str, _Request] = {}
        self._uncredited: dict[str, LinkKind | None] = {}
        """The visited pages that may not be served, with their kinds. Each becomes a hit if it leads to one."""
        self._visited = VisitedAddresses()
        self._seen_text = SeenText()
        self._budget = CrawlBudget()
        self._reached: set[str] = set()
        self._repeats: set[str] = set()
        self._numbered_pages: set[str] = set()
        """The pages that are new only in their title's number. They may be a series of posts, or a calendar."""
        self._unread: dict[UnreadReason, set[str]] = defaultdict(set)
        self._warnings: set[str] = set()

        front = store.front_page()
        self._front_path = front.path if front else HOME

        entries = [entry for path, entry in announced.entries.items() if scope.wants(path)]
        if len(entries) > MAX_PAGES:
            raise SourceError(_TOO_MANY_PAGES)
        self._add("", _Claim.ANNOUNCED)
        if HOME in self._stored and self._stored[HOME].state == "shell":
            addresses = list(docsify.START_FILES)
        else:
            addresses = [entry.address for entry in entries]
        for address in addresses:
            self._add(address, _Claim.ANNOUNCED)

    @property
    def waiting_count(self) -> int:
        """How many queued pages are sure to be fetched, or may be."""
        return sum(link.claim < _Claim.SECOND_CHANCE for link in self._queue)

    def take(self, count: int) -> list[StoredPage]:
        """Walk on until up to `count` pages need a request, and return those. An empty list ends the walk.

        Each of them must be passed to `record` before the next call.
        """
        taken: list[StoredPage] = []
        while self._queue and len(taken) < count:
            link = heapq.heappop(self._queue)
            path = path_of(link.address)
            if path in self._reached or path in self._requests:
                continue
            kind = None
            if link.claim >= _Claim.LINKED and not link.is_next_page:
                kind = self._visited.kind_of(link.address, shape_of(link.referrer))
            if path in self._stored:
                self._budget.count_request(kind)
                self._visit(self._stored[path], _Request(link, kind))
            elif self._may_request(link, kind):
                self._budget.count_request(kind)
                self._requests[path] = _Request(link, kind)
                taken.append(StoredPage.at(link.address))
            elif taken:  # The pages that are taken may yet earn this one its request.
                heapq.heappush(self._queue, link)
                break
            else:
                self._put_off(link, kind)
        return taken

    def record(self, pages: list[StoredPage]) -> None:
        """Go on from the pages that `take` returned, now that they are stored."""
        for page in pages:
            self._stored[page.path] = page
            self._visit(page, self._requests.pop(page.path))

    def inventory(self) -> Inventory:
        """Return what the finished walk has reached, and what it passed over."""
        unread = {reason: sorted(paths - self._reached) for reason, paths in self._unread.items()}
        return Inventory(
            reached=self._reached, repeats=self._repeats, unread=unread, warnings=sorted(self._warnings)
        )

    def _add(self, address: str, claim: _Claim, referrer: str = "") -> None:
        """Queue a page, unless it may not be fetched or is already queued with a claim as strong."""
        path = path_of(address)
        if self._claims.get(path, _Claim.SECOND_CHANCE) <= claim:
            return
        self._claims[path] = claim
        if path != HOME and self._scope.excludes(path):
            return
        if self._robots.forbids(address):
            self._unread["forbidden"].add(path)
            return
        link = _Link(
            needs_request=path not in self._stored,
            claim=claim,
            parameter_count=_count_parameters(address),
            order=len(self._claims),
            address=address,
            referrer=referrer,
            is_next_page=claim in (_Claim.CONTINUES_HIT, _Claim.CONTINUES_MISS),
        )
        heapq.heappush(self._queue, link)

    def _may_request(self, link: _Link, kind: LinkKind | None) -> bool:
        if len(self._reached) + len(self._requests) >= MAX_PAGES:
            self._warnings.add(_TOO_MANY_PAGES)
            return False
        if link.claim == _Claim.ANNOUNCED:
            return True
        if self._budget.is_exhausted:
            self._warnings.add(_ENDLESS_LINKS)
            return False
        if not kind:
            return link.claim == _Claim.CONTINUES_HIT or self._budget.has_spare
        is_second_chance = link.claim == _Claim.SECOND_CHANCE
        if self._budget.allows(kind, is_second_chance=is_second_chance):
            return True
        return is_second_chance and self._may_be_authors_page(link) and self._budget.has_spare

    def _may_be_authors_page(self, link: _Link) -> bool:
        """Return whether a link may lead to a page that someone wrote, although others of its kind did not."""
        is_from_numbered_page = path_of(link.referrer) in self._numbered_pages
        is_in_series = is_from_numbered_page and shape_of(link.referrer) == shape_of(link.address)
        return is_in_series or is_named_page(link.address)

    def _put_off(self, link: _Link, kind: LinkKind | None) -> None:
        """Move a link to the end of the queue, or give it up if it has been there already."""
        if link.claim in (_Claim.CONTINUES_MISS, _Claim.LINKED):
            # The first links of a kind may all be to known pages, so the second chances are spread over the site.
            order = int(short_digest_of(link.address), 16)
            heapq.heappush(self._queue, link._replace(claim=_Claim.SECOND_CHANCE, order=order))
            return
        self._unread["fruitless"].add(path_of(link.address))
        referrer = self._stored.get(path_of(link.referrer))
        is_from_repeat = (
            referrer is not None and referrer.state in ("page", "notice") and referrer.path in self._repeats
        )
        if kind and kind.is_from_own_shape and self._may_be_authors_page(link) and is_from_repeat:
            self._warnings.add(_ENDLESS_LINKS)

    def _visit(self, page: StoredPage, request: _Request) -> None:
        """Count a stored page as reached, judge whether it was worth its request, and queue its links."""
        self._reached.add(page.path)
        self._visited.add(page.address)
        links = self._store.links(page.path)
        if page.state == "redirect":
            self._follow_redirect(links, request)
            return
        if page.state in ("gone", "notice") and request.link.claim == _Claim.ANNOUNCED:
            meant_address = without_doubled_prefix(page.address, self._scope)
            if meant_address is not None:
                self._add(meant_address, _Claim.ANNOUNCED)

        hashes = self._store.hashes(page.path)
        is_known_page = self._seen_text.has_whole_page(hashes)  # `_judge` adds the page to the seen text.
        is_hit = self._judge(page, hashes, request)
        if is_hit and page.canonical:
            self._add(page.canonical, _Claim.ANNOUNCED)

        # The owner has given the hub the home page, and a wiki marks it `nofollow` for days after each edit.
        if page.is_nofollow and page.path != self._front_path:
            return
        is_rearranged = not is_hit and request.kind is not None and request.kind.extends_visited_page
        if page.next_page and not is_known_page and not is_rearranged:
            self._add(page.next_page, _Claim.CONTINUES_HIT if is_hit else _Claim.CONTINUES_MISS)
        for address in links:
            # Sorting and filtering a page that showed nothing new would only multiply it.
            if is_hit or not _is_narrower_view(address, page.address):
                self._add(address, _Claim.LINKED, page.address)

    def _judge(self, page: StoredPage, hashes: TextHashes, request: _Request) -> bool:
        """Record what a page adds to the text seen so far, and return whether it is a hit: new text to serve."""
        is_self_linked = request.kind is not None and request.kind.is_from_own_shape
        has_news = self._seen_text.has_news(hashes, ignores_numbers=is_self_linked)
        if not has_news and self._seen_text.has_new_title(hashes):
            self._numbered_pages.add(page.path)
        if page.is_readable:
            self._seen_text.add(hashes)
        if not has_news:
            if request.link.claim != _Claim.ANNOUNCED:
                self._repeats.add(page.path)
            return False

        may_be_served = page.is_readable and self._scope.wants(page.path)
        if not may_be_served or names_user(page.address):  # A forum may have more users than threads.
            self._uncredited[page.address] = request.kind
            return False
        self._count_hit(request)
        return True

    def _follow_redirect(self, targets: list[str], request: _Request) -> None:
        """Go on to a redirect's target. If nothing else led there, the target decides whether the link was a hit."""
        for address in targets:
            path = path_of(address)
            was_known = path in self._claims
            self._add(address, request.link.claim if request.kind is None else _Claim.LINKED)
            target = self._store.page(path)  # The request for the redirect has stored its target too.
            if not target or self._scope.excludes(path) or self._robots.forbids(address):
                continue
            self._stored[path] = target
            if not was_known:
                self._visit(target, request)

    def _count_hit(self, request: _Request) -> None:
        """Count a hit for a request, and for the page that led to it if that page could not earn one itself."""
        self._budget.count_hit(request.kind)
        if request.link.referrer in self._uncredited:
            self._budget.count_hit(self._uncredited.pop(request.link.referrer))


def _count_parameters(address: str) -> int:
    _, question_mark, query = address.partition("?")
    return len(question_mark) + query.count("&")


def _is_narrower_view(address: str, page_address: str) -> bool:
    """Return whether a link is to the page's own location, with more parameters than the page's address has."""
    if "?" not in page_address:
        return False
    is_same_location = address.partition("?")[0] == page_address.partition("?")[0]
    return is_same_location and _count_parameters(address) > _count_parameters(page_address)
