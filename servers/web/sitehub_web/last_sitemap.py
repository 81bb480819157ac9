"""A saved copy of what a site's sitemap listed, so that hidden posts stay out while the sitemap is missing."""

import json
from dataclasses import replace

from sitehub_web.announced_pages import AnnouncedPages
from sitehub_web.paths import HOME, key_of
from sitehub_web.sitemaps import PageEntry
from sitehub_web.store import PageStore

_LAST_SITEMAP_NOTE = "last sitemap"
MISSING_SITEMAP = (
    "the sitemap is missing or empty, so only the pages that it last listed, and new ones on the home page or in "
    "the feed, are served; put it back, or if it is gone for good, delete `data_dir` and start again"
)


def save_or_restore_sitemap(announced: AnnouncedPages, store: PageStore) -> AnnouncedPages:
    """Save the list of pages from a site's sitemap or, if the sitemap is now missing, restore the saved list.

    Returns `announced` (the pages in the sitemap and the feed), with any restored pages added. This blocks.
    """
    home_links = {key_of(path): path for path in store.links(HOME)}
    if announced.sitemaps:
        omitted_keys = sorted(home_links.keys() - announced.entries.keys())
        _save(store, announced, omitted_keys)
        return announced
    note = store.note(_LAST_SITEMAP_NOTE)
    if not note:
        return announced

    saved = json.loads(note)
    hidden_keys = set(saved["omitted"])
    entries = {}
    for key, path in home_links.items():
        if key not in hidden_keys:
            entries[key] = PageEntry(path)
    for path in saved["listed"]:
        entries[key_of(path)] = PageEntry(path)
    entries.update(announced.entries)
    restored = replace(
        announced, entries=entries, sitemaps=tuple(saved["sitemaps"]), is_from_last_sitemap=True
    )
    _save(store, restored, saved["omitted"])  # So that a new post stays when it leaves the home page.
    return restored


def _save(store: PageStore, announced: AnnouncedPages, omitted_keys: list[str]) -> None:
    """Save the paths that the sitemap and the feed list, so that they can be restored if the sitemap goes missing.

    `omitted_keys` is saved too: the normalised paths of pages that the home page links to but the sitemap leaves out.
    """
    listed_paths = sorted(entry.path for entry in announced.entries.values())
    saved = {"sitemaps": announced.sitemaps, "listed": listed_paths, "omitted": omitted_keys}
    store.set_note(_LAST_SITEMAP_NOTE, json.dumps(saved))
