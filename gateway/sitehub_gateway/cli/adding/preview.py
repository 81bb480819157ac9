"""Running a new site in a real gateway before it is added, to show the owner what the site would serve.

The site keeps the index that is built for this preview, so its first search need not wait for a build.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sitehub_core.index.store import copies_folder, index_folder
from sitehub_core.model.deadline import Deadline
from sitehub_core.model.errors import HubError
from sitehub_core.model.recognition import Owner
from sitehub_core.model.requests import SearchRequest
from sitehub_core.model.wire import CallMeta, WithheldCount
from sitehub_core.text.words import format_count
from sitehub_gateway.cli.locations import with_local_path
from sitehub_gateway.cli.output.plain import print_lines
from sitehub_gateway.cli.session import open_hub
from sitehub_gateway.config import Config, SiteConfig

_NEWEST_ITEMS_SHOWN = 3
_MAX_SKIPPED_IN_ERROR = 3
_MAX_WITHHELD_SHOWN = 20
_MAX_WARNINGS_SHOWN = 5


@dataclass(frozen=True, slots=True)
class Preview:
    """A summary of what a new site would serve: its size, its newest items, and what it would leave out."""

    item_count: int
    newest_items: list[dict[str, Any]]
    warnings: list[str]
    skipped: list[str]
    withheld: list[WithheldCount]


@contextmanager
def delete_new_index_on_failure(data_dir: Path, site: SiteConfig) -> Iterator[None]:
    """Delete the site's index and copies if the `with` block raises. The site is not added, and may hold private text.

    A folder that existed before the block belongs to another site, and is kept.
    """
    new_folders = [folder for folder in folders_of(site, data_dir) if not os.path.exists(folder)]
    try:
        yield
    except BaseException:
        for folder in new_folders:
            shutil.rmtree(folder, ignore_errors=True)
        raise


def folders_of(site: SiteConfig, data_dir: Path) -> list[Path]:
    """Return the folder of a site's index, and its folder of copies if it keeps any."""
    folders = [index_folder(data_dir, site.settings)]
    if site.source_class:
        source = site.source_class(site.settings)
        copies = copies_folder(data_dir, site.settings.kind, source.copies_key)
        if copies:
            folders.append(copies)
    return folders


async def build_preview(config: Config, code: str) -> Preview:
    """Build a site's index, and return a preview of the site. Raise `HubError` if it fails or has no public items."""
    async with open_hub(config) as hub:
        site = hub.sites[code]
        deadline = Deadline.for_command(site.breaker.timeout_s, diagnose=True)
        status = await site.breaker.status(deadline, diagnose=True)
        if status.items is None or not status.is_serving:
            problem = status.error or "its first build has stalled; check that its source is up"
            raise HubError(with_local_path(problem, site.config))

        warnings = list(dict.fromkeys(status.warnings))
        if status.items == 0:
            left_out = [f"left out {line}" for line in status.left_out]
            reasons = [*warnings, *left_out, *status.skipped[:_MAX_SKIPPED_IN_ERROR]]
            raise HubError("; ".join(["it has no public items", *reasons]))

        listing = await site.search(SearchRequest(limit=_NEWEST_ITEMS_SHOWN), CallMeta())
        if not listing.response:
            raise HubError(f"listing its items failed: {listing.error}")
        return Preview(status.items, listing.response.results, warnings, status.skipped, status.withheld)


def show_preview(preview: Preview, owner: Owner) -> None:
    """Print a new site's number of items, its newest items, the hidden text it leaves out, and a few warnings."""
    print_lines(f"It has {format_count(preview.item_count, 'item')}. The newest:")
    for item in preview.newest_items:
        link = item["url"] or "(no link)"
        print_lines(f"  {item['title']}", f"    {link}")

    if preview.withheld:
        print_lines("The text of these stays withheld:")
    withheld = [count.description for count in preview.withheld]
    for line in _shorten(withheld, _MAX_WITHHELD_SHOWN):
        print_lines(f"  {line}")

    skipped = [f"skipped {reason}" for reason in preview.skipped]
    for warning in _shorten(preview.warnings + skipped, _MAX_WARNINGS_SHOWN):
        owner.warn(warning)


def _shorten(lines: list[str], max_lines: int) -> list[str]:
    """Return the first `max_lines` lines, followed by a line that counts the rest if there are more."""
    omitted = len(lines) - max_lines
    if omitted <= 0:
        return lines
    return [*lines[:max_lines], f"{omitted} more, which `hex-site-hub doctor` lists"]
