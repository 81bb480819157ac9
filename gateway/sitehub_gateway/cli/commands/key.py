"""`key new`."""

import json
import secrets
import sys

from cyclopts import App

from sitehub_core.model.errors import ConfigError
from sitehub_gateway.cli.options import DEFAULTS, ConfigOptions, Flag

_PREFIX = "hub_"
_RANDOM_BYTES = 32


def key_commands() -> App:
    app = App(name="key", help="Make API keys for HTTP clients.")
    app.command(new)
    return app


def new(
    name: str,
    /,
    *,
    sites: str | None = None,
    write: Flag = False,
    options: ConfigOptions = DEFAULTS,
) -> None:
    """Make an API key, and print the lines for hub.toml that hold its hash. Nothing is saved.

    Parameters
    ----------
    name
        Whose key it is, such as laptop.
    sites
        The only sites that it may see: codes separated by commas. Default: all.
    write
        Let it call a site's tools that write, such as create_weekly_draft.
    """
    from sitehub_core.serving.settings import key_hash

    if not name.strip() or not name.isprintable() or "${" in name:
        raise ConfigError("a key's name must be plain text on one line, such as laptop")
    key = _PREFIX + secrets.token_urlsafe(_RANDOM_BYTES)
    entry: dict[str, object] = {"name": name, "sha256": key_hash(key)}
    if sites is not None:
        entry["sites"] = _codes(sites, options)
    if write:
        entry["write"] = True
    # The key and the lines go to different streams, so that `>> hub.toml` never puts the key in the file.
    print(f"The key, shown only this once:\n\n    {key}\n", file=sys.stderr)
    print("Add these lines to the end of hub.toml, and restart the server:", file=sys.stderr, flush=True)
    print("\n[[auth.keys]]")
    for setting, value in entry.items():
        print(f"{setting} = {json.dumps(value, ensure_ascii=False)}")


def _codes(sites: str, options: ConfigOptions) -> list[str]:
    from sitehub_core.model.settings import comma_list

    if not (codes := list(dict.fromkeys(comma_list(sites)))):
        raise ConfigError("--sites is empty; name some sites, or leave it out to allow all")
    known = _configured_sites(options)
    for code in codes:
        if known and code.lower() not in map(str.lower, known):
            raise ConfigError(f"--sites: no site is called {code!r}; the sites are {', '.join(known)}")
    return codes


def _configured_sites(options: ConfigOptions) -> list[str]:
    """Empty if unknown: a key may be made far from the server. A site whose password is not set still counts."""
    from sitehub_gateway.config import load_config

    try:
        return list(load_config(options.config, demo=options.demo, errors={}).hub.sites)
    except ConfigError:
        return []
