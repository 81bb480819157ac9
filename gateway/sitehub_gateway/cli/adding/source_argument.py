"""Parsing the SOURCE argument of `add`, and rewriting its paths to be relative to the folder of `hub.toml`."""

import os
import re
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from sitehub_core.model.errors import ConfigError
from sitehub_core.model.recognition import Origin
from sitehub_core.model.settings import is_web_address
from sitehub_core.sources.sql.dsn import parse_dsn
from sitehub_gateway.config.interpolation import Unset, expand_variables, variables_in

_SQLITE_HEADER = b"SQLite format 3\0"
_HTTP_SCHEME = re.compile("https?://", re.IGNORECASE)
_SOURCE_ADVICE = "give an address that starts with https://, a folder, a JSON file, a SQLite file or a DSN"


@dataclass(frozen=True, slots=True)
class SourceArgument:
    """The SOURCE argument of `add`: the text as the user typed it, and the URL, path or DSN that it names."""

    typed: str = field(repr=False)
    origin: Origin
    base_dir: Path
    """The folder of the settings file."""

    @classmethod
    def parse(cls, typed: str, base_url: str, base_dir: Path) -> "SourceArgument":
        """Parse the SOURCE argument, which may refer to `${VARIABLES}`. Raise `ConfigError` if it names nothing."""
        typed = typed.strip()
        text = expand_variables(typed)
        if isinstance(text, Unset):
            raise ConfigError(
                f"the variable {text.variable} is not set; set it, so that the site can be tried"
            )
        if base_url and not is_web_address(base_url):
            raise ConfigError("--base-url must start with https:// or http://")
        # The file will refer to the variable, so a relative path in it must be read as the file will read it.
        relative_to = Path.cwd()
        if variables_in(typed):
            _refuse_path_from_here(text, base_dir)
            relative_to = base_dir
        return cls(typed, _parse_origin(text, base_url, relative_to), base_dir)

    def for_settings_file(self, value: Any) -> Any:
        """Convert a setting, or a table or list of settings, to the form in which `hub.toml` should hold it.

        Paths become text, a source that was typed as a `${VARIABLE}` stays one, and any other `${` is escaped.
        """
        if isinstance(value, dict):
            return {key: self.for_settings_file(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.for_settings_file(item) for item in value]
        if not value:
            return value

        is_dsn = value == self.origin.dsn
        is_the_source = is_dsn or value in (self.origin.path, self.origin.address)
        if is_the_source and variables_in(self.typed):
            is_sqlite_file_name = is_dsn and "://" not in expand_variables(self.typed)
            if is_sqlite_file_name:
                return f"sqlite:///{self.typed}"
            return self.typed

        if isinstance(value, Path):
            value = self._format_path(value)
        elif is_dsn:
            value = self._format_dsn()
        if isinstance(value, str):
            return value.replace("${", "$${")
        return value

    def _format_path(self, path: Path) -> str:
        """Format a path for the settings file.

        A path inside the settings file's folder is made relative, so that the folder can be moved as a whole.
        """
        path = Path(os.path.abspath(path))
        if not path.is_relative_to(self.base_dir):
            return path.as_posix()
        relative = path.relative_to(self.base_dir).as_posix()
        if relative.startswith("~"):  # It would be read as a home folder.
            return f"./{relative}"
        return relative

    def _format_dsn(self) -> str:
        """Format the source's DSN for the settings file: as it was typed, unless a path in it had to be resolved."""
        dsn = parse_dsn(self.origin.dsn)
        if dsn.engine == "sqlite":
            return f"sqlite:///{self._format_path(Path(dsn.database))}"
        if parse_dsn(self.typed) == dsn:
            return self.typed
        return self.origin.dsn


def _refuse_path_from_here(text: str, base_dir: Path) -> None:
    """Raise `ConfigError` if a variable's path is found from the current folder, but not from the settings file's."""
    path = text.removeprefix("sqlite:///")
    if os.path.exists(path) and not os.path.exists(base_dir / path):
        raise ConfigError(
            f"a relative path in a variable starts from the settings file's folder, {base_dir}; "
            "set the variable to an absolute path"
        )


def _parse_origin(text: str, base_url: str, relative_to: Path) -> Origin:
    """Decide whether text is a web URL, a DSN or a local path, and return it as an `Origin`."""
    if is_web_address(text):
        return Origin(address=text, base_url=base_url)
    if _HTTP_SCHEME.match(text):
        raise ConfigError(f"that address has no valid host and port; {_SOURCE_ADVICE}")
    if "://" in text:
        try:
            dsn = parse_dsn(text).with_paths(partial(_absolute_path, relative_to))
            return Origin(dsn=dsn.url(), base_url=base_url)
        except ValueError as error:
            raise ConfigError(f"a DSN {error}") from None
    return _local_origin(text, base_url, relative_to)


def _local_origin(text: str, base_url: str, relative_to: Path) -> Origin:
    """Return the `Origin` for the path of a folder or a file. A SQLite file becomes a DSN."""
    path = _absolute_path(relative_to, text)
    if not text or not os.path.exists(path):
        # A mistyped DSN may hold a password, so the error must not repeat it.
        may_be_dsn = "@" in text or "=" in text
        subject = "that" if may_be_dsn or not text else path
        raise ConfigError(f"{subject} is no file or folder; {_SOURCE_ADVICE}")
    try:
        if path.is_dir():
            os.scandir(path).close()  # Fails if the folder cannot be listed.
        elif _is_sqlite_file(path):
            return Origin(dsn=f"sqlite:///{path}", base_url=base_url)
    except OSError as error:
        raise ConfigError(f"{path} cannot be read ({error.strerror}); check its permissions") from None
    return Origin(path=path, base_url=base_url)


def _is_sqlite_file(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER


def _absolute_path(relative_to: Path, path: str) -> Path:
    """Make a path absolute, with `~` for the home folder. Symbolic links are not followed."""
    return Path(os.path.abspath(relative_to / os.path.expanduser(path)))
