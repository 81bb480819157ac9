"""`doctor`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from sitehub_gateway.cli.options import DEFAULTS, ConfigOptions, Flag, Text, print_json

if TYPE_CHECKING:
    from sitehub_gateway.config import Config


def doctor(
    code: str | None = None,
    /,
    *,
    keyword: Text = "",
    visit: Flag = False,
    json: Flag = False,
    options: ConfigOptions = DEFAULTS,
) -> None:
    """Check every site end to end. Exits 1 if any fails.

    Parameters
    ----------
    code
        Only this site.
    keyword
        The words to search for. Default: a title of the site's own, or a common word if it lists none.
    visit
        Also open a sample of each site's links as an anonymous visitor, to find dead links and hidden text.
    json
        Print the findings as JSON.
    """
    errors: dict[str, str] = {}
    config = options.load(code, least_level="error", errors=errors, own_tools=True)

    from sitehub_gateway.cli.session import run

    report = run(lambda: _examine(config, keyword, visit, errors))
    if json:
        print_json(report)
    else:
        from sitehub_gateway.cli.output.reports import show_diagnoses

        show_diagnoses(report)
    if not report["ok"]:
        raise SystemExit(1)


async def _examine(config: "Config", keyword: str, visit: bool, errors: dict[str, str]) -> dict[str, Any]:
    from sitehub_core.model.requests import Arguments
    from sitehub_gateway.cli.checks import SiteDiagnosis, check_redis, check_sites
    from sitehub_gateway.config.variables import misspelt_variables

    keyword = Arguments({"keyword": keyword}, ["keyword"]).search_request(1).keyword
    diagnoses = await check_sites(config, keyword, visit=visit)
    diagnoses |= {code: SiteDiagnosis(code, error=error) for code, error in errors.items()}
    warnings = [f"{name} is not a setting; did you mean {meant}?" for name, meant in misspelt_variables()]
    redis_url = config.hub.redis_url.get_secret_value()
    if redis_url and (problem := await check_redis(redis_url)):
        warnings.append(problem)
    sites: dict[str, dict[str, Any]] = {
        code: {"ok": not diagnoses[code].error, **asdict(diagnoses[code])}
        for code in config.hub.sites
        if code in diagnoses
    }
    if not visit:
        for site in sites.values():
            del site["visit"]
    return {
        "ok": all(site["ok"] for site in sites.values()),
        "config": str(config.file) if config.file else None,
        "data_dir": str(config.hub.data_dir),
        "sites": sites,
        "warnings": warnings,
    }
