"""The `doctor` command, which checks that every site works. The checks themselves are in `cli/checks.py`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from sitehub_gateway.cli.options import DEFAULT_CONFIG_OPTIONS, ConfigOptions, FlagOption, TextOption
from sitehub_gateway.cli.output.plain import print_json

if TYPE_CHECKING:
    from sitehub_gateway.config import Config


def doctor(
    code: str | None = None,
    /,
    *,
    keyword: TextOption = "",
    visit: FlagOption = False,
    json: FlagOption = False,
    options: ConfigOptions = DEFAULT_CONFIG_OPTIONS,
) -> None:
    """Check that every site can be searched and read. Exits with 1 if any site fails.

    Parameters
    ----------
    code
        Check only the site with this code, such as blog.
    keyword
        The words to search for. Default: one of the site's own titles, or a common word if it lists no titles.
    visit
        Also open a sample of each site's links as an anonymous visitor, to find dead links and hidden text.
    json
        Print the findings as JSON.
    """
    config_errors: dict[str, str] = {}
    config = options.load(code, min_log_level="error", errors=config_errors, own_tools=True)

    from sitehub_gateway.cli.session import run_async

    report = run_async(lambda: _build_report(config, config_errors, keyword, visit=visit))
    if json:
        print_json(report)
    else:
        from sitehub_gateway.cli.output.reports import show_diagnoses

        show_diagnoses(report)
    if not report["ok"]:
        raise SystemExit(1)


async def _build_report(
    config: "Config", config_errors: dict[str, str], keyword: str, *, visit: bool
) -> dict[str, Any]:
    """Run all the checks, and return the report that `doctor --json` prints.

    `config_errors` has an error message for each site whose settings could not be loaded.
    """
    from sitehub_core.model.arguments import Arguments
    from sitehub_gateway.cli.checks import SiteDiagnosis, check_sites

    # Check and tidy the keyword as a search would.
    request = Arguments({"keyword": keyword}, ["keyword"]).search_request(default_limit=1)
    diagnoses = await check_sites(config, request.keyword, visit=visit)
    for code, error in config_errors.items():
        diagnoses[code] = SiteDiagnosis(code, error=error)

    sites = {}
    for code in config.hub.sites:  # In the order of the settings file.
        if code not in diagnoses:
            continue
        diagnosis = diagnoses[code]
        site: dict[str, Any] = {"ok": not diagnosis.error, **asdict(diagnosis)}
        if not visit:
            del site["visit"]
        if diagnosis.drafts is None:
            del site["drafts"]
        sites[code] = site

    settings_file = str(config.file) if config.file else None
    return {
        "ok": all(site["ok"] for site in sites.values()),
        "config": settings_file,
        "data_dir": str(config.hub.data_dir),
        "sites": sites,
        "warnings": await _hub_warnings(config),
    }


async def _hub_warnings(config: "Config") -> list[str]:
    """Return the warnings that concern no single site: misspelt `HUB_…` variables, and a Redis that does not work."""
    from sitehub_gateway.cli.checks import check_redis
    from sitehub_gateway.config.variables import misspelt_variables

    warnings = []
    for name, suggestion in misspelt_variables():
        warnings.append(f"{name} is not a setting; did you mean {suggestion}?")
    redis_url = config.hub.redis_url.get_secret_value()
    if redis_url:
        redis_problem = await check_redis(redis_url)
        if redis_problem:
            warnings.append(redis_problem)
    return warnings
