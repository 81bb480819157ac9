"""Appending a site's table to `hub.toml`, without changing any byte that the file already has."""

import os
import stat
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from sitehub_core.model.errors import ConfigError, HubError
from sitehub_core.text.decoding import codec_for_appending
from sitehub_gateway.cli.atomic_write import replace_file
from sitehub_gateway.config.file import FILE_NAME, find_config_file, read_config_file

_READABLE_BY_OTHERS = stat.S_IRGRP | stat.S_IROTH


class SettingsFile:
    """The settings file that `add` appends to: the one that other commands read, or else a new `./hub.toml`."""

    def __init__(self, config_option: Path | None) -> None:
        path = Path(os.path.abspath(find_config_file(config_option) or FILE_NAME))
        if os.path.isdir(path):
            path /= FILE_NAME
        self.path = path

    def read(self) -> dict[str, Any]:
        """Parse the settings file, leaving `${VARIABLE}` references as they are. A missing file is empty."""
        if not os.path.exists(self.path):
            return {}
        raw_table = read_config_file(self.path)
        if not isinstance(raw_table.get("sites", {}), dict):
            raise ConfigError(f"sites: in {self.path} it must be tables, each written [sites.CODE]")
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
