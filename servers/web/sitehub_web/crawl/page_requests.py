"""Requesting one page of a live site: which redirects are followed, and what the response turns out to be."""

import json
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import urlsplit

from anyio import to_thread

from sitehub_core.model.errors import SourceError
from sitehub_core.model.limits import MAX_DOCUMENT_BYTES
from sitehub_core.sources.fetcher import (
    Fetched,
    FetchError,
    ProxyError,
    RedirectRefusedError,
    UnreachableError,
    is_same_host_redirect,
)
from sitehub_web import walls
from sitehub_web.addresses import HOME, Scope, path_of
from sitehub_web.crawl.throttled_client import ThrottledClient
from sitehub_web.dom import body_without_scripts, parse_or_empty
from sitehub_web.pages import docsify
from sitehub_web.pages.inspection import inspect_page
from sitehub_web.pages.link_rules import is_profile_address, names_action
from sitehub_web.pages.page_info import NOT_TEXT, PageInfo, robot_directives
from sitehub_web.pages.robots import Robots
from sitehub_web.pages.store import PageStore, StoredPage
from sitehub_web.pages.text_hashes import is_among

HOW_TO_REOPEN = "open it to visitors, or set `path` to its built folder"


class PageFetchError(SourceError):
    """An error that keeps one page from being fetched just now, while the rest of the site may be fine."""

    def __init__(self, name: str, reason: str) -> None:
        """`reason` has no subject, as in "answered HTTP 500"."""
        super().__init__(f"{name} {reason}")
        self.reason = reason


class Reply(NamedTuple):
    """A response with status 200, read as a page."""

    address: str
    """The address at which the request ended, after any redirects."""
    info: PageInfo
    text: str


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
    return PageFetchError(name, str(error))


def header_directives(fetched: Fetched) -> set[str]:
    """Return the directives for the hub, such as `noindex`, in a response's `X-Robots-Tag`."""
    return robot_directives(fetched.headers.get("x-robots-tag", ""))


class PageRequester:
    """Requests a live site's pages and inspects the responses. It stores nothing."""

    def __init__(self, client: ThrottledClient, store: PageStore, scope: Scope, encoding: str) -> None:
        self._client = client
        self._store = store
        self._scope = scope
        self._encoding = encoding
        self.robots = Robots(b"", scope)
        """The rules of robots.txt as they were last read."""

    def may_fetch(self, address: str) -> bool:
        """Return whether robots.txt and the settings allow a request for an address."""
        is_excluded = address and self._scope.excludes(path_of(address))
        return not is_excluded and not self.robots.forbids(address)

    async def fetch(self, page: StoredPage) -> Fetched:
        """Send a conditional request for a page.

        Raises `RedirectRefusedError` if the page redirects to a login, out of the site, or to a page that may not be
        fetched.
        """
        url = self._scope.url_of(page.address)
        conditions = json.loads(page.conditions or "{}")
        fetched = await self._client.get(url, MAX_DOCUMENT_BYTES, conditions, self._may_follow_redirect)
        ends_at_login_address = walls.leads_to_login(url, fetched.url)
        if ends_at_login_address and not await to_thread.run_sync(self._is_article, fetched):
            raise RedirectRefusedError(fetched.url)
        return fetched

    async def read(self, page: StoredPage, fetched: Fetched) -> Reply:
        """Decode and inspect a response with status 200."""
        return await to_thread.run_sync(self._read, page, fetched)

    def _read(self, page: StoredPage, fetched: Fetched) -> Reply:
        address = self._scope.resolve(fetched.url)
        if address is None:
            address = page.address
        is_markdown = docsify.is_markdown(address)
        if "html" not in fetched.headers.get("content-type", "text/html").lower() and not is_markdown:
            return Reply(address, PageInfo("gone"), "")
        try:
            text = fetched.text(self._encoding)
        except UnicodeError:
            return Reply(address, NOT_TEXT, "")
        info = inspect_page(text, address, self._scope, self._store)
        if self._is_themed_outage_notice(info):
            info = info._replace(announces_outage=True)
        directives = header_directives(fetched)
        if info.state == "page" and "noindex" in directives:
            info = info._replace(state="noindex")
        if "nofollow" in directives:
            info = info._replace(links=info.links._replace(is_nofollow=True))
        return Reply(address, info, text)

    def _is_themed_outage_notice(self, info: PageInfo) -> bool:
        """Return whether all that a page adds to the home page's text is a few words about an outage. This blocks."""
        if info.announces_outage or not walls.has_outage_words(" ".join(info.short_prose)):
            return False
        front = self._store.front_page()
        theme = self._store.hashes(front.path if front else HOME)
        return walls.reads_like_outage(
            " ".join(text for text in info.short_prose if not is_among(text, theme))
        )

    def _is_article(self, fetched: Fetched) -> bool:
        """Return whether the response from a login-like URL, such as `/guide/auth/`, is an article. This blocks."""
        if fetched.status != HTTPStatus.OK:
            return fetched.status == HTTPStatus.NOT_MODIFIED
        try:
            tree = parse_or_empty(fetched.text(self._encoding))
        except UnicodeError:
            return False
        return walls.has_article_prose(tree, body_without_scripts(tree))

    def _may_follow_redirect(self, old_url: str, new_url: str) -> bool:
        address = self._scope.resolve(new_url)
        if address is None or not is_same_host_redirect(old_url, new_url):
            return False
        return self.may_fetch(address) and not names_action(address) and not is_profile_address(address)
