"""Fetching the files in which a live site describes itself: robots.txt, the sitemaps and the feed."""

import time
from http import HTTPStatus

from sitehub_core.model.errors import SourceError
from sitehub_core.sources.fetcher import (
    Fetched,
    FetchError,
    RedirectLoopError,
    RedirectRefusedError,
    UnreachableError,
    is_same_host_redirect,
)
from sitehub_web import walls
from sitehub_web.addresses import Scope
from sitehub_web.crawl.page_requests import HOW_TO_REOPEN, translate_fetch_error
from sitehub_web.crawl.throttled_client import ThrottledClient
from sitehub_web.pages.announced_pages import OTHER_SITEMAP_NAMES
from sitehub_web.pages.link_rules import names_action
from sitehub_web.pages.robots import Robots
from sitehub_web.pages.sitemaps import MAX_SITEMAP_BYTES, is_sitemap

_MISSING_SITEMAP_TTL_S = 600
"""How long to wait before asking again for one of the less usual sitemap names that gave no file."""


class SiteFiles:
    """Fetches robots.txt, sitemaps and feeds, with a conditional request for each that was fetched before."""

    def __init__(self, client: ThrottledClient, scope: Scope) -> None:
        self._client = client
        self._scope = scope
        self._last_replies: dict[str, Fetched] = {}
        self._sitemap_urls: set[str] = set()
        self._missing_until: dict[str, float] = {}

    async def read_robots(self) -> Robots:
        """Fetch robots.txt. Raise `SourceError` if its rules cannot be known, since nothing may be crawled then."""
        url = self._scope.robots_url
        try:
            fetched = await self._fetch(url)
        except RedirectLoopError:
            return Robots(b"", self._scope)
        except RedirectRefusedError as error:
            if walls.leads_to_login(url, error.target):
                raise SourceError(f"the site redirects to a login; {HOW_TO_REOPEN}") from error
            raise SourceError(
                f"/robots.txt {error}, so its rules are unknown and nothing is crawled; "
                "serve it from this host, or set `base_url` to the final address"
            ) from error
        except FetchError as error:
            raise translate_fetch_error(error, "/robots.txt", self._scope) from error
        if fetched.status >= HTTPStatus.INTERNAL_SERVER_ERROR:
            raise SourceError(f"the site answered HTTP {fetched.status} for /robots.txt; check the server")
        return Robots(fetched.body if fetched.status == HTTPStatus.OK else b"", self._scope)

    async def read_hint(self, url: str) -> bytes | None:
        """Fetch a sitemap or a feed. Return None if it is missing or fails, since the site can be read without it."""
        if time.monotonic() < self._missing_until.get(url, 0):
            return None
        try:
            fetched = await self._fetch(url)
        except UnreachableError as error:
            raise translate_fetch_error(error, url, self._scope) from error
        except FetchError:
            return None
        # WordPress sends some good sitemaps with the status 404.
        data = fetched.body if fetched.status in (HTTPStatus.OK, HTTPStatus.NOT_FOUND) else None
        if data and is_sitemap(data):
            self._sitemap_urls.add(url)
        elif url.endswith(OTHER_SITEMAP_NAMES) and url not in self._sitemap_urls:
            self._missing_until[url] = time.monotonic() + _MISSING_SITEMAP_TTL_S
        return data

    async def _fetch(self, url: str) -> Fetched:
        """Fetch a file, and return the last response in place of a 304."""
        last_reply = self._last_replies.get(url)
        conditions = last_reply.conditions if last_reply else {}
        fetched = await self._client.get(url, MAX_SITEMAP_BYTES, conditions, self._may_follow_redirect)
        if fetched.status == HTTPStatus.NOT_MODIFIED and last_reply:
            return last_reply
        if fetched.status == HTTPStatus.OK:
            self._last_replies[url] = fetched
        return fetched

    def _may_follow_redirect(self, old_url: str, new_url: str) -> bool:
        if not is_same_host_redirect(old_url, new_url):
            return False
        address = self._scope.resolve(new_url) or ""
        return not names_action(address)
