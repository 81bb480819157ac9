"""A live site, copied into the store: a survey fetches what is new, and the rest is rechecked slowly."""

import json
import logging
import time
from collections import Counter
from collections.abc import Collection, Sequence
from functools import partial
from urllib.parse import urlsplit

import anyio
from anyio import to_thread
from protego import Protego

from sitehub_core.model.errors import RefusedError, SourceError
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
from sitehub_web import docsify, walls
from sitehub_web.catalogue import facts_of
from sitehub_web.frontier import Frontier
from sitehub_web.guest import AT_ONCE, Guest
from sitehub_web.last_sitemap import with_last_sitemap
from sitehub_web.listing import (
    AGENT,
    MAX_LISTING_BYTES,
    MAX_PAGES,
    USUAL_SITEMAPS,
    Listing,
    read_listing,
    read_robots,
)
from sitehub_web.page import Facts, parse, says_noindex, sent_body
from sitehub_web.paths import HOME, Scope, key_of
from sitehub_web.settings import WebSettings
from sitehub_web.store import UNLISTED, Page, PageStore
from sitehub_web.witnesses import GOOD_STATES, Probe, compare, condition_of_site, without_a_page

logger = logging.getLogger(__name__)

_CHANGED_AT_ONCE = 8
"""Of the pages that the listing says have changed, how many a survey fetches. The rest wait their turn."""
_BATCH = 4 * AT_ONCE
_EARLY_RECHECKS = 3
"""How many pages are rechecked after each survey before their time, so that a site in use is kept fresher."""
_RECHECK_PAUSE_S = 0.5
_RETRY_S = 60
_ABSENT_S = 600
_FAILURES_IN_A_ROW = 12
_LOCKED_RETRIES = 3
"""Of the articles that have gone behind a login, how many a survey tries again."""
_REFUSED_AT = "refused at"
"""The store's note of when the site was last seen closed. It is empty once every page has been fetched again."""
_HOW_TO_REOPEN = "open it to visitors, or set `path` to its built folder"
_CLOSED = f"the site turns visitors away, so nothing is served; {_HOW_TO_REOPEN}"
_CHALLENGE = (
    "the site shows a challenge or an empty page; let this machine through, or set `path` to its folder"
)


class _PageError(SourceError):
    """One page cannot be had just now."""


