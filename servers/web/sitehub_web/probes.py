"""Probing a few other pages of a live site, to learn whether a change to one page has hit the whole site.

If pages that used to differ now all show the same page, or redirect to the same place, the site is closed. If that
page announces an outage, the site is only down.
"""

from collections.abc import Callable, Coroutine, Iterable, Sequence
from itertools import product
from typing import Any, Literal, NamedTuple

import anyio

from sitehub_web.hashing import digest_of
from sitehub_web.page_info import BARE_PAGE, PageInfo
from sitehub_web.paths import HOME, key_of
from sitehub_web.store import StoredPage

_MAX_PROBED_PAGES = 3

ProbeOutcome = Literal["unchanged", "edited", "maybe login", "replaced", "walled", "failing"]
"""How a page answers now, compared with its stored copy.

`edited` is a new text, and `maybe login` is a new text that offers a login. `replaced` is a redirect, or next to no
text. `walled` is a login or a refusal. `failing` is an error or no answer.
"""
SiteAccess = Literal["open", "closed", "down"]
"""Whether a site is open to visitors, closed by its owner, or down for a while."""


class BeforeAndAfter(NamedTuple):
    """One property of a page, such as the hash of its text, as it was stored and as it is now."""

    before: str
    after: str


class PageProbe(NamedTuple):
    """The result of fetching a page again and comparing the reply with the page's stored copy."""

    outcome: ProbeOutcome
    changes: tuple[BeforeAndAfter, ...] = ()
    """The old and new values of the page's paragraph hash, its text hash and its path."""
    announces_outage: bool = False

    def has_converged_with(self, other: "PageProbe") -> bool:
        """Return whether two probed pages used to differ in text or address, and now have the same."""
        for ours, theirs in product(self.changes, other.changes):
            if ours.after == theirs.after and ours.before != theirs.before:
                return True
        return False

    def is_public_and_distinct_from(self, other: "PageProbe") -> bool:
        """Return whether the probed page is still public, and has not become the same as another probed page."""
        return self.outcome in ("unchanged", "edited") and not self.has_converged_with(other)


ProbeFunction = Callable[[StoredPage], Coroutine[Any, Any, PageProbe]]
"""A function that fetches a stored page again, and compares the reply with the stored copy."""


def compare_with_copy(page: StoredPage, info: PageInfo, text: str = "") -> PageProbe:
    """Compare the information and text of a freshly fetched page with the page's stored copy."""
    if text and digest_of(text) == page.digest:
        return PageProbe("unchanged")
    if info.state == "locked" or info.is_closing_notice:
        return PageProbe("walled")
    has_kept_state = info.state in (page.state, "noindex")
    has_same_paragraphs = info.paragraph_hash == page.paragraph_hash
    if has_kept_state and has_same_paragraphs and info.text_hash == page.text_hash:
        return PageProbe("unchanged")

    changes = [
        BeforeAndAfter(page.paragraph_hash, info.paragraph_hash or info.state),
        BeforeAndAfter(page.text_hash, info.text_hash or info.state),
    ]
    if info.state == "redirect" and info.links:
        target = info.links[0].partition("?")[0]
        changes.append(BeforeAndAfter(page.path, key_of(target)))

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
    """Return the probe for a reply that is neither a page nor a known outage, such as a loop of redirects.

    `reply` describes the reply, so that pages which all get the same reply count as having converged.
    """
    return PageProbe("replaced", (BeforeAndAfter(page.path, reply),))


async def judge_site_access(
    page: StoredPage, trigger: PageProbe, stored_pages: Iterable[StoredPage], probe_page: ProbeFunction
) -> SiteAccess:
    """Decide whether a site is open, closed or down, by probing up to three pages that used to be readable.

    `page` is the page whose change raised the question, and `trigger` is how that page answered.
    """
    probes = await anyio.gather(*map(probe_page, _choose_pages_to_probe(stored_pages, page)))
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


def _choose_pages_to_probe(stored_pages: Iterable[StoredPage], changed: StoredPage) -> list[StoredPage]:
    candidates = []
    for page in stored_pages:
        if page.is_readable and page.path not in (changed.path, HOME):
            candidates.append(page)
    # Articles go first, since a login page and its like stay public. The digest spreads the choice over the site.
    candidates.sort(key=lambda page: (page.page_type != "article", digest_of(page.path)))
    return candidates[:_MAX_PROBED_PAGES]


def _access_shown_by(probe: PageProbe, all_probes: Sequence[PageProbe]) -> SiteAccess:
    """Return what one probed page suggests about the whole site, given how the other pages answered."""
    if probe.outcome == "walled":
        return "closed"
    if any(probe.has_converged_with(other) for other in all_probes if other is not probe):
        return "down" if probe.announces_outage else "closed"
    if probe.outcome in ("failing", "replaced"):
        return "down"
    return "open"
