"""Fetching one page of a live site, and storing what has become of it: edited, moved, locked, gone or a notice."""

import json
import re
import time
from collections.abc import Sequence
from functools import partial
from http import HTTPStatus
from weakref import WeakValueDictionary

import anyio
from anyio import to_thread

from sitehub_core.model.errors import SourceError
from sitehub_core.model.limits import DOCUMENT_TOO_LARGE
from sitehub_core.sources.fetcher import (
    Fetched,
    FetchError,
    RedirectLoopError,
    RedirectRefusedError,
    TooLargeError,
)
from sitehub_web import walls
from sitehub_web.addresses import HOME, Scope, path_of
from sitehub_web.crawl.notices import Notices
from sitehub_web.crawl.page_requests import (
    HOW_TO_REOPEN,
    PageFetchError,
    PageRequester,
    Reply,
    header_directives,
    translate_fetch_error,
)
from sitehub_web.crawl.probes import PageProbe, compare_with_copy, probe_without_page
from sitehub_web.crawl.site_access import CHALLENGE_MESSAGE, AccessCheck, is_outage_status
from sitehub_web.pages.page_info import PageInfo, redirect_to
from sitehub_web.pages.store import PageStore, StoredPage

_SHARED_BY_PAGES = 2
"""A new page whose text this many stored pages already have is suspected of being a notice."""
_MAX_WORD_PROBES = 20
"""How many pages in a row are checked only for their words. A site about servers has "404" in many an article."""
_HOME_FILE = re.compile(r"(?:(?:index|default|forum|portal)\.\w+)?")
_NOTICE_PROBLEM = "showed a notice of an outage; it will be fetched again"


