"""The steps of `add`, in order: detect the site's kind, propose settings, check its pages, preview, ask and write."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import SecretStr

from sitehub_core.model.errors import ConfigError, HubError
from sitehub_gateway.cli.adding.kind_detection import detect_kind, propose_table
from sitehub_gateway.cli.adding.owner import TerminalOwner
from sitehub_gateway.cli.adding.preview import build_preview, delete_new_index_on_failure, show_preview
from sitehub_gateway.cli.adding.public_check import check_public_pages
from sitehub_gateway.cli.adding.redaction import LOCATION_KEYS, has_literal_secret, mask_secrets
from sitehub_gateway.cli.adding.source_argument import SourceArgument
from sitehub_gateway.cli.options import config_option_for
from sitehub_gateway.cli.output.plain import print_lines
from sitehub_gateway.cli.session import run_async
from sitehub_gateway.cli.settings_file import SettingsFile, format_site_table
from sitehub_gateway.config import Config, HubSettings, SiteConfig
from sitehub_gateway.config.file import user_config_file
from sitehub_gateway.config.interpolation import expand_variables, variables_in
from sitehub_gateway.config.loading import load_hub_settings, load_site_config
from sitehub_gateway.config.shortcuts import sites_from_environment


def add_site(typed_source: str, *, code: str, base_url: str, yes: bool, config: Path | None) -> None:
    """Add a site to the settings file, and say what to do next. If any step fails, nothing is written."""
    file = SettingsFile(config)
    base_dir = file.path.parent
    raw_table = file.read()
    hub = load_hub_settings(expand_variables(raw_table), base_dir, demo=False)
    hub_without_redis = hub.model_copy(update={"redis_url": SecretStr("")})

    existing_sites = raw_table.get("sites", {})
    if code.lower() in _lowercase_codes(existing_sites):
        raise ConfigError(f"{file.path} already has a site called {code}; choose another --code")

    adder = _SiteAdder(
        file=file,
        hub=hub_without_redis,
        existing_sites=existing_sites,
        source=SourceArgument.parse(typed_source, base_url, base_dir),
        requested_code=code,
        owner=TerminalOwner(unattended=yes),
    )
    adder.add()


@dataclass(frozen=True, slots=True, kw_only=True)
class _SiteAdder:
    """One run of `add`: its inputs, and the steps that take a source to a table in the settings file."""

    file: SettingsFile
    hub: HubSettings
    existing_sites: Mapping[str, Any]
    """The tables of the sites that the settings file already has, by code."""
    source: SourceArgument
    requested_code: str
    """The `--code` option, or "" if it was not given."""
    owner: TerminalOwner

    def add(self) -> None:
        """Run every step of adding the site, and then say what to do next."""
        try:
            code, table = self._propose_site()
            table |= self._check_pages(code, table)
            self._preview_and_write(code, table)
        except HubError as error:
            # The error keeps its class, which decides the exit code.
            error_class = type(error)
            raise error_class(f"nothing was written: {error}") from None
        for warning in self._final_warnings(code, table):
            self.owner.warn(warning)
        _print_next_steps(self.file.path, code)

    def _propose_site(self) -> tuple[str, dict[str, Any]]:
        """Detect the source's kind, and return the new site's code and its table for the settings file."""
        match = detect_kind(self.source.origin, self.requested_code, self.owner)
        print_lines(f"This is {match.recognition.description}.")
        table = self.source.for_settings_file(propose_table(match, self.owner))
        if self.requested_code:
            return self.requested_code, table
        default_code = match.recognition.code or match.kind
        return _unused_code(default_code, self.existing_sites), table

    def _check_pages(self, code: str, table: dict[str, Any]) -> dict[str, Any]:
        """Print the proposed table, check that the site's pages are public, and return any settings to add."""
        site = self._load_site(code, table)
        self._reject_duplicate(site)
        self.file.check_can_append(code, table)  # Fail now, rather than after a long first build.
        table_text = format_site_table(code, mask_secrets(table))
        print_lines("", *table_text.split("\n"))
        more_settings = check_public_pages(site, table, self.source.origin, self.owner)
        converted: dict[str, Any] = self.source.for_settings_file(more_settings)
        return converted

    def _preview_and_write(self, code: str, table: dict[str, Any]) -> None:
        """Build the site's index, show what the site would serve, and write its table if the owner agrees."""
        site = self._load_site(code, table)
        # The settings that the check of its pages added may have made the site equal to an existing one.
        self._reject_duplicate(site)
        config = Config(self.hub, {code: site}, self.source.base_dir, self.file.path)
        with delete_new_index_on_failure(self.hub.data_dir, site):
            preview = run_async(lambda: build_preview(config, code))
            show_preview(preview, self.owner)
            has_links = any(item["url"] for item in preview.newest_items)
            proposal_has_warned = self.source.origin.lacks_links
            if not has_links and not proposal_has_warned:
                self.owner.warn(f"its results have no links to cite; {self._link_advice()}")
            self.owner.confirm(f"Add it to {self.file.path} as {code}?")
            self._write(code, table)

    def _load_site(self, code: str, table: Any) -> SiteConfig:
        """Validate a site's table just as loading the settings file would. Raise `ConfigError` if it is wrong."""
        return load_site_config(code, expand_variables(table), self.source.base_dir)

    def _reject_duplicate(self, site: SiteConfig) -> None:
        """Raise `HubError` if the settings file already has this site.

        With `--code`, the same source may be added again with other settings, such as for another database table.
        """
        for code, table in self.existing_sites.items():
            try:
                existing = self._load_site(code, table)
            except ConfigError:  # `doctor` reports a site that is wrong.
                continue
            message = f"it is already there, as the site {code}; edit [sites.{code}]"
            if _index_same_content(site, existing):
                raise HubError(message)
            if not self.requested_code and _source_identity(existing) == _source_identity(site):
                raise HubError(f"{message}, or pass --code to add it a second time")

    def _link_advice(self) -> str:
        """Return advice for a new site whose items have no URLs, on how to give them some."""
        if self.source.origin.base_url:
            return "the source gives its items no addresses, so fill those in"
        return "pass the site's address as --base-url"

    def _write(self, code: str, table: Mapping[str, Any]) -> None:
        """Append the site's table to the settings file, and make the file private if the table holds a secret."""
        has_secret = has_literal_secret(table)
        was_readable_by_others = self.file.others_can_read
        self.file.append(code, table, private=has_secret)
        if has_secret and was_readable_by_others:
            print_lines(
                f"{self.file.path} now holds a password, so its mode is now 600: only its owner can read it."
            )

    def _final_warnings(self, code: str, table: Mapping[str, Any]) -> Iterator[str]:
        """Yield a warning for each thing that could keep the added site, or an earlier site, from being served."""
        for key in LOCATION_KEYS:
            for name in variables_in(table.get(key)):
                yield f"the file refers to {name}, so whatever starts the hub must set it"
        if self.hub.only and code.lower() not in self.hub.only_codes:
            yield f"`only` leaves the site off; add {code} to it"
        if not self.existing_sites:
            turned_off = ", ".join(sites_from_environment())
            if turned_off:
                yield f"a file with sites turns off those that variables alone gave: {turned_off}; add them too"


