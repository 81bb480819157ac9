"""`add`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from sitehub_gateway.cli.options import Flag, Text


def add(
    source: str,
    /,
    *,
    code: Text = "",
    base_url: Text = "",
    yes: Flag = False,
    config: Annotated[Path | None, Parameter(show_default=False)] = None,
) -> None:
    """Work out what a site is, open a sample of it as a visitor, and append it to hub.toml.

    Parameters
    ----------
    source
        The site's address, its folder, a JSON index of downloads, a SQLite file or a DSN.
    code
        The site's code. Default: blog, docs, qa, res, weekly or gallery, with a number if that is taken.
    base_url
        The site's public address. For your own tables it may be a pattern: https://example.com/posts/{slug}
    yes
        Ask nothing. If it is unclear which table or which rows are public, nothing is written.
        It lets no shortcode's text in.
    config
        The settings file, which is made if need be. Default: the one in use, else hub.toml here.
    """
    from sitehub_core.serving.logs import configure_logging
    from sitehub_gateway.cli.adding.steps import add_site

    configure_logging("error", as_json=False)
    add_site(source, code=code, base_url=base_url, yes=yes, config=config)
