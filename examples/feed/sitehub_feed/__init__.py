"""A kind of site for hex-site-hub: an RSS or Atom feed."""

import hashlib
import io
from calendar import timegm
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import anyio
import feedparser
import httpx
from pydantic import Field, SecretStr

from sitehub_core import Item, SiteSettings, Source, SourceError, html_to_markdown

_TIMEOUT_S = 30


class FeedSettings(SiteSettings):
    """The settings of a site that is an RSS or Atom feed."""

    feed_url: SecretStr = Field(description="The feed's address. It may hold a key, so it is never shown.")


class FeedSource(Source[FeedSettings]):
    """A source whose items are the entries of an RSS or Atom feed."""

    settings_class = FeedSettings
    default_name = "订阅源"
    content_type = "article"

    async def versions(self) -> dict[str, str]:
        """Return a hash of each entry in the feed, by id. The hub loads an entry again when its hash changes."""
        entries = await self._entries_by_id()
        return {item_id: _hash_entry(entry) for item_id, entry in entries.items()}

    async def load(self, ids: Sequence[str]) -> list[Item]:
        """Return the feed's entries that have the given ids, as items. Ids that the feed lacks are skipped."""
        entries = await self._entries_by_id()

        def convert_entries() -> list[Item]:
            return [_to_item(item_id, entries[item_id]) for item_id in ids if item_id in entries]

        # Converting HTML is slow, so it is kept off the event loop.
        return await anyio.to_thread.run_sync(convert_entries)

    async def _entries_by_id(self) -> dict[str, Any]:
        """Download the feed, and return its entries by id. An entry with no id goes by its link."""
        feed = await anyio.to_thread.run_sync(self._download_feed, abandon_on_cancel=True)
        entries = {}
        for entry in feed.entries:
            item_id = entry.get("id") or entry.get("link")
            if item_id:
                entries[item_id] = entry
        return entries

    def _download_feed(self) -> Any:
        """Download and parse the feed, or raise `SourceError` with a message that does not show the feed's address."""
        try:
            response = httpx.get(self.settings.feed_url.get_secret_value(), timeout=_TIMEOUT_S)
        except (httpx.HTTPError, httpx.InvalidURL) as error:  # The error's text may hold the address.
            raise SourceError("the feed is unreachable; check feed_url") from error
        if response.status_code != 200:
            raise SourceError(f"the feed answered HTTP {response.status_code}; check feed_url")
        feed = feedparser.parse(io.BytesIO(response.content), response_headers=dict(response.headers))
        if not feed.get("version"):  # An error page must not pass for an empty feed.
            raise SourceError("the address does not give RSS or Atom; check feed_url")
        return feed


def _hash_entry(entry: Any) -> str:
    return hashlib.sha256(ascii(entry).encode()).hexdigest()


def _to_item(item_id: str, entry: Any) -> Item:
    """Convert a feedparser entry to the hub's `Item`."""
    tags = [tag.term for tag in entry.get("tags", ()) if tag.term]
    return Item(
        id=item_id,
        title=entry.get("title") or item_id,
        content=_body_as_markdown(entry),
        url=entry.get("link"),
        updated_at=_updated_at(entry),
        tags=tuple(tags),
    )


def _body_as_markdown(entry: Any) -> str:
    """Return a feed entry's full content as Markdown, or its summary if the feed gives no content."""
    contents = entry.get("content")
    body = contents[0] if contents else entry.get("summary_detail", {})
    text: str = body.get("value", "")
    if "html" in body.get("type", ""):
        return html_to_markdown(text)
    return text


def _updated_at(entry: Any) -> datetime | None:
    """Return when a feed entry was last updated, or else when it was published, or None if it has no date."""
    date_key = "updated_parsed" if "updated_parsed" in entry else "published_parsed"
    utc_time = entry.get(date_key)
    if not utc_time:
        return None
    return datetime.fromtimestamp(timegm(utc_time), UTC)
