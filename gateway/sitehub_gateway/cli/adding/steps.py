"""Recognise, propose, look, try, ask and write. Each kind recognises its own sources, in `Source.recognise`."""

import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import SecretStr

from sitehub_core.discovery.sql.proposal import lacks_links
from sitehub_core.model.errors import ConfigError, HubError
from sitehub_core.model.kinds import installed_kinds, load_kind
from sitehub_core.model.recognition import Origin, Owner, Recognition
from sitehub_core.text.words import counted
from sitehub_gateway.cli.adding.looking import look_before_adding
from sitehub_gateway.cli.adding.origin import TypedSource, holds_a_secret, without_secrets
from sitehub_gateway.cli.adding.owner import TerminalOwner, say
from sitehub_gateway.cli.adding.preview import Preview, index_on_trial, try_site
from sitehub_gateway.cli.adding.settings_file import SettingsFile, as_toml
from sitehub_gateway.cli.session import run
from sitehub_gateway.config import Config, HubSettings, SiteConfig
from sitehub_gateway.config.file import expanded, find_file, user_config_file, variables_in
from sitehub_gateway.config.loading import hub_settings, site_config
from sitehub_gateway.config.shortcuts import sites_from_environment

_NOTES_SHOWN = 5
_WITHHELD_SHOWN = 20
_SECRET_KEYS = ("dsn", "path", "base_url")


def add_site(typed: str, *, code: str, base_url: str, yes: bool, config: Path | None) -> None:
    file, owner = SettingsFile(config), TerminalOwner(unattended=yes)
    base_dir, written = file.path.parent, file.read()
    hub = hub_settings(expanded(written), base_dir, demo=False).model_copy(
        update={"redis_url": SecretStr("")}
    )
    existing = written.get("sites", {})
    taken = {each.lower() for each in existing}
    if code.lower() in taken:
        raise ConfigError(f"{file.path} already has a site called {code}; choose another --code")
    source = TypedSource.read(typed, base_url, base_dir)
    try:
        kind, match = _choose(run(lambda: _matches(source.origin)), source.origin, code, owner)
        say(f"This is {match.description}.")
        table = source.written({"kind": kind, **_settings(match, owner)})
        named, code = bool(code), code or _free_code(match.code or kind, taken)
        site = site_config(code, expanded(table), base_dir)
        _refuse_twin(site, existing, base_dir, named)
        file.extended(code, table)  # Fails now, rather than after a long first build.
        say("", *as_toml(code, _shown(table)).split("\n"))
        table |= source.written(look_before_adding(site, table, source.origin.covering_ids, owner))
        site = site_config(code, expanded(table), base_dir)
        _refuse_twin(site, existing, base_dir, named)  # The look may have made it equal to one.
        with index_on_trial(hub.data_dir, site):
            preview = run(lambda: try_site(Config(hub, {code: site}, base_dir, file.path), code))
            _show(preview, owner)
            if not lacks_links(table) and not any(item["url"] for item in preview.sample):
                owner.warn(f"its results have no links to cite; {_way_to_links(base_url)}")
            owner.confirm(f"Add it to {file.path} as {code}?")
            _write(file, code, table)
    except HubError as error:
        raise type(error)(f"nothing was written: {error}") from None
    for warning in _cautions(hub, code, table, is_first=not existing):
        owner.warn(warning)
    _say_what_is_next(file.path, code)


async def _matches(origin: Origin) -> list[tuple[str, Recognition]]:
    matches = []
    for kind in sorted(installed_kinds()):
        try:
            source_class = load_kind(kind)
        except ConfigError as error:  # Another package's broken kind must not stop ours.
            origin.seen.append(str(error))
            continue
        matches += [(kind, match) for match in await source_class.recognise(origin)]
    return matches


def _choose(
    matches: Sequence[tuple[str, Recognition]], origin: Origin, code: str, owner: Owner
) -> tuple[str, Recognition]:
    if not matches:
        seen = "; ".join(dict.fromkeys(origin.seen)) or "it is not a folder, a JSON index or a SQLite file"
        advice = "; write a `query` by hand" if origin.dsn else ""
        raise HubError(f"no site was found in {origin.path or 'it'}: {seen}{advice}")

    def rank(each: tuple[str, Recognition]) -> tuple[int, ...]:
        return each[1].fit, each[0] == code.lower()

    # One database may hold several sites, and a code that is a kind's name says which is meant.
    if origin.dsn:
        matches = [each for each in matches if each[0] == code.lower()] or matches
    best = [each for each in matches if rank(each) == max(map(rank, matches))]
    if len(best) == 1:
        return best[0]
    options = [f"{match.description}, for --code {kind}" for kind, match in best]
    if len({kind for kind, _ in best}) < len(best):
        options = [match.description for _, match in best]
    return best[owner.choose("Which of these is the site?", options)[0]]


