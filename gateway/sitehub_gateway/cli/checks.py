"""The checks that `doctor` runs on each site and on Redis.

A site is called just as the gateway calls it, so the checks work wherever the site runs.
"""

import re
import time
from collections.abc import Sequence
from contextlib import aclosing
from dataclasses import dataclass, field, replace
from typing import Any

import anyio
from pydantic import SecretStr

from sitehub_core.discovery.visit.doctor_check import VisitReport, visit_site
from sitehub_core.discovery.visit.source_reader import LocalSite
from sitehub_core.drafts.drafter import DraftingSite
from sitehub_core.model.deadline import Deadline
from sitehub_core.model.errors import HubError
from sitehub_core.model.limits import MAX_RESULTS
from sitehub_core.model.requests import ReadRequest, SearchRequest
from sitehub_core.model.wire import CallMeta, SiteStatus
from sitehub_core.search.query import parse_query
from sitehub_gateway.cli.locations import with_local_path
from sitehub_gateway.cli.result_warnings import Result, warnings_about_results
from sitehub_gateway.cli.session import open_hub
from sitehub_gateway.clients.outside.client import SAMPLE_KEYWORDS
from sitehub_gateway.config import Config, SiteConfig
from sitehub_gateway.config.outside import OutsideSettings
from sitehub_gateway.drafting import drafting_sites
from sitehub_gateway.hub.cached_site import CachedSite, SiteResult
from sitehub_gateway.hub.redis_client import connect

# The keys that every search result must have, and the keys that an item must have when it is read.
_RESULT_KEYS = ("site", "type", "id", "title", "summary", "url", "updated_at")
_ITEM_KEYS = (*_RESULT_KEYS, "content", "total_len")

_MAX_TITLES_TO_TRY = 3
_MAX_TITLE_KEYWORD_CHARS = 40
_SEARCH_LIMIT = 3
_REDIS_TIMEOUT_S = 2
_QUOTATION_MARK = re.compile('["“”]')

_NO_ITEMS = "it has no items; check that its settings point at the content, and that some of it is public"
_NOTHING_TO_READ = "there was no result to read; run again with --keyword and words that it has"
_GENERAL_ADVICE = "check that the site and its source are up, and raise `timeout_s` if they are just slow"


@dataclass(slots=True)
class SiteDiagnosis:
    """What `doctor` found out about one site. The fields are the keys that `doctor --json` prints for the site."""

    name: str
    items: int | None = None
    keyword: str | None = None
    """The keyword of the search that `search_ms` timed."""
    search_ms: int | None = None
    read_ms: int | None = None
    error: str | None = None
    warnings: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    withheld: list[dict[str, Any]] = field(default_factory=list)
    visit: VisitReport | None = None
    drafts: str | None = None
    """Where the site's drafts go, if it has a `drafts` table."""


async def check_sites(config: Config, keyword: str, *, visit: bool = False) -> dict[str, SiteDiagnosis]:
    """Check every site's status, search and reading, and return each site's diagnosis by its code.

    With `visit`, also open a sample of each site's links as an anonymous visitor.
    """
    async with open_hub(_config_for_checks(config, keyword)) as hub:
        checkers = {code: _SiteChecker(hub.sites[code]) for code in config.sites}
        status_checks = [checker.check_status() for checker in checkers.values()]
        await anyio.gather(*status_checks)
        # One site at a time, so that no site slows another's timings.
        for checker in checkers.values():
            await checker.check_content(keyword, visit=visit)
    diagnoses = {code: checker.diagnosis for code, checker in checkers.items()}
    with_target = [site for site in drafting_sites(config) if site.settings.drafts]
    await anyio.gather(*(_check_drafts(site, diagnoses[site.code]) for site in with_target))
    return diagnoses


async def _check_drafts(site: DraftingSite, diagnosis: SiteDiagnosis) -> None:
    """Check, without writing, that a draft could be delivered to the target in a site's `drafts` table."""
    async with aclosing(site.open_target()) as target:
        diagnosis.drafts = target.place
        try:
            diagnosis.warnings += await target.check()
        except HubError as error:
            if diagnosis.error:
                diagnosis.warnings.append(f"drafts: {error}")
            else:
                diagnosis.error = f"drafts: {error}"


