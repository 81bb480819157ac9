"""Learning from a few other pages whether what happened to one page has happened to its whole site."""

from collections.abc import Callable, Coroutine, Iterable, Sequence
from typing import Any, Literal, NamedTuple

import anyio

from sitehub_web.page import BARE, Facts
from sitehub_web.paths import HOME
from sitehub_web.store import Page, digest_of

GOOD_STATES = ("page", "shell")
_WITNESSES = 3


class Probe(NamedTuple):
    """How a page answers now, compared with its copy."""

    answer: Literal["as before", "walled", "unsure", "failing"]
    """`unsure` is a new text that offers a login: a login page, or an edited page with a login box."""
    old_gist: str = ""
    new_gist: str = ""


Condition = Literal["open", "closed", "down"]


def compare(page: Page, facts: Facts, text: str = "") -> Probe:
    """Compare what a page has answered with its copy."""
    if text and digest_of(text) == page.digest:
        return Probe("as before")
    if facts.state == "locked" or facts.is_closing_notice:
        return Probe("walled")
    # A home page may be all links, and so have no paragraph by which to tell.
    if facts.offers_login and (facts.gist != page.gist or page.path == HOME):
        return Probe("unsure", page.gist, facts.gist)
    is_readable = facts.state in (page.state, "noindex") and facts.gist != BARE
    return Probe("as before" if is_readable else "failing")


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
    shared = _shared_gists([first, *probes])
    closed = sum(_is_wall(each, shared) for each in probes)
    public = sum(each.answer != "failing" for each in probes) - closed
    if closed > public:
        return "closed"
    if public:
        return "open"
    return "closed" if first.answer == "walled" else "down"


def _is_wall(probe: Probe, shared_gists: set[str]) -> bool:
    return probe.answer == "walled" or (probe.answer == "unsure" and probe.new_gist in shared_gists)


def _shared_gists(probes: Sequence[Probe]) -> set[str]:
    """The texts that are now shown by pages which used to differ."""
    unsure = [probe for probe in probes if probe.answer == "unsure"]
    return {
        one.new_gist
        for one in unsure
        for other in unsure
        if one.new_gist == other.new_gist and one.old_gist != other.old_gist
    }
