"""Loading the configuration: combining `hub.toml` with the environment, and validating each site's table."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sitehub_core.drafts.settings import DraftingSiteSettings, lacks_secret
from sitehub_core.model.errors import ConfigError
from sitehub_core.model.kinds import installed_kinds, load_kind
from sitehub_core.model.settings import SiteSettings
from sitehub_core.model.source import BaseSource, DraftKind
from sitehub_gateway.config.errors import refuse_unknown_keys, refuse_unset, translate_validation_errors
from sitehub_gateway.config.file import FILE_NAME, find_config_file, read_config_file
from sitehub_gateway.config.interpolation import expand_variables, has_unset
from sitehub_gateway.config.model import Config, HubSettings, RemoteSettings, SiteConfig
from sitehub_gateway.config.outside import OutsideSettings
from sitehub_gateway.config.overrides import (
    VariableUse,
    apply_site_overrides,
    normalise_variable_key,
    parse_json_container,
)
from sitehub_gateway.config.shortcuts import BUILT_IN_KINDS, create_demo_sites, sites_from_environment
from sitehub_gateway.config.variables import variables_in_use

_SITE_CODE = re.compile(r"\w[\w-]{0,31}")
_OUTSIDE_KIND = "mcp"

_SourceClass = type[BaseSource[Any]]


def load_config(
    file: Path | None = None,
    *,
    demo: bool = False,
    site: str | None = None,
    errors: dict[str, str] | None = None,
    own_tools: bool = False,
) -> Config:
    """Load and validate the gateway's configuration from the config file and the environment, or for the demo.

    With `site`, only that site is loaded, so mistakes in the other sites' tables are ignored.

    With `errors`, a site whose table is wrong is left out, and its error message is stored there under its code.

    Pass `own_tools` when running the drafts server or a site's own server. The environment variables for drafting and
    for that server's extra tools must then be set too. A gateway does not need them.
    """
    if demo and file:
        raise ConfigError("--config and --demo cannot be used together; choose one")
    path = None if demo else find_config_file(file)
    if path:
        base_dir = path.parent
        raw_table = read_config_file(path)
    else:
        base_dir = Path.cwd()
        raw_table = {}

    variables = list(variables_in_use(raw_table, demo=demo))
    with _add_variable_to_errors(variables):
        hub = load_hub_settings(expand_variables(raw_table), base_dir, demo)
    if not hub.sites:
        raise ConfigError(f"sites: none is configured; {_advice_for_no_sites(path)}")

    sites = {}
    for code in _codes_to_load(hub, site):
        table = hub.sites[code]
        other_kinds = _kinds_of_other_sites(hub, code)
        try:
            with _add_variable_to_errors(variables):
                sites[code] = load_site_config(
                    code, table, base_dir, own_tools=own_tools, other_kinds=other_kinds
                )
        except ConfigError as error:
            if errors is None:
                raise
            errors[code] = str(error)
    return Config(hub, sites, base_dir, path)


def load_hub_settings(table: dict[str, Any], base_dir: Path, demo: bool) -> HubSettings:
    """Validate the top level of a config file, and apply the environment's overrides.

    `table` has its `${VARIABLES}` filled in. The result's `sites` holds each site's table, not yet validated.
    """
    refuse_unknown_keys(table)
    for key, value in table.items():
        is_overridden = bool(os.environ.get(f"HUB_{key.upper()}"))
        if key != "sites" and not is_overridden:
            refuse_unset(value, key)
    values: dict[str, Any] = {"redis_url": os.environ.get("REDIS_URL", ""), **table}
    if values.get("data_dir") == "":
        del values["data_dir"]
    with translate_validation_errors("", HubSettings):
        hub = HubSettings(**values)

    data_dir = base_dir / os.path.expanduser(hub.data_dir)
    if demo:
        sites = create_demo_sites(data_dir)
    elif table.get("sites"):
        sites = table["sites"]
    else:
        sites = sites_from_environment()
    return hub.model_copy(update={"data_dir": data_dir, "sites": apply_site_overrides(sites)})


@contextmanager
def _add_variable_to_errors(variables: list[VariableUse]) -> Iterator[None]:
    """Add "(the value is from NAME)" to a `ConfigError` about a setting that an environment variable supplied.

    The owner would otherwise look for the wrong value in the config file.
    """
    try:
        yield
    except ConfigError as error:
        key, _, problem = str(error).partition(": ")
        variable_name = _variable_supplying(key, variables)
        is_about_missing_variable = "is not set" in problem
        if variable_name is None or is_about_missing_variable:
            raise
        raise ConfigError(f"{key}: {problem} (the value is from {variable_name})") from None


def _variable_supplying(dotted_key: str, variables: list[VariableUse]) -> str | None:
    """Return the name of the environment variable whose value a setting ends up with, or None if there is none."""
    for variable in reversed(variables):
        if normalise_variable_key(".".join(variable.setting)) == normalise_variable_key(dotted_key):
            return variable.name
    return None


def _advice_for_no_sites(file: Path | None) -> str:
    if file:
        return (
            f"add a [sites.CODE] table to {file} with `hex-site-hub add`, or take the # off an example there"
        )
    if os.path.isfile(f"{FILE_NAME}.txt"):
        return f"rename {FILE_NAME}.txt to {FILE_NAME}"
    return (
        "run `hex-site-hub add` with a site's address or folder, pass --config FILE, "
        "set a variable such as DOCS_PATH, or try --demo"
    )


def _codes_to_load(hub: HubSettings, site: str | None) -> list[str]:
    """Return the codes of the sites to load: every whitelisted site, or only `site`, matched in any letter case."""
    lower_case_codes = {code.lower() for code in hub.sites}
    if len(lower_case_codes) < len(hub.sites):
        raise ConfigError("sites: two codes differ only in case; rename one")
    codes = _whitelisted_codes(hub)
    if site is None:
        return codes
    for code in codes:
        if code.lower() == site.lower():
            return [code]
    raise ConfigError(f"unknown site {site!r}; the sites are {', '.join(codes)}")


def _whitelisted_codes(hub: HubSettings) -> list[str]:
    """Return the codes of the sites that the `only` whitelist allows. Raises `ConfigError` for an unknown code.

    A built-in code such as `blog` may be listed without being configured, if some other listed site is configured.
    """
    whitelist = hub.only_codes
    if not whitelist:
        return list(hub.sites)
    codes = [code for code in hub.sites if code.lower() in whitelist]
    unknown_codes = whitelist - {code.lower() for code in codes}
    if codes:
        unknown_codes -= set(BUILT_IN_KINDS)
    if unknown_codes:
        raise ConfigError(
            f"only (HUB_ONLY): no site is called {min(unknown_codes)!r}; the sites are {', '.join(hub.sites)}"
        )
    return codes


def _kind_of(code: str, table: Any) -> str:
    """Return a site's kind in lower case: its `kind` setting, or else its code."""
    if isinstance(table, Mapping) and table.get("kind"):
        return str(table["kind"]).lower()
    return code.lower()


