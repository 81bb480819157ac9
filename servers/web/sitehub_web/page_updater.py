"""Fetching one page of a live site, and storing what has become of it: edited, moved, locked or gone.

A login wall or an outage changes every page at once. So before a suspicious change is stored, a few other pages are
probed to confirm that the site is still open.
"""

import json
import time
from collections.abc import Sequence
from functools import partial
from http import HTTPStatus
from urllib.parse import urlsplit

from anyio import to_thread
from selectolax.lexbor import LexborHTMLParser

from sitehub_core.model.errors import RefusedError, SourceError
from sitehub_core.model.limits import DOCUMENT_TOO_LARGE, MAX_DOCUMENT_BYTES
from sitehub_core.sources.fetcher import (
    Fetched,
    FetchError,
    ProxyError,
    RedirectLoopError,
    RedirectRefusedError,
    TooLargeError,
    UnreachableError,
    is_same_host_redirect,
)
from sitehub_web import docsify, walls
from sitehub_web.announced_pages import AnnouncedPages
from sitehub_web.dom import body_without_scripts
from sitehub_web.extractor import inspect_page
from sitehub_web.page_info import NOT_TEXT, PageInfo, says_noindex
from sitehub_web.paths import HOME, Scope, is_same_page
from sitehub_web.probes import PageProbe, compare_with_copy, judge_site_access, probe_without_page
from sitehub_web.store import PageStore, StoredPage
from sitehub_web.throttled_client import ThrottledClient

REFUSED_AT_NOTE = "refused at"
"""The key under which the page store saves the time when the site was last found closed to visitors.

The value is cleared once every page has been refetched.
"""
CHALLENGE_MESSAGE = (
    "the site shows a challenge or an empty page; let this machine through, or set `path` to its folder"
)
_HOW_TO_REOPEN = "open it to visitors, or set `path` to its built folder"
_CLOSED_MESSAGE = f"the site turns visitors away, so nothing is served; {_HOW_TO_REOPEN}"


class PageFetchError(SourceError):
    """An error that keeps one page from being fetched just now, while the rest of the site may be fine."""


def translate_fetch_error(error: FetchError, name: str, scope: Scope) -> SourceError:
    """Convert a failed request for the page or file `name` into the error to raise.

    An unreachable host or a proxy failure affects the whole site, and gives a `SourceError`. Any other failure gives a
    `PageFetchError`, which concerns only that page.
    """
    host = urlsplit(scope.base_url).hostname
    if isinstance(error, ProxyError):
        return SourceError(f"{host} {error}")
    if isinstance(error, UnreachableError):
        return SourceError(f"{host} {error}; check the site and `base_url`")
    return PageFetchError(f"{name} {error}")


