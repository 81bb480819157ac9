"""Wording the place that a setting names, such as a DSN, a URL or a command, with none of its secrets.

The setting may be mistyped, so only the parts that are known to be harmless are kept.
"""

import re

from sitehub_core.sources.sql.dsn import parse_dsn

HIDDEN = "***"

_VARIABLE = re.compile(r"\$\{\w+\}")
_VARIABLE_WITH_DEFAULT = re.compile(r"\$\{(?P<name>\w+):-[^}]*\}")
_SCHEME = re.compile(r"[\w+${}]+")
# A host with its port, and a path up to whatever may start a list of options.
_HOST_AND_PATH = re.compile(
    r"""
    (?P<host> (?: \[[0-9A-Fa-f:.]+\] | [\w.%${}-]* ) (?: :\d{1,5} | :\$\{\w+\} )? )
    (?: (?P<path> /[^?#;&？\s]* ) | (?=[?#]) | $ )
    """,
    re.VERBOSE,
)
_QUERY_BEFORE_LOGIN = re.compile(r"[?#].*@", re.DOTALL)
# What a mistyped URL or DSN has and a path seldom has: a login, a query or an option.
_SIGN_OF_SECRET = re.compile(r":.*@|[?=]", re.DOTALL)


def safe_url(text: str, *, with_path: bool = True) -> str:
    """Return a URL's or a DSN's scheme, host and path, without its login and its query. Variables stay as written."""
    text = _without_defaults(text).strip()
    if _VARIABLE.fullmatch(text):
        return text
    scheme, separator, rest = text.partition("://")
    if not separator or not _SCHEME.fullmatch(scheme):
        return HIDDEN

    # The `@` may end a password that holds a `?`, or be part of a token in the query.
    is_ambiguous = _QUERY_BEFORE_LOGIN.search(rest) and not _is_dsn(text)
    _, _, after_login = rest.rpartition("@")
    place = _HOST_AND_PATH.match(after_login)
    if is_ambiguous or not place:
        return f"{scheme}://{HIDDEN}"
    origin = f"{scheme}://{place['host']}"
    if with_path and place["path"]:
        return origin + place["path"]
    return origin


def safe_path(text: str) -> str:
    """Return a setting that is a path or a URL, with nothing that may be a secret."""
    text = _without_defaults(text)
    if "://" in text:  # A shared file's link often has a token in its path.
        return safe_url(text, with_path=False)
    if _SIGN_OF_SECRET.search(text):
        return HIDDEN
    return text


def safe_command(command: object) -> str:
    """Return the program that a `command` setting starts, with `…` in place of its arguments."""
    if not isinstance(command, list):
        command = [command]
    words = " ".join(map(str, command)).split()
    if not words:
        return ""
    program = safe_path(words[0])
    if len(words) > 1:
        return f"{program} …"
    return program


def _without_defaults(text: str) -> str:
    """Rewrite each `${NAME:-text}` as `${NAME}`, since the default may be a password."""
    return _VARIABLE_WITH_DEFAULT.sub(r"${\g<name>}", text)


def _is_dsn(text: str) -> bool:
    try:
        parse_dsn(text)
    except ValueError:
        return False
    return True
