"""The `index` command, which updates the search indexes now.

Nobody has to run it, since indexes build themselves, but it saves the first caller the wait.
"""

import time
from typing import TYPE_CHECKING, Any

from sitehub_gateway.cli.options import DEFAULT_CONFIG_OPTIONS, ConfigOptions, FlagOption
from sitehub_gateway.cli.output.plain import print_json

if TYPE_CHECKING:
    from sitehub_core.site.site import Site
    from sitehub_gateway.cli.output.terminal import IndexingBars
    from sitehub_gateway.config import Config

_PROGRESS_INTERVAL_S = 0.1


def index(
    code: str | None = None,
    /,
    *,
    rebuild: FlagOption = False,
    json: FlagOption = False,
    options: ConfigOptions = DEFAULT_CONFIG_OPTIONS,
) -> None:
    """Update the search indexes of the sites on this machine now. They also update themselves when used.

    Parameters
    ----------
    code
        Update only the site with this code, such as blog.
    rebuild
        Index everything again, not just what changed.
    json
        Print the outcome as JSON.
    """
    config = options.load(code, min_log_level="error")

    from sitehub_gateway.cli.session import run_async

    outcomes = run_async(lambda: _update_all(config, rebuild=rebuild))
    if json:
        print_json({"sites": outcomes})
    else:
        from sitehub_gateway.cli.output.reports import show_indexing

        show_indexing(outcomes)
    if any("error" in outcome for outcome in outcomes.values()):
        raise SystemExit(1)


async def _update_all(config: "Config", *, rebuild: bool) -> dict[str, dict[str, Any]]:
    """Update the indexes of all local sites at once, and return the outcome to print for each site, by its code."""
    import anyio

    from sitehub_gateway.cli.output.terminal import show_indexing_bars
    from sitehub_gateway.clients.factory import open_site
    from sitehub_gateway.hub import Hub

    local_sites = {code: open_site(config, site) for code, site in config.sites.items() if site.source_class}
    with show_indexing_bars() as bars:
        updates = [_update_site(site, bars, rebuild=rebuild) for site in local_sites.values()]
        local_outcomes = await anyio.gather(*updates)
    if config.hub.redis_url.get_secret_value():
        await Hub.of(config).clear_cache()

    outcomes: dict[str, dict[str, Any]] = {code: {"note": "it runs elsewhere"} for code in config.sites}
    outcomes.update(zip(local_sites, local_outcomes, strict=True))
    return outcomes


async def _update_site(site: "Site", bars: "IndexingBars", *, rebuild: bool) -> dict[str, Any]:
    """Update one site's index while showing the progress, and return the outcome to print."""
    import anyio

    from sitehub_core.model.errors import SourceError

    freshness = site.freshness
    if freshness is None:
        await site.remove_old_indexes(at_once=True)
        return {"note": "it keeps no index"}

    async def keep_showing_progress() -> None:
        while True:
            bars.update(site.code, freshness.progress)
            await anyio.sleep(_PROGRESS_INTERVAL_S)

    started = time.monotonic()
    outcome: dict[str, Any]
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(keep_showing_progress)
        try:
            summary = await freshness.update(rebuild=rebuild)
        except SourceError as error:
            outcome = {"error": str(error)}
        else:
            outcome = {
                "items": summary.items,
                "seconds": round(time.monotonic() - started, 2),
                "skipped": summary.skipped,
                "warnings": summary.warnings,
            }
        tasks.cancel_scope.cancel()
    bars.hide(site.code)
    await site.source.aclose()
    return outcome
