"""Connection strings as people write them. No error here repeats any part of one."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote, urlencode

Engine = Literal["mysql", "postgresql", "sqlite"]

_ENGINES: Mapping[str, Engine] = {
    "mysql": "mysql",
    "mariadb": "mysql",
    "postgresql": "postgresql",
    "postgres": "postgresql",
    "sqlite": "sqlite",
    "sqlite3": "sqlite",
}
_FILE_OPTIONS = ("socket", "sslrootcert", "sslcert", "sslkey")
_OPTIONS = ("sslmode", *_FILE_OPTIONS)
# Each driver and framework spells these its own way. Names are compared without `-` and `_`.
_OPTION_ALIASES = {"ssl": "sslmode", "sslca": "sslrootcert", "unixsocket": "socket", "host": "socket"}
# Common in strings copied from elsewhere, and decided here anyway.
_IGNORED_OPTIONS = ("charset", "clientencoding", "connecttimeout", "applicationname", "pgbouncer")
_TLS_MODES = {
    "disable": ("disable", "disabled", "false", "0"),
    "prefer": ("prefer", "preferred", "allow"),
    "require": ("require", "required", "true", "1"),
    "verify-ca": ("verifyca",),
    "verify-full": ("verifyfull", "verifyidentity"),
}
_LOCATION = re.compile(
    r"(?:\[(?P<ipv6>[0-9A-Fa-f:.]+)\]|(?P<host>[\w.%-]*))(?::(?P<port>[0-9]{1,5}))?"
    r"(?:/(?P<database>[^?]*))?(?:\?(?P<options>.*))?"
)
_BARE_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")


@dataclass(frozen=True, slots=True)
class Dsn:
    """The parts of a connection string."""

    engine: Engine
    database: str
    """The database's name, or the path of a SQLite file."""
    host: str = ""
    port: int | None = None
    user: str = ""
    password: str = field(default="", repr=False)
    options: Mapping[str, str] = field(default_factory=dict)

    @property
    def tls_mode(self) -> str:
        return self.options.get("sslmode") or ("verify-ca" if "sslrootcert" in self.options else "prefer")

    def with_paths(self, resolve: Callable[[str], Path]) -> "Dsn":
        if self.engine == "sqlite":
            return replace(self, database=str(resolve(self.database)))
        files = {name: str(resolve(path)) for name, path in self.options.items() if name in _FILE_OPTIONS}
        return replace(self, options={**self.options, **files})

    def url(self) -> str:
        """The one spelling that `parse_dsn` reads back unchanged."""
        if self.engine == "sqlite":
            return f"sqlite:///{self.database}"
        account = f"{quote(self.user, safe='')}:{quote(self.password, safe='')}"
        address = (f"[{self.host}]" if ":" in self.host else self.host) + (
            f":{self.port}" if self.port else ""
        )
        options = urlencode(self.options, quote_via=quote)
        return f"{self.engine}://{account}@{address}/{quote(self.database, safe='')}?{options}".rstrip("?")


def parse_dsn(text: str) -> Dsn:
    scheme, separator, rest = text.strip().partition("://")
    engine = _ENGINES.get(scheme.lower().partition("+")[0])
    if not separator or engine is None:
        raise ValueError("must start with mysql://, postgresql:// or sqlite:///")
    return _sqlite(rest) if engine == "sqlite" else _server(engine, rest)


def _sqlite(rest: str) -> Dsn:
    path = re.sub(r"\?\w+=[^/]*$", "", rest)
    if not path.startswith("/") or path in ("/", "/:memory:"):
        raise ValueError("must name a file: sqlite:///relative.db or sqlite:////absolute/path.db")
    return Dsn("sqlite", path[1:])


def _server(engine: Engine, rest: str) -> Dsn:
    # Splitting at the last `@` lets a password hold `@`, `#`, `/` and `?` as they are.
    account, _, location = rest.rpartition("@")
    user, _, password = account.partition(":")
    found = _LOCATION.fullmatch(location)
    if not found or int(found["port"] or 0) > 65535:
        raise ValueError(f"must look like {engine}://user:password@host:port/database")
    host, options = found["ipv6"] or unquote(found["host"]), _options(found["options"] or "")
    if host.startswith("/"):
        host, options["socket"] = "", host
    if engine == "mysql" and not (host or "socket" in options):
        raise ValueError("names no host; add one, or ?socket=/path/to/mysqld.sock")
    if not found["database"]:
        raise ValueError(f"names no database; end it with one, as in {engine}://user:password@host/database")
    port = int(found["port"]) if found["port"] else None
    return Dsn(engine, unquote(found["database"]), host, port, _decoded(user), _decoded(password), options)


def _decoded(text: str) -> str:
    """Percent-decode, unless the text shows that it was never encoded."""
    try:
        return text if _BARE_PERCENT.search(text) else unquote(text, errors="strict")
    except UnicodeDecodeError:
        return text


def _options(query: str) -> dict[str, str]:
    options = {}
    for pair in filter(None, query.split("&")):
        written, _, value = pair.partition("=")
        name = _OPTION_ALIASES.get(_squeezed(written), _squeezed(written))
        if name in _OPTIONS:
            options[name] = _tls_mode(value) if name == "sslmode" else unquote(value)
        elif name not in _IGNORED_OPTIONS:
            raise ValueError(f"has an unknown option after `?`; the known ones are {', '.join(_OPTIONS)}")
    return options


def _tls_mode(written: str) -> str:
    for mode, spellings in _TLS_MODES.items():
        if _squeezed(written) in spellings:
            return mode
    raise ValueError(f"has an unknown sslmode; use one of {', '.join(_TLS_MODES)}")


def _squeezed(name: str) -> str:
    return name.lower().replace("-", "").replace("_", "")
