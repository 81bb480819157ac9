"""Putting the sources of settings together."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sitehub_core.model.errors import ConfigError
from sitehub_core.model.kinds import installed_kinds, load_kind
from sitehub_core.model.settings import SiteSettings
from sitehub_gateway.config.errors import naming_the_key, refuse_unknown, refuse_unset
from sitehub_gateway.config.file import FILE_NAME, expanded, find_file, has_unset, read_file
from sitehub_gateway.config.model import Config, HubSettings, RemoteSettings, SiteConfig
from sitehub_gateway.config.outside import OutsideSettings
from sitehub_gateway.config.overrides import KeyPath, comparable, overridden, structured
from sitehub_gateway.config.shortcuts import BUILT_IN_KINDS, demo_sites, sites_from_environment
from sitehub_gateway.config.variables import variables_in_use

_CODE = re.compile(r"\w[\w-]{0,31}")


def load_config(
    file: Path | None = None,
    *,
    demo: bool = False,
    site: str | None = None,
    errors: dict[str, str] | None = None,
    own_tools: bool = False,
) -> Config:
    """With `site`, only that site's table has to be in order.

    With `errors`, a site whose table is wrong is left out, and what is wrong is put there under its code.
    With `own_tools`, the variables that only a site's own tools read must be set too.
    """
    if demo and file:
        raise ConfigError("--config and --demo cannot be used together; choose one")
    path = None if demo else find_file(file)
    base_dir, written = (path.parent, read_file(path)) if path else (Path.cwd(), {})
    variables = list(variables_in_use(written, demo=demo))
    with _naming_the_variable(variables):
        hub = hub_settings(expanded(written), base_dir, demo)
    if not hub.sites:
        raise ConfigError(f"sites: none is configured; {_first_step(path)}")
    sites = {}
    for code in _chosen_codes(hub, site):
        others = [_kind_of(other, table) for other, table in hub.sites.items() if other != code]
        try:
            with _naming_the_variable(variables):
                sites[code] = site_config(
                    code, hub.sites[code], base_dir, own_tools=own_tools, other_kinds=others
                )
        except ConfigError as error:
            if errors is None:
                raise
            errors[code] = str(error)
    return Config(hub, sites, base_dir, path)


def hub_settings(table: dict[str, Any], base_dir: Path, demo: bool) -> HubSettings:
    refuse_unknown(table)
    for key, value in table.items():
        if key != "sites" and not os.environ.get(f"HUB_{key.upper()}"):
            refuse_unset(value, key)
    values: dict[str, Any] = {"redis_url": os.environ.get("REDIS_URL", ""), **table}
    if values.get("data_dir") == "":
        del values["data_dir"]
    with naming_the_key("", HubSettings):
        hub = HubSettings(**values)
    data_dir = base_dir / os.path.expanduser(hub.data_dir)
    sites = demo_sites(data_dir) if demo else table.get("sites") or sites_from_environment()
    return hub.model_copy(update={"data_dir": data_dir, "sites": overridden(sites)})


@contextmanager
def _naming_the_variable(variables: list[tuple[str, KeyPath]]) -> Iterator[None]:
    """A wrong value that came from the environment is not to be found in the file."""
    try:
        yield
    except ConfigError as error:
        key, _, problem = str(error).partition(": ")
        feeding = [name for name, path in variables if comparable(".".join(path)) == comparable(key)]
        if feeding and "is not set" not in problem:
            raise ConfigError(f"{key}: {problem} (the value is from {feeding[-1]})") from None
        raise


def _first_step(file: Path | None) -> str:
    if file:
        return f"add a [sites.CODE] table to {file}, or take the # off one of its examples"
    if os.path.isfile(f"{FILE_NAME}.txt"):
        return f"rename {FILE_NAME}.txt to {FILE_NAME}"
    return (
        "run `hex-site-hub init` and edit hub.toml, pass --config FILE, "
        "set a variable such as DOCS_PATH, or try --demo"
    )


def _chosen_codes(hub: HubSettings, site: str | None) -> list[str]:
    by_lower_case = {code.lower(): code for code in hub.sites}
    if len(by_lower_case) < len(hub.sites):
        raise ConfigError("sites: two codes differ only in case; rename one")
    only = hub.only_codes
    unknown = sorted(only - by_lower_case.keys())
    if only & by_lower_case.keys():
        unknown = [code for code in unknown if code not in BUILT_IN_KINDS]
    if unknown:
        raise ConfigError(
            f"only (HUB_ONLY): no site is called {unknown[0]!r}; the sites are {', '.join(hub.sites)}"
        )
    codes = [code for code in hub.sites if not only or code.lower() in only]
    if site is None:
        return codes
    if by_lower_case.get(site.lower()) not in codes:
        raise ConfigError(f"unknown site {site!r}; the sites are {', '.join(codes)}")
    return [by_lower_case[site.lower()]]


def _kind_of(code: str, table: Any) -> str:
    return str((isinstance(table, Mapping) and table.get("kind")) or code).lower()


def site_config(
    code: str, table: Any, base_dir: Path, *, own_tools: bool = False, other_kinds: Collection[str] = ()
) -> SiteConfig:
    where = f"sites.{code}"
    if not _CODE.fullmatch(code):
        raise ConfigError(f"{where}: a site's code is up to 32 letters, digits, `_` and `-`; rename it")
    if not isinstance(table, Mapping):
        raise ConfigError(f"{where}: must be a table, written [{where}]")
    kind = _kind_of(code, table)
    source_class = load_kind(kind) if kind in installed_kinds() else None
    if source_class and not own_tools:
        unused = source_class.settings_class.own_tool_keys
        table = {key: value for key, value in table.items() if not (key in unused and has_unset(value))}
    refuse_unset(table, where)
    # Python reads an empty path as the config file's whole folder, and raises for an unknown `~user`.
    path = table.get("path")
    if isinstance(path, str) and os.path.expanduser(path).strip()[:1] in ("", "~"):
        raise ConfigError(f"{where}.path: is empty, or names a home folder that is not there; write the path")
    settings_class: type[SiteSettings]
    if kind == "mcp":
        settings_class = OutsideSettings
    elif "url" in table and not (source_class and "url" in source_class.settings_class.model_fields):
        settings_class = RemoteSettings
    elif source_class:
        settings_class = source_class.settings_class
    else:
        raise ConfigError(
            f"{where}.kind: {kind!r} is not a kind of site; set it to one of {', '.join(installed_kinds())}, mcp"
        )
    with naming_the_key(where, settings_class):
        values = {key: structured(value) for key, value in table.items()} | {"kind": kind}
        settings = settings_class.model_validate(values, context={"base_dir": base_dir})
    is_unnamed = source_class and not settings.name and code.lower() != kind
    if is_unnamed and code.lower() in BUILT_IN_KINDS:
        settings = settings.model_copy(update={"name": load_kind(code.lower()).default_name})
    elif source_class and is_unnamed and kind in other_kinds:
        # A model must tell the two apart. The site that is named for its kind keeps the plain name.
        settings = settings.model_copy(update={"name": f"{source_class.default_name} ({code})"})
    return SiteConfig(
        code,
        settings,
        source_class if source_class and settings_class is source_class.settings_class else None,
        settings.name or (source_class.default_name if source_class else code),
        source_class.content_type if source_class else getattr(settings, "type", ""),
        table,
    )
