"""Keeping what a sitemap listed, so that the posts which it hides stay out while it is missing."""

import json
from dataclasses import replace

from sitehub_web.listing import Entry, Listing
from sitehub_web.paths import HOME, key_of
from sitehub_web.store import PageStore

_NOTE = "last sitemap"
MISSING_SITEMAP = (
    "the sitemap is missing or empty, so only the pages that it last listed, and new ones on the home page or in "
    "the feed, are served; put it back, or if it is gone for good, delete `data_dir` and start again"
)


def with_last_sitemap(listing: Listing, store: PageStore) -> Listing:
    """Remember a listing that has a sitemap, or fill one that has none from the last that had. It blocks."""
    linked = {key_of(path): path for path in store.links(HOME)}
    if listing.sitemaps:
        _remember(store, listing, omitted=sorted(linked.keys() - listing.entries.keys()))
        return listing
    saved = store.note(_NOTE)
    if not saved:
        return listing
    last = json.loads(saved)
    omitted = set(last["omitted"])
    entries = {key: Entry(path) for key, path in linked.items() if key not in omitted}
    entries |= {key_of(path): Entry(path) for path in last["listed"]}
    entries |= listing.entries
    filled = replace(listing, entries=entries, sitemaps=tuple(last["sitemaps"]), is_remembered=True)
    _remember(store, filled, last["omitted"])  # A new post stays when it leaves the home page.
    return filled


def _remember(store: PageStore, listing: Listing, omitted: list[str]) -> None:
    """`omitted` is the keys of the pages that the home page links to and the sitemap leaves out."""
    listed = sorted(entry.path for entry in listing.entries.values())
    store.set_note(_NOTE, json.dumps({"sitemaps": listing.sitemaps, "listed": listed, "omitted": omitted}))