def _kinds_of_other_sites(hub: HubSettings, own_code: str) -> list[str]:
    return [_kind_of(code, table) for code, table in hub.sites.items() if code != own_code]


def load_site_config(
    code: str, table: Any, base_dir: Path, *, own_tools: bool = False, other_kinds: Collection[str] = ()
) -> SiteConfig:
    """Validate one `[sites.CODE]` table, and return the site's configuration. Raises `ConfigError`.

    With `own_tools`, the environment variables for the extra tools of the site's own server must be set too.
    `other_kinds` holds the kinds of the other sites, so that two sites of one kind get different default names.
    """
    table_name = f"sites.{code}"
    if not _SITE_CODE.fullmatch(code):
        raise ConfigError(f"{table_name}: a site's code is up to 32 letters, digits, `_` and `-`; rename it")
    if not isinstance(table, Mapping):
        raise ConfigError(f"{table_name}: must be a table, written [{table_name}]")
    kind = _kind_of(code, table)
    source_class = load_kind(kind) if kind in installed_kinds() else None
    if not own_tools:
        table = _drop_unset_own_tool_settings(table, source_class)
    refuse_unset(table, table_name)
    _refuse_unusable_path(table.get("path"), table_name)

    settings_class = _choose_settings_class(kind, table, source_class, table_name)
    values = {key: parse_json_container(value) for key, value in table.items()}
    values["kind"] = kind
    with translate_validation_errors(table_name, settings_class):
        settings = settings_class.model_validate(values, context={"base_dir": base_dir})
    draft_kind = source_class.draft_kind if source_class else None
    _refuse_unusable_drafts(settings, draft_kind, table_name)

    if source_class is None:
        return SiteConfig(
            code,
            settings,
            source_class=None,
            name=settings.name or code,
            content_type=getattr(settings, "type", ""),
            table=table,
        )
    if not settings.name:
        name = _distinguishing_name(code, kind, source_class, other_kinds)
        if name:
            settings = settings.model_copy(update={"name": name})
    runs_locally = settings_class is source_class.settings_class
    return SiteConfig(
        code,
        settings,
        source_class=source_class if runs_locally else None,
        name=settings.name or source_class.default_name,
        content_type=source_class.content_type,
        table=table,
        draft_kind=draft_kind,
    )


