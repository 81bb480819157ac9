"""Checking whether a suspicious change to one page of a live site has hit the whole site.

A login wall or an outage changes every page at once. So before such a change is stored, a few other pages are probed.
"""

import time
from collections.abc import Callable, Collection
from http import HTTPStatus

from anyio import to_thread

from sitehub_core.model.errors import RefusedError, SourceError
from sitehub_core.sources.fetcher import FetchError, RedirectLoopError, RedirectRefusedError
from sitehub_web import walls
from sitehub_web.addresses import HOME, Scope, path_of
from sitehub_web.crawl.page_requests import HOW_TO_REOPEN, PageRequester
from sitehub_web.crawl.probes import (
    PageProbe,
    choose_pages_to_probe,
    compare_with_copy,
    judge_site_access,
    probe_without_page,
)
from sitehub_web.pages.page_info import redirect_to
from sitehub_web.pages.store import PageStore, StoredPage

REFUSED_AT_NOTE = "refused at"
"""The key under which the page store saves the time when the site was last found closed to visitors.

The value is cleared once every page has been refetched.
"""
CHALLENGE_MESSAGE = (
    "the site shows a notice or a challenge in place of its pages; "
    "if that lasts, let this machine through, or set `path` to its folder"
)
_CLOSED_MESSAGE = f"the site turns visitors away, so nothing is served; {HOW_TO_REOPEN}"


class AccessCheck:
    """Refetches a few stored pages, to learn whether the site is open to visitors, closed or down."""

    def __init__(
        self,
        requester: PageRequester,
        store: PageStore,
        scope: Scope,
        load_articles: Callable[[], Collection[str]],
    ) -> None:
        """`load_articles` returns the paths of the site's known articles, which make the best probes. It blocks."""
        self._requester = requester
        self._store = store
        self._scope = scope
        self._load_articles = load_articles

    async def confirm_site_is_open(
        self,
        page: StoredPage,
        trigger: PageProbe,
        *,
        outage_message: str = CHALLENGE_MESSAGE,
        refusal_message: str = _CLOSED_MESSAGE,
    ) -> None:
        """Raise `RefusedError` if the site is closed to visitors, or `SourceError` if it is down.

        `trigger` is the result of fetching `page`. The home page is tried first, and if it is still public no other
        page is fetched.
        """
        front = await to_thread.run_sync(self._store.front_page)
        if front and front.is_readable and page.path not in (HOME, front.path):
            front_probe = await self.probe(front)
            if front_probe.is_public_and_distinct_from(trigger):
                return
        access = await judge_site_access(page, trigger, await self._choose_others(page), self.probe)
        if access == "closed":
            await to_thread.run_sync(self._store.set_note, REFUSED_AT_NOTE, str(time.time()))
            raise RefusedError(refusal_message)
        if access == "down":
            raise SourceError(outage_message)

    async def has_converged_with_others(self, page: StoredPage, trigger: PageProbe) -> bool:
        """Return whether another article, which used to differ from `page`, now has the same text as it."""
        for other in await self._choose_others(page):
            probe = await self.probe(other)
            if probe.has_converged_with(trigger):
                return True
        return False

    async def probe(self, page: StoredPage) -> PageProbe:
        """Fetch a page only to compare it with its stored copy. Nothing is stored."""
        try:
            fetched = await self._requester.fetch(page)
        except RedirectRefusedError as error:
            return self.probe_of_refused_redirect(page, error)
        except RedirectLoopError:
            return probe_without_page(page, "a loop")
        except (FetchError, SourceError):
            return PageProbe("failing")
        if fetched.status == HTTPStatus.NOT_MODIFIED:
            return PageProbe("unchanged")
        if await to_thread.run_sync(walls.is_refusal, fetched):
            return PageProbe("walled")
        if is_outage_status(fetched.status):
            return PageProbe("failing")
        if fetched.status != HTTPStatus.OK:
            return probe_without_page(page, f"HTTP {fetched.status}")
        address, info, text = await self._requester.read(page, fetched)
        if path_of(address) != page.path and info.state != "locked":
            info = info._replace(state="redirect", links=redirect_to(address).links)
        return compare_with_copy(page, info, text)

    def probe_of_refused_redirect(self, page: StoredPage, error: RedirectRefusedError) -> PageProbe:
        """Return what a redirect that may not be followed says about a page."""
        if walls.redirect_closes_page(self._scope.url_of(page.address), error.target):
            return PageProbe("walled")
        return PageProbe("failing")

    async def _choose_others(self, page: StoredPage) -> list[StoredPage]:
        def choose() -> list[StoredPage]:
            stored = self._store.pages().values()
            allowed = (other for other in stored if other.path not in (page.path, HOME))
            return choose_pages_to_probe(allowed, self._load_articles(), self._requester.may_fetch)

        return await to_thread.run_sync(choose)


def is_outage_status(status: int) -> bool:
    """Return whether an HTTP status suggests an outage.

    The caller has already ruled out a denial of access, so a 403 here is a firewall's browser challenge.
    """
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return True
    return status in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND, HTTPStatus.REQUEST_TIMEOUT)
