"""Appending a site's table to `hub.toml`, or taking one out, without changing any other byte of the file."""

import os
import stat
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit

from sitehub_core.model.errors import ConfigError, HubError
from sitehub_core.text.decoding import codec_for_appending
from sitehub_gateway.cli.atomic_write import replace_file
from sitehub_gateway.cli.toml_removal import without_site
from sitehub_gateway.config.file import FILE_NAME, find_config_file, read_config_file, user_config_file

_READABLE_BY_OTHERS = stat.S_IRGRP | stat.S_IROTH


class SettingsFile:
    """The settings file to edit: the one that other commands read, or else a new one in the user's config folder."""

    def __init__(self, config_option: Path | None) -> None:
        path = Path(os.path.abspath(find_config_file(config_option) or user_config_file()))
        if os.path.isdir(path):
            path /= FILE_NAME
        self.path = path

    def read(self) -> dict[str, Any]:
        """Parse the settings file, leaving `${VARIABLE}` references as they are. A missing file is empty."""
        if not os.path.exists(self.path):
            return {}
        raw_table = read_config_file(self.path)
        written_sites(raw_table, self.path)
        return raw_table

    @property
    def others_can_read(self) -> bool:
        """Whether the settings file exists, and its POSIX mode lets users other than its owner read it."""
        if os.name != "posix" or not os.path.exists(self.path):
            return False
        return bool(self.path.stat().st_mode & _READABLE_BY_OTHERS)

    def check_can_append(self, code: str, table: Mapping[str, Any]) -> None:
        """Raise `HubError` if the settings file would not read back correctly with the site's table at its end."""
        self._content_with_site(code, table)

    def append(self, code: str, table: Mapping[str, Any], *, private: bool) -> None:
        """Append a site's table to the settings file. With `private`, only the file's owner can then read the file.

        The file is read again first, since the user may have edited it while `add` was checking the site.
        """
        try:
            content = self._content_with_site(code, table)
            replace_file(self.path.resolve(), content, back_up=False, private=private)
        except OSError as error:
            raise HubError(
                f"{self.path} cannot be written ({error.strerror}); pass another --config FILE"
            ) from None

    def remove(self, code: str) -> Path | None:
        """Take a site's settings out of the file, and return the path of the old file's backup."""
        try:
            return replace_file(self.path.resolve(), self._content_without_site(code))
        except OSError as error:
            raise HubError(
                f"{self.path} cannot be written ({error.strerror}), so nothing was removed; check its permissions"
            ) from None

    def _content_without_site(self, code: str) -> bytes:
        """Return the file's bytes without a site's settings.

        Raise `HubError` unless those bytes parse as the old settings less exactly that site.
        """
        expected_settings = self.read()
        del expected_settings["sites"][code]
        old_bytes = self.path.read_bytes()
        encoding = codec_for_appending(old_bytes, "gb18030")

        with suppress(UnicodeError):
            new_text = without_site(old_bytes.decode(encoding, "surrogateescape"), code)
            new_bytes = new_text.encode(encoding, "surrogateescape")
            new_settings = _parse_settings(new_bytes)
            # Without its last site, the file may have no `sites` table at all.
            if new_settings is not None and {"sites": {}} | new_settings == expected_settings:
                return new_bytes
        raise HubError(
            f"{code} cannot be taken out of {self.path} without changing other settings, so nothing was removed; "
            "save the file as UTF-8, or delete the site's lines by hand"
        )

    def _content_with_site(self, code: str, table: Mapping[str, Any]) -> bytes:
        """Return the file's bytes with a site's table appended, in the file's own encoding and line endings.

        Raise `HubError` unless those bytes parse as the old settings plus exactly that site.
        """
        old_settings = self.read()
        old_bytes = self.path.read_bytes() if os.path.exists(self.path) else b""
        encoding = codec_for_appending(old_bytes, "gb18030")  # As `read_config_file` decodes the file.
        old_text = old_bytes.decode(encoding, "replace")

        added_text = _separator_after(old_text) + format_site_table(code, table)
        if "\r\n" in old_text:
            added_text = added_text.replace("\n", "\r\n")
        new_bytes = old_bytes + added_text.encode(encoding, "replace")

        expected_sites = old_settings.get("sites", {}) | {code: table}
        expected_settings = old_settings | {"sites": expected_sites}
        if _parse_settings(new_bytes) != expected_settings:
            raise HubError(
                f"[sites.{code}] cannot be appended to {self.path}; "
                "save it as UTF-8, with each site as a [sites.CODE] table of its own"
            )
        return new_bytes


def written_sites(raw_table: Mapping[str, Any], file: Path | None) -> dict[str, Any]:
    """Return the sites' tables of a parsed settings file, by code. Raise `ConfigError` if `sites` is no table."""
    sites = raw_table.get("sites", {})
    if not isinstance(sites, dict):
        raise ConfigError(f"sites: in {file} it must be tables, each written [sites.CODE]")
    return sites


def format_site_table(code: str, table: Mapping[str, Any]) -> str:
    """Return a site's settings as the TOML text of a `[sites.CODE]` table."""
    return tomlkit.dumps({"sites": {code: _with_multiline_strings(dict(table))}})


def _with_multiline_strings(value: Any) -> Any:
    """Return a setting or a table with its multi-line strings, such as SQL, marked to be written in `'''` quotes."""
    if isinstance(value, dict):
        return {key: _with_multiline_strings(item) for key, item in value.items()}
    if not isinstance(value, str) or "\n" not in value:
        return value
    needs_escapes = "'''" in value or not value.replace("\n", "").isprintable()
    if needs_escapes:
        return value
    # TOML drops the line break that follows the opening quotes.
    return tomlkit.value(f"'''\n{value}'''")


def _separator_after(text: str) -> str:
    """Return the line breaks that put a blank line between a file's text and a table that is appended to it."""
    if not text:
        return ""
    if text.endswith("\n"):
        return "\n"
    return "\n\n"


def _parse_settings(content: bytes) -> dict[str, Any] | None:
    """Parse bytes exactly as a settings file is parsed. Return None if they are not valid."""
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, FILE_NAME)
        draft.write_bytes(content)
        try:
            return read_config_file(draft)
        except ConfigError:
            return None