class _SourceIdentity(NamedTuple):
    """The settings that tell whether two sites read the same source."""

    kind: str
    location: object
    """The site's DSN, or else its path, or else its base URL."""
    table_prefix: str | None


def _source_identity(site: SiteConfig) -> _SourceIdentity:
    settings = dict(site.settings)
    address = str(settings.get("base_url")).rstrip("/")
    location = settings.get("dsn") or settings.get("path") or address
    return _SourceIdentity(settings["kind"], location, settings.get("table_prefix"))


def _index_same_content(site: SiteConfig, other: SiteConfig) -> bool:
    """Return whether two sites differ only in settings that do not change what is indexed, such as `name`."""
    ignored_keys = site.settings.serving_keys
    return other.settings.digest(exclude=ignored_keys) == site.settings.digest(exclude=ignored_keys)


def _lowercase_codes(sites: Mapping[str, Any]) -> set[str]:
    return {code.lower() for code in sites}


def _unused_code(wanted: str, existing_sites: Mapping[str, Any]) -> str:
    """Return the wanted code if no site has it, and otherwise add the lowest free number: blog2, blog3 and so on."""
    taken = _lowercase_codes(existing_sites)
    code = wanted
    number = 1
    while code in taken:
        number += 1
        code = f"{wanted}{number}"
    return code


def _print_next_steps(path: Path, code: str) -> None:
    """Say that the site was added, and print the commands that search the site and connect a client."""
    config_option = config_option_for(path)
    print_lines("", f"Added {code} to {path}")
    is_found_from_any_folder = path == user_config_file() or os.environ.get("HUB_CONFIG")
    if not config_option and not is_found_from_any_folder:
        print_lines(
            "Commands find that file from this folder, and `client-config` gives its path to a client."
        )
    print_lines(
        "Next:",
        f"  hex-site-hub search --site {code}{config_option}",
        f"  hex-site-hub client-config claude-desktop --write{config_option}",
    )