class _ListingError(SourceError):
    """robots.txt, the home page, the sitemap or the feed does not answer, but other pages may."""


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
        self.has_lost_sitemap = False
        self.progress: tuple[int, int] | None = None

    async def survey(self) -> None:
        # Under a Crawl-delay even a survey outlasts a call, so the next call gets what it finds.
        is_slow = self._guest.delay_s >= 1 and self._is_running and self._listing
        if is_slow and not await self._refused_at():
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
        if not listing or (is_old and self._guest.delay_s < 1) or await self._refused_at():
            try:
                listing = await self._read_listing()
            except _ListingError:
                if await self._lock_if_walled(paths):
                    return
                raise
        for path in paths:
            page = await to_thread.run_sync(self._store.page, path)
            entry = listing.entries.get(key_of(path))
            if not page and entry and entry.path == path:
                page = Page(path, mark=entry.mark, published=entry.published)
            if page and self._is_welcome(page.path, listing):
                await self._visit(page, is_read=True)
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

    async def _refused_at(self) -> float:
        return float(await to_thread.run_sync(self._store.note, _REFUSED_AT) or 0)

    async def _lock_if_walled(self, paths: Sequence[str]) -> bool:
        """Returns whether all of these pages are behind a login, so that no old copy may stand in for them."""
        for path in paths:
            page = await to_thread.run_sync(self._store.page, path)
            if not page or (await self._probe(page)).answer != "walled":
                return False
            await self._put_without_text(page, Facts("locked"))
        return True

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
                listing = await self._read_listing()
                await self._reopen(listing)
                await self._crawl(listing)
            except SourceError as error:
                self._survey_error = str(error)
                raise
            finally:
                self.progress = None
        self._survey_error, self._early = "", _EARLY_RECHECKS
        self._wake.set()

    async def _read_listing(self) -> Listing:
        began = time.monotonic()
        try:
            robots = await read_robots(self._read_file, self._scope)
        except SourceError as error:
            raise await self._listing_error(error) from error
        self._guest.delay_s = float(robots.crawl_delay(AGENT) or 0)
        if not robots.can_fetch(self._scope.base_url, AGENT):
            await to_thread.run_sync(self._store.remove, [HOME])
            home = None
        else:
            known = await to_thread.run_sync(self._store.page, HOME)
            try:
                home = await self._visit(known or Page(HOME))
            except _PageError as error:
                raise await self._listing_error(error) from error
        may_read_feed = home and home.feed and robots.can_fetch(self._scope.url_of(home.feed), AGENT)
        try:
            listing = await self._read_sitemaps(robots, home.feed if home and may_read_feed else "")
        except SourceError as error:
            raise await self._listing_error(error) from error
        self._listing, self._listed_at = listing, began
        return listing

    async def _listing_error(self, error: SourceError) -> _ListingError:
        """One address that fails is no outage if the articles are behind a login, so this asks them first."""
        await self._confirm_site_is_open(Page(HOME), Probe("failing"), outage=str(error))
        return _ListingError(str(error))

    async def _read_sitemaps(self, robots: Protego, feed: str) -> Listing:
        listing = await read_listing(self._read_file, self._scope, robots, feed)
        had_sitemap = await to_thread.run_sync(self._store.note, "sitemap")
        if had_sitemap and not listing.sitemaps and had_sitemap not in self._absent:
            raise SourceError(f"the sitemap lists no page now, and needs building again; or {_CHALLENGE}")
        await to_thread.run_sync(self._store.set_note, "sitemap", "".join(listing.sitemaps[:1]))
        return await to_thread.run_sync(with_last_sitemap, listing, self._store)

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
        return fetched.body if fetched.status == 200 else None

    async def _reopen(self, listing: Listing) -> None:
        """After a refusal, fetch every page again before any is served: not all of them may be public now."""
        refused_at = await self._refused_at()
        if not refused_at:
            return
        known = await to_thread.run_sync(self._store.pages)
        waiting = [
            page
            for page in known.values()
            if page.checked_at < refused_at and self._is_welcome(page.path, listing)
        ]
        for done in range(0, len(waiting), _BATCH):
            self.progress = done, len(waiting)
            await self._try_all(waiting[done : done + _BATCH])
        await to_thread.run_sync(self._store.set_note, _REFUSED_AT, "")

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
        locked = [page for page in known.values() if page.state == "locked" and page.verdict == "article"]
        locked.sort(key=lambda page: page.checked_at)
        arrived = await self._try_all(changed[:_CHANGED_AT_ONCE] + locked[:_LOCKED_RETRIES])
        waiting, done = [*(known | {page.path: page for page in arrived}).values()], 0
        while True:
            for page in waiting if follows_links else ():
                if page.path + page.digest not in self._followed:
                    frontier.follow(page, await to_thread.run_sync(self._store.links, page.path))
            followed = [page.path + page.digest for page in waiting]
            if not (batch := frontier.take(_BATCH)):
                break
            self.progress = done, done + len(batch) + len(frontier)
            waiting = await self._try_all(batch)
            frontier.record(waiting)
            done += len(batch)
        self._followed = set(followed) if follows_links and not done else set()
        self.warnings = [frontier.cut_short] if frontier.cut_short else []
        self.has_lost_sitemap = listing.is_remembered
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

    async def _visit(self, page: Page, *, is_read: bool = False) -> Page:
        """Fetch a page, and store what it is now. `is_read` says that a caller is waiting for it."""
        try:
            fetched = await self._fetch(page)
        except RedirectRefusedError as error:
            return await self._led_away(page, error, is_read)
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
        if await to_thread.run_sync(walls.is_refusal, fetched):
            return await self._lock(page, Facts("locked"), f"answers HTTP {fetched.status}", is_read)
        if fetched.status in (403, 404, 410):  # A 403 that is no refusal is a challenge.
            state = Facts("locked" if fetched.status == 403 else "gone")
            return await self._replace(
                page, state, f"the site answers HTTP {fetched.status}; check the server"
            )
        if fetched.status != 200:
            problem = f"{page.path} answered HTTP {fetched.status}; check the server"
            if not _is_outage(fetched.status) and page.state in GOOD_STATES:
                first = without_a_page(page, f"HTTP {fetched.status}")
                await self._confirm_site_is_open(page, first, outage=problem)
            raise _PageError(problem)
        facts, text = await to_thread.run_sync(self._read, page, fetched)
        if facts.state == "locked":
            return await self._lock(page, facts, "asks for a password", is_read)
        path = self._scope.path_of(fetched.url) or page.path
        if not self._stands_for(page, path):
            return await self._replace(page, facts._replace(state="redirect", links=(path,), feed=""))
        if key_of(path) == key_of(page.path) and page.path not in (path, HOME):
            # Most often a server has only added the closing slash.
            await to_thread.run_sync(self._store.remove, [page.path])
            page = page._replace(path=path)
        return await self._keep(page._replace(conditions=json.dumps(fetched.conditions)), facts, text)

    def _read(self, page: Page, fetched: Fetched) -> tuple[Facts, str]:
        """The facts and the text of a reply with status 200. It blocks."""
        media_type = fetched.headers.get("content-type", "text/html")
        if "html" not in media_type and not docsify.is_markdown(page.path):
            return Facts("gone"), ""
        try:
            text = decode(fetched.body, self._settings.encoding)
        except UnicodeError:
            return Facts("unreadable", problem="it is not text; save it as UTF-8"), ""
        path = self._scope.path_of(fetched.url) or page.path
        facts = facts_of(text, path if key_of(path) == key_of(page.path) else page.path, self._scope)
        is_noindex = facts.state == "page" and says_noindex(fetched.headers.get("x-robots-tag", ""))
        return facts._replace(state="noindex") if is_noindex else facts, text

    def _stands_for(self, page: Page, path: str) -> bool:
        """Whether what answered at `path` is that page: it is respelt, or the sitemap has only the old address."""
        if key_of(path) == key_of(page.path):
            return True
        listing = self._listing
        return bool(listing and listing.omits(path) and not listing.omits(page.path))

    async def _led_away(self, page: Page, error: RedirectRefusedError, is_read: bool) -> Page:
        """The page redirects to a login, or out of the site."""
        asked = self._scope.url_of(page.path)
        if walls.leads_to_login(asked, error.target):
            return await self._lock(page, Facts("locked"), "redirects to a login", is_read)
        first = Probe("walled" if walls.turns_away(asked, error.target) else "failing")
        if page.path == HOME and not self._scope.is_on_host(error.target):
            moved = f"the site {error}; set `base_url` to the final address"
            await self._confirm_site_is_open(page, first, outage=moved, refusal=moved)
            raise SourceError(moved) from error
        if _speaks_for_site(page):
            await self._confirm_site_is_open(page, first)
        return await self._put_without_text(page, Facts("redirect"))

    async def _keep(self, page: Page, facts: Facts, text: str) -> Page:
        if facts.state == "blank":
            return await self._replace(page, facts)
        probe = compare(page, facts, text)
        # A counter of views changes the text on every visit, but not the gist.
        is_rewritten = probe.answer == "edited" and (facts.gist != page.gist or page.path == HOME)
        may_be_a_wall = _speaks_for_site(page) and probe.answer in ("walled", "unsure")
        may_be_replaced = page.state in GOOD_STATES and (is_rewritten or probe.answer == "replaced")
        if may_be_a_wall or may_be_replaced:
            await self._confirm_site_is_open(page, probe)
        return await to_thread.run_sync(self._store.put, page, facts, text)

    async def _lock(self, page: Page, facts: Facts, cause: str, is_read: bool) -> Page:
        """Withdraw a page that is behind a login, or raise `RefusedError` if the whole site is."""
        refusal = f"the site {cause}, so nothing is served; {_HOW_TO_REOPEN}"
        # A read that waited for other pages could time out, and be given the old copy. The next survey asks them.
        if not is_read and _speaks_for_site(page):
            await self._confirm_site_is_open(page, Probe("walled"), refusal=refusal)
        if page.state in GOOD_STATES and page.checked_at:  # Pages are often locked together.
            await to_thread.run_sync(self._store.make_due)
        if page.path == HOME and not facts.links:
            facts = facts._replace(problem=f"the home page {cause}; {_HOW_TO_REOPEN}")
        return await self._put_without_text(page, facts)

    async def _replace(self, page: Page, facts: Facts, outage: str = _CHALLENGE) -> Page:
        """A page is believed to be gone only while the rest of the site is still there."""
        is_news = facts.state != page.state and (
            page.state in GOOD_STATES or facts.state in ("locked", "blank")
        )
        if is_news:
            is_challenge = facts.state == "locked"
            first = Probe("failing") if is_challenge else compare(page, facts)
            await self._confirm_site_is_open(page, first, outage=outage)
            if facts.state in ("redirect", "blank") and page.state in GOOD_STATES and page.checked_at:
                await to_thread.run_sync(self._store.make_due)  # It may be a login that is not recognised.
        if page.path == HOME and facts.state in ("locked", "gone") and outage != _CHALLENGE:
            facts = facts._replace(problem=outage)
        return await self._put_without_text(page, facts)

    async def _put_without_text(self, page: Page, facts: Facts) -> Page:
        return await to_thread.run_sync(self._store.put, page._replace(conditions=""), facts)

    async def _confirm_site_is_open(
        self, page: Page, first: Probe, *, outage: str = _CHALLENGE, refusal: str = _CLOSED
    ) -> None:
        """Raise unless pages that were good, the home page first, still are. `first` is how `page` answered."""
        home = await to_thread.run_sync(self._store.page, HOME)
        asks_home = home and page.path != HOME and home.state in GOOD_STATES
        if home and asks_home and (await self._probe(home)).vouches_against(first):
            return
        others = await to_thread.run_sync(self._store.pages)
        condition = await condition_of_site(page, first, others.values(), self._probe)
        if condition == "closed":
            await to_thread.run_sync(self._store.set_note, _REFUSED_AT, str(time.time()))
            raise RefusedError(refusal)
        if condition == "down":
            raise SourceError(outage)

    async def _probe(self, page: Page) -> Probe:
        """Fetch a page to compare it with its copy. Nothing is stored."""
        try:
            fetched = await self._fetch(page)
        except RedirectRefusedError as error:
            is_wall = walls.turns_away(self._scope.url_of(page.path), error.target)
            return Probe("walled" if is_wall else "failing")
        except RedirectLoopError:
            return without_a_page(page, "a loop")
        except (FetchError, SourceError):
            return Probe("failing")
        if fetched.status == 304:
            return Probe("as before")
        if await to_thread.run_sync(walls.is_refusal, fetched):
            return Probe("walled")
        if _is_outage(fetched.status):
            return Probe("failing")
        if fetched.status != 200:
            return without_a_page(page, f"HTTP {fetched.status}")
        facts, text = await to_thread.run_sync(self._read, page, fetched)
        path = self._scope.path_of(fetched.url) or page.path
        if key_of(path) != key_of(page.path) and facts.state != "locked":
            facts = facts._replace(state="redirect", links=(path,))
        return compare(page, facts, text)

    async def _fetch(self, page: Page) -> Fetched:
        """Raises `RedirectRefusedError` for a redirect to a login too."""
        url = self._scope.url_of(page.path)
        conditions = json.loads(page.conditions or "{}")
        fetched = await self._guest.get(url, MAX_DOCUMENT_BYTES, conditions, self._stays_in_scope)
        if walls.leads_to_login(url, fetched.url) and not await to_thread.run_sync(self._is_article, fetched):
            raise RedirectRefusedError(fetched.url)
        return fetched

    def _is_article(self, fetched: Fetched) -> bool:
        """Whether what answered at an address like a login's is a page to read. It blocks."""
        if fetched.status != 200:
            return fetched.status == 304
        try:
            tree = parse(decode(fetched.body, self._settings.encoding))
        except UnicodeError:
            return False
        return walls.is_article(tree, sent_body(tree))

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


def _is_outage(status: int) -> bool:
    """Whether a status that is no refusal is that of a server in trouble. Such a 403 is a challenge."""
    return status >= 500 or status in (403, 404, 408)


def _speaks_for_site(page: Page) -> bool:
    """Whether a wall in front of this page would be news, and a reason to look at the others."""
    return page.state in GOOD_STATES or page.path == HOME
