"""The `add`, `list` and `remove` commands, which manage the sites in the settings file."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from sitehub_gateway.cli.options import DEFAULT_CONFIG_OPTIONS, ConfigOptions, FlagOption, TextOption
from sitehub_gateway.cli.output.plain import print_json


def add(
    source: str,
    /,
    *,
    code: TextOption = "",
    base_url: TextOption = "",
    yes: FlagOption = False,
    config: Annotated[Path | None, Parameter(show_default=False)] = None,
) -> None:
    """Add a site to hub.toml, after detecting its kind and checking that a sample of its pages is public.

    Parameters
    ----------
    source
        The site's web address, its folder, a JSON index of downloads, a SQLite file or a database's DSN.
    code
        A short name for the site, which other commands use.
        Default: blog, docs, qa, res, weekly or gallery, with a number if that name is taken.
    base_url
        The site's public address. For your own tables it may be a pattern: https://example.com/posts/{slug}
    yes
        Do not ask any questions. If it is unclear which table or which rows are public, nothing is written.
        Text inside unknown shortcodes stays hidden.
    config
        The settings file, which is created if it is missing.
        Default: the file in use, else hub.toml in your config folder.
    """
    from sitehub_core.serving.logs import configure_logging
    from sitehub_gateway.cli.adding.steps import add_site

    configure_logging("error", as_json=False)
    add_site(source, code=code, base_url=base_url, yes=yes, config=config)


def list_(*, json: FlagOption = False, options: ConfigOptions = DEFAULT_CONFIG_OPTIONS) -> None:
    """Show each site's code, kind and source, and the settings file. No source is opened, and no secret is shown.

    Parameters
    ----------
    json
        Print the list as JSON.
    """
    from sitehub_gateway.cli.listing import list_sites

    site_list = list_sites(options.config, demo=options.demo)
    report = {
        "config": str(site_list.file) if site_list.file else None,
        "sites": {code: asdict(site) for code, site in site_list.sites.items()},
    }
    if json:
        print_json(report)
    else:
        from sitehub_gateway.cli.output.reports import show_sites

        show_sites(report)


def remove(code: str, /, *, config: Annotated[Path | None, Parameter(show_default=False)] = None) -> None:
    """Take a site out of hub.toml, and delete its index. The site's content and its drafts are never deleted.

    Parameters
    ----------
    code
        The site's code, as `list` shows it.
    config
        The settings file. Default: the file that HUB_CONFIG names, else hub.toml here or in your config folder.
    """
    from sitehub_gateway.cli.removing.steps import remove_site

    remove_site(code, config)
