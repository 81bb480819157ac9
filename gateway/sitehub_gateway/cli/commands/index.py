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

    outcomes: dict[str, dict[str, Any]] = {name: {"note": "it runs elsewhere"} for name in config.sites}

    async def update_all() -> None:
        local = {code: open_site(config, site) for code, site in config.sites.items() if site.source_class}
        with showing_progress() as report:
            done = await anyio.gather(*(_update(site, report, rebuild) for site in local.values()))
        outcomes.update(zip(local, done, strict=True))

    run(update_all)
    if json:
        print_json({"sites": outcomes})
    else:
        from sitehub_gateway.cli.output.reports import show_indexing

        show_indexing(outcomes)
    if any("error" in outcome for outcome in outcomes.values()):
        raise SystemExit(1)


async def _update(site: "Site", report: "Report", rebuild: bool) -> dict[str, Any]:
    import anyio

    if not (refresher := site.refresher):
        await site.remove_old_indexes(at_once=True)
        return {"note": "it keeps no index"}

    async def follow() -> None:
        while True:
            report(site.code, refresher.progress)
            await anyio.sleep(0.1)

    started = time.monotonic()
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(follow)
        await refresher.refresh(rebuild=rebuild)
        await refresher.tidy(at_once=True)
        tasks.cancel_scope.cancel()
    report(site.code, None)
    await site.source.aclose()
    if refresher.failure or refresher.storage_warning or not refresher.snapshot:
        return {"error": refresher.failure or refresher.storage_warning}
    skipped, warnings = refresher.notes()
    seconds = round(time.monotonic() - started, 2)
    return {"items": refresher.snapshot.items, "seconds": seconds, "skipped": skipped, "warnings": warnings}
