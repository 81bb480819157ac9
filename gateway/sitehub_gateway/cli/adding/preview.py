"""Trying a site through a real gateway before it is added. The index that this builds is the site's own."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sitehub_core.index.store import index_folder
from sitehub_core.model.deadline import Deadline
from sitehub_core.model.errors import HubError
from sitehub_core.model.requests import SearchRequest
from sitehub_core.model.wire import CallMeta, WithheldCount
from sitehub_gateway.cli.locations import with_unread_path
from sitehub_gateway.cli.session import ready_hub
from sitehub_gateway.config import Config, SiteConfig

_SAMPLE_ITEMS = 3


@dataclass(frozen=True, slots=True)
class Preview:
    """What a site would serve."""

    items: int
    sample: list[dict[str, Any]]
    warnings: list[str]
    skipped: list[str]
    withheld: list[WithheldCount]


@contextmanager
def index_on_trial(data_dir: Path, site: SiteConfig) -> Iterator[None]:
    """Delete the index that is built meanwhile if the site is not added, since it may hold private text.

    One that was there before belongs to another settings file, and stays.
    """
    folder = index_folder(data_dir, site.settings)
    is_new = not os.path.exists(folder)
    try:
        yield
    except BaseException:
        if is_new:
            shutil.rmtree(folder, ignore_errors=True)
        raise


async def try_site(config: Config, code: str) -> Preview:
    async with ready_hub(config, lambda hub: hub.sites.values()) as hub:
        site = hub.sites[code]
        deadline = Deadline.for_command(site.breaker.timeout_s, diagnose=True)
        status = await site.breaker.status(deadline, diagnose=True)
        if status.items is None or status.state not in ("ready", "building"):
            problem = status.error or "its first build has stalled; check that its source is up"
            raise HubError(with_unread_path(problem, site.config))
        warnings = list(dict.fromkeys(status.warnings))
        if not status.items:
            reasons = [*warnings, *status.skipped[:_SAMPLE_ITEMS]]
            raise HubError("; ".join(["it has no public items", *reasons]))
        newest = await site.search(SearchRequest(limit=_SAMPLE_ITEMS), CallMeta())
        if not newest.response:
            raise HubError(f"listing its items failed: {newest.error}")
        return Preview(status.items, newest.response.results, warnings, status.skipped, status.withheld)
