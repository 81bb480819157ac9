"""The `key new` command, which makes an API key."""

import json
import secrets
import sys

from cyclopts import App

from sitehub_core.model.errors import ConfigError
from sitehub_gateway.cli.options import DEFAULT_CONFIG_OPTIONS, ConfigOptions, FlagOption

_KEY_PREFIX = "hub_"
_KEY_RANDOM_BYTES = 32


def build_key_app() -> App:
    """Build the `key` group of subcommands."""
    app = App(name="key", help="Make API keys for HTTP clients.")
    app.command(new)
    return app


def new(
    name: str,
    /,
    *,
    sites: str | None = None,
    write: FlagOption = False,
    options: ConfigOptions = DEFAULT_CONFIG_OPTIONS,
) -> None:
    """Make an API key, and print the lines to add to hub.toml, which hold only the key's hash. Nothing is saved.

    Parameters
    ----------
    name
        A name that says who uses the key, such as laptop.
    sites
        The codes of the only sites that the key may see, separated by commas. Default: all sites.
    write
        Let the key call the tools that write, such as those that create drafts.
    """
    from sitehub_core.serving.settings import key_hash

    if not _is_plain_name(name):
        raise ConfigError("a key's name must be plain text on one line, such as laptop")
    key = _KEY_PREFIX + secrets.token_urlsafe(_KEY_RANDOM_BYTES)
    table: dict[str, object] = {"name": name, "sha256": key_hash(key)}
    if sites is not None:
        table["sites"] = _parse_site_codes(sites, options)
    if write:
        table["write"] = True

    # The key and the lines go to different streams, so that `>> hub.toml` never puts the key in the file.
    print(f"The key, shown only this once:\n\n    {key}\n", file=sys.stderr)
    print("Add these lines to the end of hub.toml, and restart the server:", file=sys.stderr, flush=True)
    print("\n[[auth.keys]]")
    for setting, value in table.items():
        print(f"{setting} = {json.dumps(value, ensure_ascii=False)}")


def _is_plain_name(name: str) -> bool:
    """Return whether an API key's name is usable: not blank, printable, and without `${`, which starts a variable."""
    if not name.strip():
        return False
    return name.isprintable() and "${" not in name


def _parse_site_codes(sites: str, options: ConfigOptions) -> list[str]:
    """Return the codes in the `--sites` option, without repeats. Raise `ConfigError` for a code that no site has."""
    from sitehub_core.model.settings import comma_list

    codes = list(dict.fromkeys(comma_list(sites)))
    if not codes:
        raise ConfigError("--sites is empty; name some sites, or leave it out to allow all")
    known_codes = _configured_codes(options)
    if not known_codes:
        # A key may be made far from the server and its settings.
        return codes
    lowercase_known_codes = {code.lower() for code in known_codes}
    for code in codes:
        if code.lower() not in lowercase_known_codes:
            raise ConfigError(f"--sites: no site is called {code!r}; the sites are {', '.join(known_codes)}")
    return codes


def _configured_codes(options: ConfigOptions) -> list[str]:
    """Return the codes of the configured sites, or an empty list if the settings cannot be loaded.

    A site counts even if its own table cannot be loaded, for example because its password is not set here.
    """
    from sitehub_gateway.config import load_config

    try:
        config = load_config(options.config, demo=options.demo, errors={})
    except ConfigError:
        return []
    return list(config.hub.sites)
