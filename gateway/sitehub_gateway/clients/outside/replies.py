"""An outside server's reply: finding values in it by dotted paths, and passing its words on without secrets."""

import json
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, Final
from urllib.parse import quote, unquote

from pydantic_core import from_json

from sitehub_core.model.wire import ReplyMeta
from sitehub_core.search.card import shorten
from sitehub_core.text.terminal import printable
from sitehub_gateway.clients.site import SiteResponse
from sitehub_gateway.config.outside import OutsideSettings

MISSING: Final[Any] = object()
_DEEPEST_LISTED = 3
_FENCE = re.compile(r"^[ \t]*```[\w-]*[ \t\r]*$", re.M)

_LONGEST_QUOTE = 500
_MOST_NAMES = 40
# A shorter value, such as DEBUG=1, is a switch, and hiding it would only garble the text.
_SHORTEST_SECRET = 4
_SECRET_NAME = re.compile(r"key|token|secret|passw|auth", re.I)
_IN_ADDRESS = re.compile(r"://[^/:@]*:(.+)@|[?&][^=&]+=([^&#]+)|/([\w-]{20,})(?=[/?]|$)")
_PYTHON_FRAMES = re.compile(r"Traceback \(most recent call last\):\n(?:[ \t].*\n)*")
_OTHER_FRAMES = re.compile(r"^[ \t]+at .*", re.M)

_SIGNED = re.compile(r"[?&](?:x-\w+-)?(?:signature|expires)=", re.I)
_MOST_NOTICES = 8


def decoded(value: Any) -> Any:
    """Servers often wrap JSON in a string. Any other value stays as it is."""
    if isinstance(value, str):
        try:
            return from_json(value.lstrip("\ufeff").encode(errors="replace"))
        except ValueError:
            pass
    return value


def json_within(text: str) -> list[Any]:
    """The JSON of a text that is not JSON as a whole: each code fence's, or its lines as one list."""
    found: list[Any] = []
    for part in _FENCE.split(text)[1::2] or [text]:
        if isinstance(value := decoded(part), dict | list):
            found += [] if part is text else [value]
            continue
        lines = [decoded(line) for line in part.split("\n") if line.strip()]
        records = [line for line in lines if isinstance(line, dict)]
        if records and len(records) * 2 >= len(lines):  # Fewer are the remains of JSON that was cut short.
            found.append(records)
    return found


def value_at(value: Any, path: str) -> Any:
    """`MISSING` if a key is not there; None if the way leads through null or past the end of a list."""
    if not path:
        return value
    value = decoded(value)
    step, _, rest = path.partition(".")
    if isinstance(value, dict):
        if path in value:
            return value[path]
        return value_at(value[step], rest) if step in value else MISSING
    if isinstance(value, list) and step.isdecimal():
        return value_at(value[int(step)], rest) if int(step) < len(value) else None
    if isinstance(value, list) and value:
        found = (value_at(part, path) for part in value)
        return [each for each in found if each is not MISSING] or MISSING
    return None if value in (None, []) else MISSING


def paths_in(value: Any, prefix: str = "", depth: int = _DEEPEST_LISTED) -> Iterator[str]:
    """The paths that `value_at` would find, to tell someone who named a wrong one."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        value = {"0": value[0]}
    if isinstance(value, dict) and depth:
        yield from (f"{prefix}{key}" for key in value)
        for key, part in value.items():
            yield from paths_in(part, f"{prefix}{key}.", depth - 1)


def text_of(value: Any) -> str:
    """A list becomes paragraphs, and an object stays JSON."""
    if value is None or value is MISSING:
        return ""
    if isinstance(value, list):
        return "\n\n".join(filter(None, map(text_of, value)))
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.replace("\r\n", "\n").encode(errors="replace").decode()


class Redactor:
    """Quotes an outside server briefly, on one line, and without the secrets that it was given."""

    def __init__(self, settings: OutsideSettings) -> None:
        found = {
            form for secret in _secrets(settings) for form in (secret, quote(secret, ""), unquote(secret))
        }
        self._secrets = sorted(
            (text for text in found if len(text) >= _SHORTEST_SECRET), key=len, reverse=True
        )

    def __call__(self, text: str, longest: int = _LONGEST_QUOTE) -> str:
        for secret in self._secrets:  # Before cutting, which could leave half of one.
            text = text.replace(secret, "***")
        text = _OTHER_FRAMES.sub("", _PYTHON_FRAMES.sub("", text[: 40 * longest]))
        return shorten(printable(" ".join(text.encode(errors="replace").decode().split())), longest)

    def names(self, names: Iterable[str]) -> str:
        listed = list(dict.fromkeys(names))
        shown = ", ".join(self(name, 60) for name in listed[:_MOST_NAMES])
        return shown + ", …" * (len(listed) > _MOST_NAMES) or "none"


def _secrets(settings: OutsideSettings) -> Iterator[str]:
    for value in (settings.token, *settings.headers.values()):
        yield value.get_secret_value()
        yield value.get_secret_value().rpartition(" ")[2]  # Without its "Bearer".
    variables = [value.get_secret_value() for value in settings.env.values()]
    yield from variables
    named = [*pairwise(settings.command[1:]), *(part.partition("=")[::2] for part in settings.command[1:])]
    for tool in filter(None, (settings.search, settings.get)):
        named += [(name, str(value)) for name, value in tool.arguments.items()]
    yield from (value for name, value in named if _SECRET_NAME.search(name))
    for text in (*variables, *settings.command, settings.url.get_secret_value() if settings.url else ""):
        if "://" in text:
            yield from (part for found in _IN_ADDRESS.findall(text) for part in found)


def notices_in(reply: Any, redact: Redactor) -> list[dict[str, Any]]:
    """Another hub's `errors`. It reports a failed site, or a loop, in a reply that succeeds."""
    listed = reply.get("errors") if isinstance(reply, dict) else None
    notices = []
    for entry in listed[:_MOST_NOTICES] if isinstance(listed, list) else ():
        if isinstance(entry, dict) and {"site", "error"} <= entry.keys():
            notice: dict[str, Any] = {"site": "", "error": redact(f"{entry['site']}: {entry['error']}")}
            if entry.get("stale"):
                notice |= {"stale": True, "as_of": redact(str(entry.get("as_of")), 40)}
            notices.append(notice)
    return notices


def response_of(
    results: list[dict[str, Any]], summary: dict[str, Any], notices: Sequence[dict[str, Any]]
) -> SiteResponse:
    # Nobody says when a signed link expires, so a reply that holds one is never served again.
    links = (str(value) for result in results for key, value in result.items() if key.endswith("url"))
    meta = ReplyMeta(expires_at=time.time() if any(map(_SIGNED.search, links)) else None)
    return SiteResponse(results=results, summary=summary, errors=list(notices), meta=meta)
