"""Read a site's items straight from its database or folder, without an index.

That gives two things which the site's search and read tools do not: each item's categories, and the names of the
shortcodes whose text the hub withholds.
"""

import time
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sitehub_core.content.visible import screen_item
from sitehub_core.discovery.visit.inspection import ServedItem
from sitehub_core.discovery.visit.sample import Inventory, ItemProfile, find_warning_words, folder_groups
from sitehub_core.discovery.visit.text_comparison import find_paired_shortcodes
from sitehub_core.model.items import Item
from sitehub_core.model.settings import SiteSettings
from sitehub_core.model.source import BaseSource, load_items

_BATCH_SIZE = 100


@dataclass(frozen=True, slots=True)
class LocalSite:
    """A site whose database or folder this machine can read directly. Its settings can be overridden for a read."""

    source_class: type[BaseSource[Any]]
    settings: SiteSettings

    @asynccontextmanager
    async def open_source(self, **changed_settings: object) -> AsyncIterator[BaseSource[Any]]:
        """Open the site's database or folder with some settings changed, and with a temporary cache folder."""
        source = self.source_class(self.settings.model_copy(update=changed_settings))
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            source.cache_dir = Path(folder)
            if source.copies_key:
                source.copies_dir = Path(folder, "copies")
            async with aclosing(source):
                yield source

    async def load_texts(self, ids: Sequence[str], shown_shortcodes: Collection[str]) -> Mapping[str, str]:
        """Return items' texts by id, as the hub would serve them with the given `shown_shortcodes` setting."""
        if not ids:
            return {}
        async with self.open_source(shown_shortcodes=tuple(shown_shortcodes)) as source:
            items = await load_public_items(source, ids)
        return {item.id: item.content for item in items}


async def load_public_items(source: BaseSource[Any], ids: Sequence[str]) -> list[Item]:
    """Load the items with the given ids, in that order, without their hidden text. Skip any that are not public."""
    items_by_id = {}
    for item in await load_items(source, ids):
        if isinstance(item, Item):
            items_by_id[item.id] = screen_item(item)
    return [items_by_id[item_id] for item_id in ids if item_id in items_by_id]


def to_served_item(source: BaseSource[Any], item: Item) -> ServedItem:
    """Convert an item that was read from a source into the form that the hub serves, with absolute links."""
    return ServedItem(
        id=item.id,
        type=source.content_type,
        title=item.title,
        url=_absolute_url(source, item.url),
        content=item.content,
        page_url=_absolute_url(source, item.extra.get("page_url")),
    )


async def inventory_from_source(
    source: BaseSource[Any],
    ids: Sequence[str],
    may_open: Callable[[str], bool],
    seconds: float,
    first_ids: Sequence[str] = (),
) -> Inventory:
    """List the items whose links may be opened, by reading the items from a source for up to `seconds`.

    The items in `first_ids` are read first. Each later batch is spread evenly over `ids`, so that a list which is cut
    short still represents the whole site.
    """
    batch_count = len(ids) // _BATCH_SIZE + 1
    batches = [first_ids]
    for start in range(batch_count):
        batches.append(ids[start::batch_count])

    ends_at = time.monotonic() + seconds
    profiles: dict[str, ItemProfile] = {}
    offsite_ids: set[str] = set()
    is_complete = True
    for batch in batches:
        if not batch:
            continue
        if time.monotonic() > ends_at:
            is_complete = False
            break
        for item in await load_public_items(source, batch):
            served = to_served_item(source, item)
            if may_open(served.url) or may_open(served.page_url):
                profiles[item.id] = _profile_from_item(item, served.url)
            elif served.url:
                offsite_ids.add(item.id)

    ordered_profiles = [profiles[item_id] for item_id in ids if item_id in profiles]
    return Inventory(ordered_profiles, len(offsite_ids), is_complete)


def _absolute_url(source: BaseSource[Any], stored_link: object) -> str:
    """Turn a link as the source stores it into the URL that the hub would serve. Return "" if there is no link."""
    if not stored_link or not isinstance(stored_link, str):
        return ""
    return source.link(stored_link).url or ""


def _profile_from_item(item: Item, url: str) -> ItemProfile:
    withheld_names = {withheld.name for withheld in item.withheld}
    return ItemProfile(
        item.id,
        url,
        groups=frozenset([*item.categories, *folder_groups(item.id)]),
        shortcodes=frozenset(find_paired_shortcodes(item.content) | withheld_names),
        tags=frozenset(item.tags),
        warning_words=find_warning_words(item.content),
    )
