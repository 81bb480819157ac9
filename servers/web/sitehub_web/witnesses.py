"""Learning from a few other pages whether what happened to one page has happened to its whole site.

When pages that used to differ all show one page, or lead to one place, the site is closed, unless that page
announces an outage.
"""

from collections.abc import Callable, Coroutine, Iterable, Sequence
from typing import Any, Literal, NamedTuple

import anyio

from sitehub_web.page import BARE, Facts
from sitehub_web.paths import HOME, key_of
from sitehub_web.store import Page, digest_of

GOOD_STATES = ("page", "shell")
_WITNESSES = 3

Answer = Literal["as before", "edited", "unsure", "replaced", "walled", "failing"]
"""`edited` is a new text, and `unsure` one that offers a login. `replaced` is a redirect, or next to no text."""
Condition = Literal["open", "closed", "down"]


class Probe(NamedTuple):
    """How a page answers now, compared with its copy."""

    answer: Answer
    changes: tuple[tuple[str, str], ...] = ()
    """Its text, its paragraphs and its address, each as it was and as it is."""
    announces_outage: bool = False

    def has_merged_with(self, other: "Probe") -> bool:
        """Whether the two pages used to differ in something that is now the same."""
        return any(
            new == other_new and old != other_old
            for old, new in self.changes
            for other_old, other_new in other.changes
        )

    def vouches_against(self, first: "Probe") -> bool:
        """Whether this page is still a public page of its own, whatever became of `first`."""
        return self.answer in ("as before", "edited") and not self.has_merged_with(first)


def compare(page: Page, facts: Facts, text: str = "") -> Probe:
    """Compare what a page has answered with its copy."""
    if text and digest_of(text) == page.digest:
        return Probe("as before")
    if facts.state == "locked" or facts.is_closing_notice:
        return Probe("walled")
    is_readable = facts.state in (page.state, "noindex")
    if is_readable and (facts.gist, facts.text_hash) == (page.gist, page.text_hash):
        return Probe("as before")
    changes = [(page.gist, facts.gist or facts.state), (page.text_hash, facts.text_hash or facts.state)]
    if facts.state == "redirect" and facts.links:
        changes.append((page.path, key_of(facts.links[0].partition("?")[0])))
    answer: Answer = "edited"
    if not is_readable or (facts.gist == BARE and page.gist != BARE):
        answer = "replaced"
    # A home page may be all links, and so have no paragraph by which to tell.
    elif facts.offers_login and (facts.gist != page.gist or page.path == HOME):
        answer = "unsure"
    return Probe(answer, tuple(changes), facts.announces_outage)


def without_a_page(page: Page, reply: str) -> Probe:
    """The probe of a reply that holds no page and is no known outage, such as a loop of redirects."""
    return Probe("replaced", ((page.path, reply),))


async def condition_of_site(
    page: Page, first: Probe, others: Iterable[Page], probe: Callable[[Page], Coroutine[Any, Any, Probe]]
) -> Condition:
    """Judge the site, given that `page` answered as `first` says. Only `others` that were good are asked."""
    good = [other for other in others if other.state in GOOD_STATES and other.path not in (page.path, HOME)]
    # Articles go first, since a login page and its like stay public. The digest spreads them over the site.
    good.sort(key=lambda other: (other.verdict != "article", digest_of(other.path)))
    probes = await anyio.gather(*map(probe, good[:_WITNESSES]))
    if not probes and (page.state not in GOOD_STATES or first.answer == "unsure"):
        return "open"
    if first.answer == "edited" and _condition(first, probes) == "open":
        return "open"
    conditions = [_condition(each, [first, *probes]) for each in probes]
    if conditions.count("closed") > conditions.count("open"):
        return "closed"
    if "open" in conditions:
        return "open"
    return "closed" if first.answer == "walled" else "down"


def _condition(probe: Probe, others: Sequence[Probe]) -> Condition:
    """What one page says of the site."""
    if probe.answer == "walled":
        return "closed"
    if any(probe.has_merged_with(other) for other in others if other is not probe):
        return "down" if probe.announces_outage else "closed"
    return "down" if probe.answer in ("failing", "replaced") else "open"
