"""A live site, copied into the store: a survey fetches what is new, and the rest is rechecked slowly."""

import json
import logging
import time
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from urllib.parse import urlsplit

import anyio
from anyio import to_thread

from sitehub_core.model.errors import SourceError
from sitehub_core.model.limits import DOCUMENT_TOO_LARGE, MAX_DOCUMENT_BYTES
from sitehub_core.sources.fetcher import (
    Fetched,
    FetchError,
    RedirectLoopError,
    RedirectRefusedError,
    TooLargeError,
    UnreachableError,
    on_same_host,
)
from sitehub_core.text.decoding import decode
from sitehub_web import docsify
from sitehub_web.catalogue import facts_of
from sitehub_web.frontier import Frontier
from sitehub_web.guest import AT_ONCE, Guest
from sitehub_web.listing import (
    AGENT,
    MAX_LISTING_BYTES,
    MAX_PAGES,
    USUAL_SITEMAPS,
    Listing,
    read_listing,
    read_robots,
)
from sitehub_web.page import BARE, Facts, says_noindex
from sitehub_web.paths import HOME, Scope, key_of
from sitehub_web.settings import WebSettings
from sitehub_web.store import UNLISTED, Page, PageStore, digest_of

logger = logging.getLogger(__name__)

_CHANGED_AT_ONCE = 8
"""Of the pages that the listing says have changed, how many a survey fetches. The rest wait their turn."""
_EARLY_RECHECKS = 3
"""How many pages are rechecked after each survey before their time, so that a site in use is kept fresher."""
_RECHECK_PAUSE_S = 0.5
_RETRY_S = 60
_ABSENT_S = 600
_FAILURES_IN_A_ROW = 12
_WITNESSES = 3
_GOOD = ("page", "shell")
_CHALLENGE = (
    "the site shows a challenge or an empty page; let this machine through, or set `path` to its folder"
)


class _PageError(SourceError):
    """One page cannot be had just now."""


