"""What `doctor` does to a site: it asks as the gateway would, so the site may run anywhere."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import anyio
from pydantic import SecretStr

from sitehub_core.discovery.visit.local import LocalSite
from sitehub_core.discovery.visit.visit import Visit, visit_site
from sitehub_core.model.deadline import Deadline
from sitehub_core.model.errors import HubError
from sitehub_core.model.limits import MAX_RESULTS
from sitehub_core.model.requests import ReadRequest, SearchRequest
from sitehub_core.model.wire import CallMeta, SiteStatus
from sitehub_core.search.query import parse_query
from sitehub_core.sources.sql import latin1
from sitehub_gateway.cli.locations import with_unread_path
from sitehub_gateway.cli.session import ready_hub
from sitehub_gateway.clients.outside.client import SAMPLE_KEYWORDS
from sitehub_gateway.config import Config, SiteConfig
from sitehub_gateway.config.outside import OutsideSettings
from sitehub_gateway.hub.cache import CachedSite, SiteResult
from sitehub_gateway.hub.redis_client import connect

Result = dict[str, Any]

_SHAPE = ("site", "type", "id", "title", "summary", "url", "updated_at")
_TITLES_TO_TRY = 3
_TITLE_CHARS = 40
_REDIS_S = 2
_NO_ITEMS = "it has no items; check that its settings point at the content, and that some of it is public"
_NOTHING_TO_READ = "there was no result to read; run again with --keyword and words that it has"
_LINK_SETTINGS = {
    "base_url": "set `base_url`",
    "storage": "set `storage`",
    "query": "select a `url` column in `query`",
    "fields": "name the link's field in `fields.url`",
}
_LOST_CHARACTERS = re.compile(r"\ufffd{2}|锟斤拷|\?{4}")


@dataclass(slots=True)
class SiteDiagnosis:
    """What `doctor` found out about one site."""

    name: str
    items: int | None = None
    keyword: str | None = None
    search_ms: int | None = None
    read_ms: int | None = None
    error: str | None = None
    warnings: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    withheld: list[dict[str, Any]] = field(default_factory=list)
    visit: Visit | None = None


async def check_sites(config: Config, keyword: str, *, visit: bool = False) -> dict[str, SiteDiagnosis]:
    diagnoses = {code: SiteDiagnosis(site.name) for code, site in config.sites.items()}
    uncached = replace(
        config,
        hub=config.hub.model_copy(update={"redis_url": SecretStr("")}),
        sites={code: _sampling(site, keyword) for code, site in config.sites.items()},
    )
    async with ready_hub(uncached, lambda hub: hub.sites.values()) as hub:
        checks = (_check_status(hub.sites[code], diagnoses[code]) for code in diagnoses)
        homes = dict(zip(diagnoses, await anyio.gather(*checks), strict=True))
        for code, diagnosis in diagnoses.items():  # One at a time, so that each time is that site's own.
            try:
                if not diagnosis.error:
                    await _search_and_read(hub.sites[code], diagnosis, keyword)
                if homes[code] is None and not diagnosis.error:  # Its source has answered by now.
                    homes[code] = await _run_slow_checks(hub.sites[code], diagnosis)
                if visit and not diagnosis.error:
                    site = config.sites[code]
                    local = LocalSite(site.source_class, site.settings) if site.source_class else None
                    diagnosis.visit = await visit_site(hub.sites[code], homes[code] or [], local)
                    diagnosis.error = diagnosis.visit.error
            except HubError as error:
                diagnosis.error = str(error)
    return diagnoses


def _sampling(site: SiteConfig, keyword: str) -> SiteConfig:
    """An outside server's fields are checked against a hit for its `sample`, which the keyword overrides."""
    if not (keyword and isinstance(site.settings, OutsideSettings) and site.settings.search):
        return site
    search = site.settings.search.model_copy(update={"sample": keyword})
    return replace(site, settings=site.settings.model_copy(update={"search": search}))


async def _check_status(site: CachedSite, diagnosis: SiteDiagnosis) -> list[str] | None:
    """Read the site's status. If it is ready, run the slow checks too, and return what they do."""
    status = await site.breaker.status(Deadline.for_command(site.breaker.timeout_s))
    if status.state == "ready":  # Only a site that answers is given the time that the slow checks may need.
        return await _run_slow_checks(site, diagnosis)
    _note_status(site, status, diagnosis)
    return None


async def _run_slow_checks(site: CachedSite, diagnosis: SiteDiagnosis) -> list[str]:
    """Add the costly warnings and what is withheld. Returns the addresses that the site gives as its own."""
    deadline = Deadline.for_command(site.breaker.timeout_s, diagnose=True)
    status = await site.breaker.status(deadline, diagnose=True)
    _note_status(site, status, diagnosis)
    return status.homes


def _note_status(site: CachedSite, status: SiteStatus, diagnosis: SiteDiagnosis) -> None:
    diagnosis.items = status.items
    diagnosis.skipped = status.skipped
    diagnosis.withheld = [count.model_dump() for count in status.withheld]
    diagnosis.warnings = list(dict.fromkeys([*diagnosis.warnings, *status.warnings]))
    if not status.is_serving:  # One that is still checking its source is judged by the search that follows.
        diagnosis.error = with_unread_path(_with_next_step(status.error or "it is not ready"), site.config)