async def check_redis(url: str) -> str | None:
    """Try to read a key from Redis. Return a warning that says what is wrong, or None if Redis works."""
    from redis.exceptions import AuthenticationError, RedisError, ResponseError

    try:
        with anyio.fail_after(_REDIS_TIMEOUT_S):
            async with connect(url) as redis:
                await redis.get("mcp:search:doctor")
    except (AuthenticationError, ResponseError):
        return "Redis refuses us, so nothing is cached; check the user, password and database in `redis_url`"
    except (RedisError, OSError, ValueError, TypeError):
        return "Redis does not answer, so nothing is cached; start it, or correct or remove `redis_url`"
    return None


def _config_for_checks(config: Config, keyword: str) -> Config:
    """Return the configuration that `doctor` runs the sites with.

    The Redis cache is off, and `keyword`, if given, replaces each outside server's `search.sample` setting.
    """
    hub_without_redis = config.hub.model_copy(update={"redis_url": SecretStr("")})
    sites = {code: _with_sample_keyword(site, keyword) for code, site in config.sites.items()}
    return replace(config, hub=hub_without_redis, sites=sites)


def _with_sample_keyword(site: SiteConfig, keyword: str) -> SiteConfig:
    """Return a site's configuration with `search.sample` set to `keyword`, if the site is an outside MCP server.

    `doctor` searches such a server for `search.sample`, and checks that the hits have the configured fields.
    """
    settings = site.settings
    if not keyword or not isinstance(settings, OutsideSettings):
        return site
    if not settings.search:
        return site
    search = settings.search.model_copy(update={"sample": keyword})
    return replace(site, settings=settings.model_copy(update={"search": search}))


class _SiteChecker:
    """Runs the checks of `doctor` on one site, and collects what they find in `diagnosis`."""

    def __init__(self, site: CachedSite) -> None:
        self.diagnosis = SiteDiagnosis(site.config.name)
        self._site = site
        # The addresses that the site gives as its own. None until the slow checks have run.
        self._homes: list[str] | None = None

    async def check_status(self) -> None:
        """Read the site's basic status. If the site is ready, also ask for its full status, which is slower."""
        breaker = self._site.breaker
        status = await breaker.status(Deadline.for_command(breaker.timeout_s))
        # Only a site that answers is given the time that the slow checks may need.
        if status.state == "ready":
            await self._run_slow_checks()
        else:
            self._record_status(status)

    async def check_content(self, keyword: str, *, visit: bool) -> None:
        """Search the site, read a result and, with `visit`, open the site's links. Stop at the first error."""
        if self.diagnosis.error:
            return
        try:
            await self._search_and_read(keyword)
            if self._homes is None:
                # The site was not ready when its status was read, but its source has answered by now.
                await self._run_slow_checks()
            if visit and not self.diagnosis.error:
                await self._visit_links()
        except HubError as error:
            self.diagnosis.error = str(error)

    async def _run_slow_checks(self) -> None:
        """Ask the site for its full status, which is slow to compute, and record it.

        The full status adds more warnings, counts of the hidden text that the site leaves out, and the site's own URLs.
        """
        breaker = self._site.breaker
        deadline = Deadline.for_command(breaker.timeout_s, diagnose=True)
        status = await breaker.status(deadline, diagnose=True)
        self._record_status(status)
        self._homes = status.homes

    def _record_status(self, status: SiteStatus) -> None:
        """Copy the counts, warnings and error of a site's status into the diagnosis."""
        diagnosis = self.diagnosis
        diagnosis.items = status.items
        diagnosis.skipped = status.skipped
        diagnosis.left_out = status.left_out
        diagnosis.withheld = [count.model_dump() for count in status.withheld]
        diagnosis.warnings = list(dict.fromkeys([*diagnosis.warnings, *status.warnings]))
        # A site that is only checking its source counts as serving. The search that follows will judge it.
        if not status.is_serving:
            problem = _with_advice(status.error or "it is not ready")
            diagnosis.error = with_local_path(problem, self._site.config)

    async def _search_and_read(self, keyword: str) -> None:
        """List the site's newest items, search the site, and read one result. Raise `HubError` if a step fails."""
        diagnosis = self.diagnosis
        listing = await self._site.search(SearchRequest(limit=MAX_RESULTS), CallMeta())
        newest = _checked_results(listing, "listing its items")

        title_keywords = _keywords_from_titles(newest)
        found = await self._search_until_found(self._keywords_to_try(keyword, title_keywords))
        if title_keywords and not found:
            raise HubError("its own titles find nothing; run `hex-site-hub index --rebuild` where it runs")
        fell_back_to_title = keyword and found and diagnosis.keyword != keyword
        if fell_back_to_title:
            diagnosis.warnings.append(f"{keyword!r} finds nothing here, so a title's words were used")

        results = [*found, *newest]
        if not results:
            warning = _NO_ITEMS if diagnosis.items == 0 else _NOTHING_TO_READ
            diagnosis.warnings.append(warning)
            return
        diagnosis.warnings += warnings_about_results(self._site.config, results, diagnosis.warnings)
        if _can_read_items(self._site.config):
            await self._read_item(results[0]["id"])

    def _keywords_to_try(self, keyword: str, title_keywords: Sequence[str]) -> Sequence[str]:
        """Return the keywords to search the site for, in order.

        First comes the user's keyword or, without one, an outside server's `search.sample` setting. The keywords made
        from the site's titles follow. If there are no keywords at all, a few common words are returned.
        """
        if keyword:
            return [keyword, *title_keywords]
        settings = self._site.config.settings
        if isinstance(settings, OutsideSettings) and settings.search:
            if settings.search.sample:
                return [settings.search.sample, *title_keywords]
        return title_keywords or SAMPLE_KEYWORDS

    async def _search_until_found(self, keywords: Sequence[str]) -> list[Result]:
        """Search for each keyword in turn, and return the results of the first keyword that has any.

        A server may refuse a keyword, for example as too short. That is an error only if every search fails.
        """
        last_answer = None
        first_failure = None
        for keyword in keywords:
            if not keyword:
                continue
            started = time.monotonic()
            outcome = await self._site.search(SearchRequest(keyword, limit=_SEARCH_LIMIT), CallMeta())
            if not outcome.response:
                first_failure = first_failure or outcome
                continue
            self.diagnosis.keyword = keyword
            self.diagnosis.search_ms = _ms_since(started)
            last_answer = outcome
            if outcome.response.results:
                break
        final_outcome = last_answer or first_failure
        if final_outcome is None:
            return []
        return _checked_results(final_outcome, "a search")

    async def _read_item(self, item_id: str) -> None:
        """Read one item from the site, and record how long that took."""
        started = time.monotonic()
        outcome = await self._site.read(ReadRequest(item_id), CallMeta())
        _checked_results(outcome, "reading a result", _ITEM_KEYS)
        self.diagnosis.read_ms = _ms_since(started)

    async def _visit_links(self) -> None:
        """Open a sample of the site's links as an anonymous visitor, and record the findings."""
        config = self._site.config
        local_site = None
        if config.source_class:
            local_site = LocalSite(config.source_class, config.settings)
        self.diagnosis.visit = await visit_site(self._site, self._homes or [], local_site)
        self.diagnosis.error = self.diagnosis.visit.error