def _settings(match: Recognition, owner: Owner) -> dict[str, Any]:
    make = match.settings
    settings = make if isinstance(make, dict) else run(lambda: make(owner))
    # An empty `table_prefix` overrides a preset's, where any other empty setting is the default.
    return {key: value for key, value in settings.items() if value or key == "table_prefix"}


def _free_code(wanted: str, taken: set[str]) -> str:
    codes = itertools.chain([wanted], (f"{wanted}{number}" for number in itertools.count(2)))
    return next(code for code in codes if code not in taken)


def _refuse_twin(site: SiteConfig, existing: Mapping[str, Any], base_dir: Path, named: bool) -> None:
    """Given a code of its own, a source may be added again in another way, such as for another table."""
    for code, table in existing.items():
        with suppress(ConfigError):  # `doctor` reports a site that is wrong.
            other = site_config(code, expanded(table), base_dir)
            unindexed = site.settings.serving_keys
            is_same = other.settings.digest(exclude=unindexed) == site.settings.digest(exclude=unindexed)
            if is_same or (not named and _place(other) == _place(site)):
                advice = "" if is_same else ", or pass --code to add it a second time"
                raise HubError(f"it is already there, as the site {code}; edit [sites.{code}]{advice}")


def _place(site: SiteConfig) -> tuple[object, ...]:
    values = dict(site.settings)
    location = values.get("dsn") or values.get("path") or str(values.get("base_url")).rstrip("/")
    return values["kind"], location, values.get("table_prefix")


def _shown(table: Mapping[str, Any]) -> dict[str, Any]:
    return {key: without_secrets(value) if key in _SECRET_KEYS else value for key, value in table.items()}


def _show(preview: Preview, owner: Owner) -> None:
    say(f"It has {counted(preview.items, 'item')}. The newest:")
    for item in preview.sample:
        say(f"  {item['title']}", f"    {item['url'] or '(no link)'}")
    if preview.withheld:
        say("The text of these stays withheld:")
        say(*(f"  {count.description}" for count in preview.withheld[:_WITHHELD_SHOWN]))
    if len(preview.withheld) > _WITHHELD_SHOWN:
        say(f"  {len(preview.withheld) - _WITHHELD_SHOWN} more, which `hex-site-hub doctor` lists")
    notes = [*preview.warnings, *(f"skipped {each}" for each in preview.skipped)]
    for note in notes[:_NOTES_SHOWN]:
        owner.warn(note)
    if len(notes) > _NOTES_SHOWN:
        owner.warn(f"{len(notes) - _NOTES_SHOWN} more, which `hex-site-hub doctor` lists")


def _way_to_links(base_url: str) -> str:
    if base_url:
        return "the source gives its items no addresses, so fill those in"
    return "pass the site's address as --base-url"


def _write(file: SettingsFile, code: str, table: Mapping[str, Any]) -> None:
    is_secret = any(holds_a_secret(table.get(key, "")) for key in _SECRET_KEYS)
    was_readable = file.others_can_read
    file.append(code, table, is_secret=is_secret)
    if is_secret and was_readable:
        say(f"{file.path} now holds a password, so its mode is now 600: only its owner can read it.")


def _cautions(hub: HubSettings, code: str, table: Mapping[str, Any], is_first: bool) -> Iterator[str]:
    variables = [name for key in _SECRET_KEYS for name in variables_in(table.get(key))]
    for name in variables:
        yield f"the file refers to {name}, so whatever starts the hub must set it"
    if hub.only and code.lower() not in hub.only_codes:
        yield f"`only` leaves the site off; add {code} to it"
    if is_first and (replaced := sites_from_environment()):
        yield f"a file with sites turns off those that variables alone gave: {', '.join(replaced)}; add them too"


def _say_what_is_next(path: Path, code: str) -> None:
    where = "" if find_file(None) == path else f' --config "{path}"'
    say("", f"Added {code} to {path}")
    if not where and path != user_config_file() and not os.environ.get("HUB_CONFIG"):
        say("Commands find that file from this folder, and `client-config` gives its path to a client.")
    say(
        "Next:",
        f"  hex-site-hub search --site {code}{where}",
        f"  hex-site-hub client-config claude-desktop --write{where}",
    )
