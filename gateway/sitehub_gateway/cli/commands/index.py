"""`index`: nobody has to run it, since indexes build themselves, but it saves the first caller the wait."""

import time
from typing import TYPE_CHECKING, Any

from sitehub_gateway.cli.options import DEFAULTS, ConfigOptions, Flag, print_json

if TYPE_CHECKING:
    from sitehub_core.site.site import Site
    from sitehub_gateway.cli.output.terminal import Report


def index(
    code: str | None = None,
    /,
    *,
    rebuild: Flag = False,
    json: Flag = False,
    options: ConfigOptions = DEFAULTS,
) -> None:
    """Bring local sites' indexes up to date now.

    Parameters
    ----------
    code
        Only this site.
    rebuild
        Index everything again, not just what changed.
    json
        Print the outcome as JSON.
    """
    config = options.load(code, least_level="error")

    import anyio

    from sitehub_gateway.cli.output.terminal import showing_progress
    from sitehub_gateway.cli.session import run
    from sitehub_gateway.clients.factory import open_site
    from sitehub_gateway.hub import Hub

    outcomes: dict[str, dict[str, Any]] = {name: {"note": "it runs elsewhere"} for name in config.sites}

    async def update_all() -> None:
        local = {code: open_site(config, site) for code, site in config.sites.items() if site.source_class}
        with showing_progress() as report:
            done = await anyio.gather(*(_update(site, report, rebuild) for site in local.values()))
        outcomes.update(zip(local, done, strict=True))
        if config.hub.redis_url.get_secret_value():
            await Hub.of(config).sweep_cache()

    run(update_all)
    if json:
        print_json({"sites": outcomes})
    else:
        from sitehub_gateway.cli.output.reports import show_indexing

        show_indexing(outcomes)
    if any("error" in outcome for outcome in outcomes.values()):
        raise SystemExit(1)


async def _update(site: "Site", report: "Report", rebuild: bool) -> dict[str, Any]:
    """Update one site's index while reporting the progress, and return the outcome to print."""
    import anyio

    from sitehub_core.model.errors import SourceError

    freshness = site.freshness
    if freshness is None:
        await site.remove_old_indexes(at_once=True)
        return {"note": "it keeps no index"}

    async def keep_reporting() -> None:
        while True:
            report(site.code, freshness.progress)
            await anyio.sleep(0.1)

    started = time.monotonic()
    outcome: dict[str, Any]
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(keep_reporting)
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
    report(site.code, None)
    await site.source.aclose()
    return outcome
