"""The `add` command, which adds a site to the settings file."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from sitehub_gateway.cli.options import FlagOption, TextOption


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
        The settings file, which is created if it is missing. Default: the file in use, else hub.toml here.
    """
    from sitehub_core.serving.logs import configure_logging
    from sitehub_gateway.cli.adding.steps import add_site

    configure_logging("error", as_json=False)
    add_site(source, code=code, base_url=base_url, yes=yes, config=config)
