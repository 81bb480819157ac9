"""Reading a site's source directly. That shows what its tools do not: categories, and what is withheld."""

import time
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sitehub_core.content.visible import screened
from sitehub_core.discovery.visit.inspection import ServedItem
from sitehub_core.discovery.visit.passages import shortcodes_in
from sitehub_core.discovery.visit.sample import Prospect, Survey, folder_of, hiding_words
from sitehub_core.model.items import Item
from sitehub_core.model.settings import SiteSettings
from sitehub_core.model.source import BaseSource, load_items

_ITEMS_AT_ONCE = 100


@dataclass(frozen=True, slots=True)
class LocalSite:
    """A site whose source this machine can read. Nothing that is read here goes into an index."""

    source_class: type[BaseSource[Any]]
    settings: SiteSettings

    @asynccontextmanager
    async def opened(self, **other_settings: object) -> AsyncIterator[BaseSource[Any]]:
        """The source, as it would be with some settings changed."""
        source = self.source_class(self.settings.model_copy(update=other_settings))
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            source.cache_dir = Path(folder)
            async with aclosing(source):
                yield source

    async def texts(self, ids: Sequence[str], shown: Collection[str]) -> Mapping[str, str]:
        """The items' texts by id, as they would be with exactly these names in `shown_shortcodes`."""
        if not ids:
            return {}
        async with self.opened(shown_shortcodes=tuple(shown)) as source:
            return {item.id: item.content for item in await load(source, ids)}


async def load(source: BaseSource[Any], ids: Sequence[str]) -> list[Item]:
    """Those of the items that are public, in the order of their ids."""
    by_id = {item.id: screened(item) for item in await load_items(source, ids) if isinstance(item, Item)}
    return [by_id[item_id] for item_id in ids if item_id in by_id]


def as_served(source: BaseSource[Any], item: Item) -> ServedItem:
    return ServedItem(
        id=item.id,
        type=source.content_type,
        title=item.title,
        url=_link(source, item.url),
        content=item.content,
        page_url=_link(source, item.extra.get("page_url")),
    )


async def survey_source(
    source: BaseSource[Any],
    ids: Sequence[str],
    may_open: Callable[[str], bool],
    seconds: float,
    first: Sequence[str] = (),
) -> Survey:
    """Survey those items, or as many as the time allows: those in `first`, and then an even spread."""
    batch_count = len(ids) // _ITEMS_AT_ONCE + 1
    batches = [first, *(ids[start::batch_count] for start in range(batch_count))]
    ends_at = time.monotonic() + seconds
    prospects: dict[str, Prospect] = {}
    elsewhere: set[str] = set()
    is_whole = True
    for batch in filter(None, batches):
        if time.monotonic() > ends_at:
            is_whole = False
            break
        for item in await load(source, batch):
            served = as_served(source, item)
            if may_open(served.url) or may_open(served.page_url):
                prospects[item.id] = _prospect(item, served.url)
            elif served.url:
                elsewhere.add(item.id)
    return Survey([prospects[item_id] for item_id in ids if item_id in prospects], len(elsewhere), is_whole)


def _link(source: BaseSource[Any], stored: object) -> str:
    if not (stored and isinstance(stored, str)):
        return ""
    return source.link(stored).url or ""


def _prospect(item: Item, url: str) -> Prospect:
    shortcodes = shortcodes_in(item.content).union(each.name for each in item.withheld)
    return Prospect(
        item.id,
        url,
        groups=frozenset([*item.categories, *folder_of(item.id)]),
        shortcodes=frozenset(shortcodes),
        tags=frozenset(item.tags),
        words=hiding_words(item.content),
    )
