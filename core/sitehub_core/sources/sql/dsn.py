"""Parses database connection strings (DSNs), in the many forms that people write them.

A DSN may hold a password, so no error message here repeats any part of one.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote, urlencode

Engine = Literal["mysql", "postgresql", "sqlite"]

_ENGINES_BY_SCHEME: Mapping[str, Engine] = {
    "mysql": "mysql",
    "mariadb": "mysql",
    "postgresql": "postgresql",
    "postgres": "postgresql",
    "sqlite": "sqlite",
    "sqlite3": "sqlite",
}
_FILE_OPTIONS = ("socket", "sslrootcert", "sslcert", "sslkey")
_OPTIONS = ("sslmode", *_FILE_OPTIONS)
# Each driver and framework spells the options its own way. Names are compared without `-` and `_`.
_OPTION_ALIASES = {"ssl": "sslmode", "sslca": "sslrootcert", "unixsocket": "socket", "host": "socket"}
# These are common in DSNs copied from elsewhere, but the hub makes its own choice for each.
_IGNORED_OPTIONS = ("charset", "clientencoding", "connecttimeout", "applicationname", "pgbouncer")
_TLS_MODE_SPELLINGS = {
    "disable": ("disable", "disabled", "false", "0"),
    "prefer": ("prefer", "preferred", "allow"),
    "require": ("require", "required", "true", "1"),
    "verify-ca": ("verifyca",),
    "verify-full": ("verifyfull", "verifyidentity"),
}
_MAX_PORT = 65535
# The part of a DSN after the account, such as `db.example.com:3306/blog?sslmode=require`.
_LOCATION = re.compile(
    r"""
    (?: \[ (?P<ipv6> [0-9A-Fa-f:.]+ ) \] | (?P<host> [\w.%-]* ) )
    (?: :  (?P<port> [0-9]{1,5} ) )?
    (?: /  (?P<database> [^?]* ) )?
    (?: \? (?P<options> .* ) )?
    """,
    re.VERBOSE,
)
# Options after a SQLite file's name, such as `?mode=ro`.
_SQLITE_OPTIONS = re.compile(r"\?\w+=[^/]*$")
_BARE_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")


@dataclass(frozen=True, slots=True)
class Dsn:
    """The parts of a database connection string."""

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
        """The `sslmode` option. It defaults to `verify-ca` if a certificate authority is given, else to `prefer`."""
        default = "verify-ca" if "sslrootcert" in self.options else "prefer"
        return self.options.get("sslmode") or default

    def with_paths(self, resolve: Callable[[str], Path]) -> "Dsn":
        """Return a copy of the DSN in which every file path has been passed through `resolve`."""
        if self.engine == "sqlite":
            return replace(self, database=str(resolve(self.database)))
        options = dict(self.options)
        for name, value in self.options.items():
            if name in _FILE_OPTIONS:
                options[name] = str(resolve(value))
        return replace(self, options=options)

    def url(self) -> str:
        """Return the connection string in its canonical form, which `parse_dsn` reads back unchanged."""
        if self.engine == "sqlite":
            return f"sqlite:///{self.database}"
        user = quote(self.user, safe="")
        password = quote(self.password, safe="")
        database = quote(self.database, safe="")
        address = f"[{self.host}]" if ":" in self.host else self.host
        if self.port:
            address += f":{self.port}"
        url = f"{self.engine}://{user}:{password}@{address}/{database}"
        if self.options:
            url += f"?{urlencode(self.options, quote_via=quote)}"
        return url


def parse_dsn(text: str) -> Dsn:
    """Parse a database connection string. Raises `ValueError` with advice that is safe to show."""
    scheme, separator, rest = text.strip().partition("://")
    scheme, _, _driver = scheme.lower().partition("+")  # As in SQLAlchemy's `mysql+pymysql://`.
    engine = _ENGINES_BY_SCHEME.get(scheme)
    if not separator or engine is None:
        raise ValueError("must start with mysql://, postgresql:// or sqlite:///")
    if engine == "sqlite":
        return _parse_sqlite_dsn(rest)
    return _parse_server_dsn(engine, rest)


def _parse_sqlite_dsn(after_scheme: str) -> Dsn:
    path = _SQLITE_OPTIONS.sub("", after_scheme)
    if not path.startswith("/") or path in ("/", "/:memory:"):
        raise ValueError("must name a file: sqlite:///relative.db or sqlite:////absolute/path.db")
    return Dsn("sqlite", path.removeprefix("/"))


def _parse_server_dsn(engine: Engine, after_scheme: str) -> Dsn:
    # Splitting at the last `@` lets a password hold `@`, `#`, `/` and `?` as they are.
    account, _, after_account = after_scheme.rpartition("@")
    user, _, password = account.partition(":")
    location = _LOCATION.fullmatch(after_account)
    if not location or int(location["port"] or 0) > _MAX_PORT:
        raise ValueError(f"must look like {engine}://user:password@host:port/database")

    host = location["ipv6"] or unquote(location["host"])
    options = _parse_options(location["options"] or "")
    if host.startswith("/"):
        options["socket"] = host
        host = ""
    has_address = bool(host) or "socket" in options
    if engine == "mysql" and not has_address:
        raise ValueError("names no host; add one, or ?socket=/path/to/mysqld.sock")
    if not location["database"]:
        raise ValueError(f"names no database; end it with one, as in {engine}://user:password@host/database")

    return Dsn(
        engine,
        database=unquote(location["database"]),
        host=host,
        port=int(location["port"]) if location["port"] else None,
        user=_unquote_if_encoded(user),
        password=_unquote_if_encoded(password),
        options=options,
    )


def _unquote_if_encoded(text: str) -> str:
    """Percent-decode a user name or password, unless a stray `%` or invalid UTF-8 shows it was never encoded."""
    if _BARE_PERCENT.search(text):
        return text
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:
        return text


def _parse_options(query: str) -> dict[str, str]:
    """Parse the part of a DSN after `?`, giving each option its canonical name."""
    options = {}
    for pair in query.split("&"):
        if not pair:
            continue
        name, _, value = pair.partition("=")
        name = _normalise_keyword(name)
        name = _OPTION_ALIASES.get(name, name)
        if name == "sslmode":
            options[name] = _parse_tls_mode(value)
        elif name in _FILE_OPTIONS:
            options[name] = unquote(value)
        elif name not in _IGNORED_OPTIONS:
            raise ValueError(f"has an unknown option after `?`; the known ones are {', '.join(_OPTIONS)}")
    return options


def _parse_tls_mode(value: str) -> str:
    for mode, spellings in _TLS_MODE_SPELLINGS.items():
        if _normalise_keyword(value) in spellings:
            return mode
    raise ValueError(f"has an unknown sslmode; use one of {', '.join(_TLS_MODE_SPELLINGS)}")


def _normalise_keyword(keyword: str) -> str:
    return keyword.lower().replace("-", "").replace("_", "")
