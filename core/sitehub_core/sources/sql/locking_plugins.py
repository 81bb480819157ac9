"""Refusing to serve a site while a plugin that may lock whole items is on."""

import re
from collections.abc import Sequence

from sitehub_core.model.errors import RefusedError
from sitehub_core.sources.sql.database import Database, as_text
from sitehub_core.sources.sql.presets import LockingPlugins
from sitehub_core.text.terminal import printable

_LONGEST_NAME = 80


async def refuse_if_locked(
    database: Database, plugins: LockingPlugins, lists: Sequence[str], seconds: float
) -> None:
    """Raise `RefusedError`, which withdraws old copies too. `lists` are the SELECTs of the active plugins."""
    active: list[str] = []
    for select in lists:
        for (listed,) in await database.fetch(select, seconds=seconds):
            active += re.findall(plugins.name, as_text(listed))
    locking = {name for name in active if any(word in name.lower() for word in plugins.words)}
    if not locking:
        return
    names = ", ".join(f"`{printable(name[:_LONGEST_NAME])}`" for name in sorted(locking))
    subject = "the plugin" if len(locking) == 1 else "the plugins"
    raise RefusedError(
        f"{subject} {names} may keep posts from visitors, so nothing is served; add the site by its address "
        "instead (`hex-site-hub add https://…`), or set `members_only = true` to serve locked posts too"
    )