class LiveSite:
    """Keeps the store close to the pages that a site serves."""

    def __init__(self, settings: WebSettings, store: PageStore, scope: Scope) -> None:
        self._settings, self._store, self._scope = settings, store, scope
        self._guest = Guest()
        self._listing: Listing | None = None
        self._listed_at = -float("inf")
        self._files: dict[str, Fetched] = {}
        self._absent: dict[str, float] = {}
        self._surveying = anyio.Lock()
        self._wake = anyio.Event()
        self._early = self._failures = 0
        self._is_running = self._wants_survey = False
        self._survey_error = ""
        self._followed: set[str] = set()
        self.left_out: Counter[str] = Counter()
        """How many pages the sitemap `omitted`, and how many robots.txt has `forbidden`."""
        self.warnings: list[str] = []
        self.progress: tuple[int, int] | None = None

    async def survey(self) -> None:
        # Under a Crawl-delay even a survey outlasts a call, so the next call gets what it finds.
        if self._guest.delay_s >= 1 and self._is_running and self._listing:
            self._wants_survey = True
            self._wake.set()
            if self._survey_error:
                raise SourceError(self._survey_error)
            return
        await self._survey()

    async def check(self, paths: Sequence[str]) -> None:
        """Fetch these pages again. An id that the site never announced causes no request for it."""
        is_old = time.monotonic() - self._listed_at > self._settings.refresh_s
        listing = self._listing
        if not listing or (is_old and self._guest.delay_s < 1):
            listing = await self._read_listing()
        for path in paths:
            page = await to_thread.run_sync(self._store.page, path)
            entry = listing.entries.get(key_of(path))
            if not page and entry and entry.path == path:
                page = Page(path, mark=entry.mark, published=entry.published)
            if page and self._is_welcome(page.path, listing):
                await self._visit(page)
            elif page and path != HOME:
                await to_thread.run_sync(self._store.remove, [path])

    async def run(self) -> None:
        """Recheck the pages, one at a time, for as long as the site is served."""
        self._is_running = True
        while True:
            self._wake = anyio.Event()
            try:
                idle_s = await self._recheck_one()
            except Exception:
                logger.debug("a recheck failed", exc_info=True)
                idle_s = _RETRY_S
            await anyio.sleep(max(_RECHECK_PAUSE_S, self._guest.delay_s))
            with anyio.move_on_after(idle_s):
                await self._wake.wait()

    async def aclose(self) -> None:
        await self._guest.aclose()

    async def _recheck_one(self) -> float:
        """Returns how long there is nothing to do."""
        if self._wants_survey:
            self._wants_survey = False
            await self._survey()
        page = await to_thread.run_sync(self._store.longest_unchecked)
        if not page or not self._listing or self._surveying.locked():
            return _RETRY_S
        age_s = time.time() - page.checked_at
        is_early = self._early > 0 and age_s > max(self._settings.refresh_s, 1)
        if age_s < self._settings.recheck_s and not is_early:
            return self._settings.recheck_s - age_s
        self._early -= 1
        await self._try(page)
        return 0

    async def _survey(self) -> None:
        async with self._surveying:
            try:
                await self._crawl(await self._read_listing())
            except SourceError as error:
                self._survey_error = str(error)
                raise
            finally:
                self.progress = None
        self._survey_error, self._early = "", _EARLY_RECHECKS
        self._wake.set()

    async def _read_listing(self) -> Listing:
        began = time.monotonic()
        robots = await read_robots(self._read_file, self._scope)
        self._guest.delay_s = float(robots.crawl_delay(AGENT) or 0)
        if not robots.can_fetch(self._scope.base_url, AGENT):
            await to_thread.run_sync(self._store.remove, [HOME])
            home = None
        else:
            known = await to_thread.run_sync(self._store.page, HOME)
            home = await self._visit(known or Page(HOME))
        may_read_feed = home and home.feed and robots.can_fetch(self._scope.url_of(home.feed), AGENT)
        listing = await read_listing(
            self._read_file, self._scope, robots, home.feed if home and may_read_feed else ""
        )
        had_sitemap = await to_thread.run_sync(self._store.note, "sitemap")
        if had_sitemap and not listing.sitemaps and had_sitemap not in self._absent:
            raise SourceError(_CHALLENGE)
        await to_thread.run_sync(self._store.set_note, "sitemap", "".join(listing.sitemaps[:1]))
        self._listing, self._listed_at = listing, began
        return listing

    async def _read_file(self, address: str) -> bytes | None:
        """robots.txt, a sitemap or the feed."""
        name = urlsplit(address).path
        is_only_a_guess = name.endswith(USUAL_SITEMAPS[1:])
        if is_only_a_guess and time.monotonic() < self._absent.get(address, 0):
            return None
        known = self._files.get(address)
        try:
            fetched = await self._guest.get(
                address, MAX_LISTING_BYTES, known.conditions if known else {}, self._stays_on_host
            )
        except (RedirectRefusedError, RedirectLoopError):
            return None
        except FetchError as error:
            raise self._explained(name, error) from error
        if fetched.status == 304 and known:
            return known.body
        if fetched.status >= 500:
            raise SourceError(f"the site answered HTTP {fetched.status} for {name}; check the server")
        self._files.pop(address, None)
        self._absent.pop(address, None)
        if fetched.status == 200:
            self._files[address] = fetched
        elif fetched.status in (404, 410):
            self._absent[address] = time.monotonic() + _ABSENT_S
        return fetched.body or None

    async def _crawl(self, listing: Listing) -> None:
        known = await to_thread.run_sync(self._store.pages)
        is_docsify = HOME in known and known[HOME].state == "shell"
        changed = await to_thread.run_sync(self._drop_and_mark, known, listing)
        frontier = Frontier(known.values(), partial(self._is_welcome, listing=listing))
        for entry in () if is_docsify else listing.entries.values():
            frontier.announce(Page(entry.path, mark=entry.mark, published=entry.published))
        for path in docsify.ENTRANCES if is_docsify else ():
            frontier.announce(Page(path))
        if len(frontier) + len(known) > MAX_PAGES:
            raise SourceError(f"the site has over {MAX_PAGES:,} pages; narrow it with `include` or `exclude`")
        follows_links = is_docsify or not listing.sitemaps
        arrived = await self._try_all(changed[:_CHANGED_AT_ONCE])
        waiting, done = [*(known | {page.path: page for page in arrived}).values()], 0
        while True:
            for page in waiting if follows_links else ():
                if page.path + page.digest not in self._followed:
                    frontier.follow(page, await to_thread.run_sync(self._store.links, page.path))
            followed = [page.path + page.digest for page in waiting]
            if not (batch := frontier.take(4 * AT_ONCE)):
                break
            self.progress = done, done + len(batch) + len(frontier)
            waiting = await self._try_all(batch)
            frontier.record(waiting)
            done += len(batch)
        self._followed = set(followed) if follows_links and not done else set()
        self.warnings = [frontier.cut_short] if frontier.cut_short else []
        await to_thread.run_sync(self._count_left_out, listing, frontier.refused)

    def _drop_and_mark(self, known: dict[str, Page], listing: Listing) -> list[Page]:
        """Forget the pages that are no longer listed. Returns those said to have changed, the newest first."""
        unwelcome = [path for path in known if path != HOME and not self._is_welcome(path, listing)]
        self._store.remove(unwelcome)
        for path in unwelcome:
            del known[path]
        changed = []
        for path, page in known.items():
            entry = listing.entries.get(key_of(path))
            mark = entry.mark if entry else UNLISTED if path == HOME and listing.omits(path) else ""
            if mark == page.mark:
                continue
            page = known[path] = page._replace(
                mark=mark, published=(entry and entry.published) or page.published
            )
            is_due = path != HOME  # Which every survey fetches.
            checked_at = 0 if is_due else page.checked_at
            self._store.update(path, mark=mark, published=page.published, checked_at=checked_at)
            changed += [page] if is_due else []
        return sorted(changed, key=lambda page: page.mark, reverse=True)

    def _count_left_out(self, listing: Listing, refused: Collection[str]) -> None:
        """A live site shows only those of its omitted pages that the home page links to."""
        seen = {
            key_of(path): path for path in [*refused, *self._store.links(HOME)] if self._scope.wants(path)
        }
        forbidden = [path for path in seen.values() if listing.forbids(path)]
        omitted = [path for path in seen.values() if listing.omits(path) and not listing.forbids(path)]
        self.left_out = Counter(forbidden=len(forbidden), omitted=len(omitted))

    def _is_welcome(self, path: str, listing: Listing) -> bool:
        if listing.forbids(path) or self._scope.excludes(path):
            return False
        if listing.sitemaps and not docsify.is_markdown(path):
            return not listing.omits(path) and self._scope.wants(path)
        return True  # A page that `include` leaves out may link to those that it wants.

    async def _try_all(self, pages: Sequence[Page]) -> list[Page]:
        try:
            return list(await anyio.gather(*map(self._try, pages)))
        except ExceptionGroup as group:
            raise group.exceptions[0] from None

    async def _try(self, page: Page) -> Page:
        """One page's failure is noted, and its last copy kept. Many in a row are the site's."""
        try:
            page = await self._visit(page)
        except _PageError as error:
            self._failures += 1
            if self._failures >= _FAILURES_IN_A_ROW:
                self._failures = 0
                raise
            problem = str(error).removeprefix(f"{page.path} ")
            if not page.digest:
                page = await to_thread.run_sync(self._store.put, page, Facts("unreadable"))
            retry_at = time.time() - self._settings.recheck_s + min(_RETRY_S, self._settings.recheck_s)
            note = partial(self._store.update, page.path, problem=f"it {problem}", checked_at=retry_at)
            await to_thread.run_sync(note)
        else:
            self._failures = 0
        return page

    async def _visit(self, page: Page) -> Page:
        """Fetch a page, and store what it is now."""
        try:
            fetched = await self._fetch(page)
        except RedirectRefusedError as error:
            if page.path == HOME and not self._scope.is_on_host(error.target):
                raise SourceError(f"the site {error}; set `base_url` to the final address") from error
            return await self._replace(page, Facts("redirect"))
        except RedirectLoopError as error:
            return await self._replace(page, Facts("unreadable", problem=f"it {error}"))
        except TooLargeError:
            return await self._replace(page, Facts("unreadable", problem=DOCUMENT_TOO_LARGE))
        except FetchError as error:
            raise self._explained(page.path, error) from error
        if fetched.status == 304 and page.conditions:
            await to_thread.run_sync(
                partial(self._store.update, page.path, checked_at=time.time(), problem="")
            )
            return page
        if fetched.status in (401, 402, 403, 404, 410, 451):
            state = Facts("locked" if fetched.status < 404 else "gone")
            return await self._replace(
                page, state, f"the site answers HTTP {fetched.status}; check the server"
            )
        if fetched.status != 200:
            raise _PageError(f"{page.path} answered HTTP {fetched.status}; check the server")
        path = self._scope.path_of(fetched.url) or page.path
        if path != page.path:
            return await self._moved(page, path, fetched)
        return await self._keep(page, fetched)

    async def _moved(self, page: Page, path: str, fetched: Fetched) -> Page:
        """Most often a server has only added the closing slash."""
        is_same = key_of(path) == key_of(page.path)
        if is_same and page.path == HOME:
            return await self._keep(page, fetched)
        if is_same:
            await to_thread.run_sync(self._store.remove, [page.path])
            return await self._keep(page._replace(path=path), fetched)
        listing = self._listing
        if listing and listing.omits(path) and not listing.omits(page.path):
            return await self._keep(page, fetched)  # The sitemap knows it only by this address.
        return await self._replace(page, Facts("redirect", (path,)))

    async def _keep(self, page: Page, fetched: Fetched) -> Page:
        def read() -> tuple[Facts, str]:
            media_type = fetched.headers.get("content-type", "text/html")
            if "html" not in media_type and not docsify.is_markdown(page.path):
                return Facts("gone"), ""
            try:
                text = decode(fetched.body, self._settings.encoding)
            except UnicodeError:
                return Facts("unreadable", problem="it is not text; save it as UTF-8"), ""
            facts = facts_of(text, page.path, self._scope)
            is_noindex = facts.state == "page" and says_noindex(fetched.headers.get("x-robots-tag", ""))
            return facts._replace(state="noindex") if is_noindex else facts, text

        facts, text = await to_thread.run_sync(read)
        page = page._replace(conditions=json.dumps(fetched.conditions))
        if facts.state == "blank":
            return await self._replace(page, facts)
        if facts.gist == BARE and page.gist != BARE and await self._is_down(besides=page):
            raise SourceError(_CHALLENGE)
        return await to_thread.run_sync(self._store.put, page, facts, text)

    async def _replace(self, page: Page, facts: Facts, outage: str = _CHALLENGE) -> Page:
        """A page is believed to be gone only while the rest of the site is still there."""
        is_news = facts.state != page.state and (page.state in _GOOD or facts.state in ("locked", "blank"))
        if is_news and await self._is_down(besides=page):
            raise SourceError(outage)
        if page.path == HOME and facts.state in ("locked", "gone") and outage != _CHALLENGE:
            facts = facts._replace(problem=outage)
        return await to_thread.run_sync(self._store.put, page._replace(conditions=""), facts)

    async def _is_down(self, besides: Page) -> bool:
        """Whether pages that were good, the home page first, have changed their nature too."""
        home = await to_thread.run_sync(self._store.page, HOME)
        if home and besides.path != HOME and home.state in _GOOD and await self._is_as_before(home):
            return False
        pages = await to_thread.run_sync(self._store.pages)
        good = [page for page in pages.values() if page.state in _GOOD and page.path != besides.path]
        for witness in good[:_WITNESSES]:
            if await self._is_as_before(witness):
                return False
        return bool(good) or besides.state in _GOOD

    async def _is_as_before(self, page: Page) -> bool:
        with suppress(FetchError, UnicodeError):
            fetched = await self._fetch(page)
            if fetched.status != 200:
                return fetched.status == 304
            text = await to_thread.run_sync(decode, fetched.body, self._settings.encoding)
            facts = await to_thread.run_sync(facts_of, text, page.path, self._scope)
            return facts.state == page.state and (facts.gist != BARE or digest_of(text) == page.digest)
        return False

    async def _fetch(self, page: Page) -> Fetched:
        conditions = json.loads(page.conditions or "{}")
        return await self._guest.get(
            self._scope.url_of(page.path), MAX_DOCUMENT_BYTES, conditions, self._stays_in_scope
        )

    def _stays_on_host(self, old: str, new: str) -> bool:
        return on_same_host(old, new) and self._scope.is_on_host(new)

    def _stays_in_scope(self, old: str, new: str) -> bool:
        path = self._scope.path_of(new)
        if not path or not on_same_host(old, new) or self._scope.excludes(path):
            return False
        return not (self._listing and self._listing.forbids(path))

    def _explained(self, name: str, error: FetchError) -> SourceError:
        if isinstance(error, UnreachableError):
            return SourceError(
                f"{urlsplit(self._scope.base_url).hostname} {error}; check the site and `base_url`"
            )
        return _PageError(f"{name} {error}")
