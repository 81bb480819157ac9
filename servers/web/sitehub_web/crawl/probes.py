"""Probing (refetching) a few other pages of a live site, to learn whether a change to one page has hit them all.

If pages that used to differ now all show the same content, or redirect to the same place, the owner has closed the site
to visitors. If that shared content is a maintenance notice or the like, the site is only down.
"""

from collections.abc import Callable, Collection, Coroutine, Iterable, Sequence
from itertools import islice, product
from typing import Any, Literal, NamedTuple

import anyio

from sitehub_web.addresses import HOME, loose_key
from sitehub_web.hashing import digest_of
from sitehub_web.pages.page_info import BARE_PAGE, PageInfo
from sitehub_web.pages.store import StoredPage

_MAX_PROBED_PAGES = 3

ProbeOutcome = Literal["unchanged", "edited", "maybe login", "replaced", "walled", "failing"]
"""How a refetched page compares with its stored copy.

`edited`: its text has changed. `maybe login`: its text has changed, and it has signs of a login page. `replaced`: it
now redirects, or has almost no text. `walled`: it asks for a login or denies access. `failing`: the request gave an
error or no response.
"""
SiteAccess = Literal["open", "closed", "down"]
"""Whether a site is open to visitors, closed by its owner, or down for a while."""


class BeforeAndAfter(NamedTuple):
    """One property of a page, such as the hash of its text, as it was stored and as it is now."""

    before: str
    after: str


class PageProbe(NamedTuple):
    """The result of fetching a page again and comparing the response with the page's stored copy."""

    outcome: ProbeOutcome
    changes: tuple[BeforeAndAfter, ...] = ()
    """The old and new values of the page's paragraph hash, its text hash and its path."""
    announces_outage: bool = False

    def has_converged_with(self, other: "PageProbe") -> bool:
        """Return whether two refetched pages used to differ, but now have the same text or redirect target."""
        for ours, theirs in product(self.changes, other.changes):
            if ours.after == theirs.after and ours.before != theirs.before:
                return True
        return False

    def is_public_and_distinct_from(self, other: "PageProbe") -> bool:
        """Return whether the probed page is still public, and has not become the same as another probed page."""
        return self.outcome in ("unchanged", "edited") and not self.has_converged_with(other)


ProbeFunction = Callable[[StoredPage], Coroutine[Any, Any, PageProbe]]
"""A function that fetches a stored page again, and compares the response with the stored copy."""


def compare_with_copy(page: StoredPage, info: PageInfo, text: str = "") -> PageProbe:
    """Compare a freshly fetched page, given as its `PageInfo` and its text, with the page's stored copy."""
    if text and digest_of(text) == page.digest:
        return PageProbe("unchanged", announces_outage=info.announces_outage)
    if info.state == "locked" or info.is_closing_notice:
        return PageProbe("walled")
    has_kept_state = info.state in (page.state, "noindex")
    has_same_paragraphs = info.paragraph_hash == page.paragraph_hash
    if has_kept_state and has_same_paragraphs and info.text_hash == page.text_hash:
        return PageProbe("unchanged", announces_outage=info.announces_outage)

    changes = [
        BeforeAndAfter(page.paragraph_hash, info.paragraph_hash or info.state),
        BeforeAndAfter(page.text_hash, info.text_hash or info.state),
    ]
    if info.state == "redirect" and info.links.addresses:
        target, _, _ = info.links.addresses[0].partition("?")
        changes.append(BeforeAndAfter(page.path, loose_key(target)))

    has_become_bare = info.paragraph_hash == BARE_PAGE and not has_same_paragraphs
    # A home page may be all links, and so have no paragraph that could show a change.
    may_have_new_content = not has_same_paragraphs or page.path == HOME
    outcome: ProbeOutcome
    if not has_kept_state or has_become_bare:
        outcome = "replaced"
    elif info.offers_login and may_have_new_content:
        outcome = "maybe login"
    else:
        outcome = "edited"
    return PageProbe(outcome, tuple(changes), info.announces_outage)


def probe_without_page(page: StoredPage, reply: str) -> PageProbe:
    """Return the `PageProbe` for a response that is neither a page nor a known outage, such as a redirect loop.

    `reply` is a short description, such as "HTTP 400". Pages with the same description count as having become
    identical, which suggests that the whole site is closed.
    """
    return PageProbe("replaced", (BeforeAndAfter(page.path, reply),))


async def judge_site_access(
    page: StoredPage, trigger: PageProbe, others: Sequence[StoredPage], probe_page: ProbeFunction
) -> SiteAccess:
    """Decide whether a site is open, closed to visitors or down, by refetching `others`, which used to be readable.

    `page` is the page whose suspicious change prompted this check, and `trigger` is the result of fetching it.
    """
    probes = await anyio.gather(*map(probe_page, others))
    is_weak_evidence = not page.is_readable or trigger.outcome == "maybe login"
    if not probes and is_weak_evidence:
        return "open"
    if trigger.outcome == "edited" and _access_shown_by(trigger, probes) == "open":
        return "open"
    votes = [_access_shown_by(probe, [trigger, *probes]) for probe in probes]
    if votes.count("closed") > votes.count("open"):
        return "closed"
    if "open" in votes:
        return "open"
    return "closed" if trigger.outcome == "walled" else "down"


def choose_pages_to_probe(
    pages: Iterable[StoredPage], articles: Collection[str], may_fetch: Callable[[str], bool]
) -> list[StoredPage]:
    """Choose up to three readable pages from all over the site."""
    candidates = [page for page in pages if page.is_readable]
    # Articles go first, since a login page and its like stay public. The digest spreads the choice over the site.
    candidates.sort(key=lambda page: (page.path not in articles, digest_of(page.path)))
    allowed = (page for page in candidates if may_fetch(page.address))
    return list(islice(allowed, _MAX_PROBED_PAGES))


def _access_shown_by(probe: PageProbe, all_probes: Sequence[PageProbe]) -> SiteAccess:
    """Return what one probed page suggests about the whole site, given how the other pages answered."""
    if probe.outcome == "walled":
        return "closed"
    converged = [other for other in all_probes if other is not probe and probe.has_converged_with(other)]
    if converged:
        return "down" if any(each.announces_outage for each in [probe, *converged]) else "closed"
    if probe.outcome in ("failing", "replaced"):
        return "down"
    return "open"
