"""Refuses to serve a site that runs a paywall or membership plugin, since the hub cannot tell which posts it locks."""

import re
from collections.abc import Sequence

from sitehub_core.model.errors import RefusedError
from sitehub_core.sources.sql.database import Database, as_text
from sitehub_core.sources.sql.errors import in_backticks
from sitehub_core.sources.sql.presets import LockingPlugins
from sitehub_core.text.terminal import escape_controls

_MAX_NAME_LENGTH = 80


async def refuse_if_locked(
    database: Database, plugins: LockingPlugins, selects: Sequence[str], seconds: float
) -> None:
    """Raise `RefusedError` if an active plugin, such as a paywall, may keep posts from visitors.

    That error also stops the hub from serving the posts that it has already indexed. `selects` are the statements
    that read the application's lists of active plugins.
    """
    active: set[str] = set()
    for select in selects:
        for (plugin_list,) in await database.fetch(select, seconds=seconds):
            active.update(re.findall(plugins.name_pattern, as_text(plugin_list)))

    locking = sorted(name for name in active if plugins.may_lock(name))
    if not locking:
        return
    names = in_backticks(escape_controls(name[:_MAX_NAME_LENGTH]) for name in locking)
    subject = "the plugin" if len(locking) == 1 else "the plugins"
    raise RefusedError(
        f"{subject} {names} may keep posts from visitors, so nothing is served; add the site by its address "
        "instead (`hex-site-hub add https://…`), or set `members_only = true` to serve locked posts too"
    )
