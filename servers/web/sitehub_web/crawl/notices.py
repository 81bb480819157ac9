"""Telling a notice, such as "not found" or "down for maintenance", from an article that has the same status, 200.

A notice is the text that a made-up address also gives.
"""

import json
import re
from http import HTTPStatus

import anyio
from anyio import to_thread

from sitehub_core.sources.fetcher import FetchError
from sitehub_web.crawl.page_requests import PageRequester
from sitehub_web.pages.store import PageStore, StoredPage
from sitehub_web.parameters import ROUTING_NAMES

_MADE_UP_NAME = "hex-site-hub-no-such-page"
_MADE_UP_NUMBER = "987654321"
_NOTICES_NOTE = "notices"
"""The key under which the page store saves the `text_hash` of each known notice, as a JSON list."""
_MAX_NOTICES = 20
_SUFFIX = re.compile(r"\.\w{2,5}$")


class Notices:
    """The texts that a live site gives for addresses at which it has no page."""

    def __init__(self, requester: PageRequester, store: PageStore) -> None:
        self._requester = requester
        self._store = store
        self._first_probe_lock = anyio.Lock()

    async def is_known(self, text_hash: str) -> bool:
        """Return whether a text is a known notice. The first call for a site asks for one made-up address."""
        async with self._first_probe_lock:
            if not await to_thread.run_sync(self._store.note, _NOTICES_NOTE):
                await self._probe(f"{_MADE_UP_NAME}/")
        return text_hash in await to_thread.run_sync(self._load)

    async def is_given_beside(self, address: str, text_hash: str) -> bool:
        """Request a made-up address like a page's, and return whether it gives the same text as the page."""
        return await self._probe(made_up_sibling(address)) == text_hash

    async def _probe(self, address: str) -> str | None:
        """Request a made-up address. If it gives a page, remember that text as a notice and return its hash."""
        text_hash = await self._text_hash_at(address)
        await to_thread.run_sync(self._save, text_hash)
        return text_hash

    async def _text_hash_at(self, address: str) -> str | None:
        if not self._requester.may_fetch(address):
            return None
        page = StoredPage.at(address)
        try:
            fetched = await self._requester.fetch(page)
        except FetchError:
            return None
        if fetched.status != HTTPStatus.OK:
            return None
        reply = await self._requester.read(page, fetched)
        info = reply.info
        front = await to_thread.run_sync(self._store.front_page)
        # Many servers answer any address with the home page, and that makes it no notice.
        has_front_title = front is not None and info.title_hash == front.title_hash
        if has_front_title and not info.says_missing and not info.announces_outage:
            return None
        return info.text_hash or None

    def _load(self) -> list[str]:
        text_hashes: list[str] = json.loads(self._store.note(_NOTICES_NOTE) or "[]")
        return text_hashes

    def _save(self, text_hash: str | None) -> None:
        text_hashes = self._load()
        if text_hash and text_hash not in text_hashes:
            text_hashes.append(text_hash)
        self._store.set_note(_NOTICES_NOTE, json.dumps(text_hashes[-_MAX_NOTICES:]))


def made_up_sibling(address: str) -> str:
    """Return an address that the same part of the site answers, but that names no page.

    `posts/12/` gives `posts/987654321/`. Every part that could name the page is replaced, since an application may find
    a page by its id or its slug alone.
    """
    location, _, query = address.partition("?")
    segments = location.split("/")
    for position, segment in enumerate(segments):
        is_section = position == 0 and any(segments[1:]) and not segment.isdecimal()
        is_script = bool(query) and bool(_SUFFIX.search(segment))
        if segment and not is_section and not is_script:
            segments[position] = _made_up_like(segment)
    if not query:
        return "/".join(segments) or f"{_MADE_UP_NAME}/"

    parameters = []
    for written in query.split("&"):
        name, equals_sign, value = written.rpartition("=")
        is_routing = name.lower() in ROUTING_NAMES and value.isalpha()
        parameters.append(written if is_routing else name + equals_sign + _made_up_like(value))
    return f"{'/'.join(segments)}?{'&'.join(parameters)}"


def _made_up_like(name: str) -> str:
    suffix = _SUFFIX.search(name)
    stem = _MADE_UP_NUMBER if name[:1].isdecimal() else _MADE_UP_NAME
    return stem + (suffix[0] if suffix else "")