class PageUpdater:
    """The part of a live site's crawler that fetches single pages and updates their stored copies."""

    def __init__(self, requester: PageRequester, access: AccessCheck, store: PageStore, scope: Scope) -> None:
        self._requester = requester
        self._access = access
        self._notices = Notices(requester, store)
        self._store = store
        self._scope = scope
        self._word_probe_count = 0
        self._locks_by_text: WeakValueDictionary[str, anyio.Lock] = WeakValueDictionary()

    async def update(self, page: StoredPage, *, is_for_reader: bool = False) -> StoredPage:
        """Fetch a page, update its stored copy, and return the page as stored. A redirect's target is stored too.

        `is_for_reader` is True if a client is waiting to read the page. Raises `PageFetchError` if only this page
        fails, `RefusedError` if the whole site is closed to visitors, and `SourceError` if the site is down.
        """
        try:
            fetched = await self._requester.fetch(page)
        except RedirectRefusedError as error:
            return await self._store_refused_redirect(page, error, is_for_reader)
        except RedirectLoopError as error:
            return await self._withdraw(page, PageInfo("unreadable", problem=f"it {error}"))
        except TooLargeError:
            return await self._withdraw(page, PageInfo("unreadable", problem=DOCUMENT_TOO_LARGE))
        except FetchError as error:
            raise translate_fetch_error(error, page.path, self._scope) from error

        if fetched.status == HTTPStatus.NOT_MODIFIED and page.conditions:
            # A server's settings can change a page's headers and leave its file alone.
            if page.state == "page" and "noindex" in header_directives(fetched):
                return await self.update(page._replace(conditions=""), is_for_reader=is_for_reader)
            mark_checked = partial(
                self._store.update, page.path, checked_at=time.time(), failures=0, problem=""
            )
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
            probe = await self._access.probe(page)
            if probe.outcome != "walled":
                return False
            await self._put_without_text(page, PageInfo("locked"))
        return True

    async def _store_error_status(self, page: StoredPage, status: int) -> StoredPage:
        """Stop serving a page that answered HTTP 403, 404 or 410. Raise `PageFetchError` for any other error status."""
        outage_message = f"the site answers HTTP {status}; check the server"
        # It is a firewall's challenge, since refusals were handled before.
        if status == HTTPStatus.FORBIDDEN:
            return await self._withdraw(page, PageInfo("locked"), outage_message)
        if status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
            return await self._withdraw(page, PageInfo("gone"), outage_message)
        error = PageFetchError(page.path, f"answered HTTP {status}; check the server")
        if page.is_readable and not is_outage_status(status):
            trigger = probe_without_page(page, f"HTTP {status}")
            await self._access.confirm_site_is_open(page, trigger, outage_message=str(error))
        raise error

    async def _store_reply(self, page: StoredPage, fetched: Fetched, is_for_reader: bool) -> StoredPage:
        """Store a response with status 200, which may be the page, a login form, or the target of a redirect."""
        reply = await self._requester.read(page, fetched)
        has_moved = path_of(reply.address) != page.path
        if reply.info.state == "locked":
            info = PageInfo("locked") if has_moved else reply.info
            return await self._lock(page, info, "asks for a password", is_for_reader)
        if not has_moved:
            return await self._store_content(page, fetched, reply)

        if page.state == "page" and reply.info.title_hash != page.title_hash:
            # A made-up address shows whether the target is only where all dead links lead.
            await self._notices.is_given_beside(page.address, reply.info.text_hash)
        links = redirect_to(reply.address).links
        page = await self._withdraw(page, reply.info._replace(state="redirect", links=links))
        target = await to_thread.run_sync(self._store.page_at, reply.address)
        await self._store_content(target, fetched, reply)
        return page

    async def _store_content(self, page: StoredPage, fetched: Fetched, reply: Reply) -> StoredPage:
        """Store what a page shows at its own address, unless that has replaced every page of the site."""
        info = reply.info
        # A 304 need not repeat the header, so a page that has it is always fetched whole.
        conditions = {} if "noindex" in header_directives(fetched) else fetched.conditions
        page = page._replace(address=reply.address, conditions=json.dumps(conditions))
        if info.state == "blank":
            return await self._withdraw(page, info)
        probe = compare_with_copy(page, info, reply.text)
        if _is_suspicious_change(page, info, probe):
            await self._access.confirm_site_is_open(page, probe)
        has_new_text = info.state == "page" and (info.text_hash != page.text_hash or page.state != "page")
        # Pages with one text take turns, so that each knows of those before it.
        async with self._locks_by_text.setdefault(info.text_hash, anyio.Lock()):
            if has_new_text and await self._is_notice(page, info, probe):
                return await self._store_notice(page, info)
            return await to_thread.run_sync(self._store.put, page, info, reply.text)

    async def _is_notice(self, page: StoredPage, info: PageInfo, probe: PageProbe) -> bool:
        """Return whether a page's new text is one that a made-up address also gives, or that other articles now share.

        Only a suspicious page costs further requests.
        """
        front = await to_thread.run_sync(self._store.front_page)
        is_front_text = not front or page.path == front.path or info.text_hash == front.text_hash
        # Many servers answer any address with the home page, and that makes it no notice.
        if is_front_text and not info.announces_outage:
            return False
        # The name of a site about maintenance reads like an outage, also at `index.php` and `?from=feed`.
        location, _, _ = page.address.partition("?")
        if is_front_text and page.path != HOME and _HOME_FILE.fullmatch(location):
            return False
        if await self._notices.is_known(info.text_hash):
            return True

        is_retitled = page.state == "page" and info.title_hash != page.title_hash
        sharing_pages = await to_thread.run_sync(self._store.pages_with_text, info.text_hash)
        is_shared = len(sharing_pages) == _SHARED_BY_PAGES
        if not is_retitled and not is_shared:
            has_notice_words = info.says_missing or info.announces_outage
            if not has_notice_words or self._word_probe_count >= _MAX_WORD_PROBES:
                return False
            self._word_probe_count += 1
        if await self._notices.is_given_beside(page.address, info.text_hash):
            return True
        if page.state != "page":
            return info.announces_outage and await self._is_shown_by_front(page, front, info)
        if not is_retitled and not info.announces_outage:
            return False
        if await self._access.has_converged_with_others(page, probe):
            return True
        # An outage may have ended before the other pages were asked.
        second_look = await self._access.probe(page._replace(conditions=""))
        if second_look.outcome == "unchanged":
            raise PageFetchError(page.path, _NOTICE_PROBLEM)
        return False

    async def _is_shown_by_front(self, page: StoredPage, front: StoredPage | None, info: PageInfo) -> bool:
        """Return whether the home page now shows the same text as another page."""
        if not front or front.path == page.path:
            return False
        probe = await self._access.probe(front)
        if probe.outcome == "unchanged":
            return front.text_hash == info.text_hash
        return any(change.after == info.text_hash for change in probe.changes)

    async def _store_notice(self, page: StoredPage, info: PageInfo) -> StoredPage:
        """Stop serving a page that shows "not found". Raise `PageFetchError` for one that announces an outage."""
        self._word_probe_count = 0
        await to_thread.run_sync(self._withdraw_pages_showing, info)
        if info.announces_outage:
            raise PageFetchError(page.path, _NOTICE_PROBLEM)
        return await self._put_without_text(page, info._replace(state="notice"))

    def _withdraw_pages_showing(self, notice: PageInfo) -> None:
        """Stop serving the pages that were stored with a notice's text before it was known as one. This blocks."""
        front = self._store.front_page()
        for page in self._store.pages_with_text(notice.text_hash):
            # The home page stays, since every crawl fetches it and other pages are compared with it.
            is_front = front is not None and page.path == front.path
            if is_front or page.state != "page":
                continue
            if notice.announces_outage:
                self._store.remove([page.path])  # The next walk fetches it again.
            else:
                self._store.update(page.path, state="notice")

    async def _store_refused_redirect(
        self, page: StoredPage, error: RedirectRefusedError, is_for_reader: bool
    ) -> StoredPage:
        """Stop serving a page that redirects to a login, or to a URL that may not be fetched."""
        url = self._scope.url_of(page.address)
        if walls.leads_to_login(url, error.target):
            return await self._lock(page, PageInfo("locked"), "redirects to a login", is_for_reader)
        trigger = self._access.probe_of_refused_redirect(page, error)
        if page.path == HOME and not self._scope.is_on_host(error.target):
            moved = f"the site {error}; set `base_url` to the final address"
            await self._access.confirm_site_is_open(
                page, trigger, outage_message=moved, refusal_message=moved
            )
            raise SourceError(moved) from error
        if _is_expected_to_be_public(page):
            await self._access.confirm_site_is_open(page, trigger)
        return await self._put_without_text(page, redirect_to(None))

    async def _lock(self, page: StoredPage, info: PageInfo, cause: str, is_for_reader: bool) -> StoredPage:
        """Stop serving a page that is behind a login, or raise `RefusedError` if the whole site is behind one.

        `cause` is a phrase for error messages, such as "redirects to a login".
        """
        # A read that waited for other pages could time out, and be given the old copy. The next crawl probes them.
        if not is_for_reader and _is_expected_to_be_public(page):
            refusal = f"the site {cause}, so nothing is served; {HOW_TO_REOPEN}"
            await self._access.confirm_site_is_open(page, PageProbe("walled"), refusal_message=refusal)
        await self._recheck_other_pages_soon(page)  # Pages are often locked together.
        if page.path == HOME and not info.links.addresses:
            info = info._replace(problem=f"the home page {cause}; {HOW_TO_REOPEN}")
        return await self._put_without_text(page, info)

    async def _withdraw(self, page: StoredPage, info: PageInfo, status_message: str = "") -> StoredPage:
        """Stop serving a page, by replacing its stored copy with `info` and no text.

        If the change might affect the whole site, other pages are fetched first. If they show that the site is down or
        closed to visitors, this raises and the copy is kept. `status_message` describes an error status, if any.
        """
        is_front_moving = page.path == HOME and page.digest and info.state != page.state
        may_affect_site = page.is_readable or is_front_moving or info.state in ("locked", "blank")
        if info.state != page.state and may_affect_site:
            is_challenge = info.state == "locked"
            trigger = PageProbe("failing") if is_challenge else compare_with_copy(page, info)
            await self._access.confirm_site_is_open(
                page, trigger, outage_message=status_message or CHALLENGE_MESSAGE
            )
            if info.state in ("redirect", "blank"):  # Either may be a login that was not recognised.
                await self._recheck_other_pages_soon(page)
        if page.path == HOME and status_message:
            info = info._replace(problem=status_message)
        return await self._put_without_text(page, info)

    async def _recheck_other_pages_soon(self, withdrawn: StoredPage) -> None:
        """Make every served page due for a recheck, because one page has just stopped being public and others may have.

        Does nothing if that page, `withdrawn`, was already unreadable, or had itself been marked for an immediate
        recheck.
        """
        if withdrawn.is_readable and withdrawn.checked_at:
            await to_thread.run_sync(self._store.make_readable_pages_due)

    async def _put_without_text(self, page: StoredPage, info: PageInfo) -> StoredPage:
        return await to_thread.run_sync(self._store.put, page._replace(conditions=""), info)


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
        # A counter of views changes the text on every visit, but not these hashes, which ignore digits.
        is_rewritten = info.paragraph_hash != page.paragraph_hash or info.title_hash != page.title_hash
        return page.is_readable and (is_rewritten or page.path == HOME)
    return False