class PageUpdater:
    """The part of a live site's crawler that fetches single pages and updates their stored copies."""

    def __init__(self, client: ThrottledClient, store: PageStore, scope: Scope, encoding: str) -> None:
        self._client = client
        self._store = store
        self._scope = scope
        self._encoding = encoding
        self.announced: AnnouncedPages | None = None
        """The latest robots.txt rules and sitemap pages, which decide how redirects are handled.

        None until they have been read.
        """

    async def update(self, page: StoredPage, *, is_for_reader: bool = False) -> StoredPage:
        """Fetch a page, update its stored copy, and return the page as stored.

        `is_for_reader` is True if a client is waiting to read the page. Raises `PageFetchError` if only this page
        fails, `RefusedError` if the whole site is closed to visitors, and `SourceError` if the site is down.
        """
        try:
            fetched = await self._fetch(page)
        except RedirectRefusedError as error:
            return await self._store_refused_redirect(page, error, is_for_reader)
        except RedirectLoopError as error:
            return await self._withdraw(page, PageInfo("unreadable", problem=f"it {error}"))
        except TooLargeError:
            return await self._withdraw(page, PageInfo("unreadable", problem=DOCUMENT_TOO_LARGE))
        except FetchError as error:
            raise translate_fetch_error(error, page.path, self._scope) from error

        if fetched.status == HTTPStatus.NOT_MODIFIED and page.conditions:
            mark_checked = partial(self._store.update, page.path, checked_at=time.time(), problem="")
            await to_thread.run_sync(mark_checked)
            return page
        if await to_thread.run_sync(walls.is_refusal, fetched):
            return await self._lock(page, PageInfo("locked"), f"answers HTTP {fetched.status}", is_for_reader)
        if fetched.status != HTTPStatus.OK:
            return await self._store_error_status(page, fetched.status)
        return await self._store_reply(page, fetched, is_for_reader)

    async def lock_if_walled(self, paths: Sequence[str]) -> bool:
        """Store pages as locked if they are now behind a login, so that no old copy is served in their place.

        Returns whether all the pages are behind a login. It stops at the first page that is not.
        """
        for path in paths:
            page = await to_thread.run_sync(self._store.page, path)
            if not page:
                return False
            probe = await self._probe(page)
            if probe.outcome != "walled":
                return False
            await self._put_without_text(page, PageInfo("locked"))
        return True

    async def confirm_site_is_open(
        self,
        page: StoredPage,
        trigger: PageProbe,
        *,
        outage_message: str = CHALLENGE_MESSAGE,
        refusal_message: str = _CLOSED_MESSAGE,
    ) -> None:
        """Fetch a few other pages, to check that a suspicious change to `page` has not hit the whole site.

        Raises `RefusedError` if the site is closed to visitors, or `SourceError` if it is down. `trigger` is the result
        of fetching `page`. The home page is tried first, and if it is still public no other page is fetched.
        """
        home = await to_thread.run_sync(self._store.page, HOME)
        if home and home.is_readable and page.path != HOME:
            home_probe = await self._probe(home)
            if home_probe.is_public_and_distinct_from(trigger):
                return
        stored = await to_thread.run_sync(self._store.pages)
        access = await judge_site_access(page, trigger, stored.values(), self._probe)
        if access == "closed":
            await to_thread.run_sync(self._store.set_note, REFUSED_AT_NOTE, str(time.time()))
            raise RefusedError(refusal_message)
        if access == "down":
            raise SourceError(outage_message)

    async def _store_error_status(self, page: StoredPage, status: int) -> StoredPage:
        """Stop serving a page that answered HTTP 403, 404 or 410. Raise `PageFetchError` for any other error status."""
        outage_message = f"the site answers HTTP {status}; check the server"
        # It is a firewall's challenge, since refusals were handled before.
        if status == HTTPStatus.FORBIDDEN:
            return await self._withdraw(page, PageInfo("locked"), outage_message)
        if status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
            return await self._withdraw(page, PageInfo("gone"), outage_message)
        problem = f"{page.path} answered HTTP {status}; check the server"
        if page.is_readable and not _is_outage_status(status):
            trigger = probe_without_page(page, f"HTTP {status}")
            await self.confirm_site_is_open(page, trigger, outage_message=problem)
        raise PageFetchError(problem)

    async def _store_reply(self, page: StoredPage, fetched: Fetched, is_for_reader: bool) -> StoredPage:
        """Store a response with status 200, which may be the page, a login form, or the target of a redirect."""
        info, text = await to_thread.run_sync(self._inspect_reply, page, fetched)
        if info.state == "locked":
            return await self._lock(page, info, "asks for a password", is_for_reader)
        final_path = self._final_path(page, fetched)
        if is_same_page(final_path, page.path):
            if page.path not in (final_path, HOME):  # Most often the server has only added the closing slash.
                await to_thread.run_sync(self._store.remove, [page.path])
                page = page._replace(path=final_path)
        elif not self._lists_only_old_path(page.path, final_path):
            return await self._withdraw(page, info._replace(state="redirect", links=(final_path,), feed=""))

        page = page._replace(conditions=json.dumps(fetched.conditions))
        if info.state == "blank":
            return await self._withdraw(page, info)
        probe = compare_with_copy(page, info, text)
        if _is_suspicious_change(page, info, probe):
            await self.confirm_site_is_open(page, probe)
        return await to_thread.run_sync(self._store.put, page, info, text)

    async def _store_refused_redirect(
        self, page: StoredPage, error: RedirectRefusedError, is_for_reader: bool
    ) -> StoredPage:
        """Stop serving a page that redirects to a login, or to a URL that may not be fetched."""
        url = self._scope.url_of(page.path)
        if walls.leads_to_login(url, error.target):
            return await self._lock(page, PageInfo("locked"), "redirects to a login", is_for_reader)
        trigger = self._probe_of_refused_redirect(page, error)
        if page.path == HOME and not self._scope.is_on_host(error.target):
            moved = f"the site {error}; set `base_url` to the final address"
            await self.confirm_site_is_open(page, trigger, outage_message=moved, refusal_message=moved)
            raise SourceError(moved) from error
        if _is_expected_to_be_public(page):
            await self.confirm_site_is_open(page, trigger)
        return await self._put_without_text(page, PageInfo("redirect"))

    async def _lock(self, page: StoredPage, info: PageInfo, cause: str, is_for_reader: bool) -> StoredPage:
        """Stop serving a page that is behind a login, or raise `RefusedError` if the whole site is behind one.

        `cause` is a phrase for error messages, such as "redirects to a login".
        """
        # A read that waited for other pages could time out, and be given the old copy. The next crawl probes them.
        if not is_for_reader and _is_expected_to_be_public(page):
            refusal = f"the site {cause}, so nothing is served; {_HOW_TO_REOPEN}"
            await self.confirm_site_is_open(page, PageProbe("walled"), refusal_message=refusal)
        await self._recheck_other_pages_soon(page)  # Pages are often locked together.
        if page.path == HOME and not info.links:
            info = info._replace(problem=f"the home page {cause}; {_HOW_TO_REOPEN}")
        return await self._put_without_text(page, info)

    async def _withdraw(
        self, page: StoredPage, info: PageInfo, outage_message: str = CHALLENGE_MESSAGE
    ) -> StoredPage:
        """Stop serving a page, by replacing its stored copy with `info` and no text.

        If the change might affect the whole site, other pages are fetched first. If they show that the site is down or
        closed to visitors, this raises and the copy is kept.
        """
        may_affect_site = page.is_readable or info.state in ("locked", "blank")
        if info.state != page.state and may_affect_site:
            is_challenge = info.state == "locked"
            trigger = PageProbe("failing") if is_challenge else compare_with_copy(page, info)
            await self.confirm_site_is_open(page, trigger, outage_message=outage_message)
            if info.state in ("redirect", "blank"):  # Either may be a login that was not recognised.
                await self._recheck_other_pages_soon(page)
        has_error_status = info.state in ("locked", "gone") and outage_message != CHALLENGE_MESSAGE
        if page.path == HOME and has_error_status:
            info = info._replace(problem=outage_message)
        return await self._put_without_text(page, info)

    async def _recheck_other_pages_soon(self, withdrawn: StoredPage) -> None:
        """Make every served page due for a recheck, because one page has just stopped being public and others may have.

        Does nothing if that page, `withdrawn`, was already unreadable, or had itself been marked for an immediate
        recheck.
        """
        if withdrawn.is_readable and withdrawn.checked_at:
            await to_thread.run_sync(self._store.make_served_pages_due)

    async def _put_without_text(self, page: StoredPage, info: PageInfo) -> StoredPage:
        return await to_thread.run_sync(self._store.put, page._replace(conditions=""), info)

    async def _probe(self, page: StoredPage) -> PageProbe:
        """Fetch a page only to compare it with its stored copy. Nothing is stored."""
        try:
            fetched = await self._fetch(page)
        except RedirectRefusedError as error:
            return self._probe_of_refused_redirect(page, error)
        except RedirectLoopError:
            return probe_without_page(page, "a loop")
        except (FetchError, SourceError):
            return PageProbe("failing")
        if fetched.status == HTTPStatus.NOT_MODIFIED:
            return PageProbe("unchanged")
        if await to_thread.run_sync(walls.is_refusal, fetched):
            return PageProbe("walled")
        if _is_outage_status(fetched.status):
            return PageProbe("failing")
        if fetched.status != HTTPStatus.OK:
            return probe_without_page(page, f"HTTP {fetched.status}")
        info, text = await to_thread.run_sync(self._inspect_reply, page, fetched)
        final_path = self._final_path(page, fetched)
        if not is_same_page(final_path, page.path) and info.state != "locked":
            info = info._replace(state="redirect", links=(final_path,))
        return compare_with_copy(page, info, text)

    def _probe_of_refused_redirect(self, page: StoredPage, error: RedirectRefusedError) -> PageProbe:
        if walls.redirect_closes_page(self._scope.url_of(page.path), error.target):
            return PageProbe("walled")
        return PageProbe("failing")

    async def _fetch(self, page: StoredPage) -> Fetched:
        """Send a conditional request for a page.

        Raises `RedirectRefusedError` if the page redirects to a login, out of the site, or to a page that may not be
        fetched.
        """
        url = self._scope.url_of(page.path)
        conditions = json.loads(page.conditions or "{}")
        fetched = await self._client.get(url, MAX_DOCUMENT_BYTES, conditions, self._may_follow_redirect)
        ends_at_login_address = walls.leads_to_login(url, fetched.url)
        if ends_at_login_address and not await to_thread.run_sync(self._is_article, fetched):
            raise RedirectRefusedError(fetched.url)
        return fetched

    def _inspect_reply(self, page: StoredPage, fetched: Fetched) -> tuple[PageInfo, str]:
        """Decode a response with status 200, and return the page's `PageInfo` and its text. This blocks."""
        media_type = fetched.headers.get("content-type", "text/html")
        if "html" not in media_type and not docsify.is_markdown(page.path):
            return PageInfo("gone"), ""
        try:
            text = fetched.text(self._encoding)
        except UnicodeError:
            return NOT_TEXT, ""
        final_path = self._final_path(page, fetched)
        path = final_path if is_same_page(final_path, page.path) else page.path
        info = inspect_page(text, path, self._scope)
        if info.state == "page" and says_noindex(fetched.headers.get("x-robots-tag", "")):
            info = info._replace(state="noindex")
        return info, text

    def _is_article(self, fetched: Fetched) -> bool:
        """Return whether the response from a login-like URL, such as `/guide/auth/`, is an article. This blocks."""
        if fetched.status != HTTPStatus.OK:
            return fetched.status == HTTPStatus.NOT_MODIFIED
        try:
            tree = LexborHTMLParser(fetched.text(self._encoding))
        except UnicodeError:
            return False
        return walls.has_article_prose(tree, body_without_scripts(tree))

    def _final_path(self, page: StoredPage, fetched: Fetched) -> str:
        """Return the path at which a request for a page ended, after any redirects."""
        return self._scope.path_of(fetched.url) or page.path

    def _lists_only_old_path(self, old_path: str, new_path: str) -> bool:
        """Return whether the sitemap lists a moved page only at its old path, which then stays the page's id."""
        if not self.announced:
            return False
        return self.announced.omits(new_path) and not self.announced.omits(old_path)

    def _may_follow_redirect(self, old_url: str, new_url: str) -> bool:
        path = self._scope.path_of(new_url)
        if not path or not is_same_host_redirect(old_url, new_url):
            return False
        if self._scope.excludes(path):
            return False
        return not (self.announced and self.announced.forbids(path))


def _is_outage_status(status: int) -> bool:
    """Return whether an HTTP status suggests an outage.

    The caller has already ruled out a denial of access, so a 403 here is a firewall's browser challenge.
    """
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return True
    return status in (HTTPStatus.FORBIDDEN, HTTPStatus.NOT_FOUND, HTTPStatus.REQUEST_TIMEOUT)


def _is_expected_to_be_public(page: StoredPage) -> bool:
    """Return whether a login in front of a page would be unexpected, and so a reason to probe other pages."""
    return page.is_readable or page.path == HOME


def _is_suspicious_change(page: StoredPage, info: PageInfo, probe: PageProbe) -> bool:
    """Return whether a page's new content may be a login or a notice that has replaced every page of the site."""
    if probe.outcome in ("walled", "maybe login"):
        return _is_expected_to_be_public(page)
    if probe.outcome == "replaced":
        return page.is_readable
    if probe.outcome == "edited":
        # A counter of views changes the text on every visit, but not the paragraph hash, which ignores digits.
        is_rewritten = info.paragraph_hash != page.paragraph_hash or page.path == HOME
        return page.is_readable and is_rewritten
    return False
