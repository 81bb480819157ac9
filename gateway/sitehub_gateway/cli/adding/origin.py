"""Reading what was typed after `add`, and writing it back so that it means the same from `hub.toml`."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sitehub_core.model.errors import ConfigError
from sitehub_core.model.recognition import Origin
from sitehub_core.model.settings import is_web_address
from sitehub_core.sources.sql.dsn import parse_dsn
from sitehub_gateway.config.file import Unset, expanded, variables_in

_SQLITE_HEADER = b"SQLite format 3\0"
_FORMS = "give an address that starts with https://, a folder, a JSON file, a SQLite file or a DSN"


@dataclass(frozen=True, slots=True)
class TypedSource:
    """The source as it was typed, and the origin that it names."""

    typed: str = field(repr=False)
    origin: Origin
    base_dir: Path
    """The folder of the settings file."""

    @classmethod
    def read(cls, typed: str, base_url: str, base_dir: Path) -> "TypedSource":
        typed = typed.strip()
        text = expanded(typed)
        if isinstance(text, Unset):
            raise ConfigError(
                f"the variable {text.variable} is not set; set it, so that the site can be tried"
            )
        if base_url and not is_web_address(base_url):
            raise ConfigError("--base-url must start with https:// or http://")
        # A variable is kept as a reference, so a path in it is read as the settings file will read it.
        start = base_dir if variables_in(typed) else Path.cwd()
        return cls(typed, _origin(text, base_url, start), base_dir)

    def written(self, value: Any) -> Any:
        """A setting as the file should hold it. Those that say nothing are left out."""
        origin = self.origin
        if isinstance(value, dict):
            return {key: self.written(each) for key, each in value.items()}
        if isinstance(value, list):
            return [self.written(each) for each in value]
        if value and value in (origin.path, origin.address, origin.dsn) and variables_in(self.typed):
            is_bare_file = value == origin.dsn and "://" not in expanded(self.typed)
            return f"sqlite:///{self.typed}" if is_bare_file else self.typed
        if isinstance(value, Path):
            value = self._path(value)
        elif value and value == origin.dsn:
            value = self._dsn()
        return value.replace("${", "$${") if isinstance(value, str) else value

    def _path(self, path: Path) -> str:
        """Relative if it is beside the settings file, so that the two can move together."""
        path = Path(os.path.abspath(path))
        if not path.is_relative_to(self.base_dir):
            return path.as_posix()
        relative = path.relative_to(self.base_dir).as_posix()
        return f"./{relative}" if relative.startswith("~") else relative

    def _dsn(self) -> str:
        dsn = parse_dsn(self.origin.dsn)
        if dsn.engine == "sqlite":
            return f"sqlite:///{self._path(Path(dsn.database))}"
        return self.typed if parse_dsn(self.typed) == dsn else self.origin.dsn


def without_secrets(text: str) -> str:
    """An address or a DSN, fit to be shown."""
    text = re.sub(r"(://[^:/@]*:).*@", r"\1***@", text, flags=re.DOTALL)
    return re.sub(r"^(https?://[^?]*\?).*", r"\1***", text)


def holds_a_secret(written: str) -> bool:
    """Whether an address or a DSN, as the file holds it, spells out a password or a query that may be a token."""
    # A variable's default is spelled out, and its value is not.
    literal = re.sub(r"(?<!\$)\$\{\w+(?::-([^}]*))?\}", r"\1", written)
    return bool(re.search(r"://[^:/@]*:.+@|^https?://[^?]*\?.", literal, flags=re.DOTALL))


def _origin(text: str, base_url: str, start: Path) -> Origin:
    def resolve(path: str) -> Path:
        return Path(os.path.abspath(start / os.path.expanduser(path)))

    if is_web_address(text):
        return Origin(address=text, base_url=base_url)
    if re.match(r"(?i)https?://", text):
        raise ConfigError(f"that address has no valid host and port; {_FORMS}")
    if "://" in text:
        try:
            return Origin(dsn=parse_dsn(text).with_paths(resolve).url(), base_url=base_url)
        except ValueError as error:
            raise ConfigError(f"a DSN {error}") from None
    path = resolve(text)
    if not text or not os.path.exists(path):
        # A mistyped DSN must not be repeated.
        named = "that" if not text or re.search("[@=]", text) else path
        raise ConfigError(f"{named} is no file or folder; {_FORMS}")
    try:
        if path.is_dir():
            os.scandir(path).close()
        elif path.is_file():
            with path.open("rb") as file:
                if file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER:
                    return Origin(dsn=f"sqlite:///{path}", base_url=base_url)
    except OSError as error:
        raise ConfigError(f"{path} cannot be read ({error.strerror}); check its permissions") from None
    return Origin(path=path, base_url=base_url)