async def _search_and_read(site: CachedSite, diagnosis: SiteDiagnosis, keyword: str) -> None:
    settings = site.config.settings
    mapping = settings.search if isinstance(settings, OutsideSettings) else None
    newest = _results(await site.search(SearchRequest(limit=MAX_RESULTS), CallMeta()), "listing its items")
    titles = list(_title_words(newest))[:_TITLES_TO_TRY]
    chosen = keyword or (mapping.sample if mapping else "")
    found = await _search(site, [chosen, *titles] if chosen else titles or SAMPLE_KEYWORDS, diagnosis)
    if titles and not found:
        raise HubError("its own titles find nothing; run `hex-site-hub index --rebuild` where it runs")
    if keyword and found and diagnosis.keyword != keyword:
        diagnosis.warnings.append(f"{keyword!r} finds nothing here, so a title's words were used")
    if not (sample := [*found, *newest]):
        diagnosis.warnings.append(_NO_ITEMS if diagnosis.items == 0 else _NOTHING_TO_READ)
        return
    diagnosis.warnings += _doubts(site.config, sample, diagnosis.warnings)
    if mapping and not getattr(settings, "get", None):
        return  # The owner has mapped no tool that reads.
    started = time.monotonic()
    outcome = await site.read(ReadRequest(sample[0]["id"]), CallMeta())
    _results(outcome, "reading a result", ("content", "total_len"))
    diagnosis.read_ms = _ms_since(started)


async def _search(site: CachedSite, keywords: Sequence[str], diagnosis: SiteDiagnosis) -> list[Result]:
    """The results of the first keyword that has any. A server may refuse one, as too short."""
    outcome = None
    for words in filter(None, keywords):
        started = time.monotonic()
        tried = await site.search(SearchRequest(words, limit=3), CallMeta())
        if tried.response:
            diagnosis.keyword, diagnosis.search_ms = words, _ms_since(started)
        outcome = tried if tried.response else outcome or tried
        if tried.response and tried.response.results:
            break
    return _results(outcome, "a search") if outcome else []


def _ms_since(started: float) -> int:
    return round((time.monotonic() - started) * 1000)


def _title_words(results: Sequence[Result]) -> Iterator[str]:
    for result in results:
        words = re.sub('["“”]', " ", result["title"])[:_TITLE_CHARS].strip()
        if parse_query(words).words:
            yield words


def _results(outcome: SiteResult, doing: str, more_keys: Sequence[str] = ()) -> list[Result]:
    if not outcome.response:
        raise HubError(f"{doing} failed: {_with_next_step(str(outcome.error))}")
    stale = [notice["error"] for notice in outcome.response.errors if notice.get("stale")]
    if stale:
        raise HubError(f"{doing} got only an old copy: {_with_next_step(stale[0])}")
    for result in outcome.response.results:
        missing = [key for key in (*_SHAPE, *more_keys) if key not in result]
        if missing:
            raise HubError(
                f"{doing} gave no {', '.join(missing)}; check that the server is a site of this hub"
            )
    return outcome.response.results


def _with_next_step(problem: str) -> str:
    if ";" in problem:
        return problem
    return (
        f"{problem}; check that the site and its source are up, and raise `timeout_s` if they are just slow"
    )


def _doubts(site: SiteConfig, sample: Sequence[Result], known: Sequence[str]) -> Iterator[str]:
    if not any(result["url"] for result in sample):
        yield f"its results have no links to cite; {_way_to_links(site)}"
    garbled = (r for r in sample if _looks_misencoded(r["title"]) or _looks_misencoded(r["summary"]))
    result = next(garbled, None)
    if result and not any("latin1" in warning for warning in known):
        yield (
            f"the text of {result['id']} looks mis-encoded; save the source as UTF-8, "
            "or for a database check its character set and try `repair_latin1 = true`"
        )


def _way_to_links(site: SiteConfig) -> str:
    """Names only settings that this site has."""
    if isinstance(site.settings, OutsideSettings) and site.settings.search:
        return "if its hits hold one, name that field in `search.fields.url`"
    if not site.source_class:
        return "run `hex-site-hub doctor` where it runs"
    ways = [way for name, way in _LINK_SETTINGS.items() if name in type(site.settings).model_fields]
    return ", or ".join(ways) or "give its items a `url`"


def _looks_misencoded(text: str) -> bool:
    text = text.strip("…")
    if _LOST_CHARACTERS.search(text) or latin1.repaired(text) != text:
        return True
    with suppress(UnicodeError):  # UTF-8 that was read as GBK: 缓存 turns into 缂撳瓨.
        return len(re.findall("[\u4e00-\u9fff]", text.encode("gbk").decode())) > 1
    return False


async def check_redis(url: str) -> str | None:
    """What is wrong with it, if anything."""
    from redis.exceptions import AuthenticationError, RedisError, ResponseError

    try:
        with anyio.fail_after(_REDIS_S):
            async with connect(url) as redis:
                await redis.get("mcp:search:doctor")
    except (AuthenticationError, ResponseError):
        return "Redis refuses us, so nothing is cached; check the user, password and database in `redis_url`"
    except (RedisError, OSError, ValueError, TypeError):
        return "Redis does not answer, so nothing is cached; start it, or correct or remove `redis_url`"
    return None
