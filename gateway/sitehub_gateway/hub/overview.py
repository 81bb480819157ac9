"""The resource `hub://overview`: each site's newest items, size and health."""

import json
from typing import Any

import anyio

from sitehub_core.model.replies import dumps
from sitehub_core.model.requests import SearchRequest
from sitehub_core.model.wire import CallMeta, SiteStatus
from sitehub_gateway.hub.hub import Hub

_NEWEST_PER_SITE = 3
_MAX_WARNINGS = 3


async def overview_of(hub: Hub) -> str:
    """Return the overview as JSON: a search of all sites with no keyword, with each site's health added."""
    newest = hub.search_all(list(hub.sites), SearchRequest(limit=_NEWEST_PER_SITE), CallMeta())
    statuses, text = await anyio.gather(hub.health(), newest)
    reply = json.loads(text)
    reply.pop("hint", None)
    notices = {notice["site"]: notice for notice in reply.get("errors", ())}
    entries = {}
    for code, site in hub.sites.items():
        status = statuses[code]
        entry = {"name": site.config.name, "items": None, "updated_at": None, **reply["sites"].get(code, {})}
        entry["health"] = _health(status, notices.get(code))
        if status.progress:
            entry["progress"] = status.progress
        if status.warnings:
            entry["warnings"] = status.warnings[:_MAX_WARNINGS]
        entries[code] = entry
    reply["sites"] = entries
    return dumps(reply)


def _health(status: SiteStatus, notice: dict[str, Any] | None) -> str:
    """Return one word for a site's health, such as "ok" or "down".

    `notice` is the site's error in the overview's search, if it had one. That search may have come from the cache, so
    the site's current `status` is needed too.
    """
    if notice and notice.get("stale"):
        return "stale"
    if status.state == "building":
        return "building"
    if notice:
        return "down"
    if status.state == "ready":
        return "ok"
    return status.state
