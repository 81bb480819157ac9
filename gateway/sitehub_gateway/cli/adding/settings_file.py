"""Appending a site to `hub.toml`. Every byte that the file had stays as it is."""

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomlkit

from sitehub_core.model.errors import ConfigError, HubError
from sitehub_core.text.decoding import codec_for_appending
from sitehub_gateway.cli.client_files.merging import replace_file
from sitehub_gateway.config.file import FILE_NAME, find_file, read_file


class SettingsFile:
    """The file that the other commands would read, or else a new one here."""

    def __init__(self, given: Path | None) -> None:
        path = Path(os.path.abspath(find_file(given) or FILE_NAME))
        self.path = path / FILE_NAME if os.path.isdir(path) else path

    def read(self) -> dict[str, Any]:
        written = read_file(self.path) if os.path.exists(self.path) else {}
        if not isinstance(written.get("sites", {}), dict):
            raise ConfigError(f"sites: in {self.path} it must be tables, each written [sites.CODE]")
        return written

    @property
    def others_can_read(self) -> bool:
        return os.name == "posix" and os.path.exists(self.path) and bool(self.path.stat().st_mode & 0o044)

    def append(self, code: str, table: Mapping[str, Any], *, is_secret: bool) -> None:
        """Reads the file again, since it may have been edited while the site was tried."""
        try:
            replace_file(self.path.resolve(), self.extended(code, table), back_up=False, private=is_secret)
        except OSError as error:
            raise HubError(
                f"{self.path} cannot be written ({error.strerror}); pass another --config FILE"
            ) from None

    def extended(self, code: str, table: Mapping[str, Any]) -> bytes:
        """The file with the site at its end, checked to read back as just that."""
        before = self.read()
        old = self.path.read_bytes() if os.path.exists(self.path) else b""
        encoding = codec_for_appending(old, "gb18030")  # As `read_file` decodes it.
        text = old.decode(encoding, "replace")
        gap = "" if not text else "\n" if text.endswith("\n") else "\n\n"
        added = (gap + as_toml(code, table)).replace("\n", "\r\n" if "\r\n" in text else "\n")
        data = old + added.encode(encoding, "replace")
        if _read_back(data) != before | {"sites": before.get("sites", {}) | {code: table}}:
            raise HubError(
                f"[sites.{code}] cannot be appended to {self.path}; "
                "save it as UTF-8, with each site as a [sites.CODE] table of its own"
            )
        return data


def as_toml(code: str, table: Mapping[str, Any]) -> str:
    def item(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: item(each) for key, each in value.items()}
        if not (isinstance(value, str) and "\n" in value):
            return value
        is_plain = "'''" not in value and value.replace("\n", "").isprintable()
        # TOML drops the line break that follows the opening quotes.
        return tomlkit.value(f"'''\n{value}'''") if is_plain else value

    return tomlkit.dumps({"sites": {code: item(dict(table))}})


def _read_back(data: bytes) -> dict[str, Any] | None:
    with tempfile.TemporaryDirectory() as folder:
        draft = Path(folder, FILE_NAME)
        draft.write_bytes(data)
        try:
            return read_file(draft)
        except ConfigError:
            return None