def _refuse_unusable_drafts(settings: SiteSettings, draft_kind: DraftKind | None, table_name: str) -> None:
    """Raise `ConfigError` if a site has a `drafts` table that its kind cannot use."""
    if not isinstance(settings, DraftingSiteSettings) or settings.drafts is None:
        return
    if draft_kind is None:
        raise ConfigError(
            f"{table_name}.drafts: is only for blog, docs, web, qa and weekly; set `kind`, or remove it"
        )
    if draft_kind == "answer" and settings.drafts.to in ("wordpress", "typecho"):
        raise ConfigError(f"{table_name}.drafts.to: an answer is no post; set it to folder, github or gitea")


def _drop_unset_own_tool_settings(
    table: Mapping[str, Any], source_class: _SourceClass | None
) -> dict[str, Any]:
    """Return a site's table without the settings that a gateway does not need and cannot fill in.

    A setting is dropped if only drafting or the site's own server uses it, and it refers to an unset `${VARIABLE}`.
    So is a `drafts` table whose secret is to come from a `HUB_SITES…` variable, which a gateway is not given.
    """
    settings_class = source_class.settings_class if source_class else RemoteSettings
    kept = {}
    for key, value in table.items():
        is_incomplete = has_unset(value) or (key == "drafts" and lacks_secret(value))
        if key in settings_class.own_tool_keys and is_incomplete:
            continue
        kept[key] = value
    return kept


def _refuse_unusable_path(path: Any, table_name: str) -> None:
    """Raise `ConfigError` if a site's `path` is blank, or starts with the `~user` of an unknown user."""
    if not isinstance(path, str):
        return
    # Python reads an empty path as the config file's whole folder, and raises for an unknown `~user`.
    full_path = os.path.expanduser(path).strip()
    if not full_path or full_path.startswith("~"):
        raise ConfigError(
            f"{table_name}.path: is empty, or names a home folder that is not there; write the path"
        )


def _choose_settings_class(
    kind: str, table: Mapping[str, Any], source_class: _SourceClass | None, table_name: str
) -> type[SiteSettings]:
    """Return the pydantic model that validates a site's table.

    There is one model for outside MCP servers, one for remote sites, and one for each kind of local site.
    """
    if kind == _OUTSIDE_KIND:
        return OutsideSettings
    kind_has_url_setting = source_class is not None and "url" in source_class.settings_class.model_fields
    if "url" in table and not kind_has_url_setting:
        return RemoteSettings
    if source_class:
        settings_class: type[SiteSettings] = source_class.settings_class
        return settings_class
    known_kinds = ", ".join([*installed_kinds(), _OUTSIDE_KIND])
    raise ConfigError(f"{table_name}.kind: {kind!r} is not a kind of site; set it to one of {known_kinds}")


def _distinguishing_name(
    code: str, kind: str, source_class: _SourceClass, other_kinds: Collection[str]
) -> str | None:
    """Return a display name for a site that has no `name` setting, or None if its kind's default name will do.

    If the site's code is the name of another built-in kind, the code decides: `[sites.blog]` with `kind = "docs"` gets
    the blog's default name. Otherwise, if another site has the same kind, the code is appended to the default name.
    """
    if code.lower() == kind:
        return None
    if code.lower() in BUILT_IN_KINDS:
        return load_kind(code.lower()).default_name
    if kind in other_kinds:
        # A model must tell the two apart. The site that is named for its kind keeps the plain name.
        return f"{source_class.default_name} ({code})"
    return None