def _can_read_items(site: SiteConfig) -> bool:
    """Return whether a site supports reading items. An outside server does not if it has `search` but no `get`."""
    settings = site.settings
    if isinstance(settings, OutsideSettings) and settings.search:
        return bool(settings.get)
    return True


def _keywords_from_titles(results: Sequence[Result]) -> list[str]:
    """Return a few keywords that should find something, each made from the start of a result's title."""
    keywords = []
    for result in results:
        unquoted_title = _QUOTATION_MARK.sub(" ", result["title"])
        keyword = unquoted_title[:_MAX_TITLE_KEYWORD_CHARS].strip()
        if parse_query(keyword).words:
            keywords.append(keyword)
    return keywords[:_MAX_TITLES_TO_TRY]


def _checked_results(
    outcome: SiteResult, action: str, required_keys: Sequence[str] = _RESULT_KEYS
) -> list[Result]:
    """Return the results of a call to a site.

    Raise `HubError` if the call failed, if the reply is a stale copy, or if a result lacks one of `required_keys`.
    `action` names the call in the error message, such as "a search".
    """
    if not outcome.response:
        raise HubError(f"{action} failed: {_with_advice(str(outcome.error))}")
    for notice in outcome.response.errors:
        if notice.get("stale"):
            raise HubError(f"{action} got only an old copy: {_with_advice(notice['error'])}")
    for result in outcome.response.results:
        missing_keys = [key for key in required_keys if key not in result]
        if missing_keys:
            raise HubError(
                f"{action} gave no {', '.join(missing_keys)}; check that the server is a site of this hub"
            )
    return outcome.response.results


def _with_advice(problem: str) -> str:
    """Return an error message with general advice added, unless the message has its own advice after a semicolon."""
    if ";" in problem:
        return problem
    return f"{problem}; {_GENERAL_ADVICE}"


def _ms_since(started: float) -> int:
    return round((time.monotonic() - started) * 1000)
