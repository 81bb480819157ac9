"""The parameters in a page's address: which choose the page, and which only track a visitor or rearrange the page."""

import re
from typing import NamedTuple
from urllib.parse import unquote

ROUTING_NAMES = frozenset(
    {"a", "ac", "act", "action", "c", "cmd", "do", "func", "goto", "m", "method", "mod", "mode", "module"}
    | {"op", "r", "route", "task", "type", "view"}
)
"""The parameters whose value says what a script should do, as in `forum.php?mod=viewthread`."""

_SESSION_IN_PATH = re.compile(r";(?:jsessionid|phpsessid|sid)=[^/?]*", re.I)
_NOISE = re.compile(
    r"""
      (?:utm_\w+|spm|fbclid|gclid|msclkid|hmsr|fromuid)=             # Tracking.
    | (?:\w*sess(?:ion)?_?(?:id)?|aspsessionid\w*|cfid|cftoken)=     # A session.
    | (?:sid|s)=(?=[a-z]*\d)(?=\d*[a-z])[0-9a-z]{16,}$               # A session, where the name may also mean more.
    | (?:sort\w*|order(?:_?by|type)?|highlight|hilit)=               # Another order or look of the same page.
    | [^=]+=$
    | [^=]+=\w+(?:%3D|=)\w                                           # A query to return to, as in `extra=page%3D2`.
    """,
    re.I | re.VERBOSE,
)


class Parameter(NamedTuple):
    """One decoded parameter of a query. A bare word, as in `?tid-12.html`, is a value with an empty name."""

    name: str
    value: str


def parameters_of(address: str) -> list[Parameter]:
    """Return the parameters in an address's query, in order."""
    _, _, query = address.partition("?")
    parameters = []
    for written in filter(None, query.split("&")):
        name, equals_sign, value = written.partition("=")
        if not equals_sign:
            name, value = "", name
        parameters.append(Parameter(unquote(name), unquote(value, errors="backslashreplace")))
    return parameters


def without_noise(address: str) -> str:
    """Remove the parameters that are known not to choose the page. All else stays as it is written."""
    location, _, query = address.partition("?")
    location = _SESSION_IN_PATH.sub("", location)
    kept = [written for written in query.split("&") if written and not _NOISE.match(written)]
    # On a script with no other parameter, `page` may be the id of an article.
    is_page_an_id = len(kept) == 1 and (not location or "." in location.rpartition("/")[2])
    if not is_page_an_id:
        kept = [written for written in kept if written != "page=1"]
    return _join(location, kept)


def without_parameter(address: str, unwanted: str) -> str:
    """Remove one parameter, given as it is written (`name=value`), from an address."""
    location, _, query = address.partition("?")
    kept = [written for written in query.split("&") if written and written != unwanted]
    return _join(location, kept)


def _join(location: str, written_parameters: list[str]) -> str:
    if not written_parameters:
        return location
    return f"{location}?{'&'.join(written_parameters)}"
